package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"podplan/internal/testcluster"
)

func TestContainersStartInTheOrderOfTheirPriority(t *testing.T) {
	const pods = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: app, image: "app:1"}
        - {name: proxy, image: "proxy:1", env: [{name: KRUISE_CONTAINER_PRIORITY, value: "5"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: alone, annotations: {apps.kruise.io/container-launch-priority: Ordered}}
spec:
  containers: [{name: proxy, image: "proxy:1-missing"}, {name: app, image: "app:1"}]
`
	s := begin(t)
	s.pods.enforce(between(0, 0, "running before their proxy", func(pod *corev1.Pod) bool {
		app, _ := testcluster.ContainerStatus(pod, "app")
		proxy, _ := testcluster.ContainerStatus(pod, "proxy")
		return app.ContainerID != "" && !proxy.Ready
	}))
	s.apply(pods)
	s.awaitPods(census{"app:1+proxy:1": 2, "proxy:1-missing+app:1 down": 1})
	s.kubectl("set", "image", "pod/alone", "proxy=proxy:1")
	s.awaitPods(census{"app:1+proxy:1": 2, "proxy:1+app:1": 1})
	s.equal("the barrier", s.kubectl("get", "configmap/alone-barrier", "-o", "jsonpath={.data}"), `{"p_-1":"true","p_0":"true"}`)
	s.equal("conditions that podplan gave a pod", s.kubectl("get", "pod/alone", "-o", "jsonpath="+plannedReason), "")
}
