package sdk

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "podplan/podplanv1"
)

const measureTimeout = 15 * time.Second

// Measure runs an instant query, and returns its one value. See [Prometheus].
type Measure func(ctx context.Context, promql string) (float64, error)

var errNoMeasure = errors.New("the controller has no address of a Prometheus (the chart's prometheus.url)")

// measurements holds the latest answer to each check of one subject. What counts is stored by the plans themselves.
type measurements struct {
	mutex  sync.Mutex
	latest map[string]*pb.Measurement
	// isBusy keeps a subject to one query at a time, so that its slow ones hold up no other subject's.
	isBusy bool
}

func (m *measurements) list() []*pb.Measurement {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.SortedFunc(maps.Values(m.latest), func(a, b *pb.Measurement) int { return strings.Compare(a.GetId(), b.GetId()) })
}

// take runs the plan's queries in the background, and then calls done. Those that it passes over are asked for again.
func (m *measurements) take(ctx context.Context, plan *pb.Plan, measure Measure, done func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	maps.DeleteFunc(m.latest, func(check string, _ *pb.Measurement) bool {
		isKept := func(state *pb.CheckState) bool { return state.GetName() == check }
		return plan.GetRelease() != nil && !slices.ContainsFunc(plan.GetRelease().GetChecks(), isKept)
	})
	queries := plan.GetQueries()
	if m.isBusy || len(queries) == 0 {
		return
	}
	m.isBusy = true
	go func() {
		for position, query := range queries {
			m.keep(query.GetCheck(), answer(ctx, query, measure), position+1 < len(queries))
			done()
		}
	}()
}

func (m *measurements) keep(check string, measurement *pb.Measurement, isBusy bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.latest == nil {
		m.latest = map[string]*pb.Measurement{}
	}
	m.latest[check], m.isBusy = measurement, isBusy
}

func answer(ctx context.Context, query *pb.Query, measure Measure) *pb.Measurement {
	// It outlasts the reconcile that asked for it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), measureTimeout)
	defer cancel()
	measurement := &pb.Measurement{Id: query.GetId(), TakenAt: timestamppb.Now()}
	value, err := 0.0, errNoMeasure
	if measure != nil {
		value, err = measure(ctx, query.GetPromql())
	}
	if err != nil {
		measurement.Result = &pb.Measurement_Error{Error: strings.ToValidUTF8(err.Error(), "?")}
	} else {
		measurement.Result = &pb.Measurement_Value{Value: value}
	}
	return measurement
}

// Events returns what has happened in a release by the operations that succeeded. No later report repeats them.
func (r Report) Events() (events []*pb.Event) {
	for position, outcome := range r.Outcomes {
		if outcome.Succeeded() {
			events = append(events, r.Plan.GetOperations()[position].GetEvents()...)
		}
	}
	return events
}
