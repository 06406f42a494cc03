package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"podplan/internal/testcluster"
)

// withClaims follows a cloneSet.
const withClaims = `  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], storageClassName: "", resources: {requests: {storage: 1Gi}}}
`

// provideVolumes makes volumes for claims to bind to.
func (s *scenario) provideVolumes(count int) {
	s.Helper()
	var volumes []string
	for index := range count {
		volumes = append(volumes, fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: %s-%d}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}
`, s.namespace, index))
	}
	s.apply(volumes...)
}

// names lists the objects of a resource that are not being deleted.
func (s *scenario) names(resource string) []string {
	s.Helper()
	const live = `go-template={{range .items}}{{if not .metadata.deletionTimestamp}}{{.metadata.name}} {{end}}{{end}}`
	return strings.Fields(s.kubectl("get", resource, "--output", live))
}

func (s *scenario) annotate(pods []string, key string, value any) {
	s.Helper()
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"%v"}}}`, key, value)
	for _, name := range pods {
		_, err := cluster.Client.CoreV1().Pods(s.namespace).Patch(s.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{})
		s.must(err)
	}
}

// sixPods returns the pods of a CloneSet in two halves, of which the first would go in a scale-in.
func (s *scenario) sixPods(manifest string) (cheap, costly []string) {
	s.Helper()
	s.apply(manifest)
	s.awaitPods(census{"app:1": 6})
	pods := s.names("pods")
	s.annotate(pods[3:], corev1.PodDeletionCost, 10)
	s.awaitFields(cloneSets, "web", "{.status.availableReplicas}", "6")
	return pods[:3], pods[3:]
}

func TestALeaderThatWakesWithoutItsLeaseWritesNothing(t *testing.T) {
	s := begin(t)
	s.must(product.stopControllers())
	sleeper := s.startRival()
	s.must(sleeper.Await(func() error { return lacks("its log", sleeper.Output(), "successfully acquired lease") }))
	s.must(product.startController())
	s.provideVolumes(6)
	kept, removed := s.sixPods(cloneSet(6, "app:1", "") + withClaims)

	s.must(sleeper.Freeze())
	asleepAt := len(sleeper.Output())
	// The sleeper will read of the new replicas long before it gets to the new costs.
	for round := range 100 {
		s.annotate(slices.Concat(kept, removed), "example.com/round", fmt.Sprint(round, strings.Repeat(" ", 8<<10)))
	}
	s.annotate(kept, corev1.PodDeletionCost, 20)
	s.pods.enforce(floor(3), ceiling(6))
	s.kubectl("scale", "cloneset/web", "--replicas=3")
	s.awaitPods(census{"app:1": 3})
	s.eventually(func() error { return differs("claims", len(s.names("pvc")), 3) })
	claims := s.names("pvc")

	s.must(sleeper.Thaw())
	s.eventually(func() error { return differs("the old leader runs", sleeper.Running(), false) })
	s.equal("pods", s.names("pods"), kept)
	s.equal("claims", s.names("pvc"), claims)
	s.equal("pods created", len(s.pods.created()), 6)
	s.equal("operations after waking", strings.Count(sleeper.Output()[asleepAt:], "msg=operation"), 0)
}

func TestANewSpecIsNotPlannedAgainstOlderPods(t *testing.T) {
	s := beginBehind(t, testcluster.Faults{Lag: func(watch *http.Request) time.Duration {
		if strings.HasSuffix(watch.URL.Path, "/pods") {
			return 2500 * time.Millisecond
		}
		return 0
	}})
	kept, removed := s.sixPods(cloneSet(6, "app:1", ""))
	s.awaitRequest("CloneSet", "web", corev1.PodDeletionCost)

	s.pods.enforce(floor(3), ceiling(6))
	for _, name := range removed {
		s.must(cluster.Client.CoreV1().Pods(s.namespace).Delete(s.Context(), name, *metav1.NewDeleteOptions(0)))
	}
	_, err := s.resource(cloneSets).Patch(s.Context(), "web", types.MergePatchType, []byte(`{"spec":{"replicas":3}}`), metav1.PatchOptions{})
	s.must(err)
	s.awaitFields(cloneSets, "web", "{.status.observedGeneration} {.status.replicas}", "2 3")
	s.equal("pods", s.names("pods"), kept)
}

func TestACleanShutdownLogsNoError(t *testing.T) {
	s := beginWithTwo(t, mode{})
	s.apply(cloneSet(30, "app:1", ""))
	s.eventually(func() error { return differs("pods are being made", len(s.pods.created()) > 0, true) })
	for _, r := range []*replica{&product.standby, &product.controller} {
		before := len(r.Output())
		r.Stop()
		farewell := r.Output()[before:]
		s.must(lacks("the log", farewell, "Stopping and waiting"))
		s.equal("errors in "+farewell, strings.Count(farewell, "level=ERROR"), 0)
	}
}
