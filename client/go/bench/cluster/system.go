package main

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
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podplan/internal/testcluster"
)

const (
	ownNamespace = "podplan-system"
	namespace    = "shop"
	// quietTime outlasts all that the controller puts off, so that those writes count too.
	quietTime = 6 * time.Second
)

// build is a podplan to measure.
type build struct {
	name, tree, programs, profile string
	hasSlowRestarts               bool
}

// system is a build on a control plane of its own, installed by its chart and run with the chart's flags and account.
type system struct {
	build
	*testcluster.Cluster
	dir                    string
	webhook, health, debug string
	planner, controller    *testcluster.Process
}

func (b build) with(work func(*system) error) (err error) {
	s := &system{build: b}
	if s.dir, err = os.MkdirTemp("", "podplan-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(s.dir)
	if s.Cluster, err = testcluster.Start(s.dir); err != nil {
		return err
	}
	defer func() { s.controller.Kill(); s.planner.Kill(); s.Stop() }()
	s.Kubelet.RestartsAtOnce.Store(!b.hasSlowRestarts)
	if err = s.install(); err == nil {
		err = work(s)
	}
	if err != nil {
		return fmt.Errorf("%w\nthe controller's log ends:\n%s", err, s.controller.Tail(10))
	}
	return nil
}

func (s *system) install() error {
	addresses, err := testcluster.FreeAddresses(3)
	if err != nil {
		return err
	}
	s.webhook, s.health, s.debug = addresses[0], addresses[1], addresses[2]
	_, definitionErr := s.Kubectl("", "create", "-f", filepath.Join(s.tree, "deploy/crds/v1beta1"))
	_, chartErr := s.Helm("install", "podplan", filepath.Join(s.tree, "deploy/chart"), "--namespace", ownNamespace, "--create-namespace",
		"--set", "webhook.url=https://"+s.webhook)
	token, tokenErr := s.Kubectl("", "create", "token", "podplan", "--namespace", ownNamespace, "--duration=3h")
	return errors.Join(definitionErr, chartErr, tokenErr, s.EnsureNamespace(context.Background(), namespace),
		s.Endpoint.WriteKubeconfig(filepath.Join(s.dir, "kubeconfig"), strings.TrimSpace(token)))
}

// start returns once the controller is ready, and has done what it does at a start.
func (s *system) start() error {
	deployment, err := s.Client.AppsV1().Deployments(ownNamespace).Get(context.Background(), "podplan-controller", metav1.GetOptions{})
	if err != nil {
		return err
	}
	socket := filepath.Join(s.dir, "planner.sock")
	if s.planner, err = s.run("podplan-server", "--listen", "unix:"+socket); err != nil {
		return err
	}
	outside := []string{"--planner=unix://" + socket, "--kubeconfig=" + filepath.Join(s.dir, "kubeconfig"), "--webhook-hosts=127.0.0.1",
		"--webhook-listen=" + s.webhook, "--health-listen=" + s.health, "--debug-listen=" + s.debug, "--metrics-listen="}
	if s.controller, err = s.run("podplan-controller", slices.Concat(deployment.Spec.Template.Spec.Containers[0].Args, outside)...); err != nil {
		return err
	}
	if err := s.controller.Await(func() error { return fetch("http://"+s.health+"/readyz", io.Discard) }); err != nil {
		return err
	}
	time.Sleep(quietTime)
	return nil
}

// run starts a copy. How much of a program counts as its memory depends on how its file came into the page cache.
func (s *system) run(program string, arguments ...string) (*testcluster.Process, error) {
	content, err := os.ReadFile(filepath.Join(s.programs, program))
	copied := filepath.Join(s.dir, program)
	if err = cmp.Or(err, os.WriteFile(copied, content, 0o700)); err != nil {
		return nil, err
	}
	return testcluster.StartProcess(copied+".log", exec.Command(copied, arguments...))
}

func (s *system) saveProfile() error {
	if s.profile == "" {
		return nil
	}
	file, err := os.Create(s.profile)
	if err != nil {
		return err
	}
	return errors.Join(fetch("http://"+s.debug+"/debug/pprof/profile?seconds=60", file), file.Close())
}

func fetch(url string, into io.Writer) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", url, response.Status)
	}
	_, err = io.Copy(into, response.Body)
	return err
}
