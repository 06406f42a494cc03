package sdk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-faster/jx"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// rediscoverAfter is how often a kind that the cluster does not serve is looked for.
	rediscoverAfter = 5 * time.Second
	shortestPause   = 200 * time.Millisecond
	longestPause    = 15 * time.Second
	pageSize        = 500
)

// watch keeps a collection up to date until ctx ends.
func (s *Store) watch(ctx context.Context, c *collection, apiVersion string) {
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		resource, err := s.discover(apiVersion, c.key.kind)
		if err == nil {
			err = c.follow(ctx, resource, func() bool { return s.hasMoved(resource, apiVersion) })
		}
		if ctx.Err() != nil {
			err = ctx.Err()
		} else if err != nil {
			log.FromContext(ctx).Error(err, "Cannot watch", "kind", c.key.kind.String())
		}
		c.noteAttempt(err)
		if err == nil && resource == nil {
			pause = rediscoverAfter
		} else if time.Since(began) > longestPause {
			pause = shortestPause
		}
		select {
		case <-time.After(pause):
		case <-c.rediscover:
		case <-ctx.Done():
			return
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	if duration <= 0 {
		return nil
	}
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// follow lists, and then watches until a new list is needed. A change of a CustomResourceDefinition ends its watches,
// so hasMoved is asked before each.
func (c *collection) follow(ctx context.Context, resource *served, hasMoved func() bool) error {
	ctx, relist := context.WithCancel(ctx)
	defer relist()
	// A list that is under way is what relist asks for, so it is left to finish.
	c.update(func() { c.resource, c.relist = resource, func() {} })
	if resource == nil {
		c.replace(nil, "", time.Now())
		return nil
	}
	only := c.key.fieldSelector()
	version, err := c.list(ctx, resource, only)
	if err != nil {
		return err
	}
	c.update(func() { c.relist = relist })
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if hasMoved() {
				relist()
				return watch.NewEmptyWatch(), nil
			}
			options.FieldSelector = only
			events, err := resource.watch(ctx, c.key.only.namespace, options, c.read)
			c.noteAttempt(err)
			if apierrors.IsNotFound(err) {
				relist()
			}
			return events, err
		},
	})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if err := c.take(event); apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// list names no resourceVersion, so that a controller that has just started sees all that its predecessor wrote. Each
// page is trimmed before the next is fetched, so whole objects are never all in memory.
func (c *collection) list(ctx context.Context, resource *served, only string) (version string, err error) {
	var objects []*Object
	options, askedAt := metav1.ListOptions{FieldSelector: only, Limit: pageSize}, time.Now()
	for {
		text, err := answerTo(ctx, resource.get(c.key.only.namespace, options))
		if err != nil {
			return "", err
		}
		page, meta, err := c.readPage(text, resource.apiVersion)
		// A list that was cut short must not pass for one with fewer objects.
		if errors.Is(err, errUnnamed) {
			return "", errUnnamed
		} else if err != nil || meta.ResourceVersion == "" {
			return "", errors.New("the answer is no list of objects")
		}
		objects = append(objects, page...)
		if options.Continue = meta.Continue; options.Continue == "" {
			c.replace(objects, meta.ResourceVersion, askedAt)
			return meta.ResourceVersion, nil
		}
	}
}

func (c *collection) readPage(text []byte, apiVersion string) (objects []*Object, meta metav1.ListMeta, err error) {
	err = eachFieldOf(text, func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "metadata":
			raw, err := d.Raw()
			return cmp.Or(err, json.Unmarshal(raw, &meta))
		case "items":
			if d.Next() == jx.Null {
				return d.Null()
			}
			return d.Arr(func(d *jx.Decoder) error {
				object, err := c.read(d, apiVersion)
				if err != nil {
					return err
				}
				objects = append(objects, object)
				return c.admit(object)
			})
		}
		return d.Skip()
	})
	return objects, meta, err
}

func (c *collection) take(event watch.Event) error {
	object, ok := event.Object.(watched)
	switch {
	case event.Type == watch.Error:
		return apierrors.FromObject(event.Object)
	case !ok:
		return fmt.Errorf("the watch sent a %T", event.Object)
	case event.Type == watch.Deleted:
		c.remove(object.place(), object.ResourceVersion)
	case event.Type == watch.Added, event.Type == watch.Modified:
		return c.put(object.Object)
	}
	return nil
}
