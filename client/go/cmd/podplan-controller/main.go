// Command podplan-controller carries out podplan's plans on a Kubernetes cluster.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"podplan/controller"
)

// heapGrowthPercent is below Go's own 100. Most of the heap is objects as text, which a collection need not scan.
const heapGrowthPercent = 70

func main() {
	config, err := controller.ParseFlags(os.Args[1:], os.Stdout)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "podplan-controller: %v\nSee podplan-controller --help.\n", err)
		os.Exit(2)
	}
	if config.PrintsVersion {
		fmt.Println("podplan-controller", controller.Version)
		return
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(heapGrowthPercent)
	}
	if !strings.Contains(os.Getenv("GODEBUG"), "memprofilerate=") {
		// The samples for a heap profile would take a tenth of the heap.
		runtime.MemProfileRate = 0
	}
	ctx := signals.SetupSignalHandler()
	handler := quietStop{slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: config.LogLevel}), ctx}
	slog.SetDefault(slog.New(handler))
	log.SetLogger(logr.FromSlogHandler(handler))
	klog.SetLogger(logr.FromSlogHandler(handler))
	if err := controller.Run(ctx, config); err != nil {
		slog.Error("stopped", "error", err)
		if errors.Is(err, controller.ErrOptions) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}
