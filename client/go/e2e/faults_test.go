package e2e

import (
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podplan/internal/testcluster"
)

const surging = "type: ReCreate, maxSurge: 2, maxUnavailable: 2"

// interruptRollout replaces 20 pods, and calls interrupt while the controller is busy with about the eighth.
func (s *scenario) interruptRollout(interrupt func()) {
	s.Helper()
	s.pods.enforce(ceiling(20))
	s.apply(cloneSet(20, "app:1", surging))
	s.awaitPods(census{"app:1": 20})

	s.pods.enforce(floor(18), ceiling(22))
	// However late the interruption comes, the rollout cannot have ended.
	cluster.Kubelet.Ration(s.namespace, 10)
	s.apply(cloneSet(20, "app:2", surging))
	s.eventually(func() error { return differs("seven new pods exist", len(s.pods.created()) >= 27, true) })
	interrupt()

	cluster.Kubelet.Release(s.namespace)
	s.awaitPods(census{"app:2": 20})
	s.awaitFields(cloneSets, "web", "{.status.replicas} {.status.updatedReadyReplicas}", "20 20")
	s.equal("pods created", len(s.pods.created()), 40)
}

func TestControllerKilledInMidRollout(t *testing.T) {
	s := begin(t)
	s.interruptRollout(func() {
		product.controller.Kill()
		// Its successor has to wait for the lease to run out, as it would in a cluster.
		s.must(product.startController())
	})
}

func TestPlannerKilledInMidRollout(t *testing.T) {
	s := begin(t)
	s.interruptRollout(func() {
		product.planner.Kill()
		cluster.Kubelet.Release(s.namespace)
		s.awaitFields(cloneSets, "web", plannedReason, "NoPlan")
		s.must(product.ensurePlanner())
	})
}

func TestLaggingCache(t *testing.T) {
	s := beginBehind(t, testcluster.Faults{Lag: func(*http.Request) time.Duration { return 400 * time.Millisecond }})
	s.apply(cloneSet(0, "app:1", surging), workloadSpread("apps.kruise.io/v1alpha1", "CloneSet", 5, 6))
	s.awaitObserved(spreads, "zones")
	s.interruptRollout(func() {})
	s.equal("pods by node", s.pods.count(node), census{"a-1": 5, "a-2": 6, "b-1": 9})

	s.pods.enforce(floor(18), ceiling(20))
	s.apply(cloneSet(20, "app:3", "type: InPlaceIfPossible, maxSurge: 0, maxUnavailable: 2, partition: 14"))
	s.awaitPods(census{"app:2": 14, "app:3": 6})
	s.awaitFields(cloneSets, "web", "{.status.updatedReadyReplicas}", "6")
}

func TestDeadPlannerBlocksOnlySelectedPods(t *testing.T) {
	s := begin(t)
	s.apply(sidecarSet(`name: log, image: "log:1"`), cloneSet(0, "app:1", ""),
		workloadSpread("apps.kruise.io/v1alpha1", "CloneSet", 1, 1))
	s.awaitObserved(sidecarSets, "log")
	s.awaitObserved(spreads, "zones")
	owner := s.get(cloneSets, "web")
	spread := barePod("spread")
	spread.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}

	product.planner.Kill()
	_, err := s.createPod(barePod("web"))
	s.must(lacks("the answer to a SidecarSet's pod", errorText(err), "webhook"))
	_, err = s.createPod(spread)
	s.must(lacks("the answer to a WorkloadSpread's pod", errorText(err), "webhook"))
	_, err = s.createPod(barePod("other"))
	s.must(err)
	// Were the controller not ready, its Service could drop the webhook, and every pod would be blocked.
	s.must(product.serves())
	s.awaitPods(census{"app:1": 1})

	s.must(product.ensurePlanner())
	s.eventually(func() error {
		_, err := s.createPod(barePod("web"))
		return err
	})
	s.awaitPods(census{"app:1": 1, "log:1+app:1": 1})
}
