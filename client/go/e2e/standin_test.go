package e2e

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"podplan/internal/testcluster"
)

const kruiseUser = "system:serviceaccount:" + kruiseNamespace + ":kruise-manager"

const kruiseAccount = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: kruise-manager, namespace: kruise-system}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kruise-manager}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: kruise-manager, namespace: kruise-system}]
`

// The gate and the finalizer let a pod be ready only while the process answers, and go only after it has ended.
const kruiseManager = `
{apiVersion: v1, kind: Secret, metadata: {name: kruise-webhook, namespace: kruise-system}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kruise-controller-manager, namespace: kruise-system}
spec:
  replicas: 2
  selector: {matchLabels: {app: kruise}}
  template:
    metadata: {labels: {app: kruise}, finalizers: [example.test/process]}
    spec:
      serviceAccountName: kruise-manager
      readinessGates: [{conditionType: Answering}]
      containers: [{name: manager, image: "kruise:1"}]
`

// broadcastJobs is a kind that podplan does not run.
const broadcastJobs = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: broadcastjobs.apps.kruise.io}
spec:
  group: apps.kruise.io
  scope: Namespaced
  names: {kind: BroadcastJob, plural: broadcastjobs}
  versions:
    - {name: v1alpha1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
    - {name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`

// The stand-in would put back the state that a hand-back removes, which OpenKruise knows nothing of.
const kruiseWebhooks = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: kruise-mutating-webhook-configuration
  annotations: {template: '[{"name":"mpod.kb.io","failurePolicy":"Fail"}]'}
