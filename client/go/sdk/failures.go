package sdk

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	pb "podplan/podplanv1"
)

// Failures returns what the next request must report: the failures that the plan carries, and its own.
func Failures(plan *pb.Plan, outcomes []Outcome) []*pb.Failure {
	failures := append([]*pb.Failure(nil), plan.GetFailures()...)
	now := timestamppb.New(time.Now())
	for position, outcome := range outcomes {
		if outcome.Err == nil {
			continue
		}
		operation := plan.GetOperations()[position]
		failure := &pb.Failure{
			Verb:        operation.GetVerb(),
			Target:      &pb.ObjectRef{Group: groupKindOf(operation.GetApiVersion(), "").Group, Kind: operation.GetKind(), Namespace: operation.GetNamespace(), Name: operation.GetName()},
			Subresource: operation.GetSubresource(),
			Message:     strings.ToValidUTF8(outcome.Err.Error(), "?"),
			Attempts:    operation.GetFailedAttempts() + 1,
			FailedAt:    now,
		}
		if answer := apierrors.APIStatus(nil); errors.As(outcome.Err, &answer) {
			failure.StatusReason = string(answer.Status().Reason)
		}
		failures = append(failures, failure)
	}
	return failures
}

// apiCall is what a failure and the operations that retry it have in common.
type apiCall struct {
	verb        pb.Verb
	kind        string
	at          place
	subresource string
}

func callOf(operation *pb.Operation) apiCall {
	at := place{operation.GetNamespace(), operation.GetName()}
	return apiCall{operation.GetVerb(), operation.GetKind(), at, operation.GetSubresource()}
}

func failedCall(failure *pb.Failure) apiCall {
	target := failure.GetTarget()
	return apiCall{failure.GetVerb(), target.GetKind(), place{target.GetNamespace(), target.GetName()}, failure.GetSubresource()}
}

// unanswered returns the earlier failures whose retry was skipped. The planner let go of them when it planned that.
func unanswered(earlier []*pb.Failure, plan *pb.Plan, outcomes []Outcome) []*pb.Failure {
	if len(earlier) == 0 {
		return nil
	}
	isSkipped := map[apiCall]bool{}
	for position, outcome := range outcomes {
		c := callOf(plan.GetOperations()[position])
		// A plan may make one call several times. Any that was tried has the later word.
		allSkipped, isKnown := isSkipped[c]
		isSkipped[c] = outcome.Skipped && (allSkipped || !isKnown)
	}
	return slices.DeleteFunc(slices.Clone(earlier), func(failure *pb.Failure) bool { return !isSkipped[failedCall(failure)] })
}

// These match the planner's back-off after a Conflict.
const (
	promptAttempts = 3
	longestBackOff = time.Minute
)

// backOff does for a write that the driver adds to a plan what the planner does for its own. It tells whether the
// failure still holds the write back.
func backOff(plan *pb.Plan, failure *pb.Failure, now time.Time) (isHeld bool) {
	isRetry := func(operation *pb.Operation) bool { return callOf(operation) == failedCall(failure) }
	retry := slices.IndexFunc(plan.GetOperations(), isRetry)
	if retry < 0 {
		return false
	}
	attempts := failure.GetAttempts()
	plan.Operations[retry].FailedAttempts = attempts
	if attempts < promptAttempts {
		return false
	}
	due := failure.GetFailedAt().AsTime().Add(min(time.Second<<min(attempts-promptAttempts, 10), longestBackOff))
	if !now.Before(due) {
		return false
	}
	withhold(plan, isRetry, &pb.Wait{
		Code: pb.ReasonCode_REASON_CODE_OPERATION_FAILED, Verdict: pb.Verdict_VERDICT_STUCK, Until: timestamppb.New(due),
		Message: fmt.Sprintf("patching %s %s failed: %q (attempt %d)",
			failure.GetTarget().GetKind(), failure.GetTarget().GetName(), failure.GetMessage(), attempts),
	})
	if after := due.Sub(plan.GetPlannedAt().AsTime()); plan.RequeueAfter == nil || after < plan.RequeueAfter.AsDuration() {
		plan.RequeueAfter = durationpb.New(after)
	}
	return true
}
