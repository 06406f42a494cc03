package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"podplan/internal/testcluster"
)

// resizable is the CloneSet "web", whose two pods go to the node a-1 if they fit its 64 processors.
func resizable(resources string) string {
	return fmt.Sprintf(`
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata: {name: web, annotations: {podplan/in-place-resize: "true"}}
spec:
  replicas: 2
  updateStrategy: {type: InPlaceIfPossible, maxUnavailable: 1}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "app:1", resources: {%s}}]
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a-1]}]}}
`, resources)
}

// processors describes a pod by the requests that its container runs with, and whether it is in service.
func processors(pod *corev1.Pod) string {
	status, _ := testcluster.ContainerStatus(pod, "app")
	if !available(pod) || status.Resources == nil {
		return "down"
	}
	return status.Resources.Requests.Cpu().String()
}

// resize edits the template's resources, and waits until both pods are in service with that many processors.
func (s *scenario) resize(from, to, cpus string) {
	s.Helper()
	s.apply(resizable(from))
	s.awaitPods(census{"app:1": 2})
	s.equal("pods by node", s.pods.count(node), census{"a-1": 2})

	s.pods.enforce(floor(1), ceiling(2))
	s.apply(resizable(to))
	s.eventually(func() error { return differs("pods by processors", s.pods.count(processors), census{cpus: 2}) })
	s.awaitFields(cloneSets, "web", "{.status.updatedReadyReplicas} "+plannedReason, "2 Done")
}

func TestAResizeThatFitsKeepsThePods(t *testing.T) {
	s := begin(t)
	s.resize("requests: {cpu: 1}", "requests: {cpu: 2}", "2")
	s.equal("pods created", len(s.pods.created()), 2)
}

func TestAnInfeasibleResizeRecreatesThePods(t *testing.T) {
	s := begin(t)
	s.resize("requests: {cpu: 1}", "requests: {cpu: 100}", "100")
	s.equal("pods created", len(s.pods.created()), 4)
}

// The requests of a running pod were defaulted from its first limits, and would exceed the new ones.
func TestAResizeOfLimitsAloneEndsInService(t *testing.T) {
	s := begin(t)
	s.resize("limits: {cpu: 2, memory: 1Gi}", "limits: {cpu: 1, memory: 1Gi}", "1")
}

func TestAResizeThatChangesTheQoSClassRecreatesThePods(t *testing.T) {
	const limits = "limits: {cpu: 2, memory: 1Gi}, "
	s := begin(t)
	s.resize(limits+"requests: {cpu: 1, memory: 1Gi}", limits+"requests: {cpu: 2, memory: 1Gi}", "2")
	s.equal("pods created", len(s.pods.created()), 4)
}

func TestAClusterWithoutResizeRecreatesThePods(t *testing.T) {
	s := beginBehind(t, testcluster.Faults{Refuse: func(request *http.Request) *apierrors.StatusError {
		if !strings.HasSuffix(request.URL.Path, "/resize") {
			return nil
		}
		return apierrors.NewGenericServerResponse(http.StatusNotFound, request.Method, schema.GroupResource{}, "", "", 0, false)
	}})
	s.resize("requests: {cpu: 1}", "requests: {cpu: 2}", "2")
	s.equal("pods created", len(s.pods.created()), 4)
}
