package sdk

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	pb "podplan/podplanv1"
)

// Selects tells, without the planner, whether a SidecarSet or a WorkloadSpread may apply to a pod.
func (a *Admitter) Selects(ctx context.Context, pod *pb.Admission) (bool, error) {
	head, err := headOf(pod.GetPod(), pod.GetNamespace())
	if err != nil {
		return false, err
	}
	if sets, err := a.sidecarSetsOf(ctx, head); len(sets) > 0 || err != nil {
		return len(sets) > 0, err
	}
	spreads, err := a.spreadsOf(ctx, head)
	return len(spreads) > 0, err
}

// sidecarIndex files each SidecarSet under something that a pod must have for it, so that a pod meets few sets.
type sidecarIndex struct {
	edits   uint64
	byLabel map[label][]*Object
	byKey   map[string][]*Object
	// rest ask only for what a pod lacks.
	rest []*Object
}

// namespaceKey files a set under its namespace as if that were a label. No label has this key.
const namespaceKey = "/namespace"

func demandsOf(set *Object) selector {
	if set.reach.namespace == "" {
		return set.reach.pods
	}
	return append(slices.Clone(set.reach.pods), requirement{namespaceKey, "In", []string{set.reach.namespace}})
}

func newSidecarIndex(sets []*Object, edits uint64) *sidecarIndex {
	x := &sidecarIndex{edits: edits, byLabel: map[label][]*Object{}, byKey: map[string][]*Object{}}
	popularity := map[label]int{}
	for _, set := range sets {
		for _, r := range demandsOf(set) {
			for _, value := range r.values {
				popularity[label{r.key, value}]++
			}
		}
	}
	for _, set := range sets {
		demands := demandsOf(set)
		if rarest := demands.rarest(popularity); rarest != nil {
			for _, value := range slices.Compact(slices.Sorted(slices.Values(rarest.values))) {
				x.byLabel[label{rarest.key, value}] = append(x.byLabel[label{rarest.key, value}], set)
			}
		} else if at := slices.IndexFunc(demands, func(r requirement) bool { return r.operator == "Exists" }); at >= 0 {
			x.byKey[demands[at].key] = append(x.byKey[demands[at].key], set)
		} else {
			x.rest = append(x.rest, set)
		}
	}
	return x
}

// rarest returns the In requirement that the fewest sets share, or nil.
func (s selector) rarest(popularity map[label]int) (rarest *requirement) {
	least := 0
	for position, r := range s {
		shared := 0
		for _, value := range r.values {
			shared += popularity[label{r.key, value}]
		}
		if r.operator == "In" && (rarest == nil || shared < least) {
			rarest, least = &s[position], shared
		}
	}
	return rarest
}

func (x *sidecarIndex) selecting(pod *Object) []*Object {
	sets := slices.Concat(x.rest, x.byLabel[label{namespaceKey, pod.Namespace}])
	for _, label := range pod.labels {
		sets = append(append(sets, x.byLabel[label]...), x.byKey[label.key]...)
	}
	return slices.DeleteFunc(sets, func(set *Object) bool { return !set.reach.selects(pod) })
}

func (a *Admitter) sidecarIndex(ctx context.Context) (*sidecarIndex, error) {
	c := a.config.Store.collection(ListingOf(SidecarSet, "", ""))
	if err := c.ready(ctx); err != nil {
		return nil, err
	}
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	x := a.sidecars.Load()
	if x == nil || x.edits != c.edits {
		x = newSidecarIndex(c.objects.all, c.edits)
		a.sidecars.Store(x)
	}
	return x, nil
}

func (a *Admitter) sidecarSetsOf(ctx context.Context, pod *Object) ([]*Object, error) {
	x, err := a.sidecarIndex(ctx)
	if err != nil {
		return nil, err
	}
	sets := x.selecting(pod)
	if !slices.ContainsFunc(sets, func(set *Object) bool { return len(set.reach.namespaces) > 0 }) {
		return sets, nil
	}
	namespace, err := a.config.Store.confirm(ctx, namespaceKind, "", pod.Namespace)
	if namespace == nil {
		return sets, err
	}
	labels := append(labelList{{"kubernetes.io/metadata.name", namespace.Name}}, namespace.labels...)
	return slices.DeleteFunc(sets, func(set *Object) bool { return !set.reach.namespaces.matches(labels) }), nil
}

// directOwners are the kinds of target that own their pods with nothing in between.
var directOwners = []schema.GroupKind{
	CloneSet.GroupKind(), replicaSetKind.GroupKind(), {Group: "batch", Kind: "Job"},
	{Group: "apps", Kind: "StatefulSet"}, {Group: CloneSet.Group, Kind: "StatefulSet"},
}

func (a *Admitter) spreadsOf(ctx context.Context, pod *Object) (found []*Object, err error) {
	if len(pod.Owners) == 0 {
		return nil, nil
	}
	spreads, err := a.config.Store.List(ctx, ListingOf(WorkloadSpread, pod.Namespace, ""))
	if err != nil {
		return nil, err
	}
	for _, spread := range spreads {
		// A filter that cannot be read selects the pod, so that the planner can name the fault.
		if filter := spread.reach.pods; filter.isReadable() && !filter.matches(pod.labels) {
			continue
		}
		if belongs, err := a.mayBelong(ctx, pod, spread.reach); err != nil {
			return nil, err
		} else if belongs {
			found = append(found, spread)
		}
	}
	return found, nil
}

// mayBelong tells whether a pod's owners can lead to a target.
func (a *Admitter) mayBelong(ctx context.Context, pod *Object, target *reach) (bool, error) {
	isTarget := func(owner Owner) bool { return target.targets(owner.APIVersion, owner.Kind, owner.Name) }
	if slices.ContainsFunc(pod.Owners, isTarget) {
		return true, nil
	}
	owner := pod.controller()
	if owner == nil || slices.Contains(directOwners, target.targetKind) {
		return false, nil
	}
	if target.targetKind != deploymentKind.GroupKind() {
		// Only the planner knows which kinds stand between a custom workload and its pods.
		return true, nil
	}
	if groupKindOf(owner.APIVersion, owner.Kind) != replicaSetKind.GroupKind() {
		return false, nil
	}
	set, err := a.config.Store.confirm(ctx, replicaSetKind, pod.Namespace, owner.Name)
	return set != nil && slices.ContainsFunc(set.Owners, isTarget), err
}
