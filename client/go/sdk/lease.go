package sdk

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Lease is the lock of a leader election, which also knows at any instant whether this process holds it. An elector
// does not: after a pause it takes itself for the leader until its renewals have failed for a whole deadline.
type Lease struct {
	resourcelock.Interface
	renewDeadline time.Duration
	tenure        tenure
}

// NewLease wraps the lock of an elector with that RenewDeadline. Give the result to both the elector and
// [Config.Lease]. [NewManager] does all of this for a manager.
func NewLease(lock resourcelock.Interface, renewDeadline time.Duration) *Lease {
	return &Lease{Interface: lock, renewDeadline: renewDeadline}
}

// IsHeld tells whether the last renewal was sent within the renew deadline, and no other holder has been seen since.
func (l *Lease) IsHeld() bool {
	_, err := l.tenure.current()
	return err == nil
}

// Get is for the elector.
func (l *Lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if apierrors.IsNotFound(err) || err == nil && record.HolderIdentity != l.Identity() {
		l.tenure.end()
	}
	return record, raw, err
}

// Create is for the elector.
func (l *Lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

// Update is for the elector.
func (l *Lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *Lease) write(
	ctx context.Context, record resourcelock.LeaderElectionRecord,
	send func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
	if record.HolderIdentity != l.Identity() {
		// This is a release, and a successor may begin before its answer arrives.
		l.tenure.end()
		return send(ctx, record)
	}
	// Rivals count from when they see the renewal, which is no earlier than this, however late the answer is read.
	sentAt := time.Now()
	err := send(ctx, record)
	if err == nil {
		l.tenure.extend(sentAt.Add(min(l.renewDeadline, time.Duration(record.LeaseDurationSeconds)*time.Second)))
	}
	return err
}
