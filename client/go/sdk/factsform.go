package sdk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	pb "podplan/podplanv1"
)

const (
	// RevisionLabel holds the revision of a pod that a facts driver created.
	RevisionLabel = "controller-revision-hash"
	// stateAnnotation holds what the planner asks to have stored and sent back.
	stateAnnotation = "podplan.state/facts"
)

// FactsForm describes a namespaced resource type of your own, whose objects each own a number of pods.
type FactsForm struct {
	// Facts says what a subject wants. The driver fills in the name, the pods, the stable revision, the census, and
	// the state and the namespace of a release. Revisions must be label values. Required.
	Facts func(subject *Object) (*pb.UpdateFacts, error)
	// NewPod makes a pod of the creation's revision and subset. The driver names it, owns it and labels it with its
	// revision. Required.
	NewPod func(subject *Object, creation *pb.Creation) (*corev1.Pod, error)
	// Describe adds to the facts of a trimmed pod, such as the labels that the ordering reads. It is called once for
	// each version of a pod.
	Describe func(pod *corev1.Pod, facts *pb.PodFacts)
	// UpdatePod returns the JSON Patch that moves a pod to a revision in place, its RevisionLabel included. Required
	// if Describe calls a pod updatable in place.
	UpdatePod func(subject *Object, pod *corev1.Pod, revision string) ([]byte, error)
	// Status returns fields of the subject's status, which are written if any differs.
	Status func(subject *Object, plan *pb.Plan) map[string]any
}

// NewFactsDriver makes a driver for a kind of your own, in the Facts form. resource is the kind's plural name.
func NewFactsDriver(kind schema.GroupVersionKind, resource string, form FactsForm, config Config) *Driver {
	d := NewDriver(kind, config)
	d.facts, d.resource = &form, resource
	return d
}

type storedState struct {
	StableRevision string     `json:"stableRevision,omitempty"`
	Census         *pb.Census `json:"census,omitempty"`
	Release        string     `json:"release,omitempty"`
}

// lowering turns the decisions for one subject into operations.
type lowering struct {
	form     *FactsForm
	resource string
	subject  *Object
	stored   struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Status   map[string]any    `json:"status"`
	}
	find       Finder
	operations []*pb.Operation
	// groundwork is what every operation on a pod depends on.
	groundwork []uint32
}

func (d *Driver) planFacts(ctx context.Context, s *subject, report *Report) error {
	subject := report.Subject
	owned := ListingOf(podKind, subject.Namespace, "")
	owned.OwnerUid = subject.UID
	pods, err := d.gather(ctx, s, []*pb.Listing{owned}, later(report.since, subject.editedAt()))
	if err != nil {
		return err
	}
	l := &lowering{form: d.facts, resource: d.resource, subject: subject}
	facts, err := l.facts()
	if err != nil {
		return fmt.Errorf("%s: %w", subject, err)
	}
	encoded, err := CachedFacts(&s.facts, pods, func(pod *Object) (string, string) { return pod.UID, pod.ResourceVersion }, l.describe)
	if err != nil {
		return err
	}
	// The Facts form knows only of pods.
	isOnPod := func(failure *pb.Failure) bool { return failure.GetTarget().GetKind() == podKind.Kind }
	onPods, onSubject := partition(s.failures, isOnPod)
	report.Request = &Request{Pods: encoded, Message: &pb.PlanUpdateRequest{
		Now: timestamppb.Now(), Options: d.config.Options, MaxOperations: d.config.MaxOperations, Failures: onPods,
		Form: &pb.PlanUpdateRequest_Facts{Facts: facts}, Measurements: s.measurements.list(),
	}}
	s.last.Store(report.Request)
	response, err := d.config.Client.PlanUpdate(ctx, report.Request)
	if err != nil {
		return err
	}
	if response.GetPlan() == nil {
		return errNoPlan
	}
	l.find = finderOf(pods)
	if err := errors.Join(l.store(response.GetDecisions()), l.pods(response.GetDecisions()), l.status(response.GetPlan())); err != nil {
		return fmt.Errorf("%s: %w", subject, err)
	}
	report.Plan = response.GetPlan()
	report.Plan.Operations = l.operations
	for _, failure := range onSubject {
		if backOff(report.Plan, failure, time.Now()) {
			report.Plan.Failures = append(report.Plan.Failures, failure)
		}
	}
	return d.perform(ctx, s, report, append(pods, subject))
}

