package e2e

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const readiness = `{.status.conditions[?(@.type=="Ready")].status}`

// delayEdits calls meanwhile for each edit of a Deployment's template, after podplan has admitted it and before it is stored.
func (s *scenario) delayEdits(meanwhile func()) {
	s.Helper()
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		if *request.DryRun {
			return admission.Denied("the delay is in force")
		}
		meanwhile()
		return admission.Allowed("")
	})})
	s.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	s.apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: delay}
webhooks:
  - name: delay.example.com
    clientConfig: {url: %q, caBundle: %s}
    rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [UPDATE]}]
    matchConditions: [{name: new, expression: "object.spec.template != oldObject.spec.template"}]
    sideEffects: NoneOnDryRun
    admissionReviewVersions: [v1]`, server.URL, base64.StdEncoding.EncodeToString(authority)))
	s.Cleanup(func() { s.kubectl("delete", "validatingwebhookconfiguration/delay") })
	s.eventually(func() error {
		_, err := cluster.Kubectl("", "patch", "deployment/web", "-n", s.namespace, "--dry-run=server", "-p", newImage)
		return lacks("a dry run", errorText(err), "the delay is in force")
	})
}

func TestARolloutIsNotReadyFromTheMomentOfAnEdit(t *testing.T) {
	s := beginWithDeployment(t)
	s.awaitFields(rollouts, "web", readiness, "True")
	seen := make(chan string, 100)
	s.delayEdits(func() {
		// The second look comes after the controller has planned without the edit.
		for range 2 {
			ready, _ := cluster.Kubectl("", "get", "rollout/web", "-n", s.namespace, "-o", "jsonpath="+readiness)
			seen <- ready
			time.Sleep(500 * time.Millisecond)
		}
	})
	s.equal("Ready after a dry run", s.fields(s.get(rollouts, "web"), readiness), "True")
	s.must(s.edit(newImage))
	s.equal("Ready before the edit is stored", <-seen+" "+<-seen, "False False")
	s.runApart("docs/releases.md", "condition=Reconciling")
	s.equal("the step", s.fields(s.get(rollouts, "web"), "{.status.canaryStatus.currentStepState}"), "StepPaused")
	s.equal("the edit is still expected", strings.Contains(s.fields(s.get(rollouts, "web"), "{.status.conditions[*].type}"), "EditAdmitted"), false)
}

func TestAnEditThatIsAdmittedAsItsRolloutIsDeletedIsHandedBack(t *testing.T) {
	s := beginWithDeployment(t)
	s.pods.enforce(floor(5))
	s.delayEdits(func() {
		// Left to itself, the Rollout would be gone in this time.
		_, _ = cluster.Kubectl("", "delete", "rollout/web", "-n", s.namespace, "--timeout=2s")
	})
	s.must(s.edit(newImage))
	s.awaitPods(census{"app:2": 5})
	s.eventually(func() error { return differs("Rollouts", s.kubectl("get", "rollouts", "-o", "name"), "") })
}

func TestARolloutThatMayNotBeWrittenStillHoldsAnEdit(t *testing.T) {
	s := beginWithDeployment(t)
	s.awaitFields(rollouts, "web", readiness, "True")
	s.apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: lock}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [rollouts.kruise.io], apiVersions: ["*"], resources: [rollouts/status], operations: [UPDATE]}]
  validations: [{expression: "false", message: it is locked}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: lock}
spec: {policyName: lock, validationActions: [Deny]}`)
	unlock := func() {
		s.kubectl("delete", "validatingadmissionpolicy,validatingadmissionpolicybinding", "lock", "--ignore-not-found")
	}
	s.Cleanup(unlock)
	s.eventually(func() error {
		_, err := cluster.Kubectl("", "patch", "rollout/web", "-n", s.namespace, "--subresource=status", "--dry-run=server",
			"--type=merge", "-p", `{"status":{"message":"written"}}`)
		return lacks("a dry run", errorText(err), "it is locked")
	})
	s.must(s.edit(newImage))
	s.equal("paused", s.kubectl("get", "deployment/web", "-o", "jsonpath={.spec.paused}"), "true")
	unlock()
	s.awaitFields(rollouts, "web", "{.status.canaryStatus.currentStepState}", "StepPaused")
}

func TestAWorkloadIsNotHeldOnPurposeByARolloutThatIsBeingDeleted(t *testing.T) {
	s := begin(t)
	s.apply(s.gatesExample("1-cloneset"), stepped("apps.kruise.io/v1alpha1", "CloneSet"))
	s.expect(0, "status cloneset/web --timeout 80s")
	s.apply(s.gatesExample("3-release"))
	s.expect(0, "status cloneset/web --timeout 80s", "HELD")
	saved := filepath.Join(s.TempDir(), "saved.json")
	s.expect(0, "why cloneset/web --save "+saved)
	s.equal("the replay's first wait", s.explain("update", "-f", saved).Waits[0].Code, "STEP_APPROVAL")

	s.must(product.stopControllers())
	revision := s.revisionOf("cloneset/web")
	s.kubectl("scale", "cloneset/web", "--replicas=6")
	s.equal("the Rollout's revision while its workload is behind", s.revisionOf("rollout/web"), revision)
	s.kubectl("delete", "rollout/web", "--wait=false")
	s.expect(1, "status cloneset/web", "PROGRESSING")
	s.must(product.ensure(mode{}))
	s.expect(0, "status cloneset/web --timeout 80s", "DONE")
}
