package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/types/known/timestamppb"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	pb "podplan/podplanv1"
)

const (
	// mostRaces bounds how often one admission plans again because another writer came first.
	mostRaces = 50
	// mostRemembered bounds the memory of what earlier admissions read.
	mostRemembered = 4096

	injectsPods = pb.AdmissionRole_ADMISSION_ROLE_INJECTS_PODS
	placesPods  = pb.AdmissionRole_ADMISSION_ROLE_PLACES_PODS
	holdsEdits  = pb.AdmissionRole_ADMISSION_ROLE_HOLDS_EDITS
	guardsPods  = pb.AdmissionRole_ADMISSION_ROLE_GUARDS_PODS
)

// Admitter answers for a webhook. It calls the planner only for what it may change or refuse, so all
// else is admitted even while the planner is down. It is safe for concurrent use, and on many replicas.
type Admitter struct {
	config   Config
	sidecars atomic.Pointer[sidecarIndex]

	mutex sync.Mutex
	// reads holds what the last admission of a like pod read, which saves the next one a request.
	reads map[string][]*pb.Listing
	lanes map[string]*lane
}

// lane lets the admissions of one role in a namespace take turns, where they would otherwise conflict on its reservations.
type lane struct {
	turn   chan struct{}
	writes *Writes
}

// NewAdmitter makes an admitter. A read-only one answers without writing its reservations.
func NewAdmitter(config Config) *Admitter {
	return &Admitter{config: config.forCluster(), reads: map[string][]*pb.Listing{}, lanes: map[string]*lane{}}
}

// Warm starts the watches that every admission reads, and returns once they have listed.
func (a *Admitter) Warm(ctx context.Context) error {
	kinds := a.kinds()
	_, err := a.config.Store.List(ctx, kinds.listingOf(injectsPods, ""), kinds.listingOf(placesPods, ""), kinds.listingOf(holdsEdits, ""), kinds.listingOf(guardsPods, ""))
	return err
}

func (a *Admitter) kinds() *Kinds {
	return a.config.Client.KnownKinds()
}

// admission is one conversation with the planner.
type admission struct {
	// likeness is shared by admissions that are likely to read the same.
	likeness string
	// given lists the kind that is being applied, of which only the objects that choose returns are sent.
	given  []*pb.Listing
	choose func() ([]*Object, error)
	// call completes the request with a message around the form, and sends it.
	call   func(request *Request, form *pb.Objects) (*pb.Plan, error)
	scope  func(seen []*Object) Scope
	writes *Writes
}

// Inject returns the sidecars and launch order of each pod, once their reservations are written. With an error, the results of the pods
// that a SidecarSet selects are nil, and the others stand.
func (a *Admitter) Inject(ctx context.Context, pods []*pb.Admission) ([]*pb.AdmissionResult, error) {
	b, err := choose(ctx, pods, a.sidecarSetsOf, a.asksForOrder)
	if len(b.pods) == 0 {
		return b.results, err
	}
	all := a.kinds().listingOf(injectsPods, "")
	var response *pb.PlanInjectionResponse
	failure := a.admit(ctx, &admission{
		likeness: b.likeness(), given: []*pb.Listing{all}, writes: a.config.Store.NewWrites(),
		choose: func() ([]*Object, error) { return a.current(ctx, kindOf(all), b.sources) },
		scope:  func(seen []*Object) Scope { return a.kinds().reservationScope(all, seen) },
		call: func(request *Request, form *pb.Objects) (_ *pb.Plan, err error) {
			request.Message = &pb.PlanInjectionRequest{Now: timestamppb.Now(), Options: a.config.Options, Objects: form, Pods: b.pods}
			response, err = a.config.Client.PlanInjection(ctx, request)
			return response.GetPlan(), err
		},
	})
	return b.results, errors.Join(err, b.finish(response.GetPods(), failure))
}

// Spread returns the placement of each pod, once its reservation is written. With an error, the results of the pods
// that could not be placed are nil, and the others stand.
func (a *Admitter) Spread(ctx context.Context, pods []*pb.Admission) ([]*pb.AdmissionResult, error) {
	b, err := choose(ctx, pods, a.spreadsOf, func(*pb.Admission) bool { return false })
	for namespace, part := range b.byNamespace() {
		err = errors.Join(err, part.finish(a.spreadIn(ctx, namespace, part)))
	}
	return b.results, err
}

func (a *Admitter) spreadIn(ctx context.Context, namespace string, b *batch) ([]*pb.AdmissionResult, error) {
	all := a.kinds().listingOf(placesPods, namespace)
	var response *pb.PlanSpreadResponse
	err := a.admitInTurn(ctx, &admission{
		likeness: b.likeness() + b.owners(), given: []*pb.Listing{all},
		choose: func() ([]*Object, error) { return a.config.Store.List(ctx, all) },
		scope:  func(seen []*Object) Scope { return a.kinds().reservationScope(all, seen) },
		call: func(request *Request, form *pb.Objects) (_ *pb.Plan, err error) {
			request.Message = &pb.PlanSpreadRequest{
				Now: timestamppb.Now(), Options: a.config.Options, Pods: b.pods, Form: &pb.PlanSpreadRequest_Objects{Objects: form},
			}
			response, err = a.config.Client.PlanSpread(ctx, request)
			return response.GetPlan(), err
		},
	})
	return response.GetPods(), err
}

