package e2e

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podplan/internal/testcluster"
)

// replica is one process of the controller.
type replica struct {
	*testcluster.Process
	name                            string
	webhook, health, debug, metrics string
}

// start does not wait for it to be ready.
func (r *replica) start(flags ...string) error {
	if r.webhook == "" {
		addresses, err := testcluster.FreeAddresses(4)
		if err != nil {
			return err
		}
		r.webhook, r.health, r.debug, r.metrics = addresses[0], addresses[1], addresses[2], addresses[3]
		product.service.Add(r.webhook, r.isReady)
	}
	deployment, err := cluster.Client.AppsV1().Deployments(ownNamespace).Get(context.Background(), release+"-controller", metav1.GetOptions{})
	if err != nil {
		return err
	}
	kubeconfig, err := r.kubeconfig()
	if err != nil {
		return err
	}
	// The last of a flag counts.
	outside := []string{"--planner=unix://" + product.socket, "--kubeconfig=" + kubeconfig,
		"--webhook-listen=" + r.webhook, "--health-listen=" + r.health, "--debug-listen=" + r.debug, "--metrics-listen=" + r.metrics}
	arguments := slices.Concat(deployment.Spec.Template.Spec.Containers[0].Args, outside, strings.Fields(product.mode.flag), flags)
	command := exec.Command(filepath.Join(product.dir, "podplan-controller"), arguments...)
	r.Process, err = testcluster.StartProcess(filepath.Join(product.dir, r.name+".log"), command)
	return err
}

// kubeconfig has no rights but those that the chart gives to its ServiceAccount.
func (r *replica) kubeconfig() (string, error) {
	token, err := cluster.Kubectl("", "create", "token", release, "--namespace", ownNamespace)
	if err != nil {
		return "", err
	}
	endpoint := testcluster.Endpoint{
		URL: cmp.Or(product.mode.via, cluster.Endpoint.URL),
		CA:  []byte(cmp.Or(product.mode.ca, string(cluster.Endpoint.CA))),
	}
	path := filepath.Join(product.dir, r.name+".kubeconfig")
	return path, endpoint.WriteKubeconfig(path, strings.TrimSpace(token))
}

func (r *replica) isReady() error {
	_, err := httpGetWithin(3*time.Second, "http://"+r.health+"/readyz")
	return err
}

// startStandby returns once the Service sends to both replicas.
func (s *scenario) startStandby() {
	s.Helper()
	if !product.standby.Running() {
		s.must(product.standby.start())
	}
	s.must(product.standby.Await(func() error { return differs("ready replicas", product.service.Ready(), 2) }))
}

// startRival runs one more controller until the test ends. It serves nothing, so stopping it blocks no admission.
func (s *scenario) startRival(flags ...string) *replica {
	s.Helper()
	rival := &replica{name: "rival"}
	s.must(rival.start(append([]string{"--health-listen=", "--debug-listen=", "--metrics-listen=", "--webhook-listen="}, flags...)...))
	s.Cleanup(rival.Kill)
	return rival
}

func httpGet(url string) (string, error) { return httpGetWithin(testcluster.Patience, url) }

func httpGetWithin(timeout time.Duration, url string) (string, error) {
	response, err := (&http.Client{Timeout: timeout}).Get(url)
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
