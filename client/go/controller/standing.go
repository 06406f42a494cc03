package controller

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podplan/podplanv1"
)

const (
	reasonDone        = "Done"
	reasonProgressing = "Progressing"
	reasonHeld        = "Held"
	reasonStuck       = "Stuck"
	reasonInvalid     = "Invalid"
	reasonNoPlan      = "NoPlan"
)

// standing is where a subject stands, as its condition and Events tell it.
type standing struct {
	status          metav1.ConditionStatus
	reason, message string
	// The main wait's code, which tells a new obstacle from new numbers.
	obstacle podplanv1.ReasonCode
	isReady  bool
}

func standingOfPlan(plan *podplanv1.Plan) standing {
	found := standing{status: metav1.ConditionTrue, reason: reasonProgressing, message: firstLine(plan.GetSummary())}
	switch plan.GetVerdict() {
	case podplanv1.Verdict_VERDICT_DONE:
		found.reason = reasonDone
	case podplanv1.Verdict_VERDICT_HELD:
		found.reason = reasonHeld
	case podplanv1.Verdict_VERDICT_STUCK:
		found.status, found.reason = metav1.ConditionFalse, reasonStuck
	}
	found.isReady = found.reason == reasonDone ||
		found.reason == reasonHeld && len(plan.GetWaits()) > 0 && !slices.ContainsFunc(plan.GetWaits(), leavesWorkUndone)
	if waits := plan.GetWaits(); len(waits) > 0 {
		if found.obstacle = waits[0].GetCode(); found.obstacle == podplanv1.ReasonCode_REASON_CODE_SPEC_INVALID {
			found.reason = reasonInvalid
		}
		if plan.GetSummary() == waits[0].GetMessage() {
			found.message = describeWait(waits[0])
		} else {
			found.message = firstLine(found.message + "; " + describeWait(waits[0]))
		}
	}
	return found
}

// leavesWorkUndone is false for the waits of a subject that is as its spec asks, and may stay so for good.
func leavesWorkUndone(wait *podplanv1.Wait) bool {
	return wait.GetCode() != podplanv1.ReasonCode_REASON_CODE_LAYOUT_DRIFTED && wait.GetCode() != podplanv1.ReasonCode_REASON_CODE_ROLLOUT_DISABLED
}

// conditions gives each condition's status, in the order in which they are first written. All have the standing's reason
// and message. The last three are those that Helm, Flux and kubectl wait read.
func (s standing) conditions() [4]conditionStatus {
	truth := func(holds bool) metav1.ConditionStatus {
		if holds {
			return metav1.ConditionTrue
		}
		return metav1.ConditionFalse
	}
	ready := truth(s.isReady)
	if s.reason == reasonNoPlan {
		ready = metav1.ConditionUnknown
	}
	return [4]conditionStatus{
		{plannedCondition, s.status}, {"Ready", ready},
		{"Reconciling", truth(s.reason == reasonProgressing || s.reason == reasonNoPlan)}, {"Stalled", truth(s.status == metav1.ConditionFalse)},
	}
}

type conditionStatus struct {
	kind   string
	status metav1.ConditionStatus
}

func isInvalid(err error) bool { return status.Code(err) == codes.InvalidArgument }

func describeWait(wait *podplanv1.Wait) string {
	text := wait.GetMessage()
	if pods := wait.GetPods(); len(pods) > 0 {
		text += fmt.Sprintf(" (pod %s: %s)", pods[0].GetName(), pods[0].GetCause())
	}
	return firstLine(text)
}

func standingOfError(err error) standing {
	message := firstLine(messageOf(err))
	if isInvalid(err) {
		return standing{status: metav1.ConditionFalse, reason: reasonInvalid, message: message}
	}
	return standing{status: metav1.ConditionUnknown, reason: reasonNoPlan, message: message}
}

// messageOf leaves out gRPC's framing, and says so where the planner did not answer.
func messageOf(err error) string {
	var answer interface{ GRPCStatus() *status.Status }
	if !errors.As(err, &answer) {
		return err.Error()
	}
	if code := answer.GRPCStatus().Code(); code != codes.InvalidArgument {
		return fmt.Sprintf("no answer from the planner (%s): %s", code, answer.GRPCStatus().Message())
	}
	return answer.GRPCStatus().Message()
}

// loggable is the message without what may quote an object, and so an env value: a complaint about a field, or the
// API server's answer to a write.
func (s standing) loggable() string {
	switch {
	case s.reason == reasonInvalid:
		return "an object is invalid; kubectl describe or /plans names the field"
	case s.obstacle == podplanv1.ReasonCode_REASON_CODE_OPERATION_FAILED:
		return "a write failed; kubectl describe or /plans has the API server's answer"
	}
	return s.message
}
