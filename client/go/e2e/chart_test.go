package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"podplan/internal/testcluster"
)

func TestTheChartRefusesSlips(t *testing.T) {
	s := beginWithoutProduct(t)
	for value, named := range map[string]string{
		"controller.image.tag=20260131": "want string", "planner.image.tag=1": "want string", "controller.replica=3": "replica",
		"planner.metrics.podmonitor.enabled=true": "podmonitor", "controller.resources.request.cpu=1": "request",
	} {
		_, err := renderChart(value)
		s.refused(err, named)
	}
}

func TestTheChartRendersTheSameEachTime(t *testing.T) {
	s := beginWithoutProduct(t)
	first, err := renderChart("layout=service")
	s.must(err)
	second, err := renderChart("layout=service")
	s.must(err)
	s.equal("the second rendering", second, first)
	s.equal("Secrets with data", strings.Count(first, "\ndata:"), 0)
}

func TestTheControllerHasTheVersionOfTheChartAndThePlanner(t *testing.T) {
	s := beginWithoutProduct(t)
	version := strings.Fields(s.run(filepath.Join(product.dir, "podplan-controller"), "--version"))[1]
	text, err := os.ReadFile(filepath.Join(chart, "Chart.yaml"))
	s.must(err)
	s.must(lacks("Chart.yaml", string(text), "appVersion: "+version+"\n"))
	planner, err := testcluster.Run("", serverProgram, "--version")
	s.must(err)
	s.equal("the planner's version", strings.Fields(planner)[1], version)
}

func TestChartPassesServerSideDryRun(t *testing.T) {
	for _, layout := range []string{"sidecar", "service"} {
		for _, shadow := range []string{"false", "true"} {
			t.Run(layout+",shadow="+shadow, func(t *testing.T) {
				s := beginWithoutProduct(t)
				s.must(product.uninstall())
				// With this label, a pod template that needs more than the least privilege draws a warning.
				s.kubectl("label", "namespace", ownNamespace, "pod-security.kubernetes.io/warn=restricted", "--overwrite")
				chart, err := renderChart("layout="+layout, "shadow="+shadow)
				s.must(err)
				applied, err := cluster.Kubectl(chart, "apply", "--dry-run=server", "--validate=strict",
					"--warnings-as-errors", "-f", "-")
				s.must(err)
				s.must(lacks("the dry run", applied, "deployment.apps/"))
			})
		}
	}
}

func TestTheInstalledPodsHaveAPriorityRequestsAndANetworkPolicy(t *testing.T) {
	s := beginWithTwo(t, mode{})
	own := func(resource, template string) string {
		output, err := cluster.Kubectl("", "get", resource, "-n", ownNamespace, "-o", "jsonpath="+template)
		s.must(err)
		return output
	}
	s.eventually(func() error {
		return differs("the pods have a priority", strings.Trim(own("pods", "{.items[*].spec.priority}"), "0 ") != "", true)
	})
	s.equal("containers with a request for memory", len(strings.Fields(own("deployments", "{..containers[*].resources.requests.memory}"))), 2)
	s.equal("the policy's type", own("networkpolicies", "{.items[0].spec.policyTypes[0]}"), "Ingress")
}
