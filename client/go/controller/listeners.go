package controller

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
)

// listeners are the replica's HTTP servers. They run before the manager starts and after it stops.
type listeners struct {
	servers    []*http.Server
	isDraining atomic.Bool
}

// serve starts one, unless its address is empty. It has TLS if that is configured.
func (l *listeners) serve(name, address string, handler http.Handler, secure *tls.Config) error {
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
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if l.isDraining.Load() {
				// A connection that is closed between two calls can fail the second.
				w.Header().Set("Connection", "close")
			}
			handler.ServeHTTP(w, r)
		}),
	}
	l.servers = append(l.servers, server)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("stopped listening", "listener", name, "error", err)
		}
	}()
	return nil
}

// close lets the calls under way finish.
func (l *listeners) close() {
	ctx, cancel := context.WithTimeout(context.Background(), defaultAdmissionTimeout)
	defer cancel()
	for _, server := range slices.Backward(l.servers) {
		// The process ends either way.
		_ = server.Shutdown(ctx)
	}
}
