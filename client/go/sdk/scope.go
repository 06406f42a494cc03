package sdk

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-faster/jx"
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

	kinds *Kinds
	// subject is set by a driver.
	subject *Object
}

// Finder returns an object of the request, or nil.
type Finder func(kind schema.GroupKind, namespace, name string) *Object

// CheckScope returns an [ErrOutOfScope] for the first operation that is malformed or not allowed.
func CheckScope(operations []*pb.Operation, scope Scope) error {
	find := finderOf(scope.Seen)
	for position, operation := range operations {
		target, err := targetOf(operation, position, find, cmp.Or(scope.kinds, generatedKinds))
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

func targetOf(operation *pb.Operation, position int, find Finder, kinds *Kinds) (*Object, error) {
	kind := groupKindOf(operation.GetApiVersion(), operation.GetKind())
	if slices.ContainsFunc(operation.GetDependsOn(), func(earlier uint32) bool { return int64(earlier) >= int64(position) }) {
		return nil, errors.New("it depends on an operation that is not an earlier one")
	}
	// The path is made from the resource and rights are judged by the kind, so the two must agree.
	for _, known := range kinds.all {
		if known.GetGroup() == kind.Group && (known.GetKind() == kind.Kind) != (known.GetResource() == operation.GetResource()) {
			return nil, fmt.Errorf("its resource is %q, and that of a %s is %q", operation.GetResource(), known.GetKind(), known.GetResource())
		}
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

func createdBy(operation *pb.Operation) (*Object, error) {
	body, err := Bytes(operation.GetBody())
	target, failure := describe(body)
	if err != nil || failure != nil || !jx.Valid(body) {
		return nil, errors.New("its body is not a JSON object")
	}
	if target.APIVersion != operation.GetApiVersion() || target.Kind != operation.GetKind() ||
		target.place() != (place{operation.GetNamespace(), operation.GetName()}) {
		return nil, fmt.Errorf("its body is %q", target)
	}
	return target, nil
}
