package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"podplan/internal/testcluster"
)

const (
	release         = "podplan"
	ownNamespace    = "podplan-system"
	kruiseNamespace = "kruise-system"
)

// mode is how the controller runs.
type mode struct {
	shadow bool
	// The API server's address, if not its own.
	via string
	ca  string
	// One more flag for the controller.
	flag string
}

// installation is the planner and the controller, run as the chart would run them but outside the cluster.
type installation struct {
	dir, socket            string
	webhook, health, debug string
	planner, controller    *testcluster.Process
	mode                   mode
	// The chart's objects that are in the cluster now.
	installed string
}

func newInstallation(dir string) (*installation, error) {
	build := exec.Command("go", "build", "-o", dir, "podplan/cmd/podplan-controller")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the controller: %w\n%s", err, output)
	}
	return &installation{dir: dir, socket: filepath.Join(dir, "planner.sock")}, nil
}

func (i *installation) kill() {
	i.controller.Kill()
	i.planner.Kill()
}

func renderChart(values ...string) (string, error) {
	arguments := []string{"template", release, filepath.Join(root, "deploy/chart"), "--namespace", ownNamespace}
	for _, value := range values {
		arguments = append(arguments, "--set", value)
	}
	return testcluster.Run("", "helm", arguments...)
}

var accessKinds = regexp.MustCompile(
	`(?m)^kind: (ServiceAccount|Secret|(Cluster)?Role(Binding)?|MutatingWebhookConfiguration)$`)

// install applies the chart's identity, rights and webhooks in place of those that were there.
func (i *installation) install(shadow bool) error {
	if i.webhook == "" {
		addresses, err := testcluster.FreeAddresses(3)
		if err != nil {
			return err
		}
		i.webhook, i.health, i.debug = addresses[0], addresses[1], addresses[2]
	}
	chart, err := renderChart("webhook.url=https://"+i.webhook, fmt.Sprint("shadow=", shadow))
	if err != nil {
		return err
	}
	var wanted string
	for document := range strings.SplitSeq(chart, "\n---\n") {
		if accessKinds.MatchString(document) {
			wanted += document + "\n---\n"
		}
	}
	if wanted == i.installed {
		return nil
	}
	if err := i.uninstall(); err != nil {
		return err
	}
	i.installed = wanted
	_, err = cluster.Kubectl(wanted, "apply", "-f", "-")
	return err
}

// uninstall leaves the cluster with no controller and no webhooks.
func (i *installation) uninstall() error {
	if err := i.stopController(); err != nil || i.installed == "" {
		return err
	}
	_, err := cluster.Kubectl(i.installed, "delete", "--ignore-not-found", "--wait=false", "-f", "-")
	i.installed = ""
	return err
}

func (i *installation) stopController() error {
	i.controller.Stop()
	// The next controller need not wait for the lease of one that a test has killed.
	leases := cluster.Client.CoordinationV1().Leases(ownNamespace)
	return client.IgnoreNotFound(leases.Delete(context.Background(), "podplan-controller", metav1.DeleteOptions{}))
}

// ensure has both programs running in the wanted mode, whatever the last test left behind.
func (i *installation) ensure(wanted mode) error {
	if err := i.ensurePlanner(); err != nil {
		return err
	}
	if i.controller.Running() && i.mode == wanted {
		return i.controller.Await(i.serves)
	}
	if err := errors.Join(i.stopController(), i.install(wanted.shadow)); err != nil {
		return err
	}
	i.mode = wanted
	return i.startController()
}

func (i *installation) ensurePlanner() (err error) {
	if i.planner.Running() {
		return nil
	}
	command := exec.Command(serverProgram, "--listen", "unix:"+i.socket)
	if i.planner, err = testcluster.StartProcess(filepath.Join(i.dir, "planner.log"), command); err != nil {
		return err
	}
	return i.planner.Await(func() error { return testcluster.Dial("unix", i.socket) })
}

// kubeconfig has no rights but those that the chart gives to its ServiceAccount.
func (i *installation) kubeconfig(endpoint testcluster.Endpoint) (string, error) {
	token, err := cluster.Kubectl("", "create", "token", release, "--namespace", ownNamespace)
	if err != nil {
		return "", err
	}
	path := filepath.Join(i.dir, "controller.kubeconfig")
	return path, endpoint.WriteKubeconfig(path, strings.TrimSpace(token))
}

func (i *installation) startController() error {
	endpoint := testcluster.Endpoint{
		URL: cmp.Or(i.mode.via, cluster.Endpoint.URL),
		CA:  []byte(cmp.Or(i.mode.ca, string(cluster.Endpoint.CA))),
	}
	kubeconfig, err := i.kubeconfig(endpoint)
	if err != nil {
		return err
	}
	arguments := []string{"--planner=unix://" + i.socket, "--kubeconfig=" + kubeconfig, "--namespace=" + ownNamespace,
		"--health-listen=" + i.health, "--debug-listen=" + i.debug, "--metrics-listen="}
	if i.mode.shadow {
		arguments = append(arguments, "--shadow", "--webhook-listen=")
	} else {
		arguments = append(arguments, "--webhook-listen="+i.webhook, "--webhook-hosts=127.0.0.1",
			"--webhook-secret=podplan-webhook", "--webhook-config="+release)
	}
	command := exec.Command(filepath.Join(i.dir, "podplan-controller"), append(arguments, strings.Fields(i.mode.flag)...)...)
	command.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
	if i.controller, err = testcluster.StartProcess(filepath.Join(i.dir, "controller.log"), command); err != nil {
		return err
	}
	return i.controller.Await(i.serves)
}

// startRival runs one more controller until the test ends. It serves nothing, so stopping it blocks no admission.
func (s *scenario) startRival() *testcluster.Process {
	s.Helper()
	kubeconfig, err := product.kubeconfig(cluster.Endpoint)
	s.must(err)
	command := exec.Command(filepath.Join(product.dir, "podplan-controller"),
		"--planner=unix://"+product.socket, "--kubeconfig="+kubeconfig, "--namespace="+ownNamespace,
		"--health-listen=", "--debug-listen=", "--metrics-listen=", "--webhook-listen=")
	rival, err := testcluster.StartProcess(filepath.Join(s.TempDir(), "rival.log"), command)
	s.must(err)
	s.Cleanup(rival.Kill)
	return rival
}

// serves returns nil once the controller is ready, and the API server can call its webhook.
func (i *installation) serves() error {
	if _, err := httpGet("http://" + i.health + "/readyz"); err != nil {
		return err
	}
	options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	_, err := cluster.Client.CoreV1().Pods(corev1.NamespaceDefault).Create(context.Background(), barePod("probe"), options)
	return err
}

func httpGet(url string) (string, error) {
	response, err := (&http.Client{Timeout: testcluster.Patience}).Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
