package sdk

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// reach is what an object says that it acts on.
type reach struct {
	// readBy is the table that gave its paths.
	readBy     *Kinds
	pods       selector
	namespace  string
	namespaces selector
	targetKind schema.GroupKind
	targetName string
	isDisabled bool
}

// reachOf reads each version of an object once. An object whose kind has no target field is its own target.
func (k *Kinds) reachOf(object *Object) *reach {
	if known := object.reach.Load(); known != nil && known.readBy == k {
		return known
	}
	var content map[string]any
	if k.Find(object.groupKind()).GetReach() != nil {
		// Encode has made the text. If it were not JSON, the object would reach nothing.
		_ = object.Into(&content)
	}
	r := k.reachIn(object, content)
	object.reach.Store(r)
	return r
}

func (k *Kinds) reachIn(object *Object, content map[string]any) *reach {
	paths := k.Find(object.groupKind()).GetReach()
	mapIn := func(path string) map[string]any {
		found, _ := valueAt(content, path).(map[string]any)
		return found
	}
	r := &reach{
		readBy: k, pods: selectorOf(mapIn(paths.GetPodSelector())), namespaces: selectorOf(mapIn(paths.GetNamespaceSelector())),
		isDisabled: valueAt(content, paths.GetDisabled()) == true,
	}
	r.namespace, _ = valueAt(content, paths.GetNamespace()).(string)
	if len(paths.GetTargets()) == 0 {
		r.targetKind, r.targetName = object.groupKind(), object.Name
	}
	for _, path := range paths.GetTargets() {
		if target := mapIn(path); target != nil {
			r.targetKind, r.targetName = groupKindOf(textAt(target, "apiVersion"), textAt(target, "kind")), textAt(target, "name")
			// The planner must see such an object, to take it or to name the fault.
			if textAt(target, "apiVersion") == "" {
				r.targetKind = k.withUsualGroup(r.targetKind)
			}
			break
		}
	}
	return r
}

func (k *Kinds) withUsualGroup(kind schema.GroupKind) schema.GroupKind {
	for _, known := range k.all {
		if known.GetKind() == kind.Kind {
			return groupKindIn(known)
		}
	}
	return kind
}

// Reach is what an object says that it acts on. Its selectors are as the object states them, and may be invalid.
type Reach struct {
	Pods, Namespaces []metav1.LabelSelectorRequirement
	// Namespace is the only one that it acts in. Empty: any.
	Namespace  string
	TargetKind schema.GroupKind
	TargetName string
	IsDisabled bool
}

// ReachOf reads an object by the paths in the table.
func (k *Kinds) ReachOf(object *Object) Reach {
	r := k.reachOf(object)
	return Reach{
		Pods: r.pods.requirements(), Namespaces: r.namespaces.requirements(), Namespace: cmp.Or(object.Namespace, r.namespace),
		TargetKind: r.targetKind, TargetName: r.targetName, IsDisabled: r.isDisabled,
	}
}

// Selected returns the pods that an object's selector matches.
func (s *Store) Selected(ctx context.Context, kinds *Kinds, object *Object) ([]*Object, error) {
	pods, err := s.List(ctx, ListingOf(podKind, object.Namespace, ""))
	reach := kinds.reachOf(object)
	return slices.DeleteFunc(pods, func(pod *Object) bool { return !reach.selects(pod) }), err
}

// valueAt follows a dotted path. It finds nothing at an empty one.
func valueAt(content map[string]any, path string) (value any) {
	for key := range strings.SplitSeq(path, ".") {
		value = content[key]
		content, _ = value.(map[string]any)
	}
	return value
}

// selects tells whether a pod is selected, as far as the pod alone shows. An empty selector selects none.
func (r *reach) selects(pod *Object) bool {
	return len(r.pods) > 0 && (r.namespace == "" || r.namespace == pod.Namespace) && r.pods.matches(pod.labels)
}

func (r *reach) targets(apiVersion, kind, name string) bool {
	return r.targetName == name && r.targetKind == groupKindOf(apiVersion, kind)
}

func (r *reach) isOwner(owner Owner) bool {
	return r.targets(owner.APIVersion, owner.Kind, owner.Name)
}
