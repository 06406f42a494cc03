// Package testplanner starts the real planner for a test.
package testplanner

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"podplan/internal/testcluster"
)

var listening = regexp.MustCompile(`listening on (127\.0\.0\.1:\d+|unix:\S+)`)

// Require skips a test whose programs are missing, except in CI, where it fails.
func Require(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "true" {
			t.Fatal(err)
		} else if err != nil {
			t.Skipf("%s is missing; scripts/test provides it", program)
		}
	}
}

// Program is the path of the server.
func Program(t *testing.T) string {
	t.Helper()
	program := cmp.Or(os.Getenv("PODPLAN_SERVER"), "../../../target/debug/podplan-server")
	Require(t, program)
	return program
}

// Start runs the server until the test ends, and returns the address that it listens on.
func Start(t *testing.T, arguments ...string) string {
	t.Helper()
	server, err := testcluster.StartProcess(filepath.Join(t.TempDir(), "planner.log"), exec.Command(Program(t), arguments...))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Kill)
	var found []string
	err = server.Await(func() error {
		if found = listening.FindStringSubmatch(server.Output()); found == nil {
			return os.ErrNotExist
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found[1]
}

// OnSocket runs the server on a Unix socket, and returns its target.
func OnSocket(t *testing.T) string {
	t.Helper()
	// A test's own folder can have a longer name than a socket may.
	folder, err := os.MkdirTemp("", "podplan")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	socket := filepath.Join(folder, "planner.sock")
	Start(t, "--listen", "unix:"+socket)
	return "unix://" + socket
}
