package sdk

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	pb "podplan/podplanv1"
)

func TestNewCountsWaitAndNewsDoesNot(t *testing.T) {
	const progressing, done = pb.Verdict_VERDICT_PROGRESSING, pb.Verdict_VERDICT_DONE
	var p pace
	for _, c := range []struct {
		second       int64
		verdict      pb.Verdict
		isDeferrable bool
		// due is 0 for a status that is written at once.
		due int64
	}{
		{100, progressing, true, 0}, {101, progressing, true, 105}, {102, progressing, false, 0}, {106, progressing, true, 107},
		{107, progressing, true, 0}, {108, done, true, 0}, {109, done, true, 113},
	} {
		status := &pb.Operation{Reason: &pb.Reason{Code: pb.ReasonCode_REASON_CODE_STATUS}, Deferrable: c.isDeferrable}
		plan := &pb.Plan{Verdict: c.verdict, Operations: []*pb.Operation{{}, status}}
		due := p.take(plan, time.Unix(c.second, 0))
		if isWritten := len(plan.Operations) == 2; isWritten != (c.due == 0) || max(due.Unix(), 0) != c.due {
			t.Errorf("%+v: written %v, due at %d", c, isWritten, due.Unix())
		}
	}
}

func TestAWatchEndsOnceItsLastSubjectHasLongGone(t *testing.T) {
	store := NewMemoryStore()
	isWatched := func() bool { return len(store.collections) > 0 }
	cancel := must(store.Subscribe([]*pb.Listing{ListingOf(podKind, "shop", "")}, func(*Object) {}))
	for range 3 {
		store.dropIdle()
	}
	cancel()
	if store.dropIdle(); !isWatched() {
		t.Error("it ended at once")
	}
	if store.dropIdle(); isWatched() {
		t.Error("it goes on")
	}
}

func TestOnlyItsOwnSpreadWakesAWorkload(t *testing.T) {
	driver := NewDriver(CloneSet, Config{Client: dialPlanner(t), Store: NewMemoryStore()})
	s := driver.remember(types.NamespacedName{Namespace: "shop", Name: "web"})
	s.last.Store(&Request{Objects: []*Object{{Owners: []Owner{{Name: "whole"}}}}})
	for target, wakes := range map[string]bool{"web": true, "whole": true, "neighbour": false} {
		spread := must(Encode(parse(fmt.Sprintf(`{"apiVersion":"apps.kruise.io/v1alpha1","kind":"WorkloadSpread","metadata":{"name":"a"},
			"spec":{"targetRef":{"apiVersion":"apps.kruise.io/v1alpha1","kind":"CloneSet","name":%q}}}`, target))))
		if driver.concerns(s)(spread) != wakes {
			t.Errorf("a spread of %s: want %v", target, wakes)
		}
	}
}

func TestOnlyAPodThatArrivesOrGoesIsPlannedForAtOnce(t *testing.T) {
	pod := func(conditions string) *Object {
		return must(Encode(parse(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"},"status":{"conditions":[` + conditions + `]}}`)))
	}
	born, down := pod(""), pod(`{"type":"Ready","status":"False"}`)
	gated, ready := pod(`{"type":"ContainersReady","status":"True"}`), pod(`{"type":"Ready","status":"True"}`)
	relabelled := must(Encode(parse(strings.Replace(string(down.JSON()), `"name":"a"`, `"name":"a","labels":{"a":"b"}`, 1))))
	restarted := must(Encode(parse(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"},
		"status":{"conditions":[{"type":"ContainersReady","status":"True"}],"containerStatuses":[{"containerID":"new"}]}}`)))
	for position, c := range []struct {
		old, next *Object
		want      weight
	}{
		{nil, born, minor}, {born, down, major}, {down, down, inner}, {down, relabelled, minor}, {down, gated, major}, {gated, ready, major}, {ready, down, minor},
		{ready, nil, major}, {gated, restarted, restart}, {restarted, restarted, inner},
	} {
		if got := weigh(c.old, c.next); got != c.want {
			t.Errorf("change %d: got %v, want %v", position, got, c.want)
		}
	}
}

func TestOnlyARolloutUnderWayIsPlannedAtOnceForARestart(t *testing.T) {
	for verdict, want := range map[pb.Verdict]time.Duration{pb.Verdict_VERDICT_PROGRESSING: leastGathering, pb.Verdict_VERDICT_DONE: countsInterval} {
		var p pace
		if p.gatherAfter(&pb.Plan{Verdict: verdict}, 5, false); p.pause(restart) != want || p.pause(major) != leastGathering {
			t.Errorf("%v: a restart waits %v, and an arrival %v", verdict, p.pause(restart), p.pause(major))
		}
	}
}
