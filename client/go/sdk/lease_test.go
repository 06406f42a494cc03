package sdk

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"

	pb "podplan/podplanv1"
)

// slowLock is a lock of the holder "me", whose writes take a while to be answered.
type slowLock struct {
	resourcelock.Interface
	stored resourcelock.LeaderElectionRecord
	delay  time.Duration
}

func (*slowLock) Identity() string { return "me" }

func (l *slowLock) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	return &l.stored, nil, nil
}

func (l *slowLock) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	l.stored = record
	time.Sleep(l.delay)
	return nil
}

func heldBy(holder string) resourcelock.LeaderElectionRecord {
	return resourcelock.LeaderElectionRecord{HolderIdentity: holder, LeaseDurationSeconds: 15}
}

func newHeldLease(lock *slowLock) *Lease {
	lease := NewLease(lock, 10*time.Second)
	must(0, lease.Update(context.Background(), heldBy("me")))
	return lease
}

func TestALeaseIsHeldOnlyWhileThatIsCertain(t *testing.T) {
	ctx := context.Background()
	for name, c := range map[string]struct {
		happen func(*Lease, *slowLock)
		isHeld bool
	}{
		"within the deadline": {func(*Lease, *slowLock) { time.Sleep(9 * time.Second) }, true},
		"past the deadline":   {func(*Lease, *slowLock) { time.Sleep(10 * time.Second) }, false},
		"released":            {func(lease *Lease, _ *slowLock) { must(0, lease.Update(ctx, heldBy(""))) }, false},
		"taken by another":    {func(lease *Lease, lock *slowLock) { lock.stored = heldBy("rival"); _, _, _ = lease.Get(ctx) }, false},
		"renewed, and answered after a pause": {func(lease *Lease, lock *slowLock) {
			lock.delay = time.Minute
			must(0, lease.Update(ctx, heldBy("me")))
		}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			lock := new(slowLock)
			lease := newHeldLease(lock)
			if c.happen(lease, lock); lease.IsHeld() != c.isHeld {
				t.Errorf("%s: held is %v", name, !c.isHeld)
			}
		})
	}
}

func TestAPlanEndsWithItsTermAlthoughTheLeaseComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lease := newHeldLease(new(slowLock))
		report := Report{term: must(lease.tenure.current())}
		began := time.Now()
		time.AfterFunc(2*time.Second, func() { must(0, lease.Update(t.Context(), heldBy("me"))) })
		outcomes := Perform(t.Context(), []*pb.Operation{{}, {}}, 1, func(ctx context.Context, _ *pb.Operation) error {
			return report.WhileLeading(ctx, func(ctx context.Context) error {
				<-ctx.Done()
				must(0, lease.Update(t.Context(), heldBy("me")))
				return ctx.Err()
			})
		})
		if took := time.Since(began); took != 12*time.Second || !errors.Is(outcomes[0].Err, context.Canceled) {
			t.Errorf("the write in flight ended after %s with %v", took, outcomes[0])
		}
		if !lease.IsHeld() || outcomes[1] != (Outcome{Skipped: true}) {
			t.Errorf("the next write: %v", outcomes[1])
		}
	})
}

func TestADriverWithoutItsLeaseDoesNotPlan(t *testing.T) {
	store, _ := snapshot(claims, map[string]string{"CloneSet": set("/spec/replicas", "1")})
	lease := NewLease(new(slowLock), 10*time.Second)
	config := Config{Client: dialPlanner(t), Store: store, Lease: lease}
	if report := reconcileOnce(t, CloneSet, config); report.Plan != nil {
		t.Errorf("got %v", report.Plan)
	}
	must(0, lease.Update(t.Context(), heldBy("me")))
	config.Gate = func(ctx context.Context) error { return lease.Update(ctx, heldBy("")) }
	report := reconcileOnce(t, CloneSet, config)
	if len(report.Outcomes) == 0 {
		t.Fatal(report.Err)
	}
	for position, outcome := range report.Outcomes {
		if !outcome.Skipped {
			t.Errorf("operation %d was tried after the lease was lost: %v", position, outcome)
		}
	}
}

func TestWithoutALeaseAPauseHoldsWrites(t *testing.T) {
	for pause, want := range map[time.Duration]time.Duration{2 * time.Second: 0, 20 * time.Second: 15*time.Second + 2*pulseInterval} {
		synctest.Test(t, func(t *testing.T) {
			config := Config{Store: &Store{pauses: newPauseWatch()}}
			time.Sleep(pause)
			woke := time.Now()
			if isNoticed := config.Store.pauses.lastWaking().Equal(woke); isNoticed != (want > 0) {
				t.Errorf("a pause of %s was noticed: %v", pause, isNoticed)
			}
			for _, err := config.currentTerm(); errors.Is(err, ErrNotLeading); _, err = config.currentTerm() {
				time.Sleep(pulseInterval)
				config.Store.pauses.pulse(t.Context())
			}
			if held := time.Since(woke); held != want {
				t.Errorf("after a pause of %s, writes were held for %s", pause, held)
			}
		})
	}
}
