package main

import (
	"context"
	"log/slog"
	"strings"
)

// quietStop drops the errors that libraries log about calls which a stop has cancelled.
type quietStop struct {
	slog.Handler
	running context.Context
}

func (q quietStop) Handle(ctx context.Context, record slog.Record) error {
	if q.running.Err() != nil && record.Level >= slog.LevelError {
		// Some of them put the error into the message.
		text := record.Message
		for attribute := range record.Attrs {
			text += attribute.Value.String()
		}
		if strings.Contains(text, context.Canceled.Error()) {
			return nil
		}
	}
	return q.Handler.Handle(ctx, record)
}

func (q quietStop) WithAttrs(attributes []slog.Attr) slog.Handler {
	return quietStop{q.Handler.WithAttrs(attributes), q.running}
}

func (q quietStop) WithGroup(name string) slog.Handler {
	return quietStop{q.Handler.WithGroup(name), q.running}
}
