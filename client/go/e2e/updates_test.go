package e2e

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podplan/internal/testcluster"
)

const (
	plannedCondition = `{.status.conditions[?(@.type=="Planned")].message}`
	plannedReason    = `{.status.conditions[?(@.type=="Planned")].reason}`
)

func restarts(pod *corev1.Pod, container string) int32 {
	status, _ := testcluster.ContainerStatus(pod, container)
	return status.RestartCount
}

func node(pod *corev1.Pod) string { return pod.Spec.NodeName }

func TestInPlaceUpdate(t *testing.T) {
	const strategy = "type: InPlaceIfPossible, maxUnavailable: 2"
	s := begin(t)
	s.apply(cloneSet(6, "app:1", strategy))
	s.awaitPods(census{"app:1": 6})

	s.pods.enforce(floor(4), ceiling(6))
	s.apply(cloneSet(6, "app:2", strategy))
	s.awaitPods(census{"app:2": 6})
	s.awaitFields(cloneSets, "web", "{.status.updatedReadyReplicas}", "6")

	s.equal("pods created", len(s.pods.created()), 6)
	for _, pod := range s.pods.current() {
		s.equal("restarts of "+pod.Name, restarts(pod, "app"), 1)
	}
}

func TestHotUpgrade(t *testing.T) {
	const proxy = `name: proxy, upgradeStrategy: {upgradeType: HotUpgrade, hotUpgradeEmptyImage: "empty:1"}, image: `
	s := begin(t)
	s.apply(sidecarSet(proxy + `"proxy:1"`))
	s.awaitObserved(sidecarSets, "log")
	s.apply(cloneSet(3, "app:1", ""))
	s.awaitPods(census{"proxy:1+empty:1+app:1": 3})

	s.pods.enforce(floor(2), ceiling(3), between(3, 3, "served by a proxy", func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Spec.Containers, func(container corev1.Container) bool {
			return strings.HasPrefix(container.Image, "proxy:") && testcluster.Serves(pod, container)
		})
	}))
	s.apply(sidecarSet(proxy + `"proxy:2"`))
	s.awaitPods(census{"empty:1+proxy:2+app:1": 3})
	s.awaitFields(sidecarSets, "log", "{.status.updatedReadyPods}", "3")

	for _, pod := range s.pods.current() {
		s.equal("restarts of the app in "+pod.Name, restarts(pod, "app"), 0)
	}
}

func TestKubectlScale(t *testing.T) {
	s := begin(t)
	s.apply(cloneSet(3, "app:1", ""))
	s.awaitPods(census{"app:1": 3})

	s.pods.enforce(floor(3), ceiling(7))
	s.kubectl("scale", "cloneset/web", "--replicas=7")
	s.awaitPods(census{"app:1": 7})

	s.pods.enforce(floor(2), ceiling(7))
	s.kubectl("scale", "cloneset/web", "--replicas=2")
	s.awaitPods(census{"app:1": 2})
	s.eventually(func() error {
		scale, err := s.resource(cloneSets).Get(s.Context(), "web", metav1.GetOptions{}, "scale")
		s.must(err)
		return differs("what an autoscaler reads", s.fields(scale, "{.status.replicas} {.status.selector}"), "2 app=web")
	})
	s.equal("pods created", len(s.pods.created()), 7)
}

func TestTwoHundredPodsAtOnce(t *testing.T) {
	s := begin(t)
	s.apply(sidecarSet(`name: log, image: "log:1"`), cloneSet(0, "app:1", ""),
		workloadSpread("apps.kruise.io/v1alpha1", "CloneSet", 37, 63))
	s.awaitObserved(sidecarSets, "log")
	s.awaitObserved(spreads, "zones")

	s.pods.enforce(ceiling(200))
	s.kubectl("scale", "cloneset/web", "--replicas=200")
	s.awaitPods(census{"log:1+app:1": 200})

	s.equal("pods by node", s.pods.count(node), census{"a-1": 37, "a-2": 63, "b-1": 100})
	s.equal("pods created", len(s.pods.created()), 200)
}

// A workload's controller paces its creations. Here nothing does, so all admissions race.
func TestRacingAdmissions(t *testing.T) {
	const job = `
apiVersion: batch/v1
kind: Job
metadata: {name: web}
spec:
  managedBy: example.com/test
  parallelism: 200
  template:
    spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}
`
	s := begin(t)
	s.apply(sidecarSet(`name: log, image: "log:1"`), job, workloadSpread("batch/v1", "Job", 37, 63))
	s.awaitObserved(sidecarSets, "log")
	s.awaitObserved(spreads, "zones")
	owner, err := cluster.Client.BatchV1().Jobs(s.namespace).Get(s.Context(), "web", metav1.GetOptions{})
	s.must(err)

	var creations sync.WaitGroup
	failures := make([]error, 200)
	for index := range failures {
		pod := barePod("web")
		pod.Labels = owner.Spec.Template.DeepCopy().Labels
		pod.Labels["app"] = "web"
		pod.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: "batch/v1", Kind: "Job", Name: owner.Name, UID: owner.UID, Controller: new(true)},
		}
		creations.Go(func() { _, failures[index] = s.createPod(pod) })
	}
	creations.Wait()
	s.must(errors.Join(failures...))

	s.awaitPods(census{"log:1+app:1": 200})
	s.equal("pods by node", s.pods.count(node), census{"a-1": 37, "a-2": 63, "b-1": 100})
}

func TestResourceQuota(t *testing.T) {
	const strategy = "type: ReCreate, maxSurge: 2, maxUnavailable: 0"
	s := begin(t)
	s.apply(cloneSet(4, "app:1", strategy))
	s.awaitPods(census{"app:1": 4})
	s.kubectl("create", "quota", "tight", "--hard=pods=4")
	s.eventually(func() error {
		options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
		_, err := cluster.Client.CoreV1().Pods(s.namespace).Create(s.Context(), barePod("probe"), options)
		return lacks("the answer to one more pod", errorText(err), "exceeded quota")
	})

	s.pods.enforce(floor(4), ceiling(6))
	s.apply(cloneSet(4, "app:2", strategy))
	s.eventually(func() error {
		return lacks("the Planned condition", s.fields(s.get(cloneSets, "web"), plannedCondition), "exceeded quota")
	})
	s.eventually(func() error {
		_, listed, _ := strings.Cut(s.kubectl("describe", "cloneset/web"), "\nEvents:")
		return lacks("the Events in kubectl describe", listed, "exceeded quota")
	})
	s.awaitPods(census{"app:1": 4})

	s.kubectl("delete", "quota", "tight")
	s.awaitPods(census{"app:2": 4})
	s.equal("pods created", len(s.pods.created()), 8)
}

func errorText(err error) string {
	if err == nil {
		return "no error"
	}
	return err.Error()
}
