package sdk

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	pb "podplan/podplanv1"
)

// ErrOutOfScope marks a plan that touches what its subject may not. None of such a plan is performed.
var ErrOutOfScope = errors.New("the plan is out of its subject's scope")

// Scope says what a plan may write to.
type Scope struct {
	// Seen are the objects of the request. Nothing else may be patched or deleted.
	Seen []*Object
	// Allows judges one operation. The target of a creation is made from its body, and has no JSON.
	Allows func(operation *pb.Operation, target *Object, find Finder) bool
}

// Finder returns an object of the request, or nil.
type Finder func(kind schema.GroupKind, namespace, name string) *Object

// CheckScope returns an [ErrOutOfScope] for the first operation that is malformed or not allowed.
func CheckScope(operations []*pb.Operation, scope Scope) error {
	find := finderOf(scope.Seen)
	for position, operation := range operations {
		target, err := targetOf(operation, position, find)
		if err == nil && !scope.Allows(operation, target, find) {
			err = errors.New("the subject has no such right over it")
		}
		if err != nil {
			name := nameOf(operation.GetKind(), operation.GetNamespace(), operation.GetName())
			return fmt.Errorf("%w: operation %d, %s of %q: %w", ErrOutOfScope, position, operation.GetVerb(), name, err)
		}
	}
	return nil
}

func finderOf(objects []*Object) Finder {
	byPlace := make(map[place][]*Object, len(objects))
	for position, object := range objects {
		if known := byPlace[object.place()]; known != nil {
			byPlace[object.place()] = append(known, object)
		} else {
			byPlace[object.place()] = objects[position : position+1 : position+1]
		}
	}
	return func(kind schema.GroupKind, namespace, name string) *Object {
		for _, object := range byPlace[place{namespace, name}] {
			if object.groupKind() == kind {
				return object
			}
		}
		return nil
	}
}

func targetOf(operation *pb.Operation, position int, find Finder) (*Object, error) {
	kind := groupKindOf(operation.GetApiVersion(), operation.GetKind())
	if slices.ContainsFunc(operation.GetDependsOn(), func(earlier uint32) bool { return int64(earlier) >= int64(position) }) {
		return nil, errors.New("it depends on an operation that is not an earlier one")
	}
	// The path is made from the resource and rights are judged by the kind, so the two must agree.
	plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	if isPlanned(kind) && operation.GetResource() != plural.Resource {
		return nil, fmt.Errorf("its resource is %q, not %q", operation.GetResource(), plural.Resource)
	}
	verb := operation.GetVerb()
	if verb != pb.Verb_VERB_PATCH && operation.GetSubresource() != "" {
		return nil, errors.New("only a patch has a subresource")
	}
	switch format := operation.GetPatchType(); {
	case verb == pb.Verb_VERB_CREATE:
		return createdBy(operation)
	case verb == pb.Verb_VERB_PATCH && format != pb.PatchType_PATCH_TYPE_JSON && format != pb.PatchType_PATCH_TYPE_MERGE:
		return nil, errors.New("its patch type is unknown")
	case verb != pb.Verb_VERB_PATCH && verb != pb.Verb_VERB_DELETE:
		return nil, errors.New("its verb is unknown")
	}
	if target := find(kind, operation.GetNamespace(), operation.GetName()); target != nil {
		return target, nil
	}
	return nil, errors.New("it is not among the objects of the request")
}

// isPlanned tells the groups that the planner writes to, whose plurals are all regular.
func isPlanned(kind schema.GroupKind) bool {
	return kind.Group == "" || kind.Group == "apps" || strings.HasSuffix(kind.Group, ".kruise.io")
}

func createdBy(operation *pb.Operation) (*Object, error) {
	var content map[string]any
	if body, err := Bytes(operation.GetBody()); err != nil || json.Unmarshal(body, &content) != nil {
		return nil, errors.New("its body is not a JSON object")
	}
	target := describe(content)
	if target.APIVersion != operation.GetApiVersion() || target.Kind != operation.GetKind() ||
		target.place() != (place{operation.GetNamespace(), operation.GetName()}) {
		return nil, fmt.Errorf("its body is %q", target)
	}
	return target, nil
}

