package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	kruiseLease   = "kruise-manager"
	guardInterval = 2 * time.Second
	// How long one reading of the lease is believed.
	guardPatience        = 30 * time.Second
	defaultLeaseDuration = 15
)

var (
	errKruiseLive   = errors.New("OpenKruise's leader lease is live")
	errLeaseUnknown = errors.New("OpenKruise's leader lease could not be read yet")
)

// kruiseGuard keeps two controllers from working on the same pods. A nil guard allows everything.
type kruiseGuard struct {
	cluster client.Reader
	lease   client.ObjectKey

	mutex   sync.Mutex
	readAt  time.Time
	renewed time.Time
	expires time.Time
	isLive  bool
}

func (g *kruiseGuard) run(ctx context.Context) {
	poll(ctx, guardInterval, "cannot read OpenKruise's leader lease; writes stop until it can be read", func(ctx context.Context) error {
		var lease coordinationv1.Lease
		if err := g.cluster.Get(ctx, g.lease, &lease); client.IgnoreNotFound(err) != nil {
			return err
		}
		g.observe(lease.Spec, time.Now())
		return nil
	})
}

func (g *kruiseGuard) observe(lease coordinationv1.LeaseSpec, now time.Time) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	var renewed time.Time
	if lease.RenewTime != nil {
		renewed = lease.RenewTime.Time
	}
	duration := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, defaultLeaseDuration)) * time.Second
	if !renewed.Equal(g.renewed) {
		// A renewal seen to happen is timed by this clock, since the holder's may differ.
		g.expires = now.Add(duration)
		if g.renewed.IsZero() && renewed.Before(now) {
			g.expires = renewed.Add(duration)
		}
	}
	isLive := ptr.Deref(lease.HolderIdentity, "") != "" && !renewed.IsZero() && now.Before(g.expires)
	if isLive && !g.isLive {
		slog.Warn("OpenKruise's leader lease is live: writing and mutating nothing until it ends, or --ignore-kruise-lease is given",
			"lease", g.lease.String(), "holder", *lease.HolderIdentity)
	} else if g.isLive && !isLive {
		slog.Info("OpenKruise's leader lease has ended: taking over", "lease", g.lease.String())
	}
	g.readAt, g.renewed, g.isLive = now, renewed, isLive
}

// check says why nothing may be written at this time, if that is so.
func (g *kruiseGuard) check(now time.Time) error {
	if g == nil {
		return nil
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	switch {
	case g.isLive:
		return fmt.Errorf("%w (Lease %s)", errKruiseLive, g.lease)
	case now.Sub(g.readAt) > guardPatience:
		return fmt.Errorf("%w (Lease %s)", errLeaseUnknown, g.lease)
	}
	return nil
}

func (g *kruiseGuard) allows() error { return g.check(time.Now()) }

// readiness fails until the first reading. After that, admissions can be answered whatever the lease says.
func (g *kruiseGuard) readiness() error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.readAt.IsZero() {
		return errLeaseUnknown
	}
	return nil
}

// yields reports whether admissions are OpenKruise's to mutate.
func (g *kruiseGuard) yields() bool { return errors.Is(g.allows(), errKruiseLive) }
