package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

// conform gives the name of the duty that a controller breaks, or "", and all that was printed.
func conform(timeout string, controller ...string) (duty, printed string) {
	own := []string{"conform", "--kubeconfig", cluster.Kubeconfig, "--timeout", timeout, "-o", "json", "--"}
	command := exec.Command(cliProgram, slices.Concat(own, controller)...)
	command.Env = append(os.Environ(), "no_proxy=127.0.0.1")
	output, err := command.Output()
	if exit, hasFailed := err.(*exec.ExitError); hasFailed {
		printed = string(exit.Stderr)
	}
	duty = gjson.GetBytes(output, "broken.duty").Str
	if code := command.ProcessState.ExitCode(); code != map[bool]int{true: 0, false: 4}[duty == ""] {
		duty = "none, and it ended with " + command.ProcessState.String()
	}
	return duty, printed + string(output)
}

func TestConformPassesOurControllersAndNamesEachDutyThatIsLeftOut(t *testing.T) {
	skipOrFail(t, findPrograms(pythonProgram))
	s := beginWithoutProduct(t)
	definitions, err := definitionsIn(filepath.Join(root, "deploy/crds"))
	s.must(err)
	s.redefine(definitions, "v1alpha1")
	// The runs mostly wait, and each has its own namespace.
	var runs errgroup.Group
	runs.SetLimit(4)
	expect := func(want, timeout string, controller ...string) {
		runs.Go(func() error {
			if duty, printed := conform(timeout, controller...); duty != want {
				t.Errorf("%v: got the duty %q, want %q\n%s", controller, duty, want, printed)
			}
			return nil
		})
	}
	expect("", "60s", pythonProgram, filepath.Join(root, "client/python/controller.py"), "--planner={planner}", "--namespace={namespace}")
	expect("", "60s", filepath.Join(product.dir, "podplan-controller"), "--planner=dns:///{planner}", "--namespace={namespace}",
		"--webhook-listen=", "--health-listen=", "--metrics-listen=", "--debug-listen=")
	for _, duty := range []string{"resume", "retry", "one-writer", "report-failures", "send-needs", "watch-reads", "check-scope", "perform", "see-own-writes"} {
		expect(duty, "25s", pythonProgram, filepath.Join(root, "client/python/tests/without_duty.py"), duty)
	}
	s.must(runs.Wait())
}
