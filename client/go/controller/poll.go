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
	var last string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		limited, cancel := context.WithTimeout(ctx, pollTimeout)
		defer cancel()
		switch err := step(limited); {
		case err == nil:
			last = ""
		case ctx.Err() == nil && err.Error() != last:
			last = err.Error()
			slog.Error(complaint, "error", err)
		}
	}, interval)
}
