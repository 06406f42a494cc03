package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// With this variable, which scripts/prove sets, each interrupted move is also reversed.
var reversesEachStep = os.Getenv("PODPLAN_TEST_DEEP") != ""

// moving is a cluster with two workloads that have claims: "web", which is released, and "db", which is at rest.
type moving struct {
	*scenario
	version int
	claims  string
	audit   int64
}

func withClaim(manifest string) string {
	const claim = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
	// Nothing binds claims here, so the pods pass the scheduler by.
	return strings.NewReplacer("spec: {containers", "spec: {nodeName: a-1, containers", "CLAIM", claim).Replace(manifest)
}

func (m *moving) manifests() []string {
	return []string{
		withClaim(workloadOf(cloneSetAPI, "CloneSet", fmt.Sprint("app:", m.version), "replicas: 3, updateStrategy: {type: InPlaceIfPossible, maxUnavailable: 1}, CLAIM")),
		strings.ReplaceAll(withClaim(workloadOf(advancedAPI, "StatefulSet", "db:1", "replicas: 2, CLAIM")), "web", "db"),
	}
}

func beginMoving(t *testing.T) *moving {
	m := &moving{scenario: beginWithoutProduct(t), version: 1}
	m.installOpenKruise()
	m.apply(logSidecarSet("log:1"))
	m.awaitObserved(sidecarSets, "log")
	m.apply(m.manifests()...)
	m.awaitRest()
	m.claims, m.audit = m.claimUIDs(), cluster.AuditEnd()
	m.pods.enforce(floor(4), ceiling(5))
	return m
}

func (m *moving) claimUIDs() string {
	return m.kubectl("get", "pvc", "-o", "jsonpath={.items[*].metadata['uid','deletionTimestamp']}")
}

func (m *moving) awaitRest() {
	m.Helper()
	m.awaitPods(census{fmt.Sprint("log:1+app:", m.version): 3, "db:1": 2})
	m.awaitFields(cloneSets, "web", "{.status.updatedReadyReplicas}", "3")
}

// inMidRelease runs an action while one pod has a new image and the second is waiting to start.
func (m *moving) inMidRelease(action func()) {
	m.Helper()
	cluster.Kubelet.Ration(m.namespace, 1)
	m.version++
	m.apply(m.manifests()...)
	m.awaitPods(census{fmt.Sprint("log:1+app:", m.version-1): 1, fmt.Sprint("log:1+app:", m.version): 1, fmt.Sprint("log:1+app:", m.version, " down"): 1, "db:1": 2})
	action()
	cluster.Kubelet.Release(m.namespace)
	m.awaitRest()
}

// expectNoHarm fails if a pod was replaced or restarted for anything but a release, or a claim was lost.
func (m *moving) expectNoHarm() {
	m.Helper()
	m.apply(m.manifests()...)
	m.equal("pods created", len(m.pods.created()), 5)
	m.equal("the claims", m.claimUIDs(), m.claims)
	for _, pod := range m.pods.current() {
		for _, status := range pod.Status.ContainerStatuses {
			want := 0
			if status.Name == "app" && pod.Labels["app"] == "web" {
				want = m.version - 1
			}
			m.equal(pod.Name+"/"+status.Name+" restarts", status.RestartCount, want)
		}
	}
}

// expectWriters fails unless these accounts, in turn, have written to the CloneSet's status and its pods since last time.
func (m *moving) expectWriters(want ...string) {
	m.Helper()
	requests, next, err := cluster.Audit(m.audit)
	m.must(err)
	var writers []string
	lastVerbs := map[string]string{}
	for _, request := range requests {
		at := request.ObjectRef
		isItsWork := at.Resource == "pods" && at.Subresource == "" || at.Resource == "clonesets" && at.Subresource == "status"
		if request.IsWrite() && request.ResponseStatus.Code < 300 && at.Namespace == m.namespace && strings.HasPrefix(at.Name, "web") && isItsWork {
			// The API server answers a second deletion of a terminating pod before admission, and changes nothing.
			isRepeat := request.Verb == "delete" && lastVerbs[at.Name] == "delete"
			if lastVerbs[at.Name] = request.Verb; isRepeat {
				m.Logf("%s repeated the deletion of %s", request.User.Username, at.Name)
				continue
			}
			writers = append(writers, strings.TrimSuffix(strings.Split(request.User.Username, ":")[2], "-system"))
		}
	}
	m.audit = next
	m.equal("the writers", slices.Compact(writers), want)
}

// move runs a command, and kills it as it announces the step after this one. It tells whether that step came.
func (m *moving) move(words string, lastStep int) (isKilled bool) {
	m.Helper()
	command := exec.Command(cliProgram, append(strings.Fields(words), "--timeout=60s", "--kubeconfig", cluster.Kubeconfig)...)
	output, err := command.StdoutPipe()
	m.must(err)
	command.Stderr = command.Stdout
	m.must(command.Start())
	m.Log("podplan", words)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if m.Log(time.Now().Format(time.TimeOnly), lines.Text()); lastStep > 0 && strings.HasPrefix(lines.Text(), fmt.Sprint(lastStep+1, ". ")) {
			isKilled = command.Process.Kill() == nil
		}
	}
	if err := command.Wait(); !isKilled {
		m.must(err)
	}
	return isKilled
}

// moveByFits kills a command after each of its steps in turn, and runs it again.
func (m *moving) moveByFits(words, reverse string) {
	m.Helper()
	for step := 1; m.move(words, step); step++ {
		if reversesEachStep {
			m.move(reverse, 0)
		}
	}
}

func (m *moving) fenced() string {
	return m.kubectl("get", "validatingadmissionpolicy/podplan-fence", "-o", "jsonpath={.spec.validations[*].message}")
}

