package sdk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	pb "podplan/podplanv1"
)

// Each kind has a watch of its own, so one can run far ahead of another. This file lets a reader wait until a view
// holds all that happened before some moment.

const checkpointTimeout = 30 * time.Second

// errBehind means that the view is still catching up, and that it is worth asking again soon.
var errBehind = errors.New("the view is catching up with the cluster")

// checkpoint is what the API server held of one kind in one namespace, or in all.
type checkpoint struct {
	namespace string
	askedAt   time.Time
	// version is that of the list. A watch gets that far only by a later event, which a quiet kind may never have.
	version uint64
	// newest and uids describe the list's objects, for that case.
	newest uint64
	uids   map[string]bool
}

// CatchUp returns once the views of the listings hold every change from before this call, a new
// CustomResourceDefinition included. It costs a list of metadata for each.
func (s *Store) CatchUp(ctx context.Context, listings ...*pb.Listing) error {
	since := time.Now()
	listings, _ = partition(listings, s.isWatched)
	for _, listing := range listings {
		if err := s.collection(listing).confirmAbsence(ctx, since); err != nil {
			return err
		}
	}
	return s.catchUp(ctx, listings, since, checkpointTimeout)
}

// confirmAbsence looks again for a kind that the cluster did not serve.
func (c *collection) confirmAbsence(ctx context.Context, since time.Time) error {
	return c.await(ctx, func() bool {
		if c.listedAt.IsZero() || c.listedAt.After(since) || c.failure != nil {
			return true
		}
		if c.resource != nil {
			// A watch that has begun has a version. One that was just found has yet to list.
			return c.version > 0
		}
		select {
		case c.rediscover <- struct{}{}:
		default:
		}
		return false
	})
}

// catchUp returns once the views of the listings hold every change from before since. It asks the API server only
// where that is not known yet. After patience it returns errBehind, and the next call goes on waiting.
func (s *Store) catchUp(ctx context.Context, listings []*pb.Listing, since time.Time, patience time.Duration) error {
	if s.client == nil {
		return nil
	}
	listings, _ = partition(listings, s.isWatched)
	var waits sync.WaitGroup
	failures := make([]error, len(listings))
	for position, listing := range listings {
		if c := s.collection(listing); !c.isCurrent(listing.GetNamespace(), since) {
			waits.Go(func() { failures[position] = c.catchUp(ctx, listing.GetNamespace(), since, patience) })
		}
	}
	waits.Wait()
	return errors.Join(failures...)
}

func (c *collection) isCurrent(namespace string, since time.Time) bool {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	return c.holdsAllBefore(namespace, since)
}

// holdsAllBefore needs the lock. A kind that the cluster does not serve has nothing to miss.
func (c *collection) holdsAllBefore(namespace string, since time.Time) bool {
	return c.isListed && c.resource == nil || c.currentAt[""].After(since) || c.currentAt[namespace].After(since)
}

func (c *collection) catchUp(ctx context.Context, namespace string, since time.Time, patience time.Duration) error {
	if err := c.ready(ctx); err != nil || c.isCurrent(namespace, since) {
		return err
	}
	point, err := c.checkpointAfter(ctx, namespace, since)
	if err != nil {
		return fmt.Errorf("listing %s: %w", c.key.kind, err)
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if c.await(limited, func() bool { return c.holdsAllBefore(namespace, since) || c.pass(point) }) != nil {
		return errors.Join(errBehind, ctx.Err())
	}
	return nil
}

// checkpointAfter prefers the earliest one that will do: a view that lags would never reach the latest.
func (c *collection) checkpointAfter(ctx context.Context, namespace string, since time.Time) (*checkpoint, error) {
	c.mutex.RLock()
	resource, pending := c.resource, slices.Clone(c.checkpoints)
	c.mutex.RUnlock()
	for _, point := range pending {
		if point.namespace == namespace && point.askedAt.After(since) {
			return point, nil
		}
	}
	point := &checkpoint{namespace: namespace, askedAt: time.Now(), uids: map[string]bool{}}
	if resource == nil {
		return point, nil
	}
	if err := c.fill(ctx, point, resource); err != nil {
		return nil, err
	}
	c.update(func() { c.checkpoints = append(c.checkpoints, point) })
	return point, nil
}

// fill lists metadata only. In a busy cluster the watch soon passes the list's version, and the rest is not fetched.
func (c *collection) fill(ctx context.Context, point *checkpoint, resource *served) error {
	ctx, cancel := context.WithTimeout(ctx, checkpointTimeout)
	defer cancel()
	options := metav1.ListOptions{FieldSelector: c.key.fieldSelector(), Limit: pageSize}
	for {
		page, err := resource.metadata.Namespace(point.namespace).List(ctx, options)
		if err != nil {
			return err
		}
		point.version = versionOf(page.ResourceVersion)
		for _, item := range page.Items {
			point.newest, point.uids[string(item.UID)] = max(point.newest, versionOf(item.ResourceVersion)), true
		}
		if options.Continue = page.Continue; options.Continue == "" || c.hasReached(point.version) {
			return nil
		}
	}
}

func (c *collection) hasReached(version uint64) bool {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	return c.version >= version
}

// pass tells whether the view has got to a checkpoint, and if so records that. It needs the lock.
func (c *collection) pass(point *checkpoint) bool {
	isDeleted := func(object *Object) bool { return !point.uids[object.UID] }
	isBehind := c.version < point.version &&
		(c.version < point.newest || slices.ContainsFunc(c.objects.all.inNamespace(point.namespace), isDeleted))
	if isBehind {
		if time.Since(point.askedAt) > relistAfter {
			c.relist()
		}
		return false
	}
	namespace := point.namespace
	if c.version >= point.version {
		namespace = ""
	}
	c.noteCurrent(namespace, point.askedAt)
	return true
}

// noteCurrent records that the view holds all from before a time, and forgets what that makes needless.
func (c *collection) noteCurrent(namespace string, at time.Time) {
	isCovered := func(other string, otherAt time.Time) bool {
		return (namespace == "" || namespace == other) && !otherAt.After(at)
	}
	c.checkpoints = slices.DeleteFunc(c.checkpoints, func(p *checkpoint) bool { return isCovered(p.namespace, p.askedAt) })
	maps.DeleteFunc(c.currentAt, isCovered)
	c.currentAt[namespace] = later(c.currentAt[namespace], at)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
