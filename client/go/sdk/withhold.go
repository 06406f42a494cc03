package sdk

import (
	"slices"

	pb "podplan/podplanv1"
)

// withhold takes operations out of a plan, with all that depends on them. If there were any, the wait says why.
func withhold(plan *pb.Plan, isWithheld func(*pb.Operation) bool, wait *pb.Wait) {
	if !slices.ContainsFunc(plan.GetOperations(), isWithheld) {
		return
	}
	var kept []*pb.Operation
	moved := map[uint32]uint32{}
	isGone := func(position uint32) bool { _, isKept := moved[position]; return !isKept }
	for position, operation := range plan.Operations {
		if isWithheld(operation) || slices.ContainsFunc(operation.GetDependsOn(), isGone) {
			continue
		}
		var dependsOn []uint32
		for _, earlier := range operation.GetDependsOn() {
			dependsOn = append(dependsOn, moved[earlier])
		}
		operation.DependsOn, moved[uint32(position)] = dependsOn, uint32(len(kept))
		kept = append(kept, operation)
	}
	plan.Operations, plan.Waits, plan.Verdict = kept, slices.Insert(plan.Waits, 0, wait), wait.GetVerdict()
}
