// Command bench times whole calls from the SDK to a planner on a Unix socket, against what OpenKruise spends on the same
// decisions. docs/performance.md has the method; scripts/bench builds the planner and runs this.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/pprof"
	"time"
)

func main() {
	program := flag.String("server", "target/release/podplan-server", "the planner's `program`, which is started and stopped")
	only := flag.String("only", "", "run only the rows that match this regular `expression`")
	perRow := flag.Duration("time", 2*time.Second, "how long to repeat each row's calls")
	profile := flag.String("cpuprofile", "", "write the client's CPU profile to this `file`")
	flag.Parse()
	if err := run(*program, *only, *perRow, *profile); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(program, only string, perRow time.Duration, profile string) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	if profile != "" {
		file, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	b := &bench{ctx: context.Background(), program: program, wanted: wanted, perRow: perRow, progress: os.Stderr}
	if err := b.measure(fleetSizes); err != nil {
		return err
	}
	b.print(os.Stdout)
	return nil
}
