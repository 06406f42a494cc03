package e2e

import (
	"context"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// spreadSet has room for any number of pods in its one subset. It wants none, and so deletes each that is made for it.
const spreadSet = `---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: spread}, spec: {replicas: 0, selector: {matchLabels: {app: spread}},
  template: {metadata: {labels: {app: spread}}, spec: {containers: [{name: app, image: "app:1"}]}}}}
---
{apiVersion: apps.kruise.io/v1beta1, kind: WorkloadSpread, metadata: {name: zones}, spec: {
  targetRef: {apiVersion: apps/v1, kind: ReplicaSet, name: spread},
  subsets: [{name: first, maxReplicas: 1000, tolerations: [{key: first, operator: Exists}]}]}}`

// spreadPod is a pod that needs a subset, in a namespace of its own.
func (m *moving) spreadPod() *corev1.Pod {
	pod := barePod("spread")
	pod.Namespace, pod.Spec.SchedulerName = m.namespace+"-spread", "none"
	m.must(cluster.EnsureNamespace(m.Context(), pod.Namespace))
	m.Cleanup(func() { m.kubectl("delete", "namespace", pod.Namespace, "--wait=false") })
	_, err := cluster.Kubectl(spreadSet, "apply", "-n", pod.Namespace, "-f", "-")
	m.must(err)
	owner, err := cluster.Client.AppsV1().ReplicaSets(pod.Namespace).Get(m.Context(), "spread", metav1.GetOptions{})
	m.must(err)
	pod.OwnerReferences = append(pod.OwnerReferences, *metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind("ReplicaSet")))
	m.eventually(func() error {
		admitted, _ := tryPod(pod.Namespace, pod)
		return differs("it gets its subset", hasItsSubset(admitted), true)
	})
	return pod
}

// hasItsSubset is false too for a pod that two webhooks have each patched.
func hasItsSubset(pod *corev1.Pod) bool {
	tolerations := 0
	for _, toleration := range pod.Spec.Tolerations {
		if toleration.Key == "first" {
			tolerations++
		}
	}
	return tolerations == 1 && strings.Contains(pod.Annotations["apps.kruise.io/matched-workloadspread"], `"first"`)
}

// admitPods tries pods until the returned function is called, which tells how many were refused. Ten a second need a
// sidecar. Two need a subset, and are really made, so that their places are booked.
func (m *moving) admitPods(spread *corev1.Pod) (stop func() (refused int)) {
	ctx, cancel := context.WithCancel(m.Context())
	var trier sync.WaitGroup
	var tried, bare, refused int
	note := func(err error, isWhole bool) {
		if tried++; err != nil {
			m.Log(err)
			refused++
		} else if !isWhole {
			bare++
		}
	}
	trier.Go(func() {
		round := 0
		wait.UntilWithContext(ctx, func(context.Context) {
			pod, err := tryPod(m.namespace, barePod("web"))
			note(err, len(pod.Spec.Containers) == 2)
			if round++; round%5 == 0 {
				pod, err = cluster.Client.CoreV1().Pods(spread.Namespace).Create(m.Context(), spread, metav1.CreateOptions{})
				note(err, hasItsSubset(pod))
			}
		}, 100*time.Millisecond)
	})
	return func() int {
		m.Helper()
		cancel()
		trier.Wait()
		m.Logf("of %d pods, %d were refused and %d lacked their sidecar or subset", tried, refused, bare)
		m.equal("pods without their sidecar or subset", bare, 0)
		return refused
	}
}

func (m *moving) openKruiseAsInstalled() string {
	return m.kubectl("get", "crd", "-o", "jsonpath={.items[*].metadata.annotations.podplan\\.state/conversion}{.items[*].spec.conversion}{.items[*].spec.versions[*].served}") +
		m.kubectl("get", "mutatingwebhookconfiguration/kruise-mutating-webhook-configuration",
			"validatingwebhookconfiguration/kruise-validating-webhook-configuration", "-o", "jsonpath={.items[*].metadata.annotations}{.items[*].webhooks}") +
		m.kubectl("get", "deployments,configmaps", "-A", "--field-selector=metadata.namespace="+kruiseNamespace, "-o", "jsonpath={.items[*].metadata.name}{.items[*].spec.replicas}")
}

// uninstallHook is what Helm creates before it removes the release.
const uninstallHook = `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, namespace: podplan-system, labels: {podplan/uninstall: "true"}}}`

func TestTheWholeClusterIsAdoptedAndHandedBack(t *testing.T) {
	const adopt, handBack = "adopt --all --accept-losses", "hand-back --all"
	m := beginMoving(t)
	m.apply("---\n{apiVersion: apps.kruise.io/v1beta1, kind: BroadcastJob, metadata: {name: sweep}}")
	spread := m.spreadPod()
	m.installKruiseRollouts()
	m.must(product.ensure(mode{}))
	asInstalled := func() string { return m.openKruiseAsInstalled() + m.kruiseRolloutsAsInstalled() }
	before := asInstalled()
	refusal, _ := exec.Command(cliProgram, "adopt", "--all", "--kubeconfig", cluster.Kubeconfig).CombinedOutput()
	m.must(lacks("the refusal", string(refusal), "podplan does not run a BroadcastJob: "+m.namespace+"/sweep"))
	m.move(adopt+" --dry-run", 0)
	m.equal("OpenKruise after a refusal and a dry run", asInstalled(), before)

	stop := m.admitPods(spread)
	m.inMidRelease(func() { m.moveByFits(adopt, handBack) })
	m.equal("what is left of Kruise Rollouts", m.kruiseRolloutsAsInstalled(), "0")
	m.eventually(func() error {
		mode, _ := httpGet("http://" + product.controller.health + "/readyz")
		return differs("podplan runs Rollouts too", strings.Contains(mode, "leading") && !strings.Contains(mode, "Rollouts"), true)
	})
	m.kubectl("annotate", "cloneset/web", "podplan/abort-on-deadline=10m")
	m.eventually(func() error {
		return lacks("its annotations", m.fields(m.get(cloneSets, "web"), "{.metadata.annotations}"), "podplan.state/trial")
	})
	m.kubectl("annotate", "cloneset/web", "podplan/abort-on-deadline-")
	m.kubectl("get", "broadcastjobs,clonesets.v1alpha1.apps.kruise.io")
	m.inMidRelease(func() { m.moveByFits(handBack, adopt) })
	if !reversesEachStep {
		m.expectWriters("kruise", "podplan", "kruise")
	}
	m.equal("OpenKruise afterwards", asInstalled(), before)
	m.move(adopt, 3)
	m.move(handBack, 3)
	m.move(adopt, 0)
	m.equal("pods refused", stop(), 0)
	_, err := cluster.Kubectl(uninstallHook, "create", "--dry-run=server", "-f", "-")
	m.must(lacks("the answer to an uninstall", errorText(err), "hand-back --all"))

	stop = m.admitPods(spread)
	product.kill()
	m.move(handBack, 0)
	stop()
	m.equal("OpenKruise after podplan was lost", asInstalled(), before)
	m.inMidRelease(func() {})
	m.expectNoHarm()
}
