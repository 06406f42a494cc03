package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"podplan/sdk"
)

const (
	usualFleet, largestFleet = 10_000, 150_000
	fewestCalls              = 5
	smallFleet               = 10
	callers                  = 32
	// scattered is a prime, so that changes fall all over a fleet and reach every pod.
	scattered = 7919
	manySets  = 1000
)

var fleetSizes = []int{100, 1_000, usualFleet, largestFleet}

type work struct {
	name     string
	make     func(pods int) (reconcile, error)
	baseline map[int]float64
	// targets are the speed-ups that must be reached, by the number of pods.
	targets map[int]float64
}

var (
	objectsTargets = map[int]float64{1_000: 10, usualFleet: 10}
	factsTargets   = map[int]float64{usualFleet: 20}
)

var works = []work{
	{"CloneSet", func(pods int) (reconcile, error) { return cloneSet(pods, false) }, cloneSetPass, objectsTargets},
	{"CloneSet, ordered", func(pods int) (reconcile, error) { return cloneSet(pods, true) }, cloneSetPassInOrder, objectsTargets},
	{"SidecarSet", sidecarSet, sidecarSetPass, objectsTargets},
	{"Facts", func(pods int) (reconcile, error) { return facts(pods, false) }, choosing, factsTargets},
	{"Facts, ordered", func(pods int) (reconcile, error) { return facts(pods, true) }, choosingInOrder, factsTargets},
}

// slotted are each measured at one size, beside the first of the works at that size.
var slotted = map[int]*work{
	statefulSetFleet: {name: "StatefulSet", make: statefulSet},
	daemonSetFleet:   {name: "DaemonSet", make: daemonSet},
}

type fleetResult struct {
	*work
	pods, requestBytes    int
	warm, cold, yardstick time.Duration
	idle, peak            int
}

type bench struct {
	ctx      context.Context
	program  string
	wanted   *regexp.Regexp
	perRow   time.Duration
	progress io.Writer

	yardstick                                 *yardstick
	comparisons                               []comparison
	fleets                                    []fleetResult
	amongThree, amongMany, admissionYardstick time.Duration
	firstAdmission, roundTrip                 time.Duration
	emptyRate, smallRate                      float64
}

