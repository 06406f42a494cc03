package e2e

import (
	"fmt"
	"testing"
)

// united is the UnitedDeployment "web" of four pods over zones a and b, with this share in the first.
func united(template, image, share string) string {
	subset := func(zone string) string {
		return fmt.Sprintf("name: %s, nodeSelectorTerm: {matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [%[1]s]}]}", zone)
	}
	return fmt.Sprintf(`
apiVersion: apps.kruise.io/v1alpha1
kind: UnitedDeployment
metadata: {name: web}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  topology:
    subsets: [{%s, replicas: %s}, {%s}]
  template:
    %s:
      metadata: {labels: {app: web}}
      spec:
        selector: {matchLabels: {app: web}}
        template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: %q}]}}
`, subset("a"), share, subset("b"), template, image)
}

func TestAUnitedDeploymentSharesOutAndUpdatesEveryKindOfWorkload(t *testing.T) {
	for _, template := range []string{"cloneSetTemplate", "deploymentTemplate", "statefulSetTemplate", "advancedStatefulSetTemplate"} {
		t.Run(template, func(t *testing.T) {
			s := begin(t)
			s.apply(united(template, "app:1", "75%"))
			s.awaitPods(census{"app:1": 4})
			s.equal("pods by zone", s.pods.count(zone), census{"a": 3, "b": 1})
			s.pods.enforce(floor(3))
			s.apply(united(template, "app:1", "1"))
			s.eventually(func() error { return differs("pods by zone", s.pods.count(zone), census{"a": 1, "b": 3}) })
			s.awaitPods(census{"app:1": 4})
			s.pods.enforce(floor(2))
			s.apply(united(template, "app:2", "1"))
			s.awaitPods(census{"app:2": 4})
			s.awaitFields(uniteds, "web", "{.status.updatedReadyReplicas} "+plannedReason, "4 Done")
			s.pods.enforce()
			s.kubectl("delete", "ud/web")
			s.awaitPods(census{})
		})
	}
}
