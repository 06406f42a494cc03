package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestScatterReport(t *testing.T) {
	s := begin(t)
	s.applyExample("scatter/1-sidecarset")
	s.awaitObserved(sidecarSets, "log")
	s.applyExample("scatter/2-pods")
	s.awaitPods(census{"log:1+app:1": 5})

	s.pods.enforce(floor(4), ceiling(5))
	s.applyExample("scatter/3-upgrade")
	s.awaitPods(census{"log:2+app:1": 5})

	var labelled []bool
	upgraded := map[string]bool{}
	for _, event := range s.pods.events() {
		if pod := event.Object.(*corev1.Pod); images(pod) == "log:2+app:1" && !upgraded[pod.Name] {
			upgraded[pod.Name] = true
			labelled = append(labelled, pod.Labels["foo"] == "bar")
		}
	}
	s.equal("which pods had the label, in order of upgrade", labelled, []bool{true, false, true, false, true})
}

func TestSpreadReport(t *testing.T) {
	s := begin(t)
	s.applyExample("spread/1-cloneset")
	s.awaitPods(census{"app:1": 5})

	s.pods.enforce(floor(4), ceiling(5))
	s.applyExample("spread/2-workloadspread")
	s.awaitObserved(spreads, "zones")
	s.applyExample("spread/3-restart")
	s.eventually(func() error { return differs("pods created", len(s.pods.created()), 10) })
	s.awaitPods(census{"app:1": 5})

	s.equal("pods by zone", s.pods.count(zone), census{"a": 2, "b": 3})
}

func TestCanaryReport(t *testing.T) {
	s := begin(t)
	s.applyExample("canary/1-sidecarset")
	s.awaitObserved(sidecarSets, "log")
	s.applyExample("canary/2-deployments")
	s.awaitPods(census{"log:1+app:1": 4})

	s.pods.enforce(floor(3), ceiling(4))
	s.applyExample("canary/3-canary")
	s.awaitPods(census{"log:1+app:1": 3, "log:2+app:1": 1})

	s.kubectl("delete", "pods", "--selector=track=canary", "--wait=false")
	s.eventually(func() error { return differs("pods created", len(s.pods.created()), 5) })
	s.equal("the new canary at birth", images(s.pods.created()[4]), "log:2+app:1")
	s.awaitPods(census{"log:1+app:1": 3, "log:2+app:1": 1})

	s.pods.enforce(floor(4), ceiling(5))
	s.kubectl("scale", "deployment/stable", "--replicas=4")
	s.awaitPods(census{"log:1+app:1": 4, "log:2+app:1": 1})
	s.equal("a new stable pod at birth", images(s.pods.created()[5]), "log:1+app:1")
}

func TestSurgeReport(t *testing.T) {
	s := begin(t)
	s.applyExample("surge/1-cloneset")
	s.awaitPods(census{"app:1": 8})

	s.pods.enforce(floor(8), ceiling(11))
	cluster.Kubelet.Ration(s.namespace, 0)
	s.applyExample("surge/2-update")
	// Pods turn ready one at a time, and each time the surge must fill again without waiting for the others.
	for ready := range 8 {
		want := census{"app:1": 8 - ready, "app:2 down": min(3, 8-ready)}
		if ready > 0 {
			want["app:2"] = ready
		}
		s.awaitPods(want)
		cluster.Kubelet.Ration(s.namespace, 1)
	}
	s.awaitPods(census{"app:2": 8})
	s.equal("pods created", len(s.pods.created()), 16)
}

func TestHotfixReport(t *testing.T) {
	s := begin(t)
	s.applyExample("hotfix/1-deployment")
	s.applyExample("hotfix/2-rollout")
	s.awaitPods(census{"app:1": 5})
	s.awaitObserved(rollouts, "web")

	s.pods.enforce(floor(5), ceiling(10), ceilingOn("app:2-missing", 1), ceilingOn("app:3", 0))
	s.applyExample("hotfix/3-broken-release")
	s.awaitPods(census{"app:1": 5, "app:2-missing down": 1})
	s.applyExample("hotfix/4-pause")
	s.awaitObserved(rollouts, "web")
	s.applyExample("hotfix/5-hotfix")
	s.awaitRequest("Rollout", "web", "app:3")
	s.awaitPods(census{"app:1": 5, "app:2-missing down": 1})

	s.pods.enforce(floor(5), ceiling(10), ceilingOn("app:3", 1))
	s.applyExample("hotfix/6-resume")
	steps := []int{1, 3, 4, 5}
	for index, updated := range steps[:3] {
		s.awaitStep(index + 1)
		s.awaitPods(census{"app:1": 5 - updated, "app:3": updated})
		s.pods.enforce(floor(5), ceiling(10), ceilingOn("app:3", steps[index+1]))
		s.approve()
	}
	s.awaitPods(census{"app:3": 5})
}

// awaitStep waits until the Rollout "web" asks for approval of a step, counted from 1.
func (s *scenario) awaitStep(step int) {
	s.Helper()
	const position = "{.status.canaryStatus.currentStepIndex} {.status.canaryStatus.currentStepState}"
	s.awaitFields(rollouts, "web", position, fmt.Sprint(step, " StepPaused"))
}

func (s *scenario) approve() {
	s.Helper()
	s.kubectl("patch", "rollout/web", "--subresource=status", "--type=merge",
		`--patch={"status":{"canaryStatus":{"currentStepState":"StepReady"}}}`)
}
