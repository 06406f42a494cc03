package sdk

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// ErrNotLeading is why nothing is written by a process that cannot be sure of its lease. It comes with [ErrGated].
var ErrNotLeading = errors.New("this process is not sure to hold the lease")

var errTermOver = fmt.Errorf("%w: %w", ErrGated, ErrNotLeading)

// tenure tracks when this process is sure to be the only writer. The zero value is not.
type tenure struct {
	mutex sync.Mutex
	last  *term
}

// term is an unbroken stretch of a tenure. Between two terms another process may have written, so a plan is performed
// only in the term that it was made in. A nil term has no beginning and no end.
type term struct {
	tenure *tenure
	began  time.Time
	until  time.Time
	// expiry cancels running, and with it the writes in flight.
	expiry  *time.Timer
	running context.Context
	end     context.CancelFunc
}

// extend lets the current term last until then. If that has lapsed, it begins another.
func (t *tenure) extend(until time.Time) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.last.isRunning() {
		t.last.until = until
		t.last.expiry.Reset(time.Until(until))
		return
	}
	running, end := context.WithCancel(context.Background())
	t.last = &term{
		tenure: t, began: time.Now(), until: until,
		expiry: time.AfterFunc(time.Until(until), end), running: running, end: end,
	}
}

func (t *tenure) end() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.last != nil {
		t.last.end()
	}
}

// current fails outside a term.
func (t *tenure) current() (*term, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !t.last.isRunning() {
		return nil, errTermOver
	}
	return t.last, nil
}

// isRunning needs the tenure's lock. It reads the clocks, because a process that has just woken may get here before
// its timers fire; and both of them, because the monotonic one stands still while the machine is suspended.
func (t *term) isRunning() bool {
	if t == nil {
		return false
	}
	if now := time.Now(); !now.Before(t.until) || !now.Round(0).Before(t.until.Round(0)) {
		t.end()
	}
	return t.running.Err() == nil
}

func (t *term) beginning() time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.began
}

// during calls write unless the term is over, and cancels it if the term ends first.
func (t *term) during(ctx context.Context, write func(context.Context) error) error {
	if t == nil {
		return write(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.running, cancel)()
	if current, _ := t.tenure.current(); current != t {
		return errTermOver
	}
	return write(ctx)
}
