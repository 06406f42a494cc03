package e2e

import "testing"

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
