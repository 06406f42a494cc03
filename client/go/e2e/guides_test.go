package e2e

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"podplan/internal/testcluster"
)

// A block of commands, after the comment that sets it apart, if it has one.
var commandBlock = regexp.MustCompile("(?s)(<!-- run apart: [^\n]*\n)?```(sh|console)\n(.*?)```")

func (s *scenario) page(name string) string {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(root, name))
	s.must(err)
	return string(text)
}

// block returns the first block of a page that has this text, with the replacements, which come in pairs.
func (s *scenario) block(page, text string, replacements ...string) string {
	s.Helper()
	for _, block := range regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(s.page(page), -1) {
		if strings.Contains(block[1], text) {
			return strings.NewReplacer(replacements...).Replace(block[1])
		}
	}
	s.Fatalf("%s has no block with %q", page, text)
	return ""
}

// runApart runs one block, which needs a state that the rest of its page does not lead to.
func (s *scenario) runApart(page, text string, replacements ...string) string {
	s.Helper()
	return s.inShell("set -euo pipefail\n" + s.block(page, text, replacements...))
}

// follow runs the commands of a page in one shell, from the top of the repository. A console block's output must be
// as shown. The planner's address is that of a planner of its own, and the replacements come in pairs.
func (s *scenario) follow(page string, replacements ...string) {
	s.Helper()
	script, shown := "set -eu\n", []string{}
	for _, block := range commandBlock.FindAllStringSubmatch(s.page(page), -1) {
		switch command, output, _ := strings.Cut(strings.ReplaceAll(block[3], "\\\n", ""), "\n"); {
		case block[1] != "" || strings.HasPrefix(command, "scripts/"):
		case block[2] == "sh":
			script += block[3]
		default:
			// An argument in quotes may go on in the next lines.
			for ; strings.Count(command, "'")%2 == 1; command += "\n" + next(&output) {
			}
			script, shown = script+strings.TrimPrefix(command, "$ ")+"\n", append(shown, output)
		}
	}
	printed := s.inShell(strings.NewReplacer(append(replacements, "127.0.0.1:50051", s.startPlanner())...).Replace(script))
	for _, output := range shown {
		s.must(lacks("the output of "+page, printed, output))
	}
}

// next takes the first line off a text.
func next(text *string) (line string) {
	line, *text, _ = strings.Cut(*text, "\n")
	return line
}

func (s *scenario) startPlanner() (address string) {
	addresses, err := testcluster.FreeAddresses(1)
	s.must(err)
	planner := s.start(exec.Command(serverProgram, "--listen", addresses[0]))
	s.must(planner.Await(func() error { return testcluster.Dial("tcp", addresses[0]) }))
	return addresses[0]
}

