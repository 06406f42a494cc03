package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// edit changes the Deployment "web". If the API server accepts that, what it stores must be paused: this is the first
// that Kubernetes' Deployment controller can see of the change.
func (s *scenario) edit(patch string) error {
	s.Helper()
	stored, err := s.resource(deployments).Patch(s.Context(), "web", types.StrategicMergePatchType, []byte(patch),
		metav1.PatchOptions{})
	if err == nil {
		s.equal("spec.paused as stored after "+patch, s.fields(stored, "{.spec.paused}"), "true")
	}
	return err
}

const newImage = `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"app:2"}]}}}}`

func beginWithDeployment(t *testing.T) *scenario {
	s := begin(t)
	s.applyExample("hotfix/1-deployment")
	s.awaitPods(census{"app:1": 5})
	s.pods.enforce(floor(5), ceiling(10), ceilingOn("app:2", 1))
	s.applyExample("hotfix/2-rollout")
	return s
}

func TestTemplateEditIsHeld(t *testing.T) {
	s := beginWithDeployment(t)
	// The controller may not even have seen the Rollout yet.
	s.must(s.edit(newImage))
	s.awaitStep(1)
	s.awaitPods(census{"app:1": 4, "app:2": 1})

	s.must(s.edit(`{"spec":{"paused":false}}`))
	s.pods.enforce(floor(5), ceiling(10), ceilingOn("app:2", 3))
	s.approve()
	s.awaitStep(2)
	s.awaitPods(census{"app:1": 2, "app:2": 3})
}

func TestAnEditIsHeldWhereTheWebhooksLeavePodsOut(t *testing.T) {
	s := begin(t)
	kubectl := func(manifest string, arguments ...string) (string, error) {
		return cluster.Kubectl(manifest, append(arguments, "-n", "kube-system")...)
	}
	both := deployment("app:1") + "\n---\n" + s.page("examples/hotfix/2-rollout.yaml")
	_, err := kubectl(both, "apply", "-f", "-")
	s.must(err)
	s.Cleanup(func() {
		_, err := kubectl(both, "delete", "--cascade=foreground", "-f", "-")
		s.must(err)
	})
	paused, err := kubectl("", "patch", "deployment/web", "-p", newImage, "-o", "jsonpath={.spec.paused}")
	s.must(err)
	s.equal("spec.paused as stored", paused, "true")
}

func TestTemplateEditIsRefusedWhileNothingCanHoldIt(t *testing.T) {
	s := beginWithDeployment(t)
	s.awaitObserved(rollouts, "web")

	product.planner.Kill()
	s.must(lacks("an edit without a planner", errorText(s.edit(newImage)), "webhook"))
	s.must(product.stopControllers())
	s.must(lacks("an edit without a controller", errorText(s.edit(newImage)), "webhook"))

	s.must(product.ensure(mode{}))
	s.eventually(func() error { return s.edit(newImage) })
	s.awaitStep(1)
	s.awaitPods(census{"app:1": 4, "app:2": 1})
}

const recreatingRelease = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, finalizers: [example.com/slow]}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: rollouts.kruise.io/v1alpha1
kind: Rollout
metadata: {name: web, annotations: {rollouts.kruise.io/rolling-style: partition}}
spec:
  objectRef: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
  strategy: {canary: {steps: [{replicas: 1}, {replicas: 100%}]}}
`

func TestRecreateStartsNoPodBeforeTheOldOneIsGone(t *testing.T) {
	s := begin(t)
	s.apply(recreatingRelease)
	s.awaitPods(census{"app:1": 1})
	s.awaitObserved(rollouts, "web")
	old := s.pods.current()[0].Name
	s.pods.enforce(between(0, 1, "there", func(*corev1.Pod) bool { return true }))

	s.must(s.edit(`{"spec":{"template":{"metadata":{"finalizers":null},` +
		`"spec":{"containers":[{"name":"app","image":"app:2"}]}}}}`))
	s.eventually(func() error { return differs("the old pod is live", live(s.pods.current()[0]), false) })
	// Long enough for any controller to start the new pod.
	time.Sleep(2 * time.Second)
	s.equal("pods created", len(s.pods.created()), 1)
	s.kubectl("patch", "pod", old, "--type=merge", "--patch", `{"metadata":{"finalizers":null}}`)
	s.awaitStep(1)
	s.awaitPods(census{"app:2": 1})
	s.awaitFields(deployments, "web", "{.spec.paused}", "true")
}

// release starts a release of app:2 whose first step is one pod.
func (s *scenario) release(replicas int, strategy string) {
	s.Helper()
	s.apply(strings.NewReplacer(
		"replicas: 1\n", fmt.Sprintf("replicas: %d\n", replicas), "Recreate", strategy, ", finalizers: [example.com/slow]", "",
	).Replace(recreatingRelease))
	s.awaitPods(census{"app:1": replicas})
	s.awaitObserved(rollouts, "web")
	s.must(s.edit(newImage))
	s.awaitStep(1)
}

// Kubernetes gives all of a scale-out to a ReplicaSet that is alone, even while its Deployment is paused.
func TestPodsThatKubernetesAddsBeyondAStepGoBack(t *testing.T) {
	for _, strategy := range []string{"RollingUpdate", "Recreate"} {
		t.Run(strategy, func(t *testing.T) {
			s := begin(t)
			s.release(1, strategy)
			for _, replicas := range []int{5, 0, 3} {
				s.kubectl("scale", "deployment/web", fmt.Sprint("--replicas=", replicas))
				if replicas == 0 {
					s.awaitPods(census{})
					continue
				}
				s.awaitPods(census{"app:1": replicas - 1, "app:2": 1})
				s.awaitStep(1)
			}
		})
	}
}

func TestARecreateThatIsRevertedOrLetGoEndsWithAllItsPods(t *testing.T) {
	s := begin(t)
	s.release(3, "Recreate")
	s.must(s.edit(strings.Replace(newImage, "app:2", "app:1", 1)))
	s.awaitPods(census{"app:1": 3})
	s.awaitFields(rollouts, "web", "{.status.phase}", "Healthy")

	s.must(s.edit(newImage))
	s.awaitPods(census{"app:1": 2, "app:2": 1})
	s.kubectl("delete", "rollouts.rollouts.kruise.io/web")
	s.awaitPods(census{"app:2": 3})
}

func TestASecondEditOfARecreateWaitsForTheFirstPod(t *testing.T) {
	s := begin(t)
	s.release(1, "Recreate")
	s.pods.enforce(between(0, 1, "there", func(*corev1.Pod) bool { return true }))
	for _, image := range []string{"app:2-lingering", "app:3"} {
		s.must(s.edit(strings.Replace(newImage, "app:2", image, 1)))
		s.awaitPods(census{image: 1})
	}
}
