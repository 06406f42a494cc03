package sdk

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	pb "podplan/podplanv1"
)

const (
	// countsInterval is the longest that a status goes without its new counts.
	countsInterval = 5 * time.Second
	// A plan costs by the objects that it reads. So the pause in which changes gather for the next one grows with those.
	leastGathering, gatheringForEach, mostGathering = 20 * time.Millisecond, 100 * time.Microsecond, time.Second
	// restingFactor lengthens it for a subject that is done, whose next plan will most likely only count.
	restingFactor = 10
	// minorGathering is for the changes of a pod that seldom let a rollout go on.
	minorGathering = time.Second
	// checkpointSpacing lets the subjects of one kubectl apply share their lists.
	checkpointSpacing = 300 * time.Millisecond
)

// pace spares the API server and the planner what the next moment would outdate.
type pace struct {
	// gathering is read by the watches.
	gathering atomic.Int64
	// awaitsEcho is set by a plan that writes a status, and after which only pods can move the subject on.
	awaitsEcho atomic.Bool
	statusAt   time.Time
	verdict    pb.Verdict
}

// pause is how long after a change the subject is planned.
func (p *pace) pause(isMinor bool) time.Duration {
	if isMinor {
		return minorGathering
	}
	return time.Duration(p.gathering.Load())
}

// isMinor tells a change of a pod that is on its way down or up, and has not arrived. Either version may be nil.
func isMinor(old, next *Object) bool {
	if next == nil || next.groupKind() != podKind.GroupKind() || next.Terminating {
		return false
	}
	return old == nil && next.milestones == 0 || old != nil && next.milestones&^old.milestones == 0
}

// milestonesOf has a bit for a pod's first condition, after which its gates can be opened, and for each kind of readiness.
func milestonesOf(pod []byte) (reached uint8) {
	gjson.GetBytes(pod, "status.conditions").ForEach(func(_, condition gjson.Result) bool {
		reached |= 1
		if at := slices.Index([]string{"ContainersReady", "Ready"}, condition.Get("type").Str); at >= 0 && condition.Get("status").Str == "True" {
			reached |= 2 << at
		}
		return true
	})
	return reached
}

// isEcho takes the first new version of an unchanged spec for the driver's own. A mistake only delays a plan.
func (p *pace) isEcho(last *Request, subject *Object) bool {
	return p.awaitsEcho.Swap(false) && last != nil && len(last.Objects) > 0 && last.Objects[0].spec == subject.spec
}

// take leaves a deferrable status out of the plan, and returns when that is due, or the zero time.
func (p *pace) take(plan *pb.Plan, objects int, now time.Time) (due time.Time) {
	gathering := max(leastGathering, time.Duration(objects)*gatheringForEach)
	if plan.GetVerdict() == pb.Verdict_VERDICT_DONE && objects > int(leastGathering/gatheringForEach) {
		gathering *= restingFactor
	}
	p.gathering.Store(int64(min(gathering, mostGathering)))
	operations, isSame := plan.GetOperations(), plan.GetVerdict() == p.verdict
	last := len(operations) - 1
	if due = p.statusAt.Add(countsInterval); last >= 0 && operations[last].GetDeferrable() && isSame && now.Before(due) {
		plan.Operations = operations[:last]
		return due
	}
	isOnPods := func(operation *pb.Operation) bool { return operation.GetKind() == podKind.Kind }
	p.awaitsEcho.Store(last >= 0 && isStatus(operations[last]) && (operations[last].GetDeferrable() ||
		plan.GetVerdict() == pb.Verdict_VERDICT_DONE || slices.ContainsFunc(operations, isOnPods)))
	if p.verdict = plan.GetVerdict(); slices.ContainsFunc(operations, isStatus) {
		p.statusAt = now
	} else if !isSame {
		p.statusAt = time.Time{}
	}
	return time.Time{}
}

func isStatus(operation *pb.Operation) bool {
	return operation.GetReason().GetCode() == pb.ReasonCode_REASON_CODE_STATUS
}

func throttled(ctx context.Context, throttle func(context.Context) error) error {
	if throttle == nil {
		return nil
	}
	return throttle(ctx)
}

func (d *Driver) waiting() waiting {
	return waiting{patience: awaitPatience, spacing: checkpointSpacing, throttle: d.config.Throttle}
}
