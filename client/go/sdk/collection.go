package sdk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-faster/jx"
	"golang.org/x/sync/singleflight"
)

// collection is the view of one kind.
type collection struct {
	key collectionKey
	// asking has one list for a checkpoint under way in each namespace.
	asking singleflight.Group
	// isUsed is set by each reader, and wasFollowed by the first subscription. See [Store.dropIdle].
	isUsed, wasFollowed atomic.Bool
	stop                context.CancelFunc

	mutex   sync.RWMutex
	objects index
	// trim is how the next objects are encoded. It only ever comes to keep more.
	trim *trim
	// version is the resourceVersion that the view has reached. edits counts the changes to its objects.
	version, edits uint64
	editedAt       time.Time
	isListed       bool
	// listedAt is when the last list was asked for. The view holds every write that ended before then.
	listedAt time.Time
	// currentAt says the same by namespace, with "" for all, from lists and checkpoints.
	currentAt map[string]time.Time
	// checkpoints are those that the view has yet to pass.
	checkpoints []*checkpoint
	// failure is why the last attempt to list or watch failed, and failingSince when the first of that run did.
	failure      error
	failingSince time.Time
	// resource is nil while the cluster does not serve the kind.
	resource *served
	// relist ends the current watch, which is then started again from a list.
	relist func()
	// rediscover cuts short the pause before the next attempt to list.
	rediscover chan struct{}
	// progress is closed at the next change. It is nil while nobody waits.
	progress      chan struct{}
	subscriptions map[topic]map[*subscription]struct{}
}

type subscription struct {
	query
	concerns func(*Object) bool
	changed  func(object *Object, change weight)
}

// topic files a subscription under the narrowest thing it asks for, so that a change meets few that it does not match.
type topic struct {
	owner string
	place
}

func (s *subscription) topic() topic {
	switch {
	case s.owner != "":
		return topic{owner: s.owner}
	case s.namespace == "":
		return topic{}
	}
	return topic{place: place{s.namespace, s.name}}
}

func newCollection(key collectionKey) *collection {
	return &collection{
		key: key, objects: newIndex(nil), trim: generatedTrims[key.kind], currentAt: map[string]time.Time{},
		subscriptions: map[topic]map[*subscription]struct{}{}, relist: func() {}, stop: func() {}, rediscover: make(chan struct{}, 1),
	}
}

// versionOf orders the resourceVersions of one resource. One that is no number comes before all others.
func versionOf(resourceVersion string) uint64 {
	version, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return version
}

