package sdk

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	pb "podplan/podplanv1"
)

const (
	// describeTimeout is short because a table is at hand without the planner.
	describeTimeout = time.Second
	// describePause follows a failure to get the table.
	describePause = 30 * time.Second
)

// Kinds is the planner's table of kinds. It never changes.
type Kinds struct {
	// plannerVersion is empty in the generated copy.
	plannerVersion string
	all            []*pb.Kind
	byName         map[schema.GroupKind]*pb.Kind
}

//go:embed kinds.json
var generatedTable []byte

// generatedKinds serves until a planner has described its own.
var generatedKinds = func() *Kinds {
	var table pb.DescribeResponse
	if err := protojson.Unmarshal(generatedTable, &table); err != nil {
		panic("kinds.json is damaged; run scripts/generate: " + err.Error())
	}
	return newKinds(table.GetKinds(), "")
}()

// GeneratedKinds returns the table that was generated with this package.
func GeneratedKinds() *Kinds {
	return generatedKinds
}

func newKinds(all []*pb.Kind, plannerVersion string) *Kinds {
	k := &Kinds{plannerVersion: plannerVersion, all: all, byName: map[schema.GroupKind]*pb.Kind{}}
	for _, kind := range all {
		k.byName[groupKindIn(kind)] = kind
	}
	return k
}

// groupKindIn takes a Kind, a KindRef or an ObjectRef.
func groupKindIn(kind interface {
	GetGroup() string
	GetKind() string
},
) schema.GroupKind {
	return schema.GroupKind{Group: kind.GetGroup(), Kind: kind.GetKind()}
}

// Find returns what the table says of a kind, or nil. The result must not be changed.
func (k *Kinds) Find(kind schema.GroupKind) *pb.Kind {
	return k.byName[kind]
}

// All returns every kind. The kinds must not be changed.
func (k *Kinds) All() []*pb.Kind {
	return slices.Clone(k.all)
}

// Subjects returns the kinds that a controller reconciles: all that are planned for, except those that Kubernetes has a
// controller for.
func (k *Kinds) Subjects() []schema.GroupVersionKind {
	return k.where(func(kind *pb.Kind) bool {
		return kind.GetRpc() != pb.PlanningRpc_PLANNING_RPC_UNSPECIFIED && !kind.GetNative()
	})
}

// WithRole returns the kinds that have this part in admissions.
func (k *Kinds) WithRole(role pb.AdmissionRole) []schema.GroupVersionKind {
	return k.where(func(kind *pb.Kind) bool { return slices.Contains(kind.GetAdmissions(), role) })
}

// listingOf describes the objects of the one kind that injects, places, holds or guards.
func (k *Kinds) listingOf(role pb.AdmissionRole, namespace string) *pb.Listing {
	return ListingOf(slices.Concat(k.WithRole(role), generatedKinds.WithRole(role))[0], namespace, "")
}

func (k *Kinds) where(holds func(*pb.Kind) bool) (found []schema.GroupVersionKind) {
	for _, kind := range k.all {
		if holds(kind) && len(kind.GetVersions()) > 0 {
			found = append(found, groupKindIn(kind).WithVersion(kind.GetVersions()[0]))
		}
	}
	return found
}

// IsWorkload tells whether the objects of a kind own pods, by themselves or through others.
func (k *Kinds) IsWorkload(kind *pb.Kind) bool {
	return kind.GetPodOwner() != nil || slices.ContainsFunc(kind.GetRights(), func(right *pb.Right) bool {
		return right.GetRelation() == pb.Relation_RELATION_OWNED && k.Find(groupKindIn(right.GetKind())).GetPodOwner() != nil
	})
}

// needsPlans is false for an object of a kind of which only some are subjects, unless it is one of those.
func (k *Kinds) needsPlans(object *Object) bool {
	return bytes.Contains(object.JSON(), []byte(k.Find(object.groupKind()).GetSubjectMark()))
}

// IntermediateOwner returns the kind whose objects stand between a workload and its pods, if there is one.
func (k *Kinds) IntermediateOwner(workload schema.GroupKind) (schema.GroupVersionKind, bool) {
	owner := groupKindIn(k.Find(workload).GetPodOwner())
	versions := k.Find(owner).GetVersions()
	if owner == workload || len(versions) == 0 {
		return schema.GroupVersionKind{}, false
	}
	return owner.WithVersion(versions[0]), true
}

// kindsCache holds the tables that planners have described.
type kindsCache struct {
	// current is nil until one has.
	current atomic.Pointer[Kinds]
	// asking lets one caller ask while the others go on with the table at hand. It guards the fields below.
	asking sync.Mutex
	// byVersion keeps a table from being fetched again while two versions of the planner serve in turn.
	byVersion map[string]*Kinds
	failedAt  time.Time
}

// Kinds returns the table of the planner that last made a plan. Before any has, it asks the planner, and takes the copy
// that was generated with this package if there is no answer.
func (c *Client) Kinds(ctx context.Context) *Kinds {
	if c.kinds.current.Load() == nil {
		c.fetchKinds(ctx, "")
	}
	return c.KnownKinds()
}

// KnownKinds is [Client.Kinds] without any call, for what must work while the planner is down.
func (c *Client) KnownKinds() *Kinds {
	if c == nil {
		return generatedKinds
	}
	return cmp.Or(c.kinds.current.Load(), generatedKinds)
}

// refreshKinds changes to the table of the planner that made a plan.
func (c *Client) refreshKinds(ctx context.Context, plan *pb.Plan) {
	if version := plan.GetPlannerVersion(); version != c.KnownKinds().plannerVersion {
		c.fetchKinds(ctx, version)
	}
}

func (c *Client) fetchKinds(ctx context.Context, version string) {
	cache := &c.kinds
	if !cache.asking.TryLock() {
		return
	}
	defer cache.asking.Unlock()
	if known := cache.byVersion[version]; known != nil {
		cache.current.Store(known)
		return
	}
	if time.Since(cache.failedAt) < describePause {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	table, err := pb.NewKindsClient(c.conn).Describe(ctx, &pb.DescribeRequest{})
	if err != nil {
		cache.failedAt = time.Now()
		return
	}
	if cache.byVersion == nil {
		cache.byVersion = map[string]*Kinds{}
	}
	described := newKinds(table.GetKinds(), table.GetPlannerVersion())
	cache.byVersion[described.plannerVersion] = described
	cache.current.Store(described)
}
