package sdk

import (
	"cmp"
	"slices"

	pb "podplan/podplanv1"
)

// longestChain bounds a walk over owners, which can form a loop.
const longestChain = 6

// ScopeOf is [Kinds.ScopeOf] by the table that was generated with this package.
func ScopeOf(subject *Object, seen []*Object, options map[string]string) Scope {
	return generatedKinds.ScopeOf(subject, seen, options)
}

// ScopeOf returns what the plan for a subject may write to, given the objects and options of its request. A kind that
// is no subject of the table may write to itself and to the pods that it owns.
func (k *Kinds) ScopeOf(subject *Object, seen []*Object, options map[string]string) Scope {
	rights := k.Find(subject.groupKind()).GetRights()
	if len(rights) == 0 {
		rights = ownKindRights(subject)
	}
	kruiseNamespace := cmp.Or(options["kruise-namespace"], "kruise-system")
	return Scope{Seen: seen, kinds: k, Allows: func(operation *pb.Operation, target *Object, find Finder) bool {
		pair := relation{kinds: k, subject: subject, target: target, find: find, kruiseNamespace: kruiseNamespace}
		return slices.ContainsFunc(rights, func(right *pb.Right) bool { return isFor(right, operation) && pair.holds(right) })
	}}
}

func ownKindRights(subject *Object) []*pb.Right {
	return []*pb.Right{{
		Kind: &pb.KindRef{Group: subject.groupKind().Group, Kind: subject.Kind}, Relation: pb.Relation_RELATION_ITSELF,
		Verbs: []pb.Verb{pb.Verb_VERB_PATCH}, Subresources: []string{"status"},
	}, {
		Kind: &pb.KindRef{Kind: podKind.Kind}, Relation: pb.Relation_RELATION_OWNED,
		Verbs: []pb.Verb{pb.Verb_VERB_CREATE, pb.Verb_VERB_PATCH, pb.Verb_VERB_DELETE},
	}}
}

// reservationScope lets an admission write to the objects that it applies as their own plans may.
func (k *Kinds) reservationScope(applied *pb.Listing, seen []*Object) Scope {
	rights := k.Find(kindOf(applied).GroupKind()).GetRights()
	return Scope{Seen: seen, kinds: k, Allows: func(operation *pb.Operation, _ *Object, _ Finder) bool {
		return slices.ContainsFunc(rights, func(right *pb.Right) bool {
			return right.GetRelation() == pb.Relation_RELATION_ITSELF && isFor(right, operation)
		})
	}}
}

// isFor tells whether a right is for this sort of write.
func isFor(right *pb.Right, operation *pb.Operation) bool {
	if groupKindIn(right.GetKind()) != groupKindOf(operation.GetApiVersion(), operation.GetKind()) {
		return false
	}
	if part := operation.GetSubresource(); part != "" {
		return operation.GetVerb() == pb.Verb_VERB_PATCH && slices.Contains(right.GetSubresources(), part)
	}
	return slices.Contains(right.GetVerbs(), operation.GetVerb())
}

// relation is a subject and an object that its plan writes to.
type relation struct {
	kinds           *Kinds
	subject, target *Object
	find            Finder
	kruiseNamespace string
}

func (r relation) holds(right *pb.Right) bool {
	subject, target, reach := r.subject, r.target, r.kinds.reachOf(r.subject)
	if right.GetRelation() == pb.Relation_RELATION_LABELLED {
		// The label holds only the start of a long name.
		isOwn := target.Label(right.GetLabel()) == subject.Name || target.isOwnedBy(subject.UID)
		return isOwn && target.Namespace == r.kruiseNamespace
	}
	if subject.Namespace != "" && target.Namespace != subject.Namespace {
		return false
	}
	switch right.GetRelation() {
	case pb.Relation_RELATION_ITSELF:
		return target.place() == subject.place()
	case pb.Relation_RELATION_OWNED:
		return target.isOwnedBy(subject.UID)
	case pb.Relation_RELATION_ORPHAN:
		return target.controller() == nil
	case pb.Relation_RELATION_SELECTED:
		return reach.selects(target)
	case pb.Relation_RELATION_TARGET:
		return reach.targets(target.APIVersion, target.Kind, target.Name)
	case pb.Relation_RELATION_DESCENDANT:
		return r.descendsFrom(reach)
	case pb.Relation_RELATION_MEMBER:
		isCustom := reach.targetName != "" && r.kinds.Find(reach.targetKind).GetPodOwner() == nil
		return isCustom || r.descendsFrom(reach)
	default:
		return false
	}
}

func (r relation) descendsFrom(reach *reach) bool {
	object := r.target
	for range longestChain {
		if slices.ContainsFunc(object.Owners, reach.isOwner) {
			return true
		}
		owner := object.controller()
		if owner == nil {
			return false
		}
		if object = r.find(groupKindOf(owner.APIVersion, owner.Kind), object.Namespace, owner.Name); object == nil {
			return false
		}
	}
	return false
}