func (l *lowering) facts() (*pb.UpdateFacts, error) {
	if l.form.Facts == nil || l.form.NewPod == nil {
		return nil, errors.New("a FactsForm needs Facts and NewPod")
	}
	if err := l.subject.Into(&l.stored); err != nil {
		return nil, err
	}
	facts, err := l.form.Facts(l.subject)
	if err != nil || facts == nil {
		return nil, cmp.Or(err, errors.New("the FactsForm gave no facts"))
	}
	// State that cannot be read is as good as none, except that starting a release again would lift an abort.
	var state storedState
	err = json.Unmarshal([]byte(cmp.Or(l.stored.Metadata.Annotations[stateAnnotation], "{}")), &state)
	if release := facts.GetRelease(); release != nil {
		if err != nil {
			return nil, fmt.Errorf("the annotation %s is damaged: %w", stateAnnotation, err)
		}
		release.State, release.Namespace = state.Release, cmp.Or(release.GetNamespace(), l.subject.Namespace)
	}
	facts.Name, facts.StableRevision, facts.Census = cmp.Or(facts.Name, l.subject.Name), state.StableRevision, state.Census
	facts.Generation = cmp.Or(facts.Generation, l.stored.Metadata.Generation)
	return facts, nil
}

func (l *lowering) describe(object *Object) (*pb.PodFacts, error) {
	var pod corev1.Pod
	if err := object.Into(&pod); err != nil {
		return nil, fmt.Errorf("%s: %w", object, err)
	}
	facts := DescribePod(&pod, cmp.Or(pod.Labels[RevisionLabel], "unknown"))
	if l.form.Describe != nil {
		l.form.Describe(&pod, facts)
	}
	return facts, nil
}

func (l *lowering) add(operation *pb.Operation, body any) (uint32, error) {
	text, err := json.Marshal(body)
	operation.Namespace, operation.Body = l.subject.Namespace, Raw(text)
	l.operations = append(l.operations, operation)
	return uint32(len(l.operations) - 1), err
}

func (l *lowering) onSubject(subresource string, reason *pb.Reason) *pb.Operation {
	return &pb.Operation{
		Verb: pb.Verb_VERB_PATCH, PatchType: pb.PatchType_PATCH_TYPE_MERGE, Housekeeping: true, Reason: reason,
		ApiVersion: l.subject.APIVersion, Kind: l.subject.Kind, Resource: l.resource, Name: l.subject.Name, Subresource: subresource,
	}
}

func (l *lowering) onPod(verb pb.Verb, name string, reason *pb.Reason, failedAttempts uint32) *pb.Operation {
	return &pb.Operation{
		Verb: verb, ApiVersion: "v1", Kind: podKind.Kind, Resource: "pods", Name: name,
		Reason: reason, FailedAttempts: failedAttempts, DependsOn: l.groundwork,
	}
}

func (l *lowering) store(decisions *pb.UpdateDecisions) error {
	state, err := json.Marshal(storedState{decisions.GetStableRevision(), decisions.GetCensus(), decisions.GetReleaseState()})
	if err != nil || string(state) == l.stored.Metadata.Annotations[stateAnnotation] {
		return err
	}
	reason := &pb.Reason{Code: pb.ReasonCode_REASON_CODE_BOOKKEEPING, Message: "store the stable revision, the census and the release"}
	operation := l.onSubject("", reason)
	operation.Events = decisions.GetEvents()
	position, err := l.add(operation, map[string]any{"metadata": map[string]any{
		"resourceVersion": l.subject.ResourceVersion, "annotations": map[string]string{stateAnnotation: string(state)},
	}})
	l.groundwork = []uint32{position}
	return err
}

func (l *lowering) pods(decisions *pb.UpdateDecisions) error {
	deletions, err := l.deletions(decisions.GetDeletions())
	for _, update := range decisions.GetUpdates() {
		err = cmp.Or(err, l.update(update))
	}
	// A creation needs its own deletion and all the earlier ones.
	upTo := map[string][]uint32{}
	for i, deletion := range decisions.GetDeletions()[:len(deletions)] {
		upTo[deletion.GetName()] = deletions[:i+1]
	}
	for _, creation := range decisions.GetCreations() {
		err = cmp.Or(err, l.create(creation, upTo[creation.GetAfterDeleting()]))
	}
	return err
}

