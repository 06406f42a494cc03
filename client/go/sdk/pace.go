package sdk

import (
	"context"
	"hash/crc32"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-faster/jx"

	pb "podplan/podplanv1"
)

const (
	// countsInterval is the longest that a status goes without its new counts.
	countsInterval = 5 * time.Second
	// A plan costs by the objects that it reads. So the pause in which changes gather for the next one grows with those.
	leastGathering, gatheringForEach, mostGathering = 20 * time.Millisecond, 100 * time.Microsecond, time.Second
	// mostBusyGathering bounds the pause that slow writes lead to.
	mostBusyGathering = 250 * time.Millisecond
	// restingFactor lengthens the pause for a subject that is done, whose next plan will most likely only count.
	restingFactor = 10
	// spanningGathering is for such a subject that sees the pods of many workloads come and go, and replaces none.
	spanningGathering = 2 * time.Second
	// minorGathering is for the changes of a pod that seldom let a rollout go on.
	minorGathering = time.Second
	// The spacing of checkpoints lets the subjects of one kubectl apply share their lists, and so grows with the subjects.
	leastSpacing, spacingForEach, mostSpacing = 300 * time.Millisecond, 20 * time.Millisecond, time.Second
)

// pace spares the API server and the planner what the next moment would outdate.
type pace struct {
	// gathering and isResting are read by the watches.
	gathering atomic.Int64
	isResting atomic.Bool
	// writeTime is how long the last operations took, for each.
	writeTime time.Duration
	// awaitsEcho is set by a plan that writes a status, and after which only pods can move the subject on.
	awaitsEcho atomic.Bool
	statusAt   time.Time
	verdict    pb.Verdict
}

// weight is how much a change may matter to a rollout.
type weight int

const (
	// minor is a change of a pod that is on its way down or up, and has not arrived.
	minor weight = iota
	// inner leaves a pod's labels, owners and readiness as they were.
	inner
	// restart is inner, with a new container that is ready. Only a rollout under way waits for that.
	restart
	major
)

// pause is how long after a change the subject is planned.
func (p *pace) pause(change weight) time.Duration {
	gathering := time.Duration(p.gathering.Load())
	switch {
	case p.isResting.Load() && (change == inner || change == restart):
		return countsInterval
	case change == minor || change == inner:
		return max(gathering, minorGathering)
	}
	return gathering
}

// weigh takes two versions of an object. Either may be nil.
func weigh(old, next *Object) weight {
	if next == nil || next.groupKind() != podKind.GroupKind() || next.Terminating {
		return major
	}
	var before milestones
	if old != nil {
		before = old.milestones
	}
	now := next.milestones
	isInner := old != nil && now.reached == before.reached && slices.Equal(old.labels, next.labels) && slices.Equal(old.Owners, next.Owners)
	hasRestarted := now.serving != 0 && now.serving != before.serving
	switch {
	case now.reached&^before.reached != 0, hasRestarted && !isInner:
		return major
	case hasRestarted:
		return restart
	case isInner:
		return inner
	}
	return minor
}

// milestones are what a rollout waits for in a pod.
type milestones struct {
	// reached has a bit for its first condition, after which its gates can be opened, and for each kind of readiness.
	reached uint8
	// serving is a checksum of its containers' ids while all are ready. One can restart with no report of being unready.
	serving uint32
}

const hasCondition, areContainersReady, isReady = 1, 2, 4

// milestonesOf takes a pod's status. What it cannot read is not reached.
func milestonesOf(status *jx.Decoder) (m milestones) {
	_ = eachField(status, func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "conditions":
			return eachEntry(d, m.readCondition)
		case "containerStatuses":
			return eachEntry(d, func(d *jx.Decoder) error { return eachField(d, m.readContainer) })
		}
		return d.Skip()
	})
	if m.reached&areContainersReady == 0 {
		m.serving = 0
	}
	return m
}

func (m *milestones) readCondition(d *jx.Decoder) error {
	var kind, status []byte
	err := eachField(d, func(d *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "type":
			kind, err = textOf(d)
		case "status":
			status, err = textOf(d)
		default:
			err = d.Skip()
		}
		return err
	})
	m.reached |= hasCondition
	if string(status) == "True" && string(kind) == "ContainersReady" {
		m.reached |= areContainersReady
	} else if string(status) == "True" && string(kind) == "Ready" {
		m.reached |= isReady
	}
	return err
}

func (m *milestones) readContainer(d *jx.Decoder, key []byte) error {
	if string(key) != "containerID" {
		return d.Skip()
	}
	id, err := textOf(d)
	m.serving = crc32.Update(m.serving, crc32.IEEETable, id)
	return err
}

// isEcho takes the first new version of an unchanged spec for the driver's own. A mistake only delays a plan.
func (p *pace) isEcho(last *Request, subject *Object) bool {
	return p.awaitsEcho.Swap(false) && last != nil && len(last.Objects) > 0 && last.Objects[0].spec == subject.spec
}

// gatherAfter sets the pause before the next plan.
func (p *pace) gatherAfter(plan *pb.Plan, objects int, spansNamespaces bool) {
	isResting := plan.GetVerdict() == pb.Verdict_VERDICT_DONE
	gathering := min(max(leastGathering, time.Duration(objects)*gatheringForEach), mostGathering)
	if isLarge := gathering > leastGathering; isResting && isLarge && spansNamespaces {
		gathering = spanningGathering
	} else if isResting && isLarge {
		gathering = min(gathering*restingFactor, mostGathering)
	}
	// A busy API server spreads the changes of one batch of pods out. Planning each alone would finish no sooner.
	p.gathering.Store(int64(max(gathering, min(p.writeTime, mostBusyGathering))))
	p.isResting.Store(isResting)
}

// take leaves a deferrable status out of the plan, and returns when that is due, or the zero time.
func (p *pace) take(plan *pb.Plan, now time.Time) (due time.Time) {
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
	d.mutex.Lock()
	defer d.mutex.Unlock()
	spacing := min(max(leastSpacing, time.Duration(len(d.subjects))*spacingForEach), mostSpacing)
	return waiting{patience: awaitPatience, spacing: spacing, comesBack: d.queue.Load() != nil, throttle: d.config.Throttle}
}
