package sdk

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	pb "podplan/podplanv1"
)

const (
	// countsInterval is the longest that a status goes without its new counts.
	countsInterval = 5 * time.Second
	// A plan costs by the objects that it reads. So the pause in which changes gather for the next one grows with those.
	leastGathering, gatheringForEach, mostGathering = 40 * time.Millisecond, 200 * time.Microsecond, time.Second
	// restingFactor lengthens it for a subject that is done, whose next plan will most likely only count.
	restingFactor = 5
	// checkpointSpacing lets the subjects of one kubectl apply share their lists.
	checkpointSpacing = 300 * time.Millisecond
)

// pace spares the API server and the planner what the next moment would outdate.
type pace struct {
	// gathering is read by the watches.
	gathering atomic.Int64
	statusAt  time.Time
	verdict   pb.Verdict
}

// pause is how long after a change the subject is planned.
func (p *pace) pause() time.Duration { return time.Duration(p.gathering.Load()) }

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