// ScopeOf returns what the plan for a subject may write to, given the objects and options of its request. A kind that
// podplan does not know may write to itself and to the pods that it owns.
func ScopeOf(subject *Object, seen []*Object, options map[string]string) Scope {
	return Scope{Seen: seen, Allows: func(operation *pb.Operation, target *Object, find Finder) bool {
		w := write{operation, target, find}
		if target.groupKind() == subject.groupKind() && target.place() == subject.place() {
			return w.patches("status") || (w.patches("") && subject.groupKind() != WorkloadSpread.GroupKind())
		}
		if subject.groupKind() == SidecarSet.GroupKind() {
			return w.suitsSidecarSet(subject, cmp.Or(options["kruise-namespace"], "kruise-system"))
		}
		if target.Namespace != subject.Namespace {
			return false
		}
		switch subject.groupKind() {
		case CloneSet.GroupKind():
			return w.suitsCloneSet(subject)
		case WorkloadSpread.GroupKind():
			// A custom workload may have its pods by a selector alone.
			isCustom := !isPlanned(subject.reach.targetKind) && subject.reach.targetKind.Group != "batch"
			return w.is(podKind) && (w.patches("") || w.deletes()) && (isCustom || w.descendsFrom(subject.reach))
		case Rollout.GroupKind():
			return w.suitsRelease(subject.reach)
		case deploymentKind.GroupKind():
			return w.suitsRelease(&reach{targetKind: subject.groupKind(), targetName: subject.Name})
		}
		return w.is(podKind) && target.isOwnedBy(subject.UID) && operation.GetSubresource() == ""
	}}
}

// reservationScope lets an admission patch one part of the objects of one kind.
func reservationScope(kind schema.GroupVersionKind, subresource string, seen []*Object) Scope {
	return Scope{Seen: seen, Allows: func(operation *pb.Operation, target *Object, find Finder) bool {
		w := write{operation, target, find}
		return w.is(kind) && w.patches(subresource)
	}}
}

type write struct {
	operation *pb.Operation
	target    *Object
	find      Finder
}

func (w write) is(kind schema.GroupVersionKind) bool {
	return w.target.groupKind() == kind.GroupKind()
}

func (w write) patches(subresources ...string) bool {
	return w.operation.GetVerb() == pb.Verb_VERB_PATCH && slices.Contains(subresources, w.operation.GetSubresource())
}

func (w write) deletes() bool {
	return w.operation.GetVerb() == pb.Verb_VERB_DELETE
}

func (w write) isWhole() bool {
	return w.operation.GetSubresource() == ""
}

func (w write) suitsCloneSet(set *Object) bool {
	isOwned := w.target.isOwnedBy(set.UID)
	switch {
	case w.is(podKind):
		return isOwned && (w.isWhole() || w.patches("status", "resize"))
	case w.is(claimKind):
		return isOwned && w.isWhole()
	case w.is(revisionKind):
		return (isOwned || w.target.controller() == nil) && w.isWhole()
	}
	return false
}

func (w write) suitsSidecarSet(set *Object, kruiseNamespace string) bool {
	if w.is(revisionKind) {
		// The label holds only the start of a long name.
		isOwn := w.target.Label("kruise.io/sidecarset-name") == set.Name || w.target.isOwnedBy(set.UID)
		return w.isWhole() && w.target.Namespace == kruiseNamespace && isOwn
	}
	return w.is(podKind) && w.patches("", "status") && set.reach.selects(w.target)
}

func (w write) suitsRelease(release *reach) bool {
	switch {
	case w.is(replicaSetKind):
		adopts := w.patches("") && w.target.controller() == nil
		return w.isWhole() && (adopts || w.descendsFrom(release))
	case w.is(podKind):
		return w.patches("") && w.descendsFrom(release)
	}
	isWorkload := w.is(deploymentKind) || w.is(CloneSet)
	return isWorkload && w.patches("", "status") && release.targets(w.target.APIVersion, w.target.Kind, w.target.Name)
}

// longestChain bounds a walk over owners, which can form a loop.
const longestChain = 6

func (w write) descendsFrom(reach *reach) bool {
	object := w.target
	for range longestChain {
		if slices.ContainsFunc(object.Owners, func(o Owner) bool { return reach.targets(o.APIVersion, o.Kind, o.Name) }) {
			return true
		}
		owner := object.controller()
		if owner == nil {
			return false
		}
		if object = w.find(groupKindOf(owner.APIVersion, owner.Kind), object.Namespace, owner.Name); object == nil {
			return false
		}
	}
	return false
}
