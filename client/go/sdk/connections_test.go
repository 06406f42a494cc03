package sdk

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"

	"podplan/internal/testcluster"
	"podplan/internal/testplanner"
	pb "podplan/podplanv1"
)

// silenceable swallows what is written to it once it is silent, as a connection to a lost node does.
type silenceable struct {
	net.Conn
	isSilent *atomic.Bool
}

func (c silenceable) Write(data []byte) (int, error) {
	if c.isSilent.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func TestASilentConnectionIsReplaced(t *testing.T) {
	var latest atomic.Pointer[atomic.Bool]
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		latest.Store(new(atomic.Bool))
		return silenceable{conn, latest.Load()}, err
	}
	client := must(Dial(testplanner.Start(t, "--listen", "127.0.0.1:0"), WithTimeout(time.Second), WithDialOptions(grpc.WithContextDialer(dial))))
	defer client.Close()
	plan := func() error { _, err := client.Plan(t.Context(), small); return err }
	must(0, testcluster.Eventually(plan))
	latest.Load().Store(true)
	if plan() == nil {
		t.Fatal("the connection is not silent")
	}
	must(0, testcluster.Eventually(plan))
}

func TestAReplicaThatIsNotServingGetsNoCall(t *testing.T) {
	var state resolver.State
	for name, status := range map[string]healthpb.HealthCheckResponse_ServingStatus{
		"well": healthpb.HealthCheckResponse_SERVING, "unwell": healthpb.HealthCheckResponse_NOT_SERVING,
	} {
		listener, server, checks := must(net.Listen("tcp", "127.0.0.1:0")), grpc.NewServer(), health.NewServer()
		checks.SetServingStatus("", status)
		healthpb.RegisterHealthServer(server, checks)
		pb.RegisterPlannerServer(server, replica{name: name})
		go server.Serve(listener)
		defer server.Stop()
		state.Addresses = append(state.Addresses, resolver.Address{Addr: listener.Addr().String()})
	}
	names := manual.NewBuilderWithScheme("test")
	names.InitialState(state)
	client := must(Dial("test:///planner", WithDialOptions(grpc.WithResolvers(names))))
	defer client.Close()
	for range 200 {
		if name := must(client.Plan(WithTraceContext(t.Context(), "trace", ""), small)).GetPlannerVersion(); name != "well" {
			t.Fatalf("%s was called", name)
		}
	}
}