webhooks:
  - {name: mpod.kb.io, clientConfig: {url: "URL/mutate-pod", caBundle: BUNDLE}, COMMON,
     rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  - {name: mset.kb.io, clientConfig: {url: "URL/defaults", caBundle: BUNDLE}, COMMON, SETS,
     matchConditions: [{name: keeps-no-state, expression: '!request.?options.?fieldManager.orValue("").startsWith("podplan")'}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: kruise-validating-webhook-configuration}
webhooks:
  - {name: vset.kb.io, clientConfig: {url: "URL/review", caBundle: BUNDLE}, COMMON, SETS}
`

// standIn plays OpenKruise with a second controller and planner, under OpenKruise's account and with its Lease, its
// webhooks and its conversion. The controller runs for as long as OpenKruise's Deployment has pods.
type standIn struct {
	dir, webhook, health string
	process              *testcluster.Process
	renewedAt            time.Time
}

// installOpenKruise leaves a cluster that the stand-in runs, and where podplan is not installed.
func (s *scenario) installOpenKruise() {
	definitions, err := definitionsIn(filepath.Join(root, "deploy/crds/both"))
	s.must(err)
	s.redefine(strings.ReplaceAll(definitions, "- podplan\n", "- kruise\n")+"\n---"+broadcastJobs, "v1beta1")
	product.converts = false
	addresses, err := testcluster.FreeAddresses(2)
	s.must(err)
	k := &standIn{dir: s.TempDir(), webhook: addresses[0], health: addresses[1]}
	s.start(exec.Command(serverProgram, "--listen", "unix:"+filepath.Join(k.dir, "planner.sock")))
	s.applyAnywhere(kruiseAccount + "---" + kruiseManager)
	token, err := cluster.Kubectl("", "create", "token", "kruise-manager", "--namespace", kruiseNamespace)
	s.must(errors.Join(err, cluster.Endpoint.WriteKubeconfig(filepath.Join(k.dir, "kubeconfig"), strings.TrimSpace(token))))

	ctx, cancel := context.WithCancel(context.Background())
	var supervisor sync.WaitGroup
	supervisor.Go(func() { wait.UntilWithContext(ctx, k.follow, 100*time.Millisecond) })
	s.Cleanup(func() {
		defer func() { cancel(); supervisor.Wait(); k.process.Kill() }()
		if s.Failed() {
			s.Logf("the stand-in:\n%s", k.process.Tail(20))
		}
		s.must(product.stopControllers())
		s.removeOpenKruise()
	})
	s.eventually(k.isReady)
	s.registerOpenKruise("https://" + k.webhook)
}

func (s *scenario) applyAnywhere(manifests string) {
	s.Helper()
	_, err := cluster.Kubectl("---\n"+manifests, "apply", "-f", "-")
	s.must(err)
}

func (s *scenario) registerOpenKruise(url string) {
	secret, err := cluster.Client.CoreV1().Secrets(kruiseNamespace).Get(s.Context(), "kruise-webhook", metav1.GetOptions{})
	s.must(err)
	bundle := base64.StdEncoding.EncodeToString(secret.Data["ca.crt"])
	s.applyAnywhere(strings.NewReplacer("URL", url, "BUNDLE", bundle,
		"COMMON", "sideEffects: NoneOnDryRun, admissionReviewVersions: [v1], "+
			"namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kruise-system, podplan-system]}]}",
		"SETS", `rules: [{apiGroups: [apps.kruise.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [clonesets, statefulsets, daemonsets, sidecarsets]}]`,
	).Replace(kruiseWebhooks))
	conversion := fmt.Sprintf(`{"spec":{"conversion":{"strategy":"Webhook","webhook":{"conversionReviewVersions":["v1"],`+
		`"clientConfig":{"service":null,"url":"%s/convert","caBundle":%q}}}}}`, url, bundle)
	for name := range strings.FieldsSeq(s.kubectl("get", "crd", "-o", "name")) {
		s.kubectl("patch", name, "--type=merge", "-p", conversion)
	}
	s.eventually(func() error {
		return s.tryApply([]string{"--dry-run=server"}, cloneSet(1, "app:1", ""))
	})
}

func (s *scenario) removeOpenKruise() {
	for _, words := range []string{
		"mutatingwebhookconfiguration/kruise-mutating-webhook-configuration validatingwebhookconfiguration/kruise-validating-webhook-configuration",
		"--cascade=foreground deployment/kruise-controller-manager", "secret/kruise-webhook lease/kruise-manager configmap/podplan-adoption",
	} {
		_, err := cluster.Kubectl("", append([]string{"delete", "--ignore-not-found", "-n", kruiseNamespace}, strings.Fields(words)...)...)
		s.must(err)
	}
}

func (k *standIn) isReady() error {
	_, err := httpGetWithin(time.Second, "http://"+k.health+"/readyz")
	return err
}

// follow has nobody to tell of a failure, and is called again soon.
func (k *standIn) follow(ctx context.Context) {
	pods := cluster.Client.CoreV1().Pods(kruiseNamespace)
	all, err := pods.List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	isWanted := false
	for _, pod := range all.Items {
		isWanted = isWanted || live(&pod)
	}
	if !isWanted {
		k.process.Stop()
	} else if !k.process.Running() {
		k.start()
	} else if time.Since(k.renewedAt) > time.Second {
		k.renewLease()
	}
	for _, pod := range all.Items {
		if !live(&pod) {
			_, _ = pods.Patch(ctx, pod.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		} else if !testcluster.HasCondition(&pod, corev1.PodConditionType("Answering")) && k.isReady() == nil {
			gate := `{"status":{"conditions":[{"type":"Answering","status":"True"}]}}`
			_, _ = pods.Patch(ctx, pod.Name, types.StrategicMergePatchType, []byte(gate), metav1.PatchOptions{}, "status")
		}
	}
}

func (k *standIn) start() {
	k.process, _ = testcluster.StartProcess(filepath.Join(k.dir, "log"), exec.Command(filepath.Join(product.dir, "podplan-controller"),
		"--planner=unix://"+filepath.Join(k.dir, "planner.sock"), "--kubeconfig="+filepath.Join(k.dir, "kubeconfig"), "--namespace="+kruiseNamespace,
		"--ignore-kruise-lease", "--leader-elect=false", "--webhook-config=kruise-mutating-webhook-configuration", "--webhook-secret=kruise-webhook",
		"--webhook-hosts=127.0.0.1", "--webhook-listen="+k.webhook, "--health-listen="+k.health, "--debug-listen=", "--metrics-listen="))
}

func (k *standIn) renewLease() {
	k.renewedAt = time.Now()
	lease := fmt.Sprintf(`{"apiVersion":"coordination.k8s.io/v1","kind":"Lease","spec":{"holderIdentity":"stand-in_1","renewTime":%q}}`,
		k.renewedAt.UTC().Format(metav1.RFC3339Micro))
	_, _ = cluster.Client.CoordinationV1().Leases(kruiseNamespace).Patch(context.Background(), "kruise-manager", types.ApplyPatchType,
		[]byte(lease), metav1.PatchOptions{FieldManager: "stand-in"})
}