// inShell has the test's namespace as the default one.
func (s *scenario) inShell(script string) string {
	s.Helper()
	dir := s.TempDir()
	kubeconfig := filepath.Join(dir, "kubeconfig")
	s.must(os.WriteFile(kubeconfig, []byte(s.kubectl("config", "view", "--raw")), 0o600))
	path := os.Getenv("PATH")
	for _, program := range []string{cliProgram, pythonProgram} {
		folder, err := filepath.Abs(filepath.Dir(program))
		s.must(err)
		path = folder + string(os.PathListSeparator) + path
	}
	ctx, cancel := context.WithTimeout(s.Context(), 4*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-c", "kubectl config set-context --current --namespace "+s.namespace+"\n"+script)
	shell.Dir, shell.WaitDelay, shell.SysProcAttr = root, time.Second, &syscall.SysProcAttr{Setpgid: true}
	shell.Env = append(os.Environ(), "PATH="+path, "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+dir, "REGISTRY=example.test", "no_proxy=127.0.0.1")
	output, err := shell.CombinedOutput()
	if err != nil {
		// What it started in the background is still in its group.
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL)
		s.Fatalf("%v:\n%s\nThe script:\n%s", err, output[max(0, len(output)-4000):], script)
	}
	return string(output)
}

// withoutDefinitions leaves a cluster on which podplan has never been, until the test ends.
func (s *scenario) withoutDefinitions() {
	s.must(product.defineAsShipped())
	s.kubectl("delete", "crd", "--all")
	s.Cleanup(func() {
		s.kubectl("delete", "crd", "--all")
		product.version = ""
		s.must(product.defineAsShipped())
	})
}

func TestGuidesThatNeedNoCluster(t *testing.T) {
	skipOrFail(t, findPrograms("grpcurl"))
	s := beginWithoutProduct(t)
	for _, page := range []string{"README.md", "docs/try.md", "docs/grpcurl.md", "docs/load.md", "docs/traffic.md"} {
		s.follow(page)
	}
	for command, outcome := range map[string]string{"2-update.yaml --broken": "ImagePullBackOff", "3* --broken": "aborted"} {
		printed := s.inShell(s.block("docs/try.md", command) + "echo status $?")
		_, last, _ := strings.Cut(printed, "\nOutcome")
		s.must(errors.Join(lacks("the outcome", last, outcome), lacks("the outcome", last, "status 4")))
	}
}

func TestGuideToAskingWhy(t *testing.T) {
	s := begin(t)
	s.apply(deployment("app:1"), strings.ReplaceAll(cloneSet(1, "db:1", ""), "app: web", "app: db"))
	s.follow("docs/why.md", "shop", s.namespace, "production", `"$(kubectl config current-context)"`)
}

func TestGuideToInstalling(t *testing.T) {
	s := beginWithoutProduct(t)
	s.withoutDefinitions()
	s.follow("docs/deploy.md")
}

func TestGuideToWritingAController(t *testing.T) {
	skipOrFail(t, findPrograms(pythonProgram))
	s := beginWithoutProduct(t)
	s.withoutDefinitions()
	s.follow("docs/write-a-controller.md", "default", s.namespace)
	s.awaitPods(census{"app:1": 8, "nginx:1.28": 3})

	// The first controller's Lease would take a while to lapse.
	s.kubectl("delete", "leases", "--all")
	s.runPython("-c", s.block("docs/write-a-controller.md", "import podplan", "default", s.namespace, "127.0.0.1:50051", s.startPlanner()))
	s.applyExample("surge/2-update")
	s.awaitPods(census{"app:2": 8, "nginx:1.28": 3})
}

func TestGuideToARelease(t *testing.T) {
	s, _ := beginWithPrometheus(t)
	quick := filepath.Join(t.TempDir(), "rollout.yaml")
	s.must(os.WriteFile(quick, []byte(s.gatesExample("2-rollout")), 0o600))
	// By hand it releases app:2, and in CI app:3.
	next := s.chartOf(s.gatesExample("3-release", "app:2", "app:3"))
	s.follow("docs/releases.md", "examples/gates/2-rollout.yaml", quick, "manifests/", filepath.Join(next, "templates"),
		"-n shop", "-n "+s.namespace, "comment.md", filepath.Join(t.TempDir(), "comment.md"))
	s.awaitPods(census{"app:3": 5})
	for _, pod := range s.pods.current() {
		s.equal(pod.Name+"'s restarts, one for each release", pod.Status.ContainerStatuses[0].RestartCount, 2)
	}
}

func TestGuideToAReleaseWithHelm(t *testing.T) {
	s := begin(t)
	s.must(s.helmUpgrade("--wait", s.gatesExample("1-cloneset")))
	// Helm alone must have waited, so the check comes before the block's next command.
	s.runApart("docs/releases.md", "helm upgrade", "./chart", s.chartOf(s.gatesExample("3-release")),
		"# Helm 4", "; podplan status cloneset/web --require-done")
	s.awaitPods(census{"app:2": 5})
}

func TestGuideToAReleaseWithoutPrometheus(t *testing.T) {
	s := begin(t)
	s.apply(s.gatesExample("1-cloneset"), s.gatesExample("2-rollout"))
	s.expect(0, "status cloneset/web --timeout 80s")
	for _, text := range []string{"kubectl annotate", "kubectl apply -f examples/gates/3-release.yaml", "approve cloneset/web --step"} {
		s.runApart("docs/releases.md", text)
	}
	s.awaitPods(census{"app:2": 5})
}

func TestGuideToMovingFromOpenKruise(t *testing.T) {
	m := beginMoving(t)
	m.must(product.ensure(mode{}))
	m.follow("docs/openkruise.md", "shop", m.namespace)
	m.expectNoHarm()
}