func (m *moving) awaitFenced(want bool) {
	m.Helper()
	m.eventually(func() error { return differs("it is fenced", strings.Contains(m.fenced(), m.namespace+"/web"), want) })
}

func TestOneWorkloadIsAdoptedAndHandedBack(t *testing.T) {
	m := beginMoving(t)
	adopt, handBack := "adopt cloneset/web -n "+m.namespace, "hand-back cloneset/web -n "+m.namespace
	m.expect(0, "adopt --check", "ready      CloneSet", "ready      StatefulSet", "touches no pod")
	m.expect(1, "adopt cloneset/web", "podplan is not installed")
	m.must(product.ensure(mode{}))
	m.expect(0, "adopt cloneset/web --dry-run", kruiseUser, "1. Label", "nothing was written")
	m.equal("the fence after a dry run", m.fenced(), "")

	m.inMidRelease(func() {
		m.moveByFits(adopt, handBack)
		m.awaitEvent("Adopted", "podplan runs it")
	})
	if !reversesEachStep {
		m.expectWriters("kruise", "podplan")
	}
	m.audit = cluster.AuditEnd()
	m.inMidRelease(func() { m.moveByFits(handBack, adopt) })
	if !reversesEachStep {
		m.expectWriters("podplan", "kruise")
	}

	m.expect(0, "adopt", "podplan runs 2 workloads")
	m.kubectl("annotate", "cloneset/web", "podplan/abort-on-deadline=10m")
	m.kubectl("label", "cloneset/web", "podplan/managed-")
	m.awaitEvent("NotHandedBack", "has gates")
	m.expect(1, "hand-back cloneset/web", "has gates", "--accept-losses")
	m.expect(0, "hand-back cloneset/web --accept-losses --timeout=60s", "OpenKruise runs cloneset/web")
	m.equal("podplan's state", strings.Contains(m.fields(m.get(cloneSets, "web"), "{.metadata.annotations}"), "podplan.state"), false)
	m.kubectl("annotate", "cloneset/web", "podplan/abort-on-deadline-")
	m.expect(0, "adopt", "podplan runs cloneset/web")
	m.inMidRelease(func() {
		m.kubectl("annotate", "cloneset/web", "podplan.state/undone-to=abc")
		product.kill()
		m.expect(0, "hand-back --timeout=60s", "OpenKruise runs 2 workloads")
	})
	m.equal("podplan's marks", strings.Contains(m.fields(m.get(cloneSets, "web"), "{.metadata['labels','annotations']}"), "podplan"), false)
	m.expectNoHarm()
}

func TestALabelIsCheckedAndPodplanStopsWithoutItsFence(t *testing.T) {
	m := beginMoving(t)
	m.must(product.ensure(mode{values: "kruiseAccount=another"}))
	m.expect(1, "adopt cloneset/web", "kruiseAccount=kruise-manager")
	m.kubectl("label", "cloneset/web", "podplan/managed=true")
	m.awaitEvent("FenceDown", "runs under the account kruise-manager")
	m.apply(stepped(cloneSetAPI, "CloneSet"))
	m.must(product.ensure(mode{}))
	m.awaitEvent("NotAdopted", "through Kruise Rollouts")
	m.expect(1, "adopt cloneset/web", "not ready", "nothing was changed")
	m.kubectl("delete", "rollouts.rollouts.kruise.io/web")
	m.awaitEvent("Adopted", "podplan runs it")
	m.inMidRelease(func() {})
	_, err := cluster.Kubectl(uninstallHook, "create", "--dry-run=server", "-f", "-")
	m.must(lacks("the answer to an uninstall", errorText(err), "hand-back --all"))
	m.equal("a false alarm", strings.Contains(m.kubectl("get", "events"), "denies nothing"), false)

	m.kubectl("delete", "validatingadmissionpolicybinding/podplan-fence")
	m.awaitEvent("FenceDown", "denies nothing")
	m.audit = cluster.AuditEnd()
	m.inMidRelease(func() {})
	m.expectWriters("kruise")

	product.installed = ""
	m.must(product.install(mode{}))
	m.must(lacks("the fence after an upgrade", m.fenced(), "podplan runs CloneSet"))
	m.apply(stepped(cloneSetAPI, "CloneSet"))
	m.awaitEvent("HandedBack", "through Kruise Rollouts")
	m.awaitFenced(false)
	m.expectNoHarm()
}

func TestADaemonSetIsAdoptedAndHandedBackAtRest(t *testing.T) {
	m := &moving{scenario: beginWithoutProduct(t)}
	adopt, handBack := "adopt daemonset.apps.kruise.io/web -n "+m.namespace, "hand-back daemonset.apps.kruise.io/web -n "+m.namespace
	release := func(image string) {
		m.apply(workloadOf(advancedAPI, "DaemonSet", image, "updateStrategy: {rollingUpdate: {maxUnavailable: 1}}"))
		m.awaitPods(census{image: 4})
	}
	m.installOpenKruise()
	release("app:1")
	m.must(product.ensure(mode{}))
	m.pods.enforce(floor(3), ceiling(4))

	m.moveByFits(adopt, handBack)
	m.equal("pods created after the adoption", len(m.pods.created()), 4)
	m.audit = cluster.AuditEnd()
	release("app:2")
	m.expectWriters("podplan")

	m.moveByFits(handBack, adopt)
	m.equal("pods created after the hand-back", len(m.pods.created()), 8)
	m.audit = cluster.AuditEnd()
	release("app:3")
	m.expectWriters("kruise")
	m.equal("pods created", len(m.pods.created()), 12)
}