// await blocks until done, which runs under the lock, says so.
func (c *collection) await(ctx context.Context, done func() bool) error {
	for {
		c.mutex.Lock()
		if done() {
			c.mutex.Unlock()
			return nil
		}
		if c.progress == nil {
			c.progress = make(chan struct{})
		}
		progress := c.progress
		c.mutex.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// update runs edit under the lock, and wakes those who wait.
func (c *collection) update(edit func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	edit()
	if c.progress != nil {
		close(c.progress)
		c.progress = nil
	}
}

// staleAfter is how long a view is used after its watch has broken.
const staleAfter = 30 * time.Second

func (c *collection) noteAttempt(err error) {
	c.update(func() {
		if c.failure == nil {
			c.failingSince = time.Now()
		}
		c.failure = err
	})
}

// ready waits for the first list, or for the first failure to get it. It fails too while the view is long out of date.
func (c *collection) ready(ctx context.Context) error {
	c.mutex.RLock()
	isListed, broken, since := c.isListed, c.failure, c.failingSince
	c.mutex.RUnlock()
	if isListed && broken != nil && time.Since(since) > staleAfter {
		return fmt.Errorf("watching %s: %w", c.key.kind, broken)
	}
	if isListed {
		return nil
	}
	var failure error
	if err := c.await(ctx, func() bool { failure = c.failure; return c.isListed || failure != nil }); err != nil {
		failure = err
	}
	if failure != nil {
		return fmt.Errorf("listing %s: %w", c.key.kind, failure)
	}
	return nil
}

func (c *collection) get(at place) *Object {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	return c.objects.byPlace[at]
}

func (c *collection) appendMatches(found []*Object, queries []query) []*Object {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	return c.objects.appendMatches(found, queries)
}

// read takes the next value for an object of the kind, which the items of a list need not say. It returns the view's own
// object if that is the same version.
func (c *collection) read(d *jx.Decoder, apiVersion string) (*Object, error) {
	c.mutex.RLock()
	trim := c.trim
	c.mutex.RUnlock()
	object := &Object{APIVersion: apiVersion, Kind: c.key.kind.Kind}
	if err := object.read(d, trim); err != nil {
		return nil, err
	}
	if known := c.get(object.place()); known != nil && known.trim == trim && known.ResourceVersion != "" &&
		known.ResourceVersion == object.ResourceVersion && known.UID == object.UID && known.APIVersion == apiVersion {
		return known, nil
	}
	return object, nil
}

// admit checks that an object can be in the view, and dates its spec.
func (c *collection) admit(object *Object) error {
	if object.spec == nil && object.hasSpec() {
		object.spec = specOf(object, c.get(object.place()))
	}
	return object.checkName()
}

// widen keeps these fields from now on, and returns once every object has them, or listing fails.
func (c *collection) widen(ctx context.Context, fields []string) error {
	c.update(func() { c.trim = c.trim.with(fields) })
	var failure error
	err := c.await(ctx, func() bool {
		if !slices.ContainsFunc(c.objects.all, func(object *Object) bool { return object.trim != c.trim }) {
			return true
		}
		c.relist()
		failure = c.failure
		return failure != nil
	})
	return errors.Join(err, failure)
}

func (c *collection) put(object *Object) error {
	if err := c.admit(object); err != nil {
		return err
	}
	var old *Object
	c.update(func() {
		old, c.version = c.objects.put(object), max(c.version, versionOf(object.ResourceVersion))
		c.edits, c.editedAt = c.edits+1, time.Now()
	})
	c.announce(old, object)
	return nil
}

func (c *collection) remove(at place, resourceVersion string) {
	var old *Object
	c.update(func() {
		old, c.version = c.objects.remove(at), max(c.version, versionOf(resourceVersion))
		c.edits, c.editedAt = c.edits+1, time.Now()
	})
	c.announce(old, nil)
}

// replace takes a whole list, which was asked for at the given time.
func (c *collection) replace(objects []*Object, resourceVersion string, askedAt time.Time) {
	var old index
	fresh := newIndex(objects)
	c.update(func() {
		old, c.objects = c.objects, fresh
		c.version, c.isListed, c.listedAt, c.failure = versionOf(resourceVersion), true, askedAt, nil
		c.noteCurrent("", askedAt)
		c.edits, c.editedAt = c.edits+1, time.Now()
	})
	for _, object := range objects {
		c.announce(old.byPlace[object.place()], object)
		delete(old.byPlace, object.place())
	}
	for _, gone := range old.byPlace {
		c.announce(gone, nil)
	}
}

func (c *collection) subscribe(s *subscription) (cancel func()) {
	topic := s.topic()
	c.wasFollowed.Store(true)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.subscriptions[topic] == nil {
		c.subscriptions[topic] = map[*subscription]struct{}{}
	}
	c.subscriptions[topic][s] = struct{}{}
	return func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		if delete(c.subscriptions[topic], s); len(c.subscriptions[topic]) == 0 {
			delete(c.subscriptions, topic)
		}
	}
}

// announce tells those who read either version of an object. Either may be nil.
func (c *collection) announce(old, next *Object) {
	if old.readsLike(next) {
		return
	}
	told := c.subscribersOf(next)
	for s := range told {
		s.changed(next, weigh(old, next))
	}
	for s := range c.subscribersOf(old) {
		if !told[s] {
			s.changed(old, major)
		}
	}
}

func (c *collection) subscribersOf(object *Object) (found map[*subscription]bool) {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	if object == nil || len(c.subscriptions) == 0 {
		return nil
	}
	topics := []topic{{}, {place: place{namespace: object.Namespace}}, {place: object.place()}}
	for _, owner := range object.Owners {
		topics = append(topics, topic{owner: owner.UID})
	}
	found = map[*subscription]bool{}
	for _, topic := range topics {
		for s := range c.subscriptions[topic] {
			if s.matches(object) && s.concerns(object) {
				found[s] = true
			}
		}
	}
	return found
}
