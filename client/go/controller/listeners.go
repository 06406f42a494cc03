package controller

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// everyReplica is a task that runs whether or not this replica leads.
type everyReplica func(context.Context)

func (e everyReplica) Start(ctx context.Context) error {
	e(ctx)
	return nil
}

func (everyReplica) NeedLeaderElection() bool { return false }

// serve adds a listener to the manager, unless its address is empty. It has TLS if that is configured.
func serve(host manager.Manager, name, address string, handler http.Handler, secure *tls.Config) error {
	if address == "" {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--%s-listen: %w", name, err)
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	return host.Add(&manager.Server{
		Name: name, Listener: listener, ShutdownTimeout: new(admissionTimeout),
		Server: &http.Server{
			Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
			ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		},
	})
}

// healthPages keeps a replica ready while it yields to OpenKruise or has no planner: its webhooks must still answer.
func healthPages(readiness func() error, mode func() string) http.Handler {
	pages := http.NewServeMux()
	pages.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	pages.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := readiness(); err != nil {
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok;", mode())
	})
	return pages
}