func median[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func (b *bench) measure(sizes []int) error {
	for i := range works {
		for _, pods := range sizes {
			if err := b.row(fmt.Sprint(works[i].name, " ", pods), func(p *planner) error { return b.fleet(p, &works[i], pods) }); err != nil {
				return err
			}
		}
	}
	for _, pods := range slices.Sorted(maps.Keys(slotted)) {
		w, pods := slotted[pods], min(pods, slices.Max(sizes))
		if err := b.row(fmt.Sprint(w.name, " ", pods), func(p *planner) error { return b.compare(p, w, pods) }); err != nil {
			return err
		}
	}
	if err := cmp.Or(b.row("injection", b.injections), b.row("small calls", b.smallCalls)); err != nil {
		return err
	}
	if b.yardstick == nil {
		return errors.New("no row matches; they have names such as \"CloneSet, ordered 1000\", \"injection\" and \"small calls\"")
	}
	return nil
}

// row gives each measurement a fresh server, so that its first call is cold and its peak memory its own.
func (b *bench) row(name string, measure func(*planner) error) error {
	if !b.wanted.MatchString(name) {
		return nil
	}
	fmt.Fprintln(b.progress, name)
	runtime.GC()
	var err error
	if b.yardstick, err = newYardstick(); err != nil {
		return err
	}
	p, err := startPlanner(b.ctx, b.program)
	if err != nil {
		return err
	}
	defer p.stop()
	if err := measure(p); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (b *bench) fleet(p *planner, w *work, pods int) error {
	subject, err := w.make(pods)
	if err != nil {
		return err
	}
	result, timeCall := fleetResult{work: w, pods: pods, idle: p.memory("VmRSS")}, b.timer(p, subject, pods)
	runtime.GC()
	if result.cold, err = timeCall(pods, 1); err != nil {
		return err
	}
	var times []time.Duration
	for began := time.Now(); len(times) < fewestCalls || time.Since(began) < b.perRow; {
		took, err := timeCall(pods/20, scattered)
		if err != nil {
			return err
		}
		times = append(times, took)
		b.yardstick.sample()
	}
	result.warm, result.yardstick, result.peak = median(times), median(b.yardstick.times), p.memory("VmHWM")
	result.requestBytes, err = sizeOf(b.ctx, subject)
	b.fleets = append(b.fleets, result)
	return err
}

// timer returns a function that changes so many pods, this far apart, and times taking them in and planning.
func (b *bench) timer(p *planner, subject reconcile, pods int) func(changed, stride int) (time.Duration, error) {
	next := 0
	return func(changed, stride int) (time.Duration, error) {
		var encoding time.Duration
		for range changed {
			took, err := subject.change(next)
			if err != nil {
				return 0, err
			}
			encoding, next = encoding+took, (next+stride)%pods
		}
		started := time.Now()
		_, err := plan(b.ctx, p.Client, subject)
		return encoding + time.Since(started), err
	}
}

// comparison is the time of a call for one kind, and for a CloneSet of as many pods.
type comparison struct {
	name          string
	pods          int
	own, cloneSet time.Duration
}

// compare alternates between the two kinds, so that both meet the same noise.
func (b *bench) compare(p *planner, w *work, pods int) error {
	var timers []func(changed, stride int) (time.Duration, error)
	for _, each := range []*work{w, &works[0]} {
		subject, err := each.make(pods)
		if err != nil {
			return err
		}
		timers = append(timers, b.timer(p, subject, pods))
	}
	var times [2][]time.Duration
	for began, changed := time.Now(), pods; len(times[0]) < fewestCalls || time.Since(began) < 2*b.perRow; changed = pods / 20 {
		for i, timeCall := range timers {
			took, err := timeCall(changed, scattered)
			if err != nil {
				return err
			}
			times[i] = append(times[i], took)
		}
	}
	b.comparisons = append(b.comparisons, comparison{w.name, pods, median(times[0]), median(times[1])})
	return nil
}

func plan(ctx context.Context, client *sdk.Client, subject reconcile) (*sdk.Request, error) {
	for {
		request, err := subject.request(ctx)
		if err != nil {
			return nil, err
		}
		response, err := client.PlanUpdate(ctx, request)
		if err != nil {
			return nil, err
		}
		if err := subject.check(response); !errors.Is(err, errNeeds) {
			return request, err
		}
	}
}

func sizeOf(ctx context.Context, subject reconcile) (int, error) {
	request, err := subject.request(ctx)
	if err != nil {
		return 0, err
	}
	whole, err := request.Whole()
	return proto.Size(whole), err
}

// injections alternates between the two stores and an empty call, so that all meet the same noise.
func (b *bench) injections(p *planner) error {
	amongThree, err := injection(p.Client, matchingSets)
	amongMany, other := injection(p.Client, manySets)
	if err := cmp.Or(err, other); err != nil {
		return err
	}
	var times [3][]time.Duration
	for began := time.Now(); len(times[0]) < fewestCalls || time.Since(began) < 2*b.perRow; {
		for i, admit := range []func(context.Context) error{amongThree, amongMany, p.emptyCall} {
			started := time.Now()
			if err := admit(b.ctx); err != nil {
				return err
			}
			times[i] = append(times[i], time.Since(started))
		}
		b.yardstick.sample()
	}
	b.firstAdmission, b.roundTrip = times[0][0], median(times[2])
	b.amongThree, b.amongMany, b.admissionYardstick = median(times[0]), median(times[1]), median(b.yardstick.times)
	return nil
}

func (b *bench) smallCalls(p *planner) error {
	subject, err := facts(smallFleet, false)
	if err != nil {
		return err
	}
	request, err := plan(b.ctx, p.Client, subject)
	if err != nil {
		return err
	}
	small := func(ctx context.Context) error {
		_, err := p.PlanUpdate(ctx, request)
		return err
	}
	const rounds = 9
	var rates [2][]float64
	for range rounds {
		for i, call := range []func(context.Context) error{p.emptyCall, small} {
			rate, err := b.rate(call, 2*b.perRow/rounds)
			if err != nil {
				return err
			}
			rates[i] = append(rates[i], rate)
		}
	}
	b.emptyRate, b.smallRate = median(rates[0]), median(rates[1])
	return nil
}

// rate is the calls per second of several callers at once.
func (b *bench) rate(call func(context.Context) error, length time.Duration) (float64, error) {
	var calls atomic.Int64
	var group sync.WaitGroup
	failures, began := make([]error, callers), time.Now()
	for i := range failures {
		group.Go(func() {
			for isFirst := true; failures[i] == nil && (isFirst || time.Since(began) < length); isFirst = false {
				failures[i] = call(b.ctx)
				calls.Add(1)
			}
		})
	}
	group.Wait()
	return float64(calls.Load()) / time.Since(began).Seconds(), cmp.Or(failures...)
}
