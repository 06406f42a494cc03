package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	health "google.golang.org/grpc/health/grpc_health_v1"

	"podplan/internal/testcluster"
	"podplan/sdk"
)

// planner is a server with its default settings, and a client of it.
type planner struct {
	*sdk.Client
	process *testcluster.Process
	pid     int
	folder  string
}

func startPlanner(ctx context.Context, program string) (_ *planner, err error) {
	p := new(planner)
	if p.folder, err = os.MkdirTemp("", "podplan"); err != nil {
		return nil, err
	}
	socket := filepath.Join(p.folder, "planner.sock")
	command := exec.Command(program, "--listen", "unix:"+socket)
	if p.process, err = testcluster.StartProcess(filepath.Join(p.folder, "log"), command); err == nil {
		p.pid = command.Process.Pid
		p.Client, err = sdk.Dial("unix://"+socket, sdk.WithTimeout(time.Minute))
	}
	if err == nil {
		err = p.process.Await(func() error { return p.emptyCall(ctx) })
	}
	if err != nil {
		p.stop()
		return nil, fmt.Errorf("starting %s: %w", program, err)
	}
	return p, nil
}

func (p *planner) stop() {
	if p.Client != nil {
		p.Close()
	}
	p.process.Kill()
	os.RemoveAll(p.folder)
}

// emptyCall has an empty request and no work. It carries a deadline, as every call of the SDK does.
func (p *planner) emptyCall(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_, err := health.NewHealthClient(p.Conn()).Check(ctx, &health.HealthCheckRequest{})
	return err
}

// memory reads VmRSS or VmHWM in bytes. It is 0 where there is no /proc.
func (p *planner) memory(field string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
	found := regexp.MustCompile(field + `:\s*(\d+) kB`).FindSubmatch(status)
	if found == nil {
		return 0
	}
	kibibytes, _ := strconv.Atoi(string(found[1]))
	return kibibytes << 10
}
