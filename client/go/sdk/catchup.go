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

const (
	checkpointTimeout = 30 * time.Second
	// Metadata comes with its managedFields, so a page of it takes more memory than the trimmed objects do.
	firstPageSize, laterPageSize = 20, 160
	// eventTime is how long a watch is given to pass a list's version, before the rest of the list is fetched. One that
	// has had an event within busyEventTime is given that long.
	eventTime, busyEventTime = 30 * time.Millisecond, 250 * time.Millisecond
)

// waiting is how a reader waits for a view.
type waiting struct {
	// patience is when it gets errBehind. The next call goes on waiting.
	patience time.Duration
	// spacing is the least time between two lists of one kind and namespace, so that readers come to share them.
	spacing time.Duration
	// comesBack has the reader get [notBefore] in place of waiting for the spacing, so that its worker is free meanwhile.
	comesBack bool
	// throttle is called before each list. It may be nil.
	throttle func(context.Context) error
}

// urgently is for admissions.
var urgently = waiting{patience: checkpointTimeout}

// errBehind means that the view is still catching up, and that it is worth asking again soon.
var errBehind = errors.New("the view is catching up with the cluster")

// notBefore is errBehind, with the time at which the next list is allowed.
type notBefore time.Time

func (notBefore) Error() string { return errBehind.Error() }
func (notBefore) Unwrap() error { return errBehind }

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
	return s.catchUp(ctx, listings, since, urgently)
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
// where that is not known yet.
func (s *Store) catchUp(ctx context.Context, listings []*pb.Listing, since time.Time, how waiting) error {
	if s.client == nil {
		return nil
	}
	listings, _ = partition(listings, s.isWatched)
	var waits sync.WaitGroup
	failures := make([]error, len(listings))
	for position, listing := range listings {
		if c := s.collection(listing); !c.isCurrent(listing.GetNamespace(), since) {
			waits.Go(func() { failures[position] = c.catchUp(ctx, listing.GetNamespace(), since, how) })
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

func (c *collection) catchUp(ctx context.Context, namespace string, since time.Time, how waiting) error {
	if err := c.ready(ctx); err != nil || c.isCurrent(namespace, since) {
		return err
	}
	point, err := c.checkpointAfter(ctx, namespace, since, how)
	if err != nil {
		return fmt.Errorf("listing %s: %w", c.key.kind, err)
	}
	limited, cancel := context.WithTimeout(ctx, how.patience)
	defer cancel()
	if c.await(limited, func() bool { return c.holdsAllBefore(namespace, since) || point != nil && c.pass(point) }) != nil {
		return errors.Join(errBehind, ctx.Err())
	}
	return nil
}

// checkpointAfter returns nil if the view has become current meanwhile.
func (c *collection) checkpointAfter(ctx context.Context, namespace string, since time.Time, how waiting) (*checkpoint, error) {
	for !c.isCurrent(namespace, since) {
		point, lastAsked := c.pendingAfter(namespace, since)
		if point != nil {
			return point, nil
		}
		if pause := time.Until(lastAsked.Add(how.spacing)); pause > 0 && how.comesBack {
			return nil, notBefore(lastAsked.Add(how.spacing))
		} else if pause > 0 {
			if err := sleep(ctx, pause); err != nil {
				return nil, err
			}
			continue
		}
		if err := throttled(ctx, how.throttle); err != nil {
			return nil, err
		}
		select {
		case asked := <-c.asking.DoChan(namespace, func() (any, error) { return nil, c.ask(context.WithoutCancel(ctx), namespace) }):
			if asked.Err != nil {
				return nil, asked.Err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, nil
}

// pendingAfter prefers the earliest checkpoint that will do: a view that lags would never reach the latest.
func (c *collection) pendingAfter(namespace string, since time.Time) (found *checkpoint, lastAsked time.Time) {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	lastAsked = c.currentAt[namespace]
	for _, point := range c.checkpoints {
		if point.namespace == namespace && point.askedAt.After(since) {
			return point, point.askedAt
		} else if point.namespace == namespace {
			lastAsked = later(lastAsked, point.askedAt)
		}
	}
	return nil, lastAsked
}

// ask adds a checkpoint.
func (c *collection) ask(ctx context.Context, namespace string) error {
	c.mutex.RLock()
	resource := c.resource
	c.mutex.RUnlock()
	point := &checkpoint{namespace: namespace, askedAt: time.Now(), uids: map[string]bool{}}
	if resource != nil {
		if err := c.fill(ctx, point, resource); err != nil {
			return err
		}
	}
	c.update(func() { c.checkpoints = append(c.checkpoints, point) })
	return nil
}

// fill lists metadata only. In a busy cluster the watch soon passes the list's version, and the rest is not fetched.
func (c *collection) fill(ctx context.Context, point *checkpoint, resource *served) error {
	ctx, cancel := context.WithTimeout(ctx, checkpointTimeout)
	defer cancel()
	options := metav1.ListOptions{FieldSelector: c.key.fieldSelector(), Limit: firstPageSize}
	for ; ; options.Limit = laterPageSize {
		page, err := resource.metadata.Namespace(point.namespace).List(ctx, options)
		if err != nil {
			return err
		}
		point.version = versionOf(page.ResourceVersion)
		for _, item := range page.Items {
			point.newest, point.uids[string(item.UID)] = max(point.newest, versionOf(item.ResourceVersion)), true
		}
		if options.Continue = page.Continue; options.Continue == "" || c.soonReaches(ctx, point.version, options.Limit == firstPageSize) {
			return nil
		}
	}
}

func (c *collection) soonReaches(ctx context.Context, version uint64, mayWait bool) bool {
	var patience time.Duration
	c.mutex.RLock()
	if mayWait && time.Since(c.editedAt) < busyEventTime {
		patience = busyEventTime
	} else if mayWait {
		patience = eventTime
	}
	c.mutex.RUnlock()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return c.await(ctx, func() bool { return c.version >= version }) == nil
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
	if c.version >= point.version {
		c.noteCurrent("", point.askedAt)
	}
	c.noteCurrent(point.namespace, point.askedAt)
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
