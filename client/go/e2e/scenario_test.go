package e2e

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/jsonpath"
	"k8s.io/client-go/util/retry"

	"podplan/internal/testcluster"
)

var (
	cloneSets    = schema.GroupVersionResource{Group: "apps.kruise.io", Resource: "clonesets"}
	sidecarSets  = schema.GroupVersionResource{Group: "apps.kruise.io", Resource: "sidecarsets"}
	spreads      = schema.GroupVersionResource{Group: "apps.kruise.io", Resource: "workloadspreads"}
	rollouts     = schema.GroupVersionResource{Group: "rollouts.kruise.io", Resource: "rollouts"}
	statefulSets = schema.GroupVersionResource{Group: "apps.kruise.io", Resource: "statefulsets"}
	daemonSets   = schema.GroupVersionResource{Group: "apps.kruise.io", Resource: "daemonsets"}
	uniteds      = schema.GroupVersionResource{Group: "apps.kruise.io", Resource: "uniteddeployments"}
	budgets      = schema.GroupVersionResource{Group: "policy.kruise.io", Resource: "podunavailablebudgets"}
	deployments  = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}
	revisions    = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "controllerrevisions"}
)

// scenario is one test's namespace, with a watcher on its pods.
type scenario struct {
	*testing.T
	namespace string
	pods      *watcher
}

// begin gives a test a running controller and planner, and a namespace.
func begin(t *testing.T) *scenario {
	s := beginWithoutProduct(t)
	if product.standby.Running() {
		s.must(product.stopControllers())
	}
	s.must(product.ensure(mode{}))
	return s
}

// beginWithTwo is begin with two replicas, either of which may lead.
func beginWithTwo(t *testing.T, wanted mode) *scenario {
	s := beginWithoutProduct(t)
	s.must(product.ensure(wanted))
	s.startStandby()
	return s
}

// beginBehind is begin with a faulty proxy between the controller and the API server.
func beginBehind(t *testing.T, faults testcluster.Faults) *scenario {
	s := beginWithoutProduct(t)
	proxy, stop, err := cluster.Proxy(faults)
	s.must(err)
	t.Cleanup(func() {
		s.must(product.stopControllers())
		stop()
	})
	s.must(product.ensure(mode{via: proxy.URL, ca: string(proxy.CA)}))
	return s
}

func beginWithoutProduct(t *testing.T) *scenario {
	skipOrFail(t, lacking)
	s := &scenario{T: t, namespace: "test-" + rand.String(6)}
	s.must(cluster.EnsureNamespace(t.Context(), s.namespace))
	var err error
	s.pods, err = watchPods(t.Context(), s.namespace)
	s.must(err)
	t.Cleanup(s.end)
	return s
}

func (s *scenario) end() {
	if breaches := s.pods.breaches(); len(breaches) > 0 {
		s.Errorf("%d breaches of the limits. The first: %s", len(breaches), breaches[0])
	}
	if strings.Contains(product.controller.Output()+product.standby.Output(), `User \"system:serviceaccount:`+ownNamespace) {
		s.Error("the chart's RBAC refused one of the controller's requests")
	}
	if s.Failed() {
		s.report()
		// The next test starts with a fresh controller and a fresh log.
		s.must(product.stopControllers())
	}
	// A SidecarSet would reach into the next test. The rest only costs time there.
	ctx, everything := context.Background(), metav1.ListOptions{}
	s.must(s.resource(sidecarSets).DeleteCollection(ctx, metav1.DeleteOptions{}, everything))
	s.must(cluster.Dynamic.Resource(revisions).Namespace(kruiseNamespace).DeleteCollection(ctx, metav1.DeleteOptions{}, everything))
	s.must(cluster.Client.CoreV1().Namespaces().Delete(ctx, s.namespace, metav1.DeleteOptions{}))
}

func (s *scenario) report() {
	const statuses = `jsonpath={range .items[*]}{.kind}/{.metadata.name}: {.status}{"\n"}{end}`
	subjects, err := cluster.Kubectl("", "get", "-n", s.namespace, "-o", statuses,
		"podplan,deployments")
	s.Logf("statuses and conditions (%v):\n%s", err, subjects)
	s.Logf("last pod events:\n%s", s.pods.lastEvents(30))
	s.Logf("controller:\n%s", product.controller.Tail(30))
	s.Logf("standby:\n%s", product.standby.Tail(15))
	s.Logf("planner:\n%s", product.planner.Tail(10))
}

