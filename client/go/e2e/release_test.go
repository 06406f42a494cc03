package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// podplan runs a command of the CLI in the test's namespace, and returns its exit status and all that it printed.
func (s *scenario) podplan(input, words string) (status int, output, messages string) {
	s.Helper()
	command := exec.Command(cliProgram, append(strings.Fields(words), "-n", s.namespace, "--kubeconfig", cluster.Kubeconfig)...)
	var stdout, stderr strings.Builder
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		s.must(err)
	}
	s.Logf("podplan %s\n%s%s", words, &stdout, &stderr)
	return command.ProcessState.ExitCode(), stdout.String(), stderr.String()
}

// expect fails unless a command ends with this status, and prints all the parts.
func (s *scenario) expect(want int, words string, parts ...string) string {
	s.Helper()
	status, output, messages := s.podplan("", words)
	s.equal("the exit status of "+words, status, want)
	for _, part := range parts {
		s.must(lacks(words, output+messages, part))
	}
	return output
}

func (s *scenario) awaitEvent(reason, part string) {
	s.Helper()
	s.eventually(func() error {
		return lacks("the Events", s.kubectl("get", "events", "--field-selector=reason="+reason, "-o", "jsonpath={.items[*].message}"), part)
	})
}

// approveStep names the revision that is there.
func (s *scenario) approveStep(subject, flags string, parts ...string) {
	s.Helper()
	s.expect(0, fmt.Sprint("approve ", subject, " ", flags, " --revision ", s.revisionOf(subject)), parts...)
}

func (s *scenario) revisionOf(subject string) string {
	s.Helper()
	var status struct{ Release struct{ Revision string } }
	_, output, _ := s.podplan("", "status -o json "+subject)
	s.must(json.Unmarshal([]byte(output), &status))
	return status.Release.Revision
}

// gatesExample is a file of the guide, with shorter times.
func (s *scenario) gatesExample(name string, replacements ...string) string {
	const gate = "    podplan/abort-after"
	return strings.NewReplacer(append(replacements, "30s", "1s", gate, "    podplan/watch-pods-for: 2s\n"+gate)...).Replace(s.page("examples/gates/" + name + ".yaml"))
}

// passes reads the stored count, which is there also while a plan waits for the workload's status.
func (s *scenario) passes() (count int) {
	var trial struct{ Checks []struct{ Passed int } }
	s.must(json.Unmarshal([]byte(cmp.Or(s.get(cloneSets, "web").GetAnnotations()["podplan.state/trial"], "{}")), &trial))
	for _, check := range trial.Checks {
		count += check.Passed
	}
	return count
}

func TestGatesPassAGoodReleaseAndAbortABadOne(t *testing.T) {
	s, prometheus := beginWithPrometheus(t)
	release := func(image string) { s.apply(s.gatesExample("3-release", "app:2", image)) }
	s.apply(s.gatesExample("1-cloneset"), s.gatesExample("2-rollout"))
	s.expect(0, "status cloneset/web --timeout 80s")
	s.awaitPods(census{"app:1": 5})

	status, preview, _ := s.podplan(s.gatesExample("3-release"), "diff -f -")
	s.equal("the exit status of diff", status, 0)
	s.must(lacks("the preview", preview, "app:1 -> app:2"))

	s.pods.enforce(floor(4), ceiling(5), ceilingOn("app:2", 1))
	release("app:2")
	s.expect(0, "status cloneset web --timeout 80s", "HELD", "[1: awaits approval]", "errors has passed 2 of 2")
	s.expect(1, "status cloneset/web --require-done")
	s.expect(0, "approve cloneset/web --dry-run", "would approve step 1")
	s.pods.enforce(floor(4), ceiling(5), ceilingOn("app:3-faulty", 1), ceilingOn("app:4-idle", 1), ceilingOn("app:5", 1))
	s.approveStep("cloneset/web", "--step 1")
	s.approveStep("ro/web", "--step 1", "nothing to do")
	s.expect(0, "status ro/web --require-done --timeout 80s", "DONE")
	s.awaitPods(census{"app:2": 5})
	s.awaitEvent("StepApproved", "Approved step 1 of 2")
	s.awaitEvent("GatesPassed", "has passed its gates")

	release("app:3-faulty")
	s.expect(4, "status cloneset/web --timeout 80s", "ABORTED", "check errors failed 1 time, last with 0.5")
	s.awaitPods(census{"app:2": 5})
	s.awaitEvent("ReleaseAborted", "last with 0.5")
	page, err := httpGet("http://" + product.controller.metrics + "/metrics")
	s.must(errors.Join(err, lacks("the metrics", page, fmt.Sprintf(
		`podplan_release_event_value{event="ReleaseAborted",gate="errors",kind="Rollout",name="web",namespace=%q} 0.5`, s.namespace))))

	s.pods.enforce(floor(5))
	release("app:3-faulty")
	s.must(s.tryApply([]string{"--server-side"}, s.gatesExample("3-release", "app:2", "app:3-faulty")))
	s.replace(func() string { return s.gatesExample("3-release", "app:2", "app:3-faulty") })
	s.awaitObserved(cloneSets, "web")
	s.expect(4, "status", "rollout/web", "aborted")

	s.pods.enforce(floor(4), ceilingOn("app:4-idle", 1))
	release("app:4-idle")
	s.expect(4, "status cloneset/web --timeout 80s", "STUCK", "it is NaN")
	s.expect(1, "approve cloneset/web", "has not passed its checks")
	prometheus.Kill()
	s.awaitEvent("CheckMissed", "Prometheus does not answer")
	s.awaitPods(census{"app:2": 4, "app:4-idle": 1})
}

