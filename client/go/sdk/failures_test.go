package sdk

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	pb "podplan/podplanv1"
)

func patchOf(kind, subresource string, dependsOn ...uint32) *pb.Operation {
	return &pb.Operation{Verb: pb.Verb_VERB_PATCH, Kind: kind, Name: "web", Subresource: subresource, DependsOn: dependsOn}
}

func TestARefusedResizeIsReportedWithItsStatusUntilItIsAnswered(t *testing.T) {
	plan := &pb.Plan{Operations: []*pb.Operation{patchOf("Pod", ""), patchOf("Pod", "resize", 0)}}
	for code, reason := range map[int]string{422: "Invalid", 403: "Forbidden", 404: "NotFound", 405: "MethodNotAllowed"} {
		refusal := apierrors.NewGenericServerResponse(code, http.MethodPatch, schema.GroupResource{}, "", "", 0, true)
		failures := Failures(plan, []Outcome{{}, {Err: refusal}})
		if len(failures) != 1 || failures[0].StatusReason != reason || failures[0].Subresource != "resize" {
			t.Fatalf("%d: %v", code, failures)
		}
		if kept := unanswered(failures, plan, []Outcome{{Err: refusal}, {Skipped: true}}); !slices.Equal(kept, failures) {
			t.Errorf("%d, after a skipped retry: %v", code, kept)
		}
		if kept := unanswered(failures, plan, []Outcome{{}, {}}); len(kept) > 0 {
			t.Errorf("%d, after a success: %v", code, kept)
		}
	}
}

func TestTheDriversOwnWritesAreBackedOff(t *testing.T) {
	now := time.Now()
	for attempts, want := range map[uint32]time.Duration{1: 0, 2: 0, 3: time.Second, 5: 4 * time.Second, 97: time.Minute} {
		plan := &pb.Plan{
			Verdict: pb.Verdict_VERDICT_DONE, PlannedAt: timestamppb.New(now),
			Operations: []*pb.Operation{patchOf("Fleet", "status")},
		}
		failure := Failures(plan, []Outcome{{Err: errors.New("refused")}})[0]
		failure.Attempts, failure.FailedAt = attempts, timestamppb.New(now)
		isHeld := backOff(plan, failure, now)
		if isHeld != (want > 0) || isHeld != (plan.Verdict == pb.Verdict_VERDICT_STUCK) || plan.RequeueAfter.AsDuration() != want {
			t.Errorf("after %d attempts: %v", attempts, plan)
		}
		if !isHeld && plan.Operations[0].FailedAttempts != attempts || isHeld && len(plan.Operations) > 0 {
			t.Errorf("after %d attempts: %v", attempts, plan.Operations)
		}
	}
}

func TestATerminatingNamespaceLosesOnlyCreationsAndTheirDependants(t *testing.T) {
	refusal := apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "web", errors.New("it is being terminated"))
	if metTerminatingNamespace([]Outcome{{}, {Err: refusal}}) {
		t.Error("any refusal is taken for a terminating namespace")
	}
	refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
	if !metTerminatingNamespace([]Outcome{{}, {Err: refusal}}) {
		t.Error("the API server's word is not taken")
	}

	plan := &pb.Plan{Operations: []*pb.Operation{
		{Verb: pb.Verb_VERB_CREATE}, patchOf("Pod", "", 0), patchOf("Rollout", ""), patchOf("Rollout", "status", 2),
	}}
	withholdCreations(plan, "shop")
	if left := plan.Operations; len(left) != 2 || left[0].Kind != "Rollout" || !slices.Equal(left[1].DependsOn, []uint32{0}) {
		t.Errorf("got %v", left)
	}
	if plan.Verdict != pb.Verdict_VERDICT_HELD || plan.Waits[0].Code != pb.ReasonCode_REASON_CODE_SUBJECT_DELETED {
		t.Errorf("got %v", plan)
	}
}
