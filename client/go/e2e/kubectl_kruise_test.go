package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These tests send the requests that `kubectl kruise rollout approve` and `undo` send.

func (s *scenario) approveAsKruise() {
	s.Helper()
	s.awaitFields(rollouts, "web", "{.status.canaryStatus.currentStepState}", "StepPaused")
	s.kubectl("patch", "rollouts.rollouts.kruise.io", "web", "--subresource=status", "--type=merge",
		`--patch={"status":{"canaryStatus":{"currentStepState":"StepReady"}}}`)
}

func TestKubectlKruiseApprovesAndUndoesACloneSet(t *testing.T) {
	s := begin(t)
	s.apply(cloneSet(3, "app:1", ""), stepped("apps.kruise.io/v1alpha1", "CloneSet"))
	s.expect(0, "status cloneset/web --timeout 80s")
	s.apply(cloneSet(3, "app:2", ""))
	s.approveAsKruise()
	s.expect(0, "status cloneset/web --timeout 80s --require-done")
	stable := s.kubectl("get", "controllerrevisions", "-o", `jsonpath={.items[?(@.revision==2)].data}`)

	s.pods.enforce(floor(2), ceilingOn("app:3", 1))
	s.apply(cloneSet(3, "app:3", ""))
	s.awaitPods(census{"app:2": 2, "app:3": 1})
	s.kubectl("patch", "clonesets.v1alpha1.apps.kruise.io", "web", "--type=merge", "--patch="+stable)
	s.expect(0, "status cloneset/web --timeout 80s --require-done")
	s.awaitPods(census{"app:2": 3})
	s.equal("revisions", len(strings.Fields(s.kubectl("get", "controllerrevisions", "-o", "name"))), 3)
}

func TestKubectlKruiseUndoesADeployment(t *testing.T) {
	s := begin(t)
	s.apply(deployment("app:1"), stepped("apps/v1", "Deployment"))
	s.awaitPods(census{"app:1": 5})
	sets, err := cluster.Client.AppsV1().ReplicaSets(s.namespace).List(t.Context(), metav1.ListOptions{})
	s.must(err)
	s.pods.enforce(floor(5), ceilingOn("app:2", 1))
	s.apply(deployment("app:2"))
	s.awaitFields(rollouts, "web", "{.status.canaryStatus.currentStepState}", "StepPaused")

	// It drops every annotation of podplan's own.
	template, kept := sets.Items[0].Spec.Template, map[string]string{}
	delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	for key, value := range s.get(deployments, "web").GetAnnotations() {
		if strings.Contains(key, "rollouts.kruise.io/") || strings.Contains(key, "kubernetes.io/") {
			kept[key] = value
		}
	}
	patch, err := json.Marshal([]map[string]any{
		{"op": "replace", "path": "/spec/template", "value": template},
		{"op": "replace", "path": "/metadata/annotations", "value": kept},
	})
	s.must(err)
	s.kubectl("patch", "deployment", "web", "--type=json", "--patch="+string(patch))
	s.expect(0, "status deploy/web --timeout 80s --require-done")
	s.awaitPods(census{"app:1": 5})
}
