package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	rivalInterval = 2 * time.Second
	// How long one reading is believed.
	rivalPatience = 30 * time.Second
	// A Lease lapses at every restart of its holder. Only one that is this old, with no other sign, is left over.
	leaseMemory = time.Hour

	rolloutsGroup     = "rollouts.kruise.io"
	rolloutsNamespace = "kruise-rollout"
)

var (
	errOpenKruise     = errors.New("OpenKruise is installed")
	errKruiseRollouts = errors.New("the cluster has Kruise Rollouts")
	errRivalsUnknown  = errors.New("cannot tell yet whether OpenKruise is installed")
)

// rival is another program that runs some of podplan's kinds, with the names of the objects that show it.
type rival struct {
	presence                 error
	webhooks, manager, lease string
}

var (
	openKruise     = rival{errOpenKruise, "kruise-mutating-webhook-configuration", "kruise-controller-manager", "kruise-manager"}
	kruiseRollouts = rival{errKruiseRollouts, "kruise-rollout-mutating-webhook-configuration", "kruise-rollout-controller-manager", "71ddec2c.kruise.io"}
)

// find returns the rival's presence with its first sign, or nil.
func (r rival) find(ctx context.Context, cluster client.Reader, namespace string) (presence, err error) {
	var manager appsv1.Deployment
	var lease coordinationv1.Lease
	webhooks := &metav1.PartialObjectMetadata{}
	webhooks.SetGroupVersionKind(registration.SchemeGroupVersion.WithKind("MutatingWebhookConfiguration"))
	for _, sign := range []struct {
		kind   string
		key    client.ObjectKey
		object client.Object
		holds  func() bool
	}{
		{"MutatingWebhookConfiguration", client.ObjectKey{Name: r.webhooks}, webhooks, func() bool { return true }},
		{"Deployment", client.ObjectKey{Namespace: namespace, Name: r.manager}, &manager, func() bool {
			return ptr.Deref(manager.Spec.Replicas, 1) > 0 || manager.Status.Replicas > 0
		}},
		{"Lease", client.ObjectKey{Namespace: namespace, Name: r.lease}, &lease, func() bool {
			return lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) < leaseMemory
		}},
	} {
		switch err := cluster.Get(ctx, sign.key, sign.object); {
		case err == nil && sign.holds():
			return fmt.Errorf("%w (%s %s)", r.presence, sign.kind, sign.key.Name), nil
		// An account that was made by hand may be allowed to see only OpenKruise's Lease.
		case client.IgnoreNotFound(err) != nil && (!apierrors.IsForbidden(err) || sign.key.Name == openKruise.lease):
			return nil, err
		}
	}
	return nil, nil
}

// rivals keeps two controllers from working on the same pods. A nil one finds none.
type rivals struct {
	cluster   client.Reader
	namespace string
	last      atomic.Pointer[sighting]
	isRead    milestone
}

// sighting has each rival's presence.
type sighting struct {
	openKruise, rollouts error
	readAt               time.Time
	// changedAt is when a rival was last seen to come or go.
	changedAt time.Time
}

func (r *rivals) run(ctx context.Context) {
	poll(ctx, rivalInterval, "cannot look for OpenKruise; writes stop until that works", func(ctx context.Context) error {
		first, firstErr := openKruise.find(ctx, r.cluster, r.namespace)
		second, secondErr := kruiseRollouts.find(ctx, r.cluster, rolloutsNamespace)
		if firstErr == nil && secondErr == nil {
			r.note(sighting{openKruise: first, rollouts: second, readAt: time.Now()})
		}
		return errors.Join(firstErr, secondErr)
	})
}

func (r *rivals) note(next sighting) {
	before := ptr.Deref(r.last.Load(), sighting{})
	next.changedAt = before.changedAt
	for _, pair := range [][2]error{{before.openKruise, next.openKruise}, {before.rollouts, next.rollouts}} {
		if was, is := pair[0], pair[1]; was == nil && is != nil {
			slog.Warn("standing back from all that podplan adopt has not moved", "because", is)
			next.changedAt = next.readAt
		} else if was != nil && is == nil {
			slog.Info("taking over", "untilNow", was)
			next.changedAt = next.readAt
		}
	}
	if r.last.Swap(&next) == nil {
		r.isRead.pass()
	}
}

// latest is however old.
func (r *rivals) latest() sighting {
	if r == nil {
		return sighting{readAt: time.Now()}
	}
	return ptr.Deref(r.last.Load(), sighting{})
}

// over says which rival runs the kinds of an API group, if any does or may.
func (s sighting) over(group string) error {
	switch {
	case time.Since(s.readAt) > rivalPatience:
		return errRivalsUnknown
	case s.openKruise == nil && group == rolloutsGroup:
		return s.rollouts
	}
	return s.openKruise
}
