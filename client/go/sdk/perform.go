package sdk

import (
	"context"
	"errors"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	pb "podplan/podplanv1"
)

const defaultConcurrency = 16

// Outcome is what became of one operation. The zero value is success.
type Outcome struct {
	// Err is why it failed.
	Err error
	// Skipped means that it was not tried: something that it depends on did not succeed, or the context ended.
	Skipped bool
}

// Succeeded tells whether the operation was performed.
func (o Outcome) Succeeded() bool {
	return o.Err == nil && !o.Skipped
}

// Perform applies each operation once all that it depends on has succeeded, up to concurrency at a time (zero: 16).
func Perform(ctx context.Context, operations []*pb.Operation, concurrency int, apply func(context.Context, *pb.Operation) error) []Outcome {
	if concurrency <= 0 {
		concurrency = defaultConcurrency
	}
	outcomes := make([]Outcome, len(operations))
	unmet, dependants := make([]int, len(operations)), make([][]int, len(operations))
	var ready []int
	for position, operation := range operations {
		outcomes[position].Skipped, unmet[position] = true, len(operation.GetDependsOn())
		for _, earlier := range operation.GetDependsOn() {
			if int64(earlier) < int64(position) {
				dependants[earlier] = append(dependants[earlier], position)
			}
		}
		if unmet[position] == 0 {
			ready = append(ready, position)
		}
	}
	finished := make(chan int)
	for running := 0; ; running-- {
		for ; running < concurrency && len(ready) > 0 && ctx.Err() == nil; running++ {
			position := ready[0]
			ready = ready[1:]
			go func() {
				outcomes[position] = Outcome{Err: apply(ctx, operations[position])}
				finished <- position
			}()
		}
		if running == 0 {
			return outcomes
		}
		if position := <-finished; outcomes[position].Succeeded() {
			for _, dependant := range dependants[position] {
				if unmet[dependant]--; unmet[dependant] == 0 {
					ready = append(ready, dependant)
				}
			}
		}
	}
}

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
			Target:      &pb.ObjectRef{Kind: operation.GetKind(), Namespace: operation.GetNamespace(), Name: operation.GetName()},
			Subresource: operation.GetSubresource(),
			Message:     outcome.Err.Error(),
			Attempts:    operation.GetFailedAttempts() + 1,
			FailedAt:    now,
		}
		if answer := apierrors.APIStatus(nil); errors.As(outcome.Err, &answer) {
			failure.StatusReason = string(answer.Status().Reason)
		}
		failure.Message = strings.ToValidUTF8(failure.Message, "?")
		failures = append(failures, failure)
	}
	return failures
}
