package e2e

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const rolloutsNamespace = "kruise-rollout"

// kruiseRollouts is all that shows of Kruise Rollouts. Its manager does nothing, so its webhook selects no object.
const kruiseRollouts = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: kruise-rollout-controller-manager, namespace: kruise-rollout}
spec:
  replicas: 2
  selector: {matchLabels: {app: rollouts}}
  template: {metadata: {labels: {app: rollouts}}, spec: {containers: [{name: manager, image: "rollouts:1"}]}}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: 71ddec2c.kruise.io, namespace: kruise-rollout},
  spec: {holderIdentity: stand-in, renewTime: "NOW"}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: kruise-rollout-mutating-webhook-configuration}
webhooks:
  - {name: mcloneset.kb.io, sideEffects: None, admissionReviewVersions: [v1], objectSelector: {matchLabels: {never: set}},
     clientConfig: {service: {name: kruise-rollout-webhook-service, namespace: kruise-rollout}},
     rules: [{apiGroups: [apps.kruise.io], apiVersions: ["*"], operations: [UPDATE], resources: [clonesets]}]}
`

func (s *scenario) installKruiseRollouts() {
	s.must(cluster.EnsureNamespace(s.Context(), rolloutsNamespace))
	manifests := strings.Replace(kruiseRollouts, "NOW", time.Now().UTC().Format(metav1.RFC3339Micro), 1)
	s.applyAnywhere(manifests)
	s.Cleanup(func() {
		_, err := cluster.Kubectl(manifests, "delete", "--ignore-not-found", "-f", "-")
		s.must(err)
	})
}

// kruiseRolloutsAsInstalled is its manager's replicas, and its webhooks.
func (s *scenario) kruiseRolloutsAsInstalled() string {
	found, err := cluster.Kubectl("", "get", "--ignore-not-found", "-n", rolloutsNamespace, "deployment/kruise-rollout-controller-manager",
		"mutatingwebhookconfiguration/kruise-rollout-mutating-webhook-configuration", "-o", "jsonpath={.items[*].spec.replicas}{.items[*].webhooks}")
	s.must(err)
	return found
}
