package sdk

import (
	"context"
	"errors"
	"slices"
	"time"

	pb "podplan/podplanv1"
)

// follow subscribes to the listings before it drops the earlier ones, so that no change falls between the two.
func (d *Driver) follow(s *subject, listings []*pb.Listing) error {
	if slices.EqualFunc(s.reads, listings, isSameListing) {
		return nil
	}
	unsubscribe, err := d.config.Store.subscribe(listings, d.concerns(s), func(_ *Object, change weight) {
		d.wakeIn(s.name, s.pace.pause(change))
	})
	if err != nil {
		return err
	}
	s.unsubscribe()
	s.reads, s.unsubscribe = listings, unsubscribe
	return nil
}

// concerns passes over what acts on another workload, such as the WorkloadSpread of a neighbour.
func (d *Driver) concerns(s *subject) func(*Object) bool {
	return func(changed *Object) bool {
		kinds := d.config.Client.KnownKinds()
		if changed.groupKind() == d.kind.GroupKind() && changed.place() == (place{s.name.Namespace, s.name.Name}) {
			// Its source wakes it for that.
			return !kinds.needsPlans(changed)
		}
		if kinds.Find(d.kind.GroupKind()).GetPodOwner() == nil || len(kinds.Find(changed.groupKind()).GetReach().GetTargets()) == 0 {
			return true
		}
		target, last := kinds.reachOf(changed).targetName, s.last.Load()
		isTarget := func(owner Owner) bool { return owner.Name == target }
		return target == "" || target == s.name.Name || last == nil || slices.ContainsFunc(last.Objects[0].Owners, isTarget)
	}
}

// gather lists what a plan reads, as of since or later, and has the subject woken by any later change to it.
func (d *Driver) gather(ctx context.Context, s *subject, listings []*pb.Listing, since time.Time) ([]*Object, error) {
	if err := d.follow(s, listings); err != nil {
		return nil, err
	}
	objects, err := d.config.Store.listInStep(ctx, listings, since, d.waiting())
	if err != nil && !errors.Is(err, errBehind) {
		// The subject may have stopped reading what cannot be listed.
		s.reads = nil
	}
	return objects, err
}

// listInStep never pairs a spec with objects from before it: a scale-in, planned against pods that have since gone,
// would take the ones that are left. The specs are those that are read by name: the subject's and its workload's.
func (s *Store) listInStep(ctx context.Context, listings []*pb.Listing, since time.Time, how waiting) ([]*Object, error) {
	watched, _ := partition(listings, s.isWatched)
	named, others := partition(watched, func(listing *pb.Listing) bool { return listing.GetName() != "" })
	if err := s.catchUp(ctx, named, since, how); err != nil {
		return nil, err
	}
	edited, err := s.lastEdit(ctx, named)
	if err != nil {
		return nil, err
	}
	if err := s.catchUp(ctx, others, later(since, edited), how); err != nil {
		return nil, err
	}
	objects, err := s.List(ctx, listings...)
	if err != nil {
		return nil, err
	}
	if again, err := s.lastEdit(ctx, named); err != nil || again.After(edited) {
		return nil, errBehind
	}
	return objects, nil
}

// lastEdit is when the newest spec among the listings' objects was first seen.
func (s *Store) lastEdit(ctx context.Context, listings []*pb.Listing) (last time.Time, err error) {
	objects, err := s.List(ctx, listings...)
	for _, object := range objects {
		last = later(last, object.editedAt())
	}
	return last, err
}

// specVersion is one generation of an object's spec.
type specVersion struct {
	generation int64
	// seenAt is when a watch first showed it, which is after it was written.
	seenAt time.Time
}

// editedAt is when the object's spec was first seen, or the zero time.
func (o *Object) editedAt() time.Time {
	if o.spec == nil {
		return time.Time{}
	}
	return o.spec.seenAt
}

// hasSpec is false for what has no spec that a plan works towards.
func (o *Object) hasSpec() bool {
	return o.generation != 0 && o.groupKind() != podKind.GroupKind()
}

// specOf dates an object's spec, given the version of it that was known before, or nil.
func specOf(object, known *Object) *specVersion {
	if known != nil && known.UID == object.UID && known.spec != nil && known.spec.generation == object.generation {
		return known.spec
	}
	return &specVersion{generation: object.generation, seenAt: time.Now()}
}