// Edit returns the JSON Patch that holds an edited workload for its Rollout, or nil to admit it as it is. With the edit's
// Reserve, it first tells the Rollout of a new template.
func (a *Admitter) Edit(ctx context.Context, edit *pb.WorkloadEdit) ([]byte, error) {
	workload, err := headOf(edit.GetObject(), "")
	if err != nil {
		return nil, err
	}
	all := a.kinds().listingOf(holdsEdits, workload.Namespace)
	rollouts, err := a.config.Store.List(ctx, all)
	isIts := func(rollout *Object) bool {
		return a.kinds().reachOf(rollout).targets(workload.APIVersion, workload.Kind, workload.Name)
	}
	if err != nil || !slices.ContainsFunc(rollouts, isIts) {
		return nil, err
	}
	var response *pb.PlanUpdateResponse
	err = a.admit(ctx, &admission{
		likeness: workload.String(), given: []*pb.Listing{all}, writes: a.config.Store.NewWrites(),
		choose: func() ([]*Object, error) { return a.config.Store.List(ctx, all) },
		scope:  func(seen []*Object) Scope { return a.kinds().reservationScope(all, seen) },
		call: func(request *Request, form *pb.Objects) (_ *pb.Plan, err error) {
			request.Message = &pb.PlanUpdateRequest{
				Now: timestamppb.Now(), Options: a.config.Options, Edit: edit, Form: &pb.PlanUpdateRequest_Objects{Objects: form},
			}
			response, err = a.config.Client.PlanUpdate(ctx, request)
			return response.GetPlan(), err
		},
	})
	// The hold is what keeps pods safe. A policy that locks the Rollout must not lock its workload, and so every way back.
	isRefused := apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	isLocked := isRefused && len(response.GetPlan().GetOperations()) > 0
	if err != nil && !isLocked {
		return nil, err
	}
	return Bytes(response.GetPatch())
}

// admitInTurn is admit in the lane of the objects that are given.
func (a *Admitter) admitInTurn(ctx context.Context, ad *admission) error {
	lane := a.laneOf(nameOf(ad.given[0].GetKind(), ad.given[0].GetNamespace(), ""))
	select {
	case lane.turn <- struct{}{}:
		defer func() { <-lane.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ad.writes = lane.writes
	err := a.admit(ctx, ad)
	if err != nil {
		// A reservation in doubt need not hold up the next admission, whose own has a precondition.
		lane.writes = a.config.Store.NewWrites()
	}
	return err
}

// admit plans and writes the reservations, again and again while other writers come first.
func (a *Admitter) admit(ctx context.Context, ad *admission) error {
	for races := 0; ; races++ {
		if err := ad.writes.Await(ctx); err != nil {
			return err
		}
		report := Report{Writes: ad.writes}
		report.Plan, report.Err = a.config.converse(ctx, union(ad.given, a.recall(ad.likeness)), func(listed []*pb.Listing) (*pb.Plan, error) {
			objects, err := a.gather(ctx, ad, listed)
			if err != nil {
				return nil, err
			}
			report.Request = &Request{Objects: objects}
			return ad.call(report.Request, &pb.Objects{Listed: listed, AnswerEncoding: pb.Encoding_ENCODING_RAW})
		})
		a.note(ad.likeness, report.Plan.GetReads())
		if report.Err == nil {
			report.Outcomes, report.Err = a.config.act(ctx, report.Plan, ad.scope(report.Request.Objects), ad.writes, nil)
		}
		a.config.observe(ctx, report)
		failed := slices.IndexFunc(report.Outcomes, hasNotSucceeded)
		if failed < 0 {
			return report.Err
		}
		err := cmp.Or(report.Outcomes[failed].Err, ctx.Err())
		// A second write to an object has no version to conflict on. It fails a test of its JSON Patch instead.
		lostRace := apierrors.IsConflict(err) || apierrors.IsNotFound(err) || failed > 0 && apierrors.IsInvalid(err)
		if !lostRace || races == mostRaces {
			return fmt.Errorf("writing a reservation: %w", err)
		}
	}
}

func (a *Admitter) gather(ctx context.Context, ad *admission, listed []*pb.Listing) ([]*Object, error) {
	// After a pause each watch has a backlog of its own, and a reservation's precondition covers only one of them.
	store := a.config.Store
	if err := store.catchUp(ctx, listed, store.pauses.lastWaking(), urgently); err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(listed), func(listing *pb.Listing) bool { return kindOf(listing).GroupKind() == kindOf(ad.given[0]).GroupKind() })
	for _, listing := range others {
		// A pod can arrive before the watch shows its owner or its namespace. OpenKruise's ConfigMap is usually absent for good.
		if kind := kindOf(listing); listing.GetName() != "" && a.kinds().Find(kind.GroupKind()).GetOnlyName() == "" {
			if _, err := a.config.Store.confirm(ctx, kind, listing.GetNamespace(), listing.GetName()); err != nil {
				return nil, err
			}
		}
	}
	chosen, err := ad.choose()
	if err != nil {
		return nil, err
	}
	objects, err := a.config.Store.List(ctx, others...)
	return append(objects, chosen...), err
}

// current returns the latest versions of those objects that still exist.
func (a *Admitter) current(ctx context.Context, kind schema.GroupVersionKind, objects []*Object) (latest []*Object, err error) {
	for _, object := range objects {
		found, err := a.config.Store.Get(ctx, kind, object.Namespace, object.Name)
		if err != nil {
			return nil, err
		}
		if found != nil {
			latest = append(latest, found)
		}
	}
	return latest, nil
}

func (a *Admitter) recall(likeness string) []*pb.Listing {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.reads[likeness]
}

func (a *Admitter) note(likeness string, reads []*pb.Listing) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if len(a.reads) >= mostRemembered {
		clear(a.reads)
	}
	a.reads[likeness] = reads
}

func (a *Admitter) laneOf(name string) *lane {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.lanes[name] == nil {
		a.lanes[name] = &lane{turn: make(chan struct{}, 1), writes: a.config.Store.NewWrites()}
	}
	return a.lanes[name]
}
