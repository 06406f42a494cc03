package e2e

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// cloneSet is the CloneSet "web". Its updateStrategy is given as the inside of a YAML flow mapping.
func cloneSet(replicas int, image, strategy string) string {
	return fmt.Sprintf(`
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata: {name: web}
spec:
  replicas: %d
  updateStrategy: {%s}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: %q}]
`, replicas, strategy, image)
}

// sidecarSet is the SidecarSet "log" for the pods of "web", with one container.
func sidecarSet(container string) string {
	return fmt.Sprintf(`
apiVersion: apps.kruise.io/v1alpha1
kind: SidecarSet
metadata: {name: log}
spec:
  selector: {matchLabels: {app: web}}
  updateStrategy: {maxUnavailable: 1}
  containers: [{%s}]
`, container)
}

// workloadSpread is the WorkloadSpread "zones": node a-1, then node a-2, each up to a cap, then node b-1.
func workloadSpread(apiVersion, kind string, first, second int) string {
	return fmt.Sprintf(`
apiVersion: apps.kruise.io/v1alpha1
kind: WorkloadSpread
metadata: {name: zones}
spec:
  targetRef: {apiVersion: %s, kind: %s, name: web}
  subsets:
    - name: first
      maxReplicas: %d
      requiredNodeSelectorTerm:
        matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a-1]}]
    - name: second
      maxReplicas: %d
      requiredNodeSelectorTerm:
        matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a-2]}]
    - name: rest
      requiredNodeSelectorTerm:
        matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [b-1]}]
`, apiVersion, kind, first, second)
}

// inBeta is for a manifest that reads the same in both versions, where nothing runs that could convert it.
func inBeta(manifest string) string {
	return strings.Replace(manifest, "kruise.io/v1alpha1", "kruise.io/v1beta1", 1)
}

// stepped is the Rollout "web", whose first step is one pod.
func stepped(apiVersion, kind string) string {
	return fmt.Sprintf(`
apiVersion: rollouts.kruise.io/v1beta1
kind: Rollout
metadata: {name: web}
spec:
  workloadRef: {apiVersion: %s, kind: %s, name: web}
  strategy: {canary: {steps: [{replicas: 1}, {replicas: 100%%}]}}
`, apiVersion, kind)
}

// deployment is the Deployment "web", of five pods that must all stay available.
func deployment(image string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 5
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 2, maxUnavailable: 0}}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: %q}]}
`, image)
}

// barePod has no owner, and the label app=NAME.
func barePod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: name + "-", Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1"}}},
	}
}
