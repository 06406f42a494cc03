package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	pb "podplan/podplanv1"
	"podplan/sdk"
)

const mostOperations = 100_000

// reconcile is one subject in a controller.
type reconcile interface {
	// change makes a new version of one pod, as a watch would, and returns how long the SDK took to take it in.
	change(index int) (time.Duration, error)
	request(context.Context) (*sdk.Request, error)
	// check fails unless the answer did the work that the row is named for.
	check(*pb.PlanUpdateResponse) error
}

// inObjects is a subject in the Objects form.
type inObjects struct {
	*fleet
	store   *sdk.Store
	subject *pb.ObjectRef
	// listed is what the last plan read.
	listed []*pb.Listing
	chosen int
	// turn edits the subject between two calls. It may be nil.
	turn func() error
}

func cloneSet(pods int, isOrdered bool) (*inObjects, error) {
	r := recorded("cloneset")
	at(r.Objects[0], "spec")["replicas"] = int64(pods)
	strategy := at(r.Objects[0], "spec", "updateStrategy")
	// The pods in flight have spent the budget.
	strategy["partition"], strategy["maxUnavailable"] = int64(0), int64(pods/20)
	if isOrdered {
		weight := func(weight int64, key, value string) any {
			return object{"weight": weight, "matchSelector": object{"matchLabels": object{key: value}}}
		}
		strategy["priorityStrategy"] = object{"weightPriority": []any{weight(50, "tier", "front"), weight(30, "zone", "a")}}
		strategy["scatterStrategy"] = []any{object{"key": "role", "value": "leader"}}
	}
	return newInObjects(r, newFleet(r, pods, isOrdered), 0)
}

func sidecarSet(pods int) (reconcile, error) {
	r := recorded("sidecarset")
	strategy := object{
		"type": "RollingUpdate", "partition": int64(0), "maxUnavailable": int64(pods / 10),
		"scatterStrategy": []any{object{"key": "role", "value": "leader"}},
	}
	at(r.Objects[0], "spec")["updateStrategy"] = strategy
	o, err := newInObjects(r, newFleet(r, pods, true), pods/20)
	if err != nil {
		return nil, err
	}
	// No plan is performed here. In a real rollout each writes to other pods than the last, which the SDK has to send whole.
	tier, other := "front", "back"
	o.turn = func() error {
		tier, other = other, tier
		strategy["selector"] = object{"matchLabels": object{"tier": tier}}
		return o.store.Put(r.Objects[0])
	}
	return o, nil
}

func newInObjects(r recording, f *fleet, chosen int) (*inObjects, error) {
	subject, err := sdk.Encode(r.Objects[0])
	if err != nil {
		return nil, err
	}
	itself := &pb.Listing{ApiVersion: subject.APIVersion, Kind: subject.Kind, Namespace: subject.Namespace, Name: subject.Name}
	store, err := storeOf(r.Objects)
	return &inObjects{fleet: f, store: store, subject: subject.Ref(), listed: []*pb.Listing{itself}, chosen: chosen}, err
}

func storeOf(objects []object) (*sdk.Store, error) {
	store := sdk.NewMemoryStore()
	for _, content := range objects {
		if err := store.Put(content); err != nil {
			return nil, err
		}
	}
	return store, nil
}

func (o *inObjects) change(index int) (time.Duration, error) {
	encoded, err := o.next(index)
	started := time.Now()
	err = errors.Join(err, o.store.PutJSON(encoded))
	return time.Since(started), err
}

func (o *inObjects) request(ctx context.Context) (*sdk.Request, error) {
	objects, err := o.store.List(ctx, o.listed...)
	form := &pb.Objects{Subject: o.subject, Listed: o.listed, AnswerEncoding: pb.Encoding_ENCODING_RAW}
	return &sdk.Request{Objects: objects, Message: &pb.PlanUpdateRequest{
		Now: timestamppb.New(now), MaxOperations: mostOperations, Form: &pb.PlanUpdateRequest_Objects{Objects: form},
	}}, err
}

// errNeeds asks for another round, as a subject's first reconcile does.
var errNeeds = errors.New("the plan needs more objects")

