// Command example is an operator for the Fleet of crd.yaml. It has no rollout logic: podplan decides, in the Facts form.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"podplan/sdk"
)

func main() {
	target := flag.String("planner", "127.0.0.1:50051", "where podplan-server listens")
	namespace := flag.String("namespace", "default", "the namespace of the leader's lease")
	flag.Parse()
	log.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	cluster, err := config.GetConfig()
	if err == nil {
		err = run(signals.SetupSignalHandler(), cluster, *target, *namespace)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, cluster *rest.Config, target, namespace string) error {
	mgr, err := sdk.NewManager(cluster, manager.Options{
		LeaderElection: true, LeaderElectionID: "fleet-operator", LeaderElectionNamespace: namespace,
		Metrics: metrics.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	planner, err := sdk.Dial(target)
	if err != nil {
		return err
	}
	defer planner.Close()
	store, err := sdk.NewStore(ctx, cluster)
	if err != nil {
		return err
	}
	driver := sdk.NewFactsDriver(fleetKind, "fleets", fleetForm, sdk.Config{Client: planner, Store: store})
	if err := driver.SetupWithManager(mgr); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
