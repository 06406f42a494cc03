package e2e

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"podplan/internal/testcluster"
)

const (
	release         = "podplan"
	ownNamespace    = "podplan-system"
	kruiseNamespace = "kruise-system"
)

var chart = filepath.Join(root, "deploy/chart")

// mode is how the controller runs.
type mode struct {
	shadow bool
	// The API server's address, if not its own.
	via string
	ca  string
	// More flags for the controller, and more values for the chart.
	flag, values string
}

// installation is the chart, installed by helm. Its pods run nothing, so the planner and the controller's replicas run
// outside the cluster, with the chart's account and flags, behind a stand-in for its Service.
type installation struct {
	dir, socket         string
	service             *testcluster.Service
	planner             *testcluster.Process
	controller, standby replica
	mode                mode
	// The values of the release that is in the cluster now.
	installed string
	// The version in which the tests read podplan's kinds, and whether the controller is to add the other.
	version  string
	converts bool
}

func newInstallation(ctx context.Context, dir string) (i *installation, err error) {
	// With the tags of its image.
	build := exec.Command("go", "build", "-tags=grpcnotrace", "-o", dir, "podplan/cmd/podplan-controller")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the controller: %w\n%s", err, output)
	}
	i = &installation{dir: dir, socket: filepath.Join(dir, "planner.sock")}
	i.controller.name, i.standby.name = "controller", "standby"
	i.service, err = testcluster.StartService(ctx)
	return i, err
}

func (i *installation) kill() {
	i.controller.Kill()
	i.standby.Kill()
	i.planner.Kill()
}

func renderChart(values ...string) (string, error) {
	arguments := []string{"template", release, chart, "--namespace", ownNamespace}
	for _, value := range values {
		arguments = append(arguments, "--set", value)
	}
	return testcluster.Run("", "helm", arguments...)
}

func (i *installation) install(wanted mode) error {
	values := fmt.Sprintf("webhook.url=https://%s,shadow=%t,controller.drainSeconds=1,%s", i.service.Address, wanted.shadow, wanted.values)
	if values == i.installed {
		return nil
	}
	i.installed = values
	_, err := cluster.Helm("upgrade", "--install", release, chart, "--namespace", ownNamespace, "--set", strings.TrimSuffix(values, ","))
	return err
}

// uninstall leaves the cluster with no controller and no webhooks.
func (i *installation) uninstall() error {
	if err := i.stopControllers(); err != nil || i.installed == "" {
		return err
	}
	i.installed = ""
	_, err := cluster.Helm("uninstall", release, "--namespace", ownNamespace, "--no-hooks", "--ignore-not-found")
	return err
}

func (i *installation) stopControllers() error {
	i.standby.Stop()
	i.controller.Stop()
	// The next controller need not wait for the lease of one that a test has killed.
	leases := cluster.Client.CoordinationV1().Leases(ownNamespace)
	return client.IgnoreNotFound(leases.Delete(context.Background(), "podplan-controller", metav1.DeleteOptions{}))
}

// ensure has the planner and one replica running in the wanted mode, whatever the last test left behind.
func (i *installation) ensure(wanted mode) error {
	if err := i.ensurePlanner(); err != nil {
		return err
	}
	if i.controller.Running() && i.mode == wanted {
		return i.controller.Await(i.admits)
	}
	if err := errors.Join(i.stopControllers(), i.install(wanted)); err != nil {
		return err
	}
	i.mode = wanted
	return i.startController()
}

func (i *installation) startController() error {
	if err := i.controller.start(); err != nil {
		return err
	}
	return i.controller.Await(i.admits)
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

// serves returns nil once the controller is ready, and the API server can call its webhooks.
func (i *installation) serves() error {
	if err := i.controller.isReady(); err != nil || i.mode.shadow {
		return err
	}
	revision, err := revisionInForce()
	if err != nil {
		return err
	}
	// Revision 1 has only the probe.
	return differs("the rules are in force", revision != "" && revision != "1", true)
}

// hasLatestRules returns nil once the API server goes by the entries that are stored.
func (i *installation) hasLatestRules() error {
	stored, err := cluster.Kubectl("", "get", "mutatingwebhookconfiguration/"+release, "-o", `jsonpath={.metadata.annotations.podplan\.state/registered}`)
	revision, probeErr := revisionInForce()
	return errors.Join(err, probeErr, differs("the revision in force", revision, gjson.Get(stored, "revision")))
}

func revisionInForce() (string, error) {
	probe := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "probe", Labels: map[string]string{"podplan/probe": "true"}}}
	probe, err := cluster.Client.CoordinationV1().Leases(ownNamespace).Create(context.Background(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return probe.Annotations["podplan/probe"], err
}

// admits also waits for the planner, and for the definitions to be upgraded.
func (i *installation) admits() error {
	if err := i.serves(); err != nil || i.mode.shadow {
		return err
	}
	if i.converts && i.version != "v1beta1" {
		stored, err := cluster.Kubectl("", "get", "crd", "-o", `jsonpath={.items[?(@.spec.names.kind!="TrafficRouting")].status.storedVersions[*]}`)
		if err = errors.Join(err, differs("some are stored as v1alpha1", strings.Contains(stored, "v1alpha1"), false), cluster.ForgetDiscovery()); err != nil {
			return err
		}
		i.version = "v1beta1"
	}
	probe := strings.NewReplacer("v1alpha1", i.version, "name: log}", "name: probe}", "app: web", "app: probe").Replace(sidecarSet("name: a, image: a"))
	_, err := cluster.Kubectl(probe, "create", "--dry-run=server", "--validate=false", "-f", "-")
	return err
}

// define creates definitions of one version in place of those that were there, and so without any object.
func (i *installation) define(manifests, version string) error {
	if err := i.uninstall(); err != nil {
		return err
	}
	if i.version != "" {
		names, err := cluster.Kubectl("", "get", "rollouts.rollouts.kruise.io", "-A", "-o", `jsonpath={range .items[*]}{.metadata.namespace} {.metadata.name}{"\n"}{end}`)
		for line := range strings.Lines(names) {
			at := strings.Fields(line)
			// It may have gone with its namespace.
			_, _ = cluster.Kubectl("", "patch", "rollouts.rollouts.kruise.io", "-n", at[0], at[1], "--type=merge", `-p={"metadata":{"finalizers":null}}`)
		}
		if err != nil {
			return err
		}
	}
	i.version, i.converts = version, strings.Contains(manifests, "podplan\n") || strings.Contains(manifests, "[podplan]")
	_, deleteErr := cluster.Kubectl("", "delete", "crd", "--all")
	_, applyErr := cluster.Kubectl(manifests, "apply", "-f", "-")
	return errors.Join(deleteErr, applyErr, cluster.ForgetDiscovery(), testcluster.Eventually(func() error {
		_, err := cluster.Kubectl("", "get", "clonesets,sidecarsets,workloadspreads,rollouts.rollouts.kruise.io")
		return errors.Join(err, cluster.ForgetDiscovery())
	}))
}

// definitionsIn joins the files of a folder.
func definitionsIn(folder string) (string, error) {
	return testcluster.Run("", "sh", "-c", `for file in "$0"/*.yaml; do echo ---; cat "$file"; done`, folder)
}

func (i *installation) defineAsShipped() error {
	manifests, err := definitionsIn(filepath.Join(root, "deploy/crds"))
	if err != nil {
		return err
	}
	return i.define(manifests, "v1alpha1")
}
