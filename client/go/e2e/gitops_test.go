package e2e

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"podplan/internal/testcluster"
)

// gitOps is a tool that keeps the cluster as a folder of manifests says.
type gitOps struct {
	// publish makes the tool see the folder as it is now.
	publish func(folder string)
	// says returns what the tool shows, which is one of the three below once it has caught up.
	says                func() string
	done, held, aborted string
}

// beginWithGitOps skips the test without the tool's programs, which take too long to build for CI.
func beginWithGitOps(t *testing.T, programs ...string) (*scenario, string) {
	if findPrograms(programs...) != nil {
		t.Skipf("scripts/prove provides %v", programs)
	}
	s := beginWithoutProduct(t)
	s.must(product.ensure(mode{}))
	return s, t.TempDir()
}

// releaseThrough approves one release and aborts the next, while the tool applies each again and again.
func (s *scenario) releaseThrough(tool gitOps) {
	folder := s.TempDir()
	commit := func(image string) {
		manifests := s.gatesExample("1-cloneset", "app:1", image) + "---\n" + stepped(cloneSetAPI, "CloneSet")
		s.must(os.WriteFile(filepath.Join(folder, "web.yaml"), []byte(manifests), 0o600))
		tool.publish(folder)
	}
	expect := func(shown string, pods census) {
		s.Helper()
		for range 2 {
			s.awaitPods(pods)
			s.eventually(func() error { return differs("the tool shows", tool.says(), shown) })
			tool.publish(folder)
			time.Sleep(3 * time.Second)
		}
	}
	commit("app:1")
	expect(tool.done, census{"app:1": 5})
	s.pods.enforce(floor(4), ceilingOn("app:2", 1))
	commit("app:2")
	expect(tool.held, census{"app:1": 4, "app:2": 1})
	s.pods.enforce(floor(4), ceilingOn("app:3", 1))
	s.approveStep("cloneset/web", "--step 1")
	expect(tool.done, census{"app:2": 5})
	commit("app:3")
	expect(tool.held, census{"app:2": 4, "app:3": 1})
	s.expect(0, "abort cloneset/web")
	expect(tool.aborted, census{"app:2": 5})
}

// define installs another project's definitions until the test ends.
func (s *scenario) define(module string, files ...string) {
	for _, file := range files {
		definition := s.moduleFile(module, file)
		_, err := cluster.Kubectl(definition, "create", "-f", "-")
		s.must(err)
		s.Cleanup(func() { _, _ = cluster.Kubectl(definition, "delete", "-f", "-", "--wait=false") })
	}
	s.kubectl("wait", "crd", "--all", "--for=condition=Established")
	s.must(cluster.ForgetDiscovery())
}

func (s *scenario) startWith(variables []string, program string, arguments ...string) {
	command := exec.Command(program, arguments...)
	command.Env = append(append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig, "no_proxy=127.0.0.1"), variables...)
	s.start(command)
}