func (l *lowering) existing(decision *pb.PodDecision) (*Object, error) {
	if pod := l.find(podKind.GroupKind(), l.subject.Namespace, decision.GetName()); pod != nil {
		return pod, nil
	}
	return nil, fmt.Errorf("%w: %q is not one of its pods", ErrOutOfScope, decision.GetName())
}

func (l *lowering) deletions(decisions []*pb.PodDecision) (positions []uint32, err error) {
	for _, decision := range decisions {
		pod, err := l.existing(decision)
		if err != nil {
			return positions, err
		}
		operation := l.onPod(pb.Verb_VERB_DELETE, pod.Name, decision.GetReason(), decision.GetFailedAttempts())
		position, err := l.add(operation, metav1.NewPreconditionDeleteOptions(pod.UID))
		if err != nil {
			return positions, err
		}
		positions = append(positions, position)
	}
	return positions, nil
}

func (l *lowering) update(decision *pb.PodDecision) error {
	object, err := l.existing(decision)
	if err != nil || l.form.UpdatePod == nil {
		return cmp.Or(err, errors.New("a FactsForm whose pods are updatable in place needs UpdatePod"))
	}
	var pod corev1.Pod
	if err := object.Into(&pod); err != nil {
		return err
	}
	patch, err := l.form.UpdatePod(l.subject, &pod, decision.GetRevision())
	if err != nil {
		return err
	}
	var steps []any
	if err := json.Unmarshal(patch, &steps); err != nil {
		return fmt.Errorf("UpdatePod must return a JSON Patch: %w", err)
	}
	precondition := map[string]string{"op": "replace", "path": "/metadata/resourceVersion", "value": object.ResourceVersion}
	operation := l.onPod(pb.Verb_VERB_PATCH, pod.Name, decision.GetReason(), decision.GetFailedAttempts())
	operation.PatchType = pb.PatchType_PATCH_TYPE_JSON
	_, err = l.add(operation, append([]any{precondition}, steps...))
	return err
}

func (l *lowering) create(creation *pb.Creation, after []uint32) error {
	pod, err := l.form.NewPod(l.subject, creation)
	if err != nil || pod == nil {
		return cmp.Or(err, errors.New("the FactsForm gave no pod"))
	}
	pod = pod.DeepCopy()
	pod.APIVersion, pod.Kind, pod.Namespace, pod.Name = "v1", podKind.Kind, l.subject.Namespace, creation.GetName()
	metav1.SetMetaDataLabel(&pod.ObjectMeta, RevisionLabel, creation.GetRevision())
	owner := &metav1.ObjectMeta{Name: l.subject.Name, UID: types.UID(l.subject.UID)}
	pod.OwnerReferences = append(pod.OwnerReferences, *metav1.NewControllerRef(owner, schema.FromAPIVersionAndKind(l.subject.APIVersion, l.subject.Kind)))
	operation := l.onPod(pb.Verb_VERB_CREATE, pod.Name, creation.GetReason(), creation.GetFailedAttempts())
	if len(after) > 0 {
		operation.DependsOn = after
	}
	_, err = l.add(operation, pod)
	return err
}

func (l *lowering) status(plan *pb.Plan) error {
	if l.form.Status == nil {
		return nil
	}
	// Through JSON, so that numbers compare with the stored ones.
	var wanted map[string]any
	text, err := json.Marshal(l.form.Status(l.subject, plan))
	if err = cmp.Or(err, json.Unmarshal(text, &wanted)); err != nil {
		return err
	}
	for key, value := range wanted {
		if !reflect.DeepEqual(l.stored.Status[key], value) {
			operation := l.onSubject("status", &pb.Reason{Code: pb.ReasonCode_REASON_CODE_STATUS, Message: plan.GetSummary()})
			operation.DependsOn = l.groundwork
			_, err := l.add(operation, map[string]any{"metadata": map[string]string{"uid": l.subject.UID}, "status": wanted})
			return err
		}
	}
	return nil
}
