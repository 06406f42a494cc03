package controller

import (
	"context"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const pollTimeout = 10 * time.Second

// poll runs step now and then at every interval, until ctx ends. An error that repeats is logged once.
func poll(ctx context.Context, interval time.Duration, complaint string, step func(context.Context) error) {
	pollFor(ctx, interval, pollTimeout, slog.LevelError, complaint, step)
}

func pollFor(ctx context.Context, interval, timeout time.Duration, level slog.Level, complaint string, step func(context.Context) error) {
	var last string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		limited, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		switch err := step(limited); {
		case err == nil:
			last = ""
		case ctx.Err() == nil && err.Error() != last:
			last = err.Error()
			slog.Log(ctx, level, complaint, "error", firstLine(last))
		}
	}, interval)
}

// retry runs step until it succeeds or ctx ends. It is for what may take a while at a start, so it only warns.
func retry(ctx context.Context, interval time.Duration, complaint string, step func(context.Context) error) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	pollFor(ctx, interval, pollTimeout, slog.LevelWarn, complaint, func(ctx context.Context) error {
		err := step(ctx)
		if err == nil {
			done()
		}
		return err
	})
}
