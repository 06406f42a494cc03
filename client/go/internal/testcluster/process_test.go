package testcluster

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// The test runs itself as a child, which starts a process and panics. That process holds a pipe open while it lives.
func TestProcessEndsWhenItsStarterPanics(t *testing.T) {
	const variable = "TESTCLUSTER_PANIC_LOG"
	if log := os.Getenv(variable); log != "" {
		syscall.CloseOnExec(3)
		sleeper := exec.Command("sleep", "600")
		sleeper.ExtraFiles = []*os.File{os.NewFile(3, "pipe")}
		if _, err := StartProcess(log, sleeper); err != nil {
			t.Fatal(err)
		}
		panic("on purpose")
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+filepath.Join(t.TempDir(), "log"))
	child.ExtraFiles = []*os.File{writer}
	output, _ := child.CombinedOutput()
	writer.Close()
	if !bytes.Contains(output, []byte("panic: on purpose")) {
		t.Fatalf("the child did not get as far as its panic:\n%s", output)
	}
	if err := reader.SetReadDeadline(time.Now().Add(Patience)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(reader); err != nil {
		t.Fatal("the process outlived its starter:", err)
	}
}
