package sdk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	pb "podplan/podplanv1"
)

// Store serves any Listing from watches, each started when it is first asked for and ended when its last subject has
// gone. It holds objects only trimmed and encoded. It is safe for concurrent use.
type Store struct {
	ctx context.Context
	// client is nil in a store without a cluster.
	client    rest.Interface
	metadata  metadata.Interface
	discovery discovery.DiscoveryInterface
	pauses    *pauseWatch
	// prefersVersions is set by [WithPreferredVersions].
	prefersVersions bool

	mutex       sync.RWMutex
	collections map[collectionKey]*collection
}

// collectionKey has a place only for kinds that are watched one object at a time.
type collectionKey struct {
	kind schema.GroupKind
	only place
}

func (k collectionKey) fieldSelector() string {
	if k.only.name == "" {
		return ""
	}
	return fields.OneTermEqualSelector("metadata.name", k.only.name).String()
}

// StoreOption configures [NewStore].
type StoreOption func(*Store)

// WithPreferredVersions watches the planner's kinds in the version in which they are stored, whichever one a listing
// names. So reading and writing need no conversion webhook, and lose no field to one.
func WithPreferredVersions() StoreOption {
	return func(s *Store) { s.prefersVersions = true }
}

// NewStore makes a store whose watches last until ctx ends.
func NewStore(ctx context.Context, config *rest.Config, options ...StoreOption) (*Store, error) {
	config = rest.CopyConfig(config)
	if config.QPS == 0 && config.RateLimiter == nil {
		// The default of 5 a second would set the pace of every rollout. Config.Concurrency bounds the load.
		config.QPS = -1
	}
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	if err != nil {
		return nil, err
	}
	heads, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	config.Timeout = 10 * time.Second
	resources, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	store := &Store{
		ctx: ctx, client: client, metadata: heads, discovery: resources, pauses: watchForPauses(ctx),
		collections: map[collectionKey]*collection{},
	}
	for _, option := range options {
		option(store)
	}
	go wait.Until(store.dropIdle, idleTime, ctx.Done())
	return store, nil
}

// NewMemoryStore makes a store without a cluster, for tests and benchmarks. It holds what [Store.Put] gives it, and
// operations on it fail.
func NewMemoryStore() *Store {
	return &Store{collections: map[collectionKey]*collection{}}
}

var errWatched = errors.New("only the cluster changes a store that watches it")

// Put adds or replaces an object of a memory store.
func (s *Store) Put(content map[string]any) error {
	text, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return s.PutJSON(text)
}

// PutJSON is Put for an object as the API server sends it. It keeps nothing of the text.
func (s *Store) PutJSON(text []byte) error {
	if s.client != nil {
		return errWatched
	}
	object, err := encodeJSON(text)
	if err != nil {
		return err
	}
	return s.collection(&pb.Listing{ApiVersion: object.APIVersion, Kind: object.Kind}).put(object)
}

// Remove takes an object from a memory store.
func (s *Store) Remove(kind schema.GroupVersionKind, namespace, name string) error {
	if s.client != nil {
		return errWatched
	}
	s.collection(ListingOf(kind, "", "")).remove(place{namespace, name}, "")
	return nil
}

// List returns the objects of the listings, each once, with those of one listing by namespace and name. It waits for
// the first list of a kind. A kind that the cluster does not serve has no objects until it does.
func (s *Store) List(ctx context.Context, listings ...*pb.Listing) ([]*Object, error) {
	listings, unwatched := partition(listings, s.isWatched)
	sources, err := s.sources(listings)
	if err != nil {
		return nil, err
	}
	var found []*Object
	for _, source := range sources {
		if err := source.ready(ctx); err != nil {
			return nil, err
		}
		found = source.appendMatches(found, source.queries)
	}
	return s.appendFetched(ctx, found, unwatched)
}

// Get returns one object, or nil if there is none.
func (s *Store) Get(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*Object, error) {
	listing := ListingOf(kind, namespace, name)
	if !s.isWatched(listing) {
		found, err := s.appendFetched(ctx, nil, []*pb.Listing{listing})
		return cmp.Or(found...), err
	}
	c := s.collection(listing)
	if err := c.ready(ctx); err != nil {
		return nil, err
	}
	return c.get(place{namespace, name}), nil
}

