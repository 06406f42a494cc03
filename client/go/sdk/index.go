package sdk

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	pb "podplan/podplanv1"
)

// ListingOf describes the objects of a kind. An empty namespace or name stands for any.
func ListingOf(kind schema.GroupVersionKind, namespace, name string) *pb.Listing {
	return &pb.Listing{ApiVersion: kind.GroupVersion().String(), Kind: kind.Kind, Namespace: namespace, Name: name}
}

func kindOf(listing *pb.Listing) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(listing.GetApiVersion(), listing.GetKind())
}

func isSameListing(a, b *pb.Listing) bool {
	return a.GetKind() == b.GetKind() && a.GetApiVersion() == b.GetApiVersion() && a.GetNamespace() == b.GetNamespace() &&
		a.GetName() == b.GetName() && a.GetLabelSelector() == b.GetLabelSelector() && a.GetOwnerUid() == b.GetOwnerUid()
}

func union(first, second []*pb.Listing) []*pb.Listing {
	all := slices.Clone(first)
	for _, listing := range second {
		if !slices.ContainsFunc(all, func(known *pb.Listing) bool { return isSameListing(known, listing) }) {
			all = append(all, listing)
		}
	}
	return all
}

func partition[T any](all []T, holds func(T) bool) (matching, others []T) {
	for _, entry := range all {
		if holds(entry) {
			matching = append(matching, entry)
		} else {
			others = append(others, entry)
		}
	}
	return matching, others
}

// query is a Listing within one kind.
type query struct {
	namespace, name, owner string
	selector               labels.Selector
}

func queryOf(listing *pb.Listing) (query, error) {
	q := query{namespace: listing.GetNamespace(), name: listing.GetName(), owner: listing.GetOwnerUid()}
	if text := listing.GetLabelSelector(); text != "" {
		var err error
		if q.selector, err = labels.Parse(text); err != nil {
			return q, fmt.Errorf("the selector %q for %s: %w", text, listing.GetKind(), err)
		}
	}
	return q, nil
}

func (q *query) matches(object *Object) bool {
	return object != nil && (q.namespace == "" || q.namespace == object.Namespace) &&
		(q.name == "" || q.name == object.Name) && (q.owner == "" || object.isOwnedBy(q.owner)) &&
		(q.selector == nil || q.selector.Matches(&object.labels))
}

// sorted is in the order of namespace and name, which is the order that the planner reads fastest.
type sorted []*Object

func byPlace(a, b *Object) int {
	if order := strings.Compare(a.Namespace, b.Namespace); order != 0 {
		return order
	}
	return strings.Compare(a.Name, b.Name)
}

func (s sorted) with(object *Object) sorted {
	at, found := slices.BinarySearchFunc(s, object, byPlace)
	if !found {
		return slices.Insert(s, at, object)
	}
	s[at] = object
	return s
}

func (s sorted) without(object *Object) sorted {
	if at, found := slices.BinarySearchFunc(s, object, byPlace); found {
		return slices.Delete(s, at, at+1)
	}
	return s
}

// inNamespace needs no table of its own, since the objects of a namespace are neighbours.
func (s sorted) inNamespace(namespace string) sorted {
	if namespace == "" {
		return s
	}
	from, _ := slices.BinarySearchFunc(s, &Object{Namespace: namespace}, byPlace)
	to, _ := slices.BinarySearchFunc(s, &Object{Namespace: namespace + "\x00"}, byPlace)
	return s[from:to]
}

type place struct{ namespace, name string }

func (o *Object) place() place {
	return place{o.Namespace, o.Name}
}

// index holds the objects of one kind, and keeps them in order as they change so that no request has to sort.
type index struct {
	all     sorted
	byPlace map[place]*Object
	byOwner map[string]sorted
}

func newIndex(objects []*Object) index {
	x := index{byPlace: make(map[place]*Object, len(objects)), byOwner: map[string]sorted{}}
	slices.SortFunc(objects, byPlace)
	for _, object := range objects {
		x.put(object)
	}
	return x
}

// put returns the version that the object replaces, or nil.
func (x *index) put(object *Object) *Object {
	old := x.byPlace[object.place()]
	if old != nil {
		x.disown(old, object)
	}
	x.byPlace[object.place()], x.all = object, x.all.with(object)
	for _, owner := range object.Owners {
		x.byOwner[owner.UID] = x.byOwner[owner.UID].with(object)
	}
	return old
}

func (x *index) remove(at place) *Object {
	old := x.byPlace[at]
	if old != nil {
		delete(x.byPlace, at)
		x.all = x.all.without(old)
		x.disown(old, &Object{})
	}
	return old
}

// disown takes an object from those of its owners that its next version does not have.
func (x *index) disown(old, next *Object) {
	for _, owner := range old.Owners {
		if next.isOwnedBy(owner.UID) {
			continue
		}
		if x.byOwner[owner.UID] = x.byOwner[owner.UID].without(old); len(x.byOwner[owner.UID]) == 0 {
			delete(x.byOwner, owner.UID)
		}
	}
}

// appendMatches adds each object that any of the queries matches, once.
func (x *index) appendMatches(found []*Object, queries []query) []*Object {
	for position := range queries {
		q, earlier := &queries[position], queries[:position]
		candidates := x.candidates(q)
		if position == 0 && q.name == "" && q.selector == nil {
			found = append(found, candidates...)
			continue
		}
		found = slices.Grow(found, len(candidates))
		for _, object := range candidates {
			if q.matches(object) && !anyMatches(earlier, object) {
				found = append(found, object)
			}
		}
	}
	return found
}

func anyMatches(queries []query, object *Object) bool {
	for position := range queries {
		if queries[position].matches(object) {
			return true
		}
	}
	return false
}

func (x *index) candidates(q *query) sorted {
	if named := x.byPlace[place{q.namespace, q.name}]; named != nil {
		return sorted{named}
	}
	switch {
	case q.name != "" && q.namespace != "":
		return nil
	case q.owner != "":
		return x.byOwner[q.owner].inNamespace(q.namespace)
	}
	return x.all.inNamespace(q.namespace)
}