func (s *scenario) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scenario) equal(what string, got, want any) {
	s.Helper()
	s.must(differs(what, got, want))
}

func differs(what string, got, want any) error {
	if fmt.Sprint(got) != fmt.Sprint(want) {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}

func lacks(what, text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("%s lacks %q:\n%s", what, part, text)
	}
	return nil
}

func (s *scenario) eventually(check func() error) {
	s.Helper()
	s.must(testcluster.Eventually(check))
}

func (s *scenario) kubectl(arguments ...string) string {
	s.Helper()
	output, err := cluster.Kubectl("", append(arguments, "--namespace", s.namespace)...)
	s.must(err)
	return output
}

func (s *scenario) apply(manifests ...string) {
	s.Helper()
	s.must(s.tryApply(nil, manifests...))
}

// replace tries again after a conflict: kubectl writes with a version that it has read, and a status write may come first.
func (s *scenario) replace(manifest func() string) {
	s.Helper()
	isConflict := func(err error) bool { return strings.Contains(err.Error(), "(Conflict)") }
	s.must(retry.OnError(wait.Backoff{Steps: 20, Duration: 100 * time.Millisecond}, isConflict, func() error {
		_, err := cluster.Kubectl(manifest(), "replace", "--namespace", s.namespace, "-f", "-")
		return err
	}))
}

func (s *scenario) tryApply(flags []string, manifests ...string) error {
	_, err := cluster.Kubectl(strings.Join(manifests, "\n---\n"), append([]string{"apply", "--namespace", s.namespace, "-f", "-"}, flags...)...)
	return err
}

// refused fails unless there is an error with all these parts.
func (s *scenario) refused(err error, parts ...string) {
	s.Helper()
	for _, part := range parts {
		s.must(lacks("the refusal", errorText(err), part))
	}
}

func (s *scenario) applyExample(name string) {
	s.Helper()
	s.kubectl("apply", "-f", filepath.Join(root, "examples", name+".yaml"))
}

func (s *scenario) resource(kind schema.GroupVersionResource) dynamic.ResourceInterface {
	isNamespaced := kind != sidecarSets
	if strings.HasSuffix(kind.Group, "kruise.io") {
		kind.Version = product.version
	}
	if !isNamespaced {
		return cluster.Dynamic.Resource(kind)
	}
	return cluster.Dynamic.Resource(kind).Namespace(s.namespace)
}

func (s *scenario) get(kind schema.GroupVersionResource, name string) *unstructured.Unstructured {
	s.Helper()
	object, err := s.resource(kind).Get(s.Context(), name, metav1.GetOptions{})
	s.must(err)
	return object
}

// fields fills in a kubectl JSONPath template.
func (s *scenario) fields(object *unstructured.Unstructured, template string) string {
	s.Helper()
	path := jsonpath.New("").AllowMissingKeys(true)
	s.must(path.Parse(template))
	var text strings.Builder
	s.must(path.Execute(&text, object.Object))
	return text.String()
}

func (s *scenario) awaitFields(kind schema.GroupVersionResource, name, template, want string) {
	s.Helper()
	s.eventually(func() error { return differs(name+" "+template, s.fields(s.get(kind, name), template), want) })
}

// awaitObserved returns once the controller has planned for the object as it is now.
func (s *scenario) awaitObserved(kind schema.GroupVersionResource, name string) {
	s.Helper()
	s.awaitFields(kind, name, "{.status.observedGeneration}", fmt.Sprint(s.get(kind, name).GetGeneration()))
}

// awaitPods waits until the namespace holds exactly these pods, counted by describe, such as {"app:1": 3}.
func (s *scenario) awaitPods(want census) {
	s.Helper()
	s.eventually(func() error { return differs("pods", s.pods.count(describe), want) })
}

func (s *scenario) createPod(pod *corev1.Pod) (*corev1.Pod, error) {
	return cluster.Client.CoreV1().Pods(s.namespace).Create(s.Context(), pod, metav1.CreateOptions{})
}
