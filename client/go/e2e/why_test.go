package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"podplan/internal/testcluster"
)

const envSecret = "correct-horse-battery"

// explanation is what `podplan why` and `podplan update` print with -o json.
type explanation struct {
	Verdict string
	Budget  map[string]int
	Waits   []struct {
		Code, Message string
		Pods          []struct{ Name, Cause, Since string }
	}
	Commands []struct {
		Code, Command string
		Changes       bool
	}
}

func (s *scenario) run(program string, arguments ...string) string {
	s.Helper()
	output, err := testcluster.Run("", program, arguments...)
	s.must(err)
	return output
}

func (s *scenario) explain(arguments ...string) (answer explanation) {
	s.Helper()
	s.must(json.Unmarshal([]byte(s.run(cliProgram, append(arguments, "-o", "json")...)), &answer))
	return answer
}

func (s *scenario) why(subject, kubeconfig string) []string {
	return []string{"why", subject, "-n", s.namespace, "--kubeconfig", kubeconfig}
}

// awaitWhy waits for a verdict, and checks that the saved file gives it too and keeps the secret.
func (s *scenario) awaitWhy(arguments []string, verdict string) (live explanation) {
	s.Helper()
	file := filepath.Join(s.TempDir(), "saved.json")
	s.must(os.WriteFile(file, nil, 0o644))
	s.eventually(func() error {
		live = s.explain(append(arguments, "--save", file)...)
		return differs("verdict", live.Verdict, verdict)
	})
	text := s.run(cliProgram, arguments...)
	s.Log(text)
	saved, err := os.ReadFile(file)
	s.must(err)
	info, err := os.Stat(file)
	s.must(err)
	s.equal("the file's mode", info.Mode().Perm(), os.FileMode(0o600))
	s.must(lacks("the saved file", string(saved), "masked-1"))
	s.equal("the secret is shown", strings.Contains(string(saved)+text, envSecret), false)

	replayed := s.explain("update", "-f", file)
	s.equal("the replay", []any{replayed.Verdict, replayed.Budget, replayed.Waits}, []any{verdict, live.Budget, live.Waits})
	return live
}

// paste gives a shell the first command that changes something.
func (s *scenario) paste(answer explanation, code string) {
	s.Helper()
	for _, remedy := range answer.Commands {
		if remedy.Changes {
			s.equal("the command's reason", remedy.Code, code)
			s.must(lacks("the command", remedy.Command, " --context "))
			folder, err := filepath.Abs(filepath.Dir(cliProgram))
			s.must(err)
			s.run("env", "KUBECACHEDIR="+s.TempDir(), "PATH="+folder+":"+os.Getenv("PATH"), "sh", "-c", remedy.Command)
			return
		}
	}
	s.Fatalf("no command unblocks %+v", answer)
}

// reader is a kubeconfig that may only list these resources, in the test's namespace.
func (s *scenario) reader(name, resources string) string {
	s.kubectl("create", "serviceaccount", name)
	s.kubectl("create", "role", name, "--verb=list", "--resource="+resources)
	s.kubectl("create", "rolebinding", name, "--role="+name, "--serviceaccount="+s.namespace+":"+name)
	path := filepath.Join(s.TempDir(), "kubeconfig")
	s.must(cluster.Endpoint.WriteKubeconfig(path, strings.TrimSpace(s.kubectl("create", "token", name))))
	return path
}

func withSecret(image string) string {
	return fmt.Sprintf("image: %q, env: [{name: PASSWORD, value: %s}]", image, envSecret)
}

func cloneSetWithSecret(image, strategy string) string {
	return strings.Replace(cloneSet(3, "", strategy), `image: ""`, withSecret(image), 1)
}