func TestGuideToArgoCD(t *testing.T) {
	s, dir := beginWithGitOps(t, "argocd", "redis-server", "git")
	s.define(argoModule, "manifests/crds/application-crd.yaml", "manifests/crds/appproject-crd.yaml")
	repository := filepath.Join(dir, "shop.git")
	s.run("git", "init", "--bare", repository)
	check := strings.ReplaceAll(s.block("docs/releases.md", "customizations.health"), "\n", "\n  ")
	s.apply(`apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}
data:
  `+check, `apiVersion: v1
kind: Secret
metadata: {name: argocd-secret}
stringData: {server.secretkey: test}`, `apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default}
spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}]}`, fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop}
spec:
  project: default
  source: {repoURL: "file://%s", path: .}
  destination: {name: in-cluster, namespace: %s}
  syncPolicy: {automated: {selfHeal: true}}`, repository, s.namespace))
	s.startArgoCD(dir)
	s.releaseThrough(gitOps{
		publish: func(folder string) {
			git := []string{"-c", "user.name=test", "-c", "user.email=test@example.test", "--git-dir", repository, "--work-tree", folder}
			s.run("git", append(git, "add", "--all")...)
			s.run("git", append(git, "commit", "--allow-empty", "--message=release")...)
			s.kubectl("annotate", "application/shop", "argocd.argoproj.io/refresh=normal", "--overwrite")
			// It syncs by itself only where it sees a difference.
			s.kubectl("patch", "application/shop", "--type=merge", `-p={"operation":{"sync":{"revision":"HEAD"}}}`)
		},
		says: func() string {
			return s.kubectl("get", "application/shop", "-o", "jsonpath={.status.operationState.phase} {.status.sync.status} {.status.health.status}")
		},
		done: "Succeeded Synced Healthy", held: "Succeeded Synced Suspended", aborted: "Succeeded Synced Degraded",
	})
}

func (s *scenario) startArgoCD(dir string) {
	addresses, err := testcluster.FreeAddresses(4)
	s.must(err)
	port := func(position int) string { _, port, _ := net.SplitHostPort(addresses[position]); return port }
	as := func(name string) []string {
		return []string{
			"ARGOCD_BINARY_NAME=argocd-" + name, "ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false", "TMPDIR=" + dir,
			"ARGOCD_ASK_PASS_SOCK=" + filepath.Join(dir, "ask.sock"), "ARGOCD_PLUGINSOCKFILEPATH=" + dir,
		}
	}
	s.startWith(nil, "redis-server", "--bind", "127.0.0.1", "--port", port(0), "--save", "")
	s.startWith(as("repo-server"), "argocd", "--redis", addresses[0], "--disable-tls",
		"--address=127.0.0.1", "--port", port(1), "--metrics-address=127.0.0.1", "--metrics-port", port(2))
	s.eventually(func() error { return testcluster.Dial("tcp", addresses[1]) })
	s.startWith(as("application-controller"), "argocd", "--redis", addresses[0], "--repo-server", addresses[1], "--repo-server-plaintext",
		"--metrics-port", port(3), "--namespace", s.namespace)
}

// Flux's kustomize-controller is the real one. The test stands in for its source-controller, which only packs a commit.
func TestGuideToFlux(t *testing.T) {
	s, dir := beginWithGitOps(t, "kustomize-controller", "tar")
	const sources = "config/crd/bases/source.toolkit.fluxcd.io_"
	s.define("github.com/fluxcd/kustomize-controller@v1.7.3", "config/crd/bases/kustomize.toolkit.fluxcd.io_kustomizations.yaml")
	s.define("github.com/fluxcd/source-controller@v1.8.5", sources+"gitrepositories.yaml", sources+"ocirepositories.yaml", sources+"buckets.yaml")
	artifacts := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(artifacts.Close)
	s.apply(s.block("docs/releases.md", "kind: Kustomization", "Namespace: shop", "Namespace: "+s.namespace, "5m", "30s", "1m", "5s"),
		"apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {name: shop}\nspec: {url: "+artifacts.URL+", interval: 1m}")
	s.startWith([]string{"RUNTIME_NAMESPACE=" + s.namespace}, "kustomize-controller", "--metrics-addr=127.0.0.1:0", "--health-addr=127.0.0.1:0")
	t.Cleanup(func() {
		s.kubectl("patch", "kustomization/shop", "--type=merge", `-p={"spec":{"suspend":true},"metadata":{"finalizers":null}}`)
	})
	commits := 0
	s.releaseThrough(gitOps{
		publish: func(folder string) {
			commits++
			name := fmt.Sprint(commits, ".tar.gz")
			s.run("tar", "-czf", filepath.Join(dir, name), "-C", folder, ".")
			packed, err := os.ReadFile(filepath.Join(dir, name))
			s.must(err)
			s.kubectl("patch", "gitrepository/shop", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(
				`{"status":{"artifact":{"path":%q,"url":"%s/%[1]s","revision":"%[3]d","digest":"sha256:%x","lastUpdateTime":%q}}}`,
				name, artifacts.URL, commits, sha256.Sum256(packed), time.Now().UTC().Format(time.RFC3339)))
		},
		says: func() string {
			attempted, shown, _ := strings.Cut(s.kubectl("get", "kustomization/shop", "-o",
				`jsonpath={.status.lastAttemptedRevision} {.status.conditions[?(@.type=="Ready")].message}`), " ")
			if attempted != fmt.Sprint(commits) {
				return "an earlier commit"
			}
			for _, part := range []string{"Applied revision", "timeout waiting", "failed early"} {
				if strings.Contains(shown, part) {
					return part
				}
			}
			return shown
		},
		done: "Applied revision", held: "timeout waiting", aborted: "failed early",
	})
}
