package controller

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"podplan/sdk"
)

// acceptances are asked for in a row, so that each replica of a planner that is being upgraded has had its turn.
const acceptances = 16

// ErrOptions means that the planner refuses an option.
var ErrOptions = errors.New("--option")

// readiness is what a replica still lacks. Once ready, it stays so while it yields to OpenKruise or has no planner: its
// webhooks must still answer.
type readiness struct {
	mutex  sync.Mutex
	checks []func() error
}

// milestone is passed once.
type milestone struct{ done chan struct{} }

func (m milestone) pass() { close(m.done) }

func (r *readiness) add(check func() error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.checks = append(r.checks, check)
}

// await keeps the replica unready, with this complaint, until the milestone is passed.
func (r *readiness) await(complaint string) milestone {
	m := milestone{make(chan struct{})}
	r.add(func() error {
		select {
		case <-m.done:
			return nil
		default:
			return errors.New(complaint)
		}
	})
	return m
}

func (r *readiness) check() (err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, check := range r.checks {
		err = errors.Join(err, check())
	}
	return err
}

// checkOptions waits for the planner. With a wrong option every plan would fail, so the replicas before this one must
// stay.
func checkOptions(ctx context.Context, planning sdk.Config) (refusal error) {
	admitter := sdk.NewAdmitter(planning)
	retry(ctx, time.Second/2, "waiting for the planner", func(ctx context.Context) (err error) {
		for count := 0; count < acceptances && err == nil; count++ {
			_, err = admitter.ReviewAlone(ctx, nil, nil)
		}
		if status.Code(err) == codes.InvalidArgument {
			refusal, err = fmt.Errorf("%w: %s", ErrOptions, messageOf(err)), nil
		}
		return err
	})
	return refusal
}

func healthPages(readiness func() error, mode func() string) http.Handler {
	pages := http.NewServeMux()
	pages.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	pages.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := readiness(); err != nil {
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok;", mode())
	})
	return pages
}
