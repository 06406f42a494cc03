package sdk

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// These suit the usual election: a lease of 15 seconds, renewed every 2, and given up after failing for 10.
const (
	pulseInterval = 250 * time.Millisecond
	// harmlessPause still lets the elector give up before a rival can take the lease.
	harmlessPause = 3 * time.Second
	// doubtAfterPause is time enough for the elector to renew the lease or to stop the process.
	doubtAfterPause = 15 * time.Second
)

// pauseWatch stands in for a lease that a driver was not told of. A process that keeps running is stopped by its
// elector in time, so only a pause can leave it writing beside a successor.
type pauseWatch struct {
	tenure tenure

	mutex     sync.Mutex
	lastPulse time.Time
	wokeAt    time.Time
}

func watchForPauses(ctx context.Context) *pauseWatch {
	w := newPauseWatch()
	go wait.UntilWithContext(ctx, w.pulse, pulseInterval)
	return w
}

func newPauseWatch() *pauseWatch {
	w := &pauseWatch{lastPulse: time.Now()}
	w.tenure.extend(w.lastPulse.Add(harmlessPause))
	return w
}

func (w *pauseWatch) pulse(ctx context.Context) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	now := time.Now()
	if pause := w.silence(now); pause >= harmlessPause {
		w.wokeAt = now
		log.FromContext(ctx).Info("This process was paused; drivers without a Lease wait before they write again",
			"pause", pause, "wait", doubtAfterPause)
	}
	if w.lastPulse = now; now.Sub(w.wokeAt) > doubtAfterPause {
		w.tenure.extend(now.Add(harmlessPause))
	}
}

// silence is the time since the last pulse. Only the wall clock counts that for which the machine was suspended.
func (w *pauseWatch) silence(now time.Time) time.Duration {
	return max(now.Sub(w.lastPulse), now.Round(0).Sub(w.lastPulse.Round(0)))
}

// lastWaking is when the last pause ended, or the zero time. A nil watch has seen none.
func (w *pauseWatch) lastWaking() time.Time {
	if w == nil {
		return time.Time{}
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if now := time.Now(); w.silence(now) >= harmlessPause {
		// The caller has woken before the pulse.
		return now
	}
	return w.wokeAt
}