func (o *inObjects) check(response *pb.PlanUpdateResponse) error {
	plan, written := response.GetPlan(), 0
	if len(plan.GetNeeds()) > 0 {
		o.listed = append(o.listed, plan.GetNeeds()...)
		return errNeeds
	}
	for _, operation := range plan.GetOperations() {
		if operation.GetKind() == "Pod" {
			written++
		}
	}
	if err := checkPlan(plan, len(o.pods), written, o.chosen); err != nil || o.turn == nil {
		return err
	}
	return o.turn()
}

func checkPlan(plan *pb.Plan, pods, chosen, wanted int) error {
	budget := plan.GetBudget()
	if int(budget.GetLive()) != pods || int(budget.GetUpdated()) != pods-pods/2 || int(budget.GetAvailable()) != pods-pods/20 {
		return fmt.Errorf("%d pods were sent, and the plan counts %v", pods, budget)
	}
	if chosen != wanted || len(plan.GetWarnings()) > 0 {
		return fmt.Errorf("the plan chose %d pods, not %d, with the warnings %v", chosen, wanted, plan.GetWarnings())
	}
	return nil
}

// inFacts is an operator's own resource, with typed pods in an informer's cache.
type inFacts struct {
	pods      []*corev1.Pod
	cache     sdk.FactsCache
	isOrdered bool
	version   int
}

const oldRevision, newRevision = "web-8c7764f7b", "web-68bf576699"

func facts(pods int, isOrdered bool) (reconcile, error) {
	f := &inFacts{isOrdered: isOrdered}
	for _, m := range members(pods) {
		revision, isReady := newRevision, corev1.ConditionTrue
		if m.stage == old {
			revision = oldRevision
		} else if m.stage == inFlight {
			isReady = corev1.ConditionFalse
		}
		f.pods = append(f.pods, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Name: m.name, UID: types.UID(m.uid), CreationTimestamp: metav1.NewTime(m.created),
				Labels: map[string]string{"revision": revision, "tier": m.tier, "zone": m.zone, "role": m.role},
			},
			Spec: corev1.PodSpec{NodeName: m.node},
			Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{
				{Type: corev1.PodReady, Status: isReady, LastTransitionTime: metav1.NewTime(m.readied)},
			}},
		})
	}
	return f, nil
}

// change costs the SDK nothing until the next request, which finds the new version.
func (f *inFacts) change(index int) (time.Duration, error) {
	f.version++
	f.pods[index].ResourceVersion = strconv.Itoa(1_000_000 + f.version)
	return 0, nil
}

func (f *inFacts) describe(pod *corev1.Pod) (*pb.PodFacts, error) {
	facts := sdk.DescribePod(pod, pod.Labels["revision"])
	facts.UpdatableInPlace = true
	if f.isOrdered {
		facts.Labels = []string{"tier=" + pod.Labels["tier"], "zone=" + pod.Labels["zone"], "role=" + pod.Labels["role"]}
	}
	return facts, nil
}

// chosen is 5% of the pods, and at least one.
func (f *inFacts) chosen() int {
	return max(len(f.pods)/20, 1)
}

func (f *inFacts) request(context.Context) (*sdk.Request, error) {
	identify := func(pod *corev1.Pod) (string, string) { return string(pod.UID), pod.ResourceVersion }
	pods, err := sdk.CachedFacts(&f.cache, f.pods, identify, f.describe)
	replicas := uint32(len(f.pods))
	form := &pb.UpdateFacts{
		Name: "web", Replicas: &replicas, UpdateRevision: newRevision, StableRevision: oldRevision,
		MaxUnavailable: strconv.Itoa(len(f.pods)/20 + f.chosen()),
	}
	if f.isOrdered {
		form.Ordering = &pb.Ordering{
			Weights: []*pb.WeightedSelector{{Weight: 50, Selector: "tier=front"}, {Weight: 30, Selector: "zone=a"}},
			Scatter: []string{"role=leader"},
		}
	}
	return &sdk.Request{Pods: pods, Message: &pb.PlanUpdateRequest{
		Now: timestamppb.New(now), MaxOperations: mostOperations, Form: &pb.PlanUpdateRequest_Facts{Facts: form},
	}}, err
}

func (f *inFacts) check(response *pb.PlanUpdateResponse) error {
	return checkPlan(response.GetPlan(), len(f.pods), len(response.GetDecisions().GetUpdates()), f.chosen())
}
