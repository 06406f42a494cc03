package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podplan/internal/testcluster"
)

var dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}

func tryPod(namespace string, pod *corev1.Pod) (*corev1.Pod, error) {
	return cluster.Client.CoreV1().Pods(namespace).Create(context.Background(), pod, dryRun)
}

func ownedPod(kind, name string) *corev1.Pod {
	pod := barePod("owned")
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: name, UID: "1", Controller: new(true)}}
	return pod
}

// namedSidecarSet selects the pods of barePod(name).
func namedSidecarSet(name string) string {
	return strings.NewReplacer("name: log", "name: "+name, "app: web", "app: "+name).Replace(logSidecarSet("log:1"))
}

func TestAnImageThatCannotBePulledHarmsNothing(t *testing.T) {
	s := beginWithTwo(t, mode{})
	s.apply(logSidecarSet("log:1"))
	s.must(product.uninstall())
	_, err := cluster.Helm("install", release, chart, "-n", ownNamespace, "--set", "controller.image.tag=1-missing", "--wait", "--timeout=3s")
	s.refused(err, "podplan-controller")
	s.eventually(func() error {
		pods, err := cluster.Kubectl("", "-n", ownNamespace, "get", "pods", "-o", "jsonpath={.items[*].spec.priority}")
		return errors.Join(err, lacks("the priorities of its pods", pods, "1000000000"))
	})

	s.apply(deployment("app:1"))
	s.apply(deployment("app:2"))
	s.awaitPods(census{"app:2": 5})
	_, err = cluster.Helm("uninstall", release, "-n", ownNamespace)
	s.must(err)
}

func TestOnlyWhatIsSelectedIsRefusedWhileNoControllerRuns(t *testing.T) {
	s := beginWithTwo(t, mode{})
	labelled := s.namespace + "-labelled"
	s.must(cluster.EnsureNamespace(s.Context(), labelled))
	defer s.kubectl("delete", "namespace", labelled, "--wait=false")
	s.kubectl("label", "namespace", labelled, "mesh=on")
	s.apply(deployment("app:1"), strings.ReplaceAll(deployment("db:1"), "web", "db"))
	s.awaitPods(census{"app:1": 5, "db:1": 5})
	s.apply(namedSidecarSet("anywhere"), namedSidecarSet("here")+"  namespace: "+s.namespace,
		namedSidecarSet("mesh")+"  namespaceSelector: {matchLabels: {mesh: 'on'}}", namedSidecarSet("paused")+"  injectionStrategy: {paused: true}",
		namedSidecarSet("gone"), workloadSpread("apps/v1", "Deployment", 1, 1), stepped("apps/v1", "Deployment"))
	pod, err := tryPod(labelled, barePod("mesh"))
	s.must(err)
	s.equal("a pod in the labelled namespace", images(pod), "log:1+app:1")
	s.awaitFields(rollouts, "web", "{.status.phase}", "Healthy")
	entries := func() string {
		return s.kubectl("get", "mutatingwebhookconfiguration/"+release, "-o", "jsonpath={.webhooks}")
	}
	s.eventually(func() error { return differs("objects are pending", strings.Contains(entries(), "/fresh"), false) })
	s.kubectl("delete", "sidecarset/gone")
	s.eventually(func() error {
		return differs("a deleted set is registered", strings.Contains(entries(), "gone"), false)
	})

	s.must(product.stopControllers())
	unlabelled := barePod("none")
	unlabelled.Labels = nil
	for _, try := range []struct {
		namespace string
		pod       *corev1.Pod
		isRefused bool
	}{
		{s.namespace, barePod("anywhere"), true}, {kruiseNamespace, barePod("anywhere"), false}, {"kube-system", barePod("anywhere"), false},
		{s.namespace, barePod("here"), true}, {labelled, barePod("here"), false},
		{labelled, barePod("mesh"), true}, {s.namespace, barePod("mesh"), false}, {labelled, barePod("other"), false},
		{s.namespace, barePod("paused"), false}, {s.namespace, barePod("gone"), false}, {s.namespace, unlabelled, false},
		{s.namespace, ownedPod("ReplicaSet", "web-5d4f"), true}, {labelled, ownedPod("ReplicaSet", "web-5d4f"), false},
		{s.namespace, ownedPod("ReplicaSet", "web-api-5d4f"), false}, {s.namespace, ownedPod("StatefulSet", "web"), false},
	} {
		_, err := tryPod(try.namespace, try.pod)
		if strings.Contains(errorText(err), "failed calling webhook") != try.isRefused || !try.isRefused && err != nil {
			t.Errorf("%v of %v in %s: %v", try.pod.Labels, try.pod.OwnerReferences, try.namespace, err)
		}
	}
	s.refused(s.tryApply(nil, deployment("app:2")), "failed calling webhook")
	s.apply(deployment("app:1"), strings.ReplaceAll(deployment("db:2"), "web", "db"))
	s.awaitPods(census{"app:1": 5, "db:2": 5})
}

