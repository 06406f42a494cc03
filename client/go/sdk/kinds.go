package sdk

import (
	"context"
	_ "embed"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	pb "podplan/podplanv1"
)

// describeTimeout is short because a table is at hand without the planner.
const describeTimeout = 2 * time.Second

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

func newKinds(all []*pb.Kind, plannerVersion string) *Kinds {
	k := &Kinds{plannerVersion: plannerVersion, all: all, byName: map[schema.GroupKind]*pb.Kind{}}
	for _, kind := range all {
		k.byName[named(kind)] = kind
	}
	return k
}

// named takes a Kind, a KindRef or an ObjectRef.
func named(kind interface {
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

// Subjects returns the kinds that a controller reconciles: all that are planned for, except Kubernetes' own.
func (k *Kinds) Subjects() []schema.GroupVersionKind {
	return k.where(func(kind *pb.Kind) bool {
		return kind.GetRpc() != pb.PlanningRpc_PLANNING_RPC_UNSPECIFIED && !kind.GetNative()
	})
}

// Having returns the kinds that have this part in admissions.
func (k *Kinds) Having(role pb.AdmissionRole) []schema.GroupVersionKind {
	return k.where(func(kind *pb.Kind) bool { return slices.Contains(kind.GetAdmissions(), role) })
}

// listingOf describes the objects of the one kind that injects, places or holds.
func (k *Kinds) listingOf(role pb.AdmissionRole, namespace string) *pb.Listing {
	return ListingOf(slices.Concat(k.Having(role), generatedKinds.Having(role))[0], namespace, "")
}

func (k *Kinds) where(holds func(*pb.Kind) bool) (found []schema.GroupVersionKind) {
	for _, kind := range k.all {
		if holds(kind) && len(kind.GetVersions()) > 0 {
			found = append(found, named(kind).WithVersion(kind.GetVersions()[0]))
		}
	}
	return found
}

// Between returns the kind whose objects stand between a workload and its pods, if there is one.
func (k *Kinds) Between(workload schema.GroupKind) (schema.GroupVersionKind, bool) {
	owner := named(k.Find(workload).GetPodOwner())
	versions := k.Find(owner).GetVersions()
	if owner == workload || len(versions) == 0 {
		return schema.GroupVersionKind{}, false
	}
	return owner.WithVersion(versions[0]), true
}

// Kinds returns the table of the planner that last made a plan. Before any has, it asks the planner, and takes the copy
// that was generated with this package if there is no answer.
func (c *Client) Kinds(ctx context.Context) *Kinds {
	if c.kinds.Load() == nil {
		c.describe(ctx, "")
	}
	return c.KnownKinds()
}

// KnownKinds is [Client.Kinds] without any call, for what must work while the planner is down.
func (c *Client) KnownKinds() *Kinds {
	if c == nil || c.kinds.Load() == nil {
		return generatedKinds
	}
	return c.kinds.Load()
}

// follow fetches the table if a plan comes from another version of the planner than the table does.
func (c *Client) follow(ctx context.Context, plan *pb.Plan) {
	if version := plan.GetPlannerVersion(); version != c.KnownKinds().plannerVersion {
		c.describe(ctx, version)
	}
}

func (c *Client) describe(ctx context.Context, version string) {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	table, err := pb.NewKindsClient(c.conn).Describe(ctx, &pb.DescribeRequest{})
	if err == nil {
		c.kinds.Store(newKinds(table.GetKinds(), table.GetPlannerVersion()))
	} else if status.Code(err) == codes.Unimplemented {
		c.kinds.Store(newKinds(generatedKinds.all, version))
	}
}
