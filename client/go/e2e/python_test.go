package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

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

func TestPythonController(t *testing.T) {
	skipOrFail(t, findPrograms(pythonProgram))
	// The Go controller only converts between API versions.
	s := begin(t)
	s.whileYielding(s.rollOutInPython)
}

func (s *scenario) rollOutInPython() {
	addresses, err := testcluster.FreeAddresses(1)
	s.must(err)
	planner := s.start(exec.Command(serverProgram, "--listen", addresses[0]))
	s.must(planner.Await(func() error { return testcluster.Dial("tcp", addresses[0]) }))
	controller := exec.Command(pythonProgram, filepath.Join(root, "client/python/controller.py"),
		"--planner", addresses[0], "--namespace", s.namespace)
	controller.Env = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig, "no_proxy=127.0.0.1")
	s.start(controller)

	s.pods.enforce(ceiling(8))
	s.applyExample("surge/1-cloneset")
	s.awaitPods(census{"app:1": 8})
	s.pods.enforce(floor(8), ceiling(11))
	s.applyExample("surge/2-update")
	s.awaitPods(census{"app:2": 8})
	s.awaitFields(cloneSets, "web", "{.status.updatedReadyReplicas}", "8")
	s.equal("pods created", len(s.pods.created()), 16)
}
