package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podplan/internal/testcluster"
)

// start runs a program until the test ends, and shows its log if the test fails.
func (s *scenario) start(command *exec.Cmd) *testcluster.Process {
	s.Helper()
	process, err := testcluster.StartProcess(filepath.Join(s.TempDir(), "log"), command)
	s.must(err)
	s.Cleanup(func() {
		process.Kill()
		if s.Failed() {
			s.Logf("%s:\n%s", command, process.Tail(30))
		}
	})
	return process
}

func TestPythonControllerStandsBackForOthersAndThenRollsOut(t *testing.T) {
	skipOrFail(t, findPrograms(pythonProgram))
	s := beginWithoutProduct(t)
	s.must(product.defineAsShipped())
	release := s.holdKruiseLease()
	python := s.startPython("controller.py", "--namespace", s.namespace)
	awaitLog := func(line string) { s.eventually(func() error { return lacks("its log", python.Output(), line) }) }
	s.applyExample("surge/1-cloneset")
	awaitLog("standing back for OpenKruise")
	s.apply(fmt.Sprintf(`{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "podplan-controller"},
		"spec": {"renewTime": %q}}`, time.Now().Format(metav1.RFC3339Micro)))
	s.Cleanup(func() { s.kubectl("delete", "lease/podplan-controller") })
	release()
	awaitLog("standing back for podplan's controller")
	awaitLog("taking over from OpenKruise")
	s.expectNoWrites()

	s.kubectl("patch", "lease/podplan-controller", "--type=merge", "-p", `{"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}}`)
	s.pods.enforce(ceiling(8))
	s.awaitPods(census{"app:1": 8})
	s.pods.enforce(floor(8), ceiling(11))
	s.applyExample("surge/2-update")
	s.awaitPods(census{"app:2": 8})
	s.awaitFields(cloneSets, "web", "{.status.updatedReadyReplicas}", "8")
	s.equal("pods created", len(s.pods.created()), 16)
}

func (s *scenario) startPython(script string, flags ...string) *testcluster.Process {
	return s.runPython(append([]string{script, "--planner", s.startPlanner()}, flags...)...)
}

func (s *scenario) runPython(arguments ...string) *testcluster.Process {
	python := exec.Command(pythonProgram, arguments...)
	python.Dir, python.Env = filepath.Join(root, "client/python"), append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig, "no_proxy=127.0.0.1")
	return s.start(python)
}

// beginInPython has no other controller, and no webhook.
func beginInPython(t *testing.T) *scenario {
	skipOrFail(t, findPrograms(pythonProgram))
	s := beginWithoutProduct(t)
	definitions, err := definitionsIn(filepath.Join(root, "deploy/crds/v1beta1"))
	s.must(err)
	s.redefine(definitions, "v1beta1")
	s.Cleanup(func() { s.must(product.defineAsShipped()) })
	s.startPython("controller.py")
	return s
}

func TestPythonControllerRunsAReleaseUnderABudgetAndASpread(t *testing.T) {
	s := beginInPython(t)
	s.apply(inBeta(cloneSet(3, "app:1", "")), stepped(advancedAPI, "CloneSet"),
		inBeta(budget("web", bySelector, 1)), strings.ReplaceAll(inBeta(workloadSpread(advancedAPI, "CloneSet", 3, 3)), "SelectorTerm", "Selector"))
	s.awaitPods(census{"app:1": 3})
	s.awaitFields(budgets, "web", "{.status.currentAvailable} {.status.unavailableAllowed}", "3 1")
	s.awaitFields(spreads, "zones", "{.status.subsetStatuses[*].name}", "first second rest")
	s.awaitFields(rollouts, "web", "{.status.phase}", "Healthy")
	s.pods.enforce(floor(2), ceiling(3), ceilingOn("app:2", 1))
	s.apply(inBeta(cloneSet(3, "app:2", "")))
	s.awaitStep(1)
	s.pods.enforce(floor(2), ceiling(3))
	s.approve()
	s.awaitPods(census{"app:2": 3})
	s.awaitFields(rollouts, "web", "{.status.phase}", "Healthy")
}

func TestPythonControllerRunsEveryKindOfWorkload(t *testing.T) {
	s := beginInPython(t)
	s.apply(inBeta(logSidecarSet("log:1")))
	s.awaitObserved(sidecarSets, "log")
	for _, image := range []string{"app:1", "app:2"} {
		s.apply(
			workloadOf(advancedAPI, "StatefulSet", image, "replicas: 2"),
			strings.ReplaceAll(workloadOf(advancedAPI, "DaemonSet", image, ""), "web", "agent"),
			strings.ReplaceAll(inBeta(united("cloneSetTemplate", image, "1")), "web", "united"),
		)
		s.awaitPods(census{image: 10})
	}
}

func TestPythonOperatorReleasesItsOwnKindInSteps(t *testing.T) {
	skipOrFail(t, findPrograms(pythonProgram))
	s := beginWithoutProduct(t)
	s.kubectl("apply", "-f", filepath.Join(root, "client/python/pool-crd.yaml"))
	s.kubectl("wait", "--for=condition=Established", "crd/pools.example.com")
	s.must(cluster.ForgetDiscovery())
	s.startPython("pool.py", "--namespace", s.namespace)
	s.apply(`---
{apiVersion: example.com/v1, kind: Pool, metadata: {name: web}, spec: {replicas: 4, repository: app, version: "1", steps: [1]}}`)
	s.awaitPods(census{"app:1": 4})
	s.eventually(func() error { return lacks("its status", s.kubectl("get", "pools"), "4 available") })
	s.pods.enforce(floor(3), ceiling(4))
	s.kubectl("patch", "pool/web", "--type=merge", "-p", `{"spec": {"version": "2"}}`)
	s.awaitPods(census{"app:1": 3, "app:2": 1})
	s.eventually(func() error { return lacks("its status", s.kubectl("get", "pools"), "1 of 1 updated pod available") })
	s.equal("pods created before the approval", len(s.pods.created()), 5)
	s.kubectl("patch", "pool/web", "--type=merge", "-p", `{"spec": {"approved": {"version": "2", "step": 1}}}`)
	s.awaitPods(census{"app:2": 4})
}
