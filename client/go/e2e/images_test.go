package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"podplan/internal/testcluster"
)

// inPlaceSubject is something that changes one container of six pods in place, one pod at a time.
type inPlaceSubject struct {
	container string
	// start makes the pods, with the container on an image.
	start    func(s *scenario, image string)
	manifest func(image string) string
	// describe is how the census shows a ready pod whose container has the image.
	describe     func(image string) string
	awaitUpdated func(s *scenario)
}

func inPlaceCloneSet(image string) string {
	return cloneSet(6, image, "type: InPlaceIfPossible, maxUnavailable: 1")
}

func logSidecarSet(image string) string {
	return sidecarSet(fmt.Sprintf("name: log, image: %q", image))
}

var inPlaceSubjects = map[string]inPlaceSubject{
	"CloneSet": {
		container: "app", manifest: inPlaceCloneSet,
		start:    func(s *scenario, image string) { s.apply(inPlaceCloneSet(image)) },
		describe: func(image string) string { return image },
		awaitUpdated: func(s *scenario) {
			s.awaitObserved(cloneSets, "web")
			s.awaitFields(cloneSets, "web", "{.status.updatedReadyReplicas} "+plannedReason, "6 Done")
		},
	},
	"SidecarSet": {
		container: "log", manifest: logSidecarSet,
		start: func(s *scenario, image string) {
			s.apply(logSidecarSet(image))
			s.awaitObserved(sidecarSets, "log")
			s.apply(cloneSet(6, "web:1", ""))
		},
		describe: func(image string) string { return image + "+web:1" },
		awaitUpdated: func(s *scenario) {
			s.awaitObserved(sidecarSets, "log")
			s.awaitFields(sidecarSets, "log", "{.status.updatedReadyPods}", "6")
		},
	},
}

// forEachInPlaceSubject runs a test on six ready pods whose container has app:v1, of which five must stay available.
func forEachInPlaceSubject(t *testing.T, test func(*scenario, inPlaceSubject)) {
	for kind, subject := range inPlaceSubjects {
		t.Run(kind, func(t *testing.T) {
			s := begin(t)
			subject.start(s, "app:v1")
			s.awaitPods(census{subject.describe("app:v1"): 6})
			s.pods.enforce(floor(5), ceiling(6))
			test(s, subject)
			s.equal("pods created", len(s.pods.created()), 6)
		})
	}
}

// cordon keeps new pods off these nodes until the test ends.
func cordon(t *testing.T, nodes ...string) {
	skipOrFail(t, lacking)
	run := func(verb string) {
		if _, err := cluster.Kubectl("", append([]string{verb}, nodes...)...); err != nil {
			t.Fatal(err)
		}
	}
	run("cordon")
	t.Cleanup(func() { run("uncordon") })
}

func TestABrokenDigestOfTheRunningTagTakesOnePod(t *testing.T) {
	forEachInPlaceSubject(t, func(s *scenario, subject inPlaceSubject) {
		broken := "app:v1@sha256:" + strings.Repeat("0", 64)
		s.apply(subject.manifest(broken))
		s.eventually(func() error {
			return differs("a pod has the digest", s.pods.count(images)[subject.describe(broken)] > 0, true)
		})
		// Long enough for the kubelet to give up on the first pod, and for a plan to take a second.
		time.Sleep(3 * time.Second)
		s.equal("pods", s.pods.count(describe), census{subject.describe("app:v1"): 5, subject.describe(broken) + " down": 1})
	})
}

func TestAnotherNameForTheSameContentCompletes(t *testing.T) {
	// Where the clock is behind, a new container of the same content seems older than its patch, and each pod waits out
	// its termination grace period. The simulator covers that in virtual time.
	cordon(t, "a-1", "b-2")
	forEachInPlaceSubject(t, func(s *scenario, subject inPlaceSubject) {
		spellings := []string{"app:v1-retagged", "docker.io/library/app:v1", "app@" + testcluster.Digest("app:v1")}
		for round, image := range spellings {
			s.apply(subject.manifest(image))
			s.awaitPods(census{subject.describe(image): 6})
			subject.awaitUpdated(s)
			for _, pod := range s.pods.current() {
				s.equal("restarts of "+pod.Name, restarts(pod, subject.container), round+1)
			}
		}
	})
}

func TestASidecarSetWithALongNameUpgrades(t *testing.T) {
	s, name := begin(t), strings.Repeat("long", 16)
	named := func(image string) string { return strings.Replace(logSidecarSet(image), "name: log", "name: "+name, 1) }
	s.apply(named("log:1"))
	s.awaitObserved(sidecarSets, name)
	s.apply(cloneSet(2, "web:1", ""))
	s.awaitPods(census{"log:1+web:1": 2})
	s.apply(named("log:2"))
	s.awaitPods(census{"log:2+web:1": 2})
}
