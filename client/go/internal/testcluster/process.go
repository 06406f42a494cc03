package testcluster

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// guardScript kills the process $0 when its input closes without a line. The input is a pipe from the test binary,
// so a panic, a timeout or SIGKILL leaves nothing running.
const guardScript = `trap '' INT TERM HUP; read -r _ || kill -9 "$0"`

// Process is a program that the tests started, and that cannot outlive them.
type Process struct {
	log     string
	process *os.Process
	exited  chan struct{}
}

// StartProcess starts a command with its output in the file log, which it empties first.
func StartProcess(log string, command *exec.Cmd) (*Process, error) {
	output, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	command.Stdout, command.Stderr = output, output
	if err := command.Start(); err != nil {
		return nil, err
	}
	guard := exec.Command("sh", "-c", guardScript, strconv.Itoa(command.Process.Pid))
	leash, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		_ = command.Process.Kill()
		_ = command.Wait()
		return nil, fmt.Errorf("guarding %s: %w", command.Path, err)
	}
	started := &Process{log: log, process: command.Process, exited: make(chan struct{})}
	go func() {
		_ = command.Wait()
		// The id is free for reuse now, so the guard must not fire.
		_, _ = fmt.Fprintln(leash)
		_ = guard.Wait()
		close(started.exited)
	}()
	return started, nil
}

// ID is the process's, while it runs.
func (p *Process) ID() int { return p.process.Pid }

// Running is false for a nil Process.
func (p *Process) Running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Kill ends the process as a crash would, and waits until it is gone.
func (p *Process) Kill() {
	if p.Running() {
		_ = p.process.Kill()
		<-p.exited
	}
}

// Stop asks the process to end, and kills it if it takes long.
func (p *Process) Stop() {
	if !p.Running() {
		return
	}
	_ = p.process.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
	case <-time.After(10 * time.Second):
		p.Kill()
	}
}

// Freeze stops the process where it is, as a paused machine would, until Thaw.
func (p *Process) Freeze() error { return p.process.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen process go on.
func (p *Process) Thaw() error { return p.process.Signal(syscall.SIGCONT) }

// Output is all that the process has printed.
func (p *Process) Output() string {
	if p == nil {
		return ""
	}
	text, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Tail is the last lines of Output.
func (p *Process) Tail(count int) string {
	lines := strings.Split(strings.TrimSpace(p.Output()), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}

// Await polls until ready returns nil. It gives up early if the process ends.
func (p *Process) Await(ready func() error) error {
	var last error
	err := Eventually(func() error {
		if last = ready(); !p.Running() {
			return nil
		}
		return last
	})
	if !p.Running() {
		err = fmt.Errorf("it exited (%v)", last)
	}
	if err != nil {
		return fmt.Errorf("%w\n%s ends:\n%s", err, p.log, p.Tail(20))
	}
	return nil
}

// Patience bounds every wait. Only a failing test uses it up, so it is sized for an overloaded machine.
const Patience = 90 * time.Second

// Eventually polls until check returns nil, and returns its last error once Patience has run out.
func Eventually(check func() error) error {
	deadline := time.Now().Add(Patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 150*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %s: %w", Patience, err)
		}
		time.Sleep(pause)
	}
}
