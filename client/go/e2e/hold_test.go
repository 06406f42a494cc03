package e2e

import (
	"testing"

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

func TestTemplateEditIsRefusedWhileNothingCanHoldIt(t *testing.T) {
	s := beginWithDeployment(t)
	s.awaitObserved(rollouts, "web")

	product.planner.Kill()
	s.must(lacks("an edit without a planner", errorText(s.edit(newImage)), "webhook"))
	s.must(product.stopController())
	s.must(lacks("an edit without a controller", errorText(s.edit(newImage)), "webhook"))

	s.must(product.ensure(mode{}))
	s.eventually(func() error { return s.edit(newImage) })
	s.awaitStep(1)
	s.awaitPods(census{"app:1": 4, "app:2": 1})
}
