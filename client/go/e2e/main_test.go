// Package e2e runs the controller and the planner against a real control plane. scripts/test provides what it needs:
// the control plane's programs and helm on PATH, and PODPLAN_SERVER, PODPLAN_CLI and PODPLAN_PYTHON.
//
// The tests share one control plane and take turns, since SidecarSets, the webhooks and the controller span namespaces.
package e2e

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"podplan/internal/testcluster"
)

const root = "../../.."

var (
	serverProgram = program("PODPLAN_SERVER", "target/debug/podplan-server")
	cliProgram    = program("PODPLAN_CLI", "target/debug/podplan")
	pythonProgram = program("PODPLAN_PYTHON", ".tools/python/bin/python")

	cluster *testcluster.Cluster
	product *installation
	// Why the tests cannot run on this machine, if so.
	lacking error
)

func program(variable, fallback string) string {
	return cmp.Or(os.Getenv(variable), filepath.Join(root, fallback))
}

func findPrograms(programs ...string) error {
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			return fmt.Errorf("%s is missing; scripts/test provides it", name)
		}
	}
	return nil
}

// skipOrFail leaves out a test that this machine cannot run, which CI must never do.
func skipOrFail(t *testing.T, reason error) {
	t.Helper()
	if reason == nil {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

func TestMain(m *testing.M) {
	flag.Parse()
	if lacking = findPrograms(append(testcluster.Programs, "helm", serverProgram, cliProgram)...); lacking != nil {
		fmt.Fprintln(os.Stderr, "The tests on a real control plane cannot run:", lacking)
		os.Exit(m.Run())
	}
	status, err := runOnControlPlane(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "Cannot set up the tests on a real control plane:", err)
		status = 1
	}
	os.Exit(status)
}

func runOnControlPlane(m *testing.M) (int, error) {
	dir, err := os.MkdirTemp("", "podplan-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if product, err = newInstallation(ctx, dir); err != nil {
		return 0, err
	}
	if cluster, err = testcluster.Start(dir); err != nil {
		return 0, err
	}
	defer cluster.Stop()
	defer product.kill()
	for _, namespace := range []string{ownNamespace, kruiseNamespace} {
		if err := cluster.EnsureNamespace(ctx, namespace); err != nil {
			return 0, err
		}
	}
	if err := errors.Join(product.defineAsShipped(), product.ensure(mode{})); err != nil {
		return 0, err
	}
	return m.Run(), nil
}