// confirm is Get for an object that may be newer than the view: it takes the API server's word for an absence.
func (s *Store) confirm(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*Object, error) {
	if found, err := s.Get(ctx, kind, namespace, name); found != nil || err != nil || s.client == nil {
		return found, err
	}
	writes := s.NewWrites()
	writes.add(&expectation{collection: s.collection(ListingOf(kind, namespace, name)), at: place{namespace, name}, asks: true})
	if err := writes.Await(ctx); err != nil {
		return nil, err
	}
	return s.Get(ctx, kind, namespace, name)
}

// ensureFields lists a kind again if a plan needs fields that its objects were trimmed of, as a newer planner may.
func (s *Store) ensureFields(ctx context.Context, need *pb.Listing) error {
	if len(need.GetFields()) == 0 {
		return nil
	}
	if s.client == nil {
		return fmt.Errorf("the planner reads %q of a %s, which a memory store has dropped", need.GetFields(), need.GetKind())
	}
	return s.collection(need).widen(ctx, need.GetFields())
}

// feed is a collection with all that is asked of it, to be answered at one instant.
type feed struct {
	*collection
	queries []query
}

func (s *Store) sources(listings []*pb.Listing) ([]feed, error) {
	var sources []feed
	for _, listing := range listings {
		if listing.GetKind() == "" || listing.GetApiVersion() == "" {
			return nil, fmt.Errorf("a listing needs an api_version and a kind: %v", listing)
		}
		q, err := queryOf(listing)
		if err != nil {
			return nil, err
		}
		c := s.collection(listing)
		at := slices.IndexFunc(sources, func(known feed) bool { return known.collection == c })
		if at < 0 {
			at, sources = len(sources), append(sources, feed{collection: c})
		}
		sources[at].queries = append(sources[at].queries, q)
	}
	return sources, nil
}

func (s *Store) keyOf(apiVersion, kind string, at place) collectionKey {
	key := collectionKey{kind: groupKindOf(apiVersion, kind)}
	// Where plans read one object of a kind, watching the others would take memory, and rights that nothing needs.
	if s.client != nil && at.name != "" && generatedKinds.Find(key.kind).GetOnlyName() != "" {
		key.only = at
	}
	return key
}

// started returns the collection that holds an object, or nil if nothing has asked for it yet.
func (s *Store) started(apiVersion, kind string, at place) *collection {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	c := s.collections[s.keyOf(apiVersion, kind, at)]
	if c != nil {
		c.isUsed.Store(true)
	}
	return c
}

func (s *Store) collection(listing *pb.Listing) *collection {
	at := place{listing.GetNamespace(), listing.GetName()}
	if c := s.started(listing.GetApiVersion(), listing.GetKind(), at); c != nil {
		return c
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	key := s.keyOf(listing.GetApiVersion(), listing.GetKind(), at)
	if s.collections[key] == nil {
		c := newCollection(key)
		s.collections[key] = c
		if c.isListed = s.client == nil; !c.isListed {
			ctx, stop := context.WithCancel(s.ctx)
			c.stop = stop
			go s.watch(ctx, c, listing.GetApiVersion())
		}
	}
	s.collections[key].isUsed.Store(true)
	return s.collections[key]
}

// idleTime is how long a watch outlives its last subject, at the least.
const idleTime = 2 * time.Minute

// dropIdle ends the watches that subjects once needed, and that nobody has read since the last call.
func (s *Store) dropIdle() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for key, c := range s.collections {
		c.update(func() {
			if wasUsed := c.isUsed.Swap(len(c.subscriptions) > 0); !wasUsed && c.wasFollowed.Load() && len(c.subscriptions) == 0 {
				delete(s.collections, key)
				// The next reader starts with a list, which holds every write that is still awaited here.
				c.listedAt = time.Now()
				c.stop()
			}
		})
	}
}

// Subscribe calls changed with each object of the listings that comes, changes or goes, until cancel is called. It
// calls from the watch, so changed must be quick.
func (s *Store) Subscribe(listings []*pb.Listing, changed func(*Object)) (cancel func(), err error) {
	return s.subscribe(listings, func(*Object) bool { return true }, func(object *Object, _ weight) { changed(object) })
}

func (s *Store) subscribe(listings []*pb.Listing, concerns func(*Object) bool, changed func(*Object, weight)) (cancel func(), err error) {
	listings, _ = partition(listings, s.isWatched)
	sources, err := s.sources(listings)
	if err != nil {
		return nil, err
	}
	var cancels []func()
	for _, source := range sources {
		for _, q := range source.queries {
			cancels = append(cancels, source.subscribe(&subscription{q, concerns, changed}))
		}
	}
	return func() {
		for _, cancel := range cancels {
			cancel()
		}
	}, nil
}