func TestASetAndItsPodsInOneManifestGiveSidecars(t *testing.T) {
	s := beginBehind(t, testcluster.Faults{Lag: func(*http.Request) time.Duration { return 300 * time.Millisecond }})
	s.startStandby()
	var manifests []string
	for round := range 6 {
		name := fmt.Sprint("round-", round)
		manifests = append(manifests, namedSidecarSet(name), fmt.Sprintf(
			"{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: %[1]s}}, spec: {containers: [{name: app, image: 'app:1'}]}}", name))
	}
	s.apply(append(manifests, workloadSpread("apps/v1", "Deployment", 2, 2), logSidecarSet("log:1"), deployment("app:1"))...)
	s.awaitPods(census{"log:1+app:1": 11})
	placed := s.kubectl("get", "pods", "-l", "app=web", "--sort-by=.spec.nodeName", "-o", "jsonpath={.items[*].spec.nodeName}")
	s.equal("the Deployment's nodes", placed, "a-1 a-1 a-2 a-2 b-1")
}

func TestSetsThatArriveTogetherAreAllRegistered(t *testing.T) {
	s := beginWithTwo(t, mode{})
	var group sync.WaitGroup
	for count := range 12 {
		group.Go(func() {
			name := fmt.Sprint("set-", count)
			applyErr := s.tryApply([]string{"--validate=false", "--server-side"}, namedSidecarSet(name))
			pod, err := tryPod(s.namespace, barePod(name))
			if err := errors.Join(applyErr, err, differs(name, images(pod), "log:1+app:1")); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func TestNoAdmissionFailsWhileReplicasComeAndGo(t *testing.T) {
	s := beginWithTwo(t, mode{})
	s.apply(logSidecarSet("log:1"))
	ctx, stop := context.WithCancel(s.Context())
	var group sync.WaitGroup
	defer group.Wait()
	defer stop()
	for range 3 {
		group.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				pod, err := tryPod(s.namespace, barePod("web"))
				if err := errors.Join(err, differs("a new pod", images(pod), "log:1+app:1")); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	// Its planner's image cannot be pulled.
	broken := &replica{name: "broken"}
	s.must(broken.start("--planner=unix://" + s.TempDir() + "/none.sock"))
	defer broken.Kill()
	for _, r := range []*replica{&product.controller, &product.standby} {
		r.Stop()
		s.must(r.start())
		s.must(r.Await(func() error { return errors.Join(r.isReady(), differs("ready replicas", product.service.Ready(), 2)) }))
	}
	s.refused(broken.isReady(), "the planner has not accepted")
}

func TestASlowPlannerIsNamedWithinTheWebhooksTimeout(t *testing.T) {
	s := beginWithTwo(t, mode{values: "webhook.timeoutSeconds=3"})
	s.apply(logSidecarSet("log:1"))
	s.must(product.planner.Freeze())
	defer product.planner.Kill()
	_, err := tryPod(s.namespace, barePod("web"))
	s.refused(err, "podplan cannot inject")
}

// beginInMidRelease has one pod of five on app:2, and a step that waits for approval.
func beginInMidRelease(t *testing.T) *scenario {
	s := beginWithTwo(t, mode{})
	s.apply(deployment("app:1"), stepped("apps/v1", "Deployment"))
	s.awaitPods(census{"app:1": 5})
	s.pods.enforce(floor(5), ceiling(7))
	s.apply(deployment("app:2"))
	s.awaitStep(1)
	s.awaitPods(census{"app:1": 4, "app:2": 1})
	return s
}

func TestAStandbyRestoresTheRulesAfterTheEmergencyStep(t *testing.T) {
	s := beginWithoutProduct(t)
	s.must(product.stopControllers())
	s.must(product.ensure(mode{}))
	s.startStandby()
	s.apply(logSidecarSet("log:1"))
	product.controller.Kill()
	s.runApart("docs/deploy.md", "kubectl delete mutating")
	_, err := cluster.Helm("upgrade", release, chart, "-n", ownNamespace, "--reuse-values")
	s.must(err)
	s.eventually(func() error {
		pod, err := tryPod(s.namespace, barePod("web"))
		return errors.Join(err, differs("a new pod", images(pod), "log:1+app:1"))
	})
}

func TestLosingPodplanInMidReleaseCostsNoAvailability(t *testing.T) {
	s := beginInMidRelease(t)
	s.must(product.uninstall())
	var refusal string
	s.eventually(func() error {
		_, err := cluster.Kubectl("", "-n", s.namespace, "rollout", "resume", "deployment/web")
		refusal = errorText(err)
		return lacks("the answer to resuming", refusal, "would stop all its pods")
	})
	s.run("env", "KUBECONFIG="+cluster.Kubeconfig, "KUBECACHEDIR="+s.TempDir(), "sh", "-c", regexp.MustCompile(`kubectl -n .*'`).FindString(refusal))
	s.awaitPods(census{"app:2": 5})
	s.equal("the limits", s.fields(s.get(deployments, "web"), "{.spec.strategy.rollingUpdate}"), `{"maxSurge":2,"maxUnavailable":0}`)
}

func TestUninstallingWaitsForReleasesAndLeavesNoFinalizer(t *testing.T) {
	s := beginInMidRelease(t)
	uninstall := func() error {
		_, err := cluster.Helm("uninstall", release, "-n", ownNamespace)
		return err
	}
	_, err := cluster.Helm("upgrade", release, chart, "-n", ownNamespace, "--reuse-values", "--set", "shadow=true")
	s.refused(err, "in mid-release")
	s.must(product.install(mode{values: "planner.logLevel=warn"}))
	err = uninstall()
	s.refused(err, "Deployment/"+s.namespace+"/web", "in mid-release")
	_, err = cluster.Helm(strings.Fields(regexp.MustCompile(`rollback podplan \d+ --namespace [a-z-]+`).FindString(err.Error()))...)
	s.must(errors.Join(err, product.install(mode{}), product.serves()))

	s.approve()
	s.awaitPods(census{"app:2": 5})
	s.awaitFields(rollouts, "web", "{.status.phase} {.metadata.finalizers[0]}", "Healthy rollouts.kruise.io/rollout")
	// Releases of earlier tests end with their namespaces.
	s.eventually(uninstall)
	s.must(product.uninstall())
	// They have outlived their rights, and logged that.
	product.controller.Process, product.standby.Process = nil, nil
	s.equal("finalizers", s.fields(s.get(rollouts, "web"), "{.metadata.finalizers[*]}"), "")
	s.kubectl("delete", "rollouts.rollouts.kruise.io/web")
}
