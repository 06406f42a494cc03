package sdk

import (
	"context"
	"slices"

	pb "podplan/podplanv1"
)

// Selects tells, without the planner, whether a SidecarSet, a WorkloadSpread or a launch order may apply to a pod.
func (a *Admitter) Selects(ctx context.Context, pod *pb.Admission) (bool, error) {
	head, err := headOf(pod.GetPod(), pod.GetNamespace())
	if err != nil || a.asksForOrder(pod) {
		return err == nil, err
	}
	if sets, err := a.sidecarSetsOf(ctx, head); len(sets) > 0 || err != nil {
		return len(sets) > 0, err
	}
	spreads, err := a.spreadsOf(ctx, head)
	return len(spreads) > 0, err
}

// sidecarIndex files each SidecarSet under something that a pod must have for it, so that a pod meets few sets.
type sidecarIndex struct {
	kinds   *Kinds
	source  *collection
	edits   uint64
	byLabel map[label][]*Object
	byKey   map[string][]*Object
	// rest ask only for what a pod lacks.
	rest []*Object
}

// namespaceKey files a set under its namespace as if that were a label. No label has this key.
const namespaceKey = "/namespace"

func demandsOf(set *reach) selector {
	if set.namespace == "" {
		return set.pods
	}
	return append(slices.Clone(set.pods), requirement{namespaceKey, "In", []string{set.namespace}})
}

func newSidecarIndex(kinds *Kinds, sets []*Object, edits uint64) *sidecarIndex {
	x := &sidecarIndex{kinds: kinds, edits: edits, byLabel: map[label][]*Object{}, byKey: map[string][]*Object{}}
	popularity := map[label]int{}
	for _, set := range sets {
		for _, r := range demandsOf(kinds.reachOf(set)) {
			for _, value := range r.values {
				popularity[label{r.key, value}]++
			}
		}
	}
	for _, set := range sets {
		demands := demandsOf(kinds.reachOf(set))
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
	return slices.DeleteFunc(sets, func(set *Object) bool { return !x.kinds.reachOf(set).selects(pod) })
}

func (a *Admitter) sidecarIndex(ctx context.Context) (*sidecarIndex, error) {
	kinds := a.kinds()
	c := a.config.Store.collection(kinds.listingOf(injectsPods, ""))
	if err := c.ready(ctx); err != nil {
		return nil, err
	}
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	x := a.sidecars.Load()
	if x == nil || x.source != c || x.edits != c.edits || x.kinds != kinds {
		x = newSidecarIndex(kinds, c.objects.all, c.edits)
		x.source = c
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
	if !slices.ContainsFunc(sets, func(set *Object) bool { return len(x.kinds.reachOf(set).namespaces) > 0 }) {
		return sets, nil
	}
	namespace, err := a.config.Store.confirm(ctx, namespaceKind, "", pod.Namespace)
	if namespace == nil {
		return sets, err
	}
	labels := append(labelList{{"kubernetes.io/metadata.name", namespace.Name}}, namespace.labels...)
	return slices.DeleteFunc(sets, func(set *Object) bool { return !x.kinds.reachOf(set).namespaces.matches(labels) }), nil
}

func (a *Admitter) spreadsOf(ctx context.Context, pod *Object) (found []*Object, err error) {
	if len(pod.Owners) == 0 {
		return nil, nil
	}
	spreads, err := a.config.Store.List(ctx, a.kinds().listingOf(placesPods, pod.Namespace))
	if err != nil {
		return nil, err
	}
	for _, spread := range spreads {
		reach := a.kinds().reachOf(spread)
		// A filter that cannot be read selects the pod, so that the planner can name the fault.
		if filter := reach.pods; filter.isReadable() && !filter.matches(pod.labels) {
			continue
		}
		if belongs, err := a.mayBelong(ctx, pod, reach); err != nil {
			return nil, err
		} else if belongs {
			found = append(found, spread)
		}
	}
	return found, nil
}

// mayBelong tells whether a pod's owners can lead to a target.
func (a *Admitter) mayBelong(ctx context.Context, pod *Object, target *reach) (bool, error) {
	if slices.ContainsFunc(pod.Owners, target.isOwner) {
		return true, nil
	}
	owner := pod.controller()
	if owner == nil {
		return false, nil
	}
	if a.kinds().Find(target.targetKind).GetPodOwner() == nil {
		// Only the planner knows which kinds stand between a custom workload and its pods.
		return true, nil
	}
	between, isIndirect := a.kinds().IntermediateOwner(target.targetKind)
	if !isIndirect || groupKindOf(owner.APIVersion, owner.Kind) != between.GroupKind() {
		return false, nil
	}
	found, err := a.config.Store.confirm(ctx, between, pod.Namespace, owner.Name)
	return found != nil && slices.ContainsFunc(found.Owners, target.isOwner), err
}
