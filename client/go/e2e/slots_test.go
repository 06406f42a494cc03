package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const advancedAPI = "apps.kruise.io/v1beta1"

// workloadOf is the workload "web". Its further fields are given as the inside of a YAML flow mapping.
func workloadOf(apiVersion, kind, image, spec string) string {
	return fmt.Sprintf(`
apiVersion: %s
kind: %s
metadata: {name: web}
spec: {
  selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: %q}]}},
  %s}
`, apiVersion, kind, image, spec)
}

func withGate(manifest string) string {
	return strings.Replace(manifest, "spec: {containers", "spec: {readinessGates: [{conditionType: InPlaceUpdateReady}], containers", 1)
}

func nameAndState(pod *corev1.Pod) string { return pod.Name + "=" + describe(pod) }

func (s *scenario) awaitNamed(states ...string) {
	s.Helper()
	want := census{}
	for _, state := range states {
		want[state] = 1
	}
	s.eventually(func() error { return differs("pods", s.pods.count(nameAndState), want) })
}

func (s *scenario) awaitClaims(names string) {
	s.Helper()
	s.eventually(func() error {
		return differs("claims", s.kubectl("get", "pvc", "-o", "jsonpath={.items[*].metadata.name}"), names)
	})
}

func TestAnOrderedStatefulSetRecoversFromABadImageAndUpdatesInPlace(t *testing.T) {
	set := func(image string, partition int) string {
		return withGate(workloadOf(advancedAPI, "StatefulSet", image, fmt.Sprintf(
			"replicas: 3, reserveOrdinals: [1], updateStrategy: {rollingUpdate: {podUpdatePolicy: InPlaceIfPossible, partition: %d}}", partition)))
	}
	s := begin(t)
	s.apply(set("app:1", 0))
	s.awaitNamed("web-0=app:1", "web-2=app:1", "web-3=app:1")
	s.pods.enforce(floor(2), ceiling(3))
	s.apply(set("app:2-missing", 0))
	s.awaitFields(statefulSets, "web", plannedReason, "Stuck")
	s.apply(set("app:3", 1))
	s.awaitNamed("web-0=app:1", "web-2=app:3", "web-3=app:3")
	s.awaitFields(statefulSets, "web", "{.status.updatedReplicas} "+plannedReason, "2 Held")
	s.equal("pods created", len(s.pods.created()), 3)
	s.equal("the reserved ordinals in v1alpha1", s.inVersion("statefulsets", "v1alpha1", "web", "{.spec.reserveOrdinals}"), "")
	s.refused(s.tryApply(nil, strings.Replace(set("app:3", 1), "replicas: 3", "replicas: 3, serviceName: other", 1)), "spec.serviceName")
}

func TestAStatefulSetsClaimsGoOnlyAsItsPolicySays(t *testing.T) {
	s := begin(t)
	// No volume is ever bound, so the pods must not need the scheduler.
	set := func(image, policy string) string {
		return strings.Replace(workloadOf(advancedAPI, "StatefulSet", image, `replicas: 3, podManagementPolicy: Parallel,
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],
  persistentVolumeClaimRetentionPolicy: {`+policy+"}"), "spec: {containers", "spec: {nodeName: a-1, containers", 1)
	}
	uids := func() string { return s.kubectl("get", "pvc", "-o", "jsonpath={.items[*].metadata.uid}") }
	s.apply(set("app:1", "whenScaled: Delete"))
	s.awaitPods(census{"app:1": 3})
	before := uids()
	s.apply(set("app:2", "whenScaled: Delete, whenDeleted: Delete"))
	s.awaitPods(census{"app:2": 3})
	s.equal("the claims after an update", uids(), before)
	s.kubectl("scale", "asts/web", "--replicas=2")
	s.awaitClaims("data-web-0 data-web-1")
	s.kubectl("delete", "asts/web")
	s.awaitClaims("")
}

func TestADaemonSetSurgesAndFollowsItsNodes(t *testing.T) {
	set := func(image string) string {
		return workloadOf(cloneSetAPI, "DaemonSet", image, "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}")
	}
	s := begin(t)
	s.apply(set("app:1"))
	s.awaitPods(census{"app:1": 4})
	s.pods.enforce(floor(4), ceiling(5))
	s.apply(set("app:2"))
	s.awaitPods(census{"app:2": 4})
	s.pods.enforce(floor(3), ceiling(4))
	s.kubectl("taint", "node", "b-2", "dedicated=other:NoExecute")
	defer s.kubectl("patch", "node/b-2", "--type=merge", `-p={"spec":{"taints":null}}`)
	s.awaitFields(daemonSets, "web", "{.status.desiredNumberScheduled} {.status.numberMisscheduled} "+plannedReason, "3 0 Done")
	s.kubectl("taint", "node", "b-2", "dedicated-")
	s.awaitFields(daemonSets, "web", "{.status.numberAvailable} "+plannedReason, "4 Done")
	s.eventually(func() error {
		return differs("pods by node", s.pods.count(node), census{"a-1": 1, "a-2": 1, "b-1": 1, "b-2": 1})
	})
}

func TestARolloutStepsThroughBothStatefulSetsAndBothDaemonSets(t *testing.T) {
	for _, apiVersion := range []string{"apps/v1", advancedAPI} {
		for kind, spec := range map[string]string{"StatefulSet": "replicas: 4, serviceName: web", "DaemonSet": ""} {
			t.Run(kind+","+strings.Split(apiVersion, "/")[0], func(t *testing.T) {
				s := begin(t)
				s.apply(workloadOf(apiVersion, kind, "app:1", spec), stepped(apiVersion, kind))
				s.awaitPods(census{"app:1": 4})
				s.pods.enforce(floor(3), ceiling(4), ceilingOn("app:2", 1))
				s.apply(workloadOf(apiVersion, kind, "app:2", spec))
				s.awaitStep(1)
				s.apply(workloadOf(apiVersion, kind, "app:2", spec))
				s.awaitPods(census{"app:1": 3, "app:2": 1})
				s.pods.enforce(floor(3), ceiling(4))
				s.approve()
				s.awaitPods(census{"app:2": 4})
				s.awaitFields(rollouts, "web", "{.status.phase}", "Healthy")
			})
		}
	}
}