func deploymentWithSecret(image string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 5
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, %s}]
`, withSecret(image))
}

func TestWhyExplainsAPlainDeploymentToAReader(t *testing.T) {
	s := beginWithoutProduct(t)
	s.must(product.uninstall())
	reader, blind := s.reader("reader", "deployments,replicasets,pods"), s.reader("blind", "deployments,replicasets")
	s.apply(deploymentWithSecret("app:1"))
	s.awaitPods(census{"app:1": 5})
	s.apply(deploymentWithSecret("app:2-missing"))
	s.awaitPods(census{"app:1": 5, "app:2-missing down": 1})

	answer := s.awaitWhy(s.why("deploy/web", reader), "stuck")
	s.equal("floor, ceiling, available", []int{answer.Budget["floor"], answer.Budget["ceiling"], answer.Budget["available"]}, []int{5, 6, 5})
	s.must(lacks("the cause", answer.Waits[0].Pods[0].Cause, "Pull"))
	_, err := testcluster.Run("", cliProgram, s.why("deploy/web", blind)...)
	s.must(lacks("the error without pods", errorText(err), "the answer needs Pods"))
	_, err = testcluster.Run("", cliProgram, s.why("deploy/wbe", reader)...)
	s.must(lacks("the error for a wrong name", errorText(err), "Deployment wbe was not found"))

	plugins := t.TempDir()
	program, err := filepath.Abs(cliProgram)
	s.must(err)
	s.must(os.Symlink(program, filepath.Join(plugins, "kubectl-podplan")))
	plugin := []string{"PATH=" + plugins + ":" + os.Getenv("PATH"), "KUBECONFIG=" + reader, "kubectl", "podplan", "why"}
	s.must(lacks("the plugin's help", s.run("env", append(plugin, "--help")...), "Usage: kubectl podplan why"))
	text := s.run("env", append(plugin, "deployments.apps/web", "-n", s.namespace, "--context", "test")...)
	for _, part := range []string{"STUCK", answer.Waits[0].Pods[0].Name, ", since 20", "assumes that there is no Rollout"} {
		s.must(lacks("the plugin's answer", text, part))
	}

	s.paste(s.explain(s.why("deploy/web", cluster.Kubeconfig)...), answer.Waits[0].Code)
	s.awaitPods(census{"app:1": 5})
}

func TestWhyUnblocksACloneSet(t *testing.T) {
	s := begin(t)
	why := s.why("clone/web", cluster.Kubeconfig)
	s.apply(cloneSetWithSecret("app:1", ""))
	s.awaitPods(census{"app:1": 3})
	s.apply(cloneSetWithSecret("app:2", "paused: true"))
	s.awaitObserved(cloneSets, "web")
	s.paste(s.awaitWhy(why, "held"), "PAUSED")
	s.awaitPods(census{"app:2": 3})
	s.awaitWhy(why, "done")
	s.expect(0, "why pod "+s.pods.current()[0].Name, "CloneSet", "it has the template's revision")

	s.apply(cloneSetWithSecret("app:3-missing", ""))
	s.paste(s.awaitWhy(why, "stuck"), "BUDGET_SPENT")
	s.awaitPods(census{"app:2": 3})

	s.apply(workloadSpread("apps.kruise.io/v1alpha1", "CloneSet", 3, 3))
	s.must(lacks("the answer", s.run(cliProgram, s.why("ws/zones", cluster.Kubeconfig)...), "WorkloadSpread"))
}

func TestWhyApprovesARolloutStep(t *testing.T) {
	s := begin(t)
	s.apply(deploymentWithSecret("app:1"))
	s.awaitPods(census{"app:1": 5})
	s.applyExample("hotfix/2-rollout")
	s.must(s.edit(newImage))
	s.awaitStep(1)
	s.awaitWhy(s.why("deploy/web", cluster.Kubeconfig), "held")
	s.paste(s.awaitWhy(s.why("ro/web", cluster.Kubeconfig), "held"), "STEP_APPROVAL")
	s.awaitStep(2)
}

func TestWhyKeepsSidecarHashesTrueUnderTheMask(t *testing.T) {
	s := begin(t)
	s.apply(sidecarSet("name: log, " + withSecret("log:1")))
	s.awaitObserved(sidecarSets, "log")
	s.apply(cloneSet(3, "app:1", ""))
	s.awaitPods(census{"log:1+app:1": 3})
	s.apply(strings.Replace(sidecarSet("name: log, "+withSecret("log:2")), "maxUnavailable: 1", "partition: 2", 1))
	s.awaitPods(census{"log:1+app:1": 2, "log:2+app:1": 1})
	why := s.why("sidecarset/log", cluster.Kubeconfig)
	answer := s.awaitWhy(why, "held")

	// A hash of the real values would let a guess be checked.
	saved := s.run(cliProgram, append(why, "--save", "/dev/stdout")...)
	var entries map[string]struct{ Hash string }
	s.must(json.Unmarshal([]byte(s.pods.created()[0].Annotations["kruise.io/sidecarset-hash"]), &entries))
	s.equal("the real hash is saved", strings.Contains(saved, entries["log"].Hash), false)

	s.paste(answer, "PARTITION")
	s.awaitPods(census{"log:2+app:1": 3})
}
