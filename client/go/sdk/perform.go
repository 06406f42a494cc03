package sdk

import (
	"context"
	"errors"

	pb "podplan/podplanv1"
)

const defaultConcurrency = 16

// Outcome is what became of one operation. The zero value is success.
type Outcome struct {
	// Err is why it failed.
	Err error
	// Skipped means that it was not tried: something that it depends on did not succeed, the context ended, or
	// the lease was lost.
	Skipped bool
}

// Succeeded tells whether the operation was performed.
func (o Outcome) Succeeded() bool {
	return o.Err == nil && !o.Skipped
}

// Perform applies each operation once all that it depends on has succeeded, up to concurrency at a time (zero: 16).
// One for which apply returns [ErrGated] counts as skipped.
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
	finished := make(chan int, 1)
	perform := func(position int) {
		if err := apply(ctx, operations[position]); !errors.Is(err, ErrGated) {
			outcomes[position] = Outcome{Err: err}
		}
		finished <- position
	}
	for running := 0; ; running-- {
		for ; running < concurrency && len(ready) > 0 && ctx.Err() == nil; running++ {
			position := ready[0]
			if ready = ready[1:]; running+len(ready) == 0 {
				// Nothing can run beside it, and this goroutine has grown its stack already.
				perform(position)
			} else {
				go perform(position)
			}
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
