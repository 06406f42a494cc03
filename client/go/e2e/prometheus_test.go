package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"podplan/internal/testcluster"
)

// beginWithPrometheus gives the controller a real Prometheus, which scrapes an error_ratio for each pod that serves:
// 0.5 if its image ends in -faulty, NaN if in -idle, and otherwise 0.
func beginWithPrometheus(t *testing.T) (*scenario, *testcluster.Process) {
	s := beginWithoutProduct(t)
	skipOrFail(t, findPrograms("prometheus"))
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		for _, pod := range s.pods.current() {
			_, flaw, _ := strings.Cut(images(pod), "-")
			if available(pod) {
				ratio := map[string]string{"": "0", "faulty": "0.5", "idle": "NaN"}[flaw]
				fmt.Fprintf(w, "error_ratio{namespace=%q,pod=%q} %s\n", pod.Namespace, pod.Name, ratio)
			}
		}
	}))
	t.Cleanup(exporter.Close)

	dir := t.TempDir()
	config := fmt.Sprintf("{global: {scrape_interval: 200ms}, scrape_configs: [{job_name: pods, static_configs: [{targets: [%q]}]}]}", exporter.Listener.Addr())
	s.must(os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600))
	addresses, err := testcluster.FreeAddresses(1)
	s.must(err)
	prometheus, err := testcluster.StartProcess(filepath.Join(dir, "log"), exec.Command("prometheus",
		"--config.file="+filepath.Join(dir, "config.yaml"), "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+addresses[0]))
	s.must(err)
	t.Cleanup(prometheus.Kill)
	s.must(product.ensure(mode{flag: "--prometheus=http://" + addresses[0]}))
	s.must(prometheus.Await(func() error {
		answer, _ := httpGet("http://" + addresses[0] + "/api/v1/query?query=up")
		return lacks("the answer", answer, `"job":"pods"`)
	}))
	return s, prometheus
}