func TestARestartLosesNoMeasurementThatCounted(t *testing.T) {
	s, _ := beginWithPrometheus(t)
	s.apply(s.gatesExample("1-cloneset"), s.gatesExample("2-rollout", `count: "2"`, `count: "6"`))
	s.expect(0, "status cloneset/web --timeout 80s")
	s.apply(s.gatesExample("3-release"))
	s.eventually(func() error { return differs("two have passed", s.passes() >= 2, true) })
	product.controller.Kill()
	// A write that was on its way may still be stored.
	time.Sleep(time.Second)
	before := s.passes()
	s.equal("passes are left to do", before < 6, true)
	s.must(product.ensure(product.mode))
	s.expect(0, "status cloneset/web --timeout 80s", "errors has passed 6 of 6")
	s.eventually(func() error {
		page, err := httpGet("http://" + product.controller.metrics + "/metrics")
		return errors.Join(err, lacks("the second controller's metrics", page, fmt.Sprintf(
			`podplan_release_events_total{event="CheckPassed",gate="errors",kind="Rollout",name="web",namespace=%q} %d`, s.namespace, 6-before)))
	})
}

func TestADeploymentIsAbortedRetriedAndUndone(t *testing.T) {
	s := begin(t)
	apply := func(manifest string) {
		s.must(s.tryApply([]string{"--server-side"}, manifest, stepped("apps/v1", "Deployment")))
	}
	second := strings.Replace(deployment("app:2"), "image:", "env: [{name: KEY, value: "+envSecret+"}], image:", 1)
	apply(deployment("app:1"))
	s.expect(0, "status deploy/web --timeout 80s")
	s.awaitPods(census{"app:1": 5})
	s.expect(1, "abort deploy/web", "no release to abort")

	s.pods.enforce(floor(5), ceilingOn("app:2", 1))
	apply(second)
	s.expect(0, "status deploy/web --timeout 80s", "HELD")
	s.expect(0, "abort deploy/web")
	s.awaitPods(census{"app:1": 5})
	apply(second)
	s.expect(4, "status deploy/web", "the user asked for it")
	s.approveStep("deploy/web", "--retry")
	s.expect(0, "status deploy/web --timeout 80s", "HELD")
	s.pods.enforce(floor(5))
	s.approveStep("deploy/web", "--all")
	s.expect(0, "status deploy/web --timeout 80s --require-done")
	s.awaitPods(census{"app:2": 5})

	history := s.expect(0, "history deploy/web", "image: app:1 -> app:2", "env[KEY] added")
	s.equal("the secret is shown", strings.Contains(history, envSecret), false)
	s.expect(0, "undo deploy/web", "takes no steps")
	s.awaitPods(census{"app:1": 5})
	s.equal("variables", s.fields(s.get(deployments, "web"), "{.spec.template.spec.containers[0].env}"), "")
	s.expect(0, "status deploy/web --timeout 80s --require-done")
	apply(deployment("app:3"))
	s.awaitPods(census{"app:1": 4, "app:3": 1})
}

// answerAtATerminal runs a command of the CLI on a pseudo-terminal, and types one line.
func (s *scenario) answerAtATerminal(answer, words string) (printed string) {
	s.Helper()
	return s.inShell(fmt.Sprintf("echo %s | python -c 'import pty, sys; pty.spawn(sys.argv[1:])' podplan %s", answer, words))
}

func TestAnApprovalIsNamedOrAskedFor(t *testing.T) {
	skipOrFail(t, findPrograms(pythonProgram))
	s := beginWithDeployment(t)
	s.must(s.edit(newImage))
	s.expect(0, "status deploy/web --timeout 80s", "HELD")
	revision := s.revisionOf("deploy/web")
	for _, flags := range []string{"", "--step 1", "--revision " + revision} {
		s.expect(2, "approve deploy/web "+flags, "give --step 1 --revision "+revision)
	}
	s.expect(2, "approve deploy/web --all", "give --all --revision "+revision)
	s.must(lacks("a refusal", s.answerAtATerminal("", "approve deploy/web"), "nothing is approved"))
	s.expect(0, "status deploy/web", "[1: awaits approval]")

	s.pods.enforce(floor(5), ceilingOn("app:2", 3))
	s.must(lacks("the question", s.answerAtATerminal("y", "approve deploy/web"), "revision "+revision))
	s.awaitStep(2)
	s.expect(0, "approve deploy/web --step 1 --revision "+revision, "nothing to do")
	s.expect(0, "abort deploy/web")
	s.expect(2, "approve deploy/web --retry", "give --retry --revision "+revision)
}
