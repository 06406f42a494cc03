package sdk

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"podplan/internal/testcluster"
	"podplan/internal/testplanner"
	pb "podplan/podplanv1"
)

var small = &Request{Message: &pb.PlanUpdateRequest{Form: &pb.PlanUpdateRequest_Facts{
	Facts: &pb.UpdateFacts{Name: "web", Replicas: proto.Uint32(1), UpdateRevision: "r"},
}}}

// issue writes NAME.crt and NAME.key, signed by the parent or else by itself as an authority.
func issue(path string, parent *x509.Certificate, parentKey ed25519.PrivateKey) (*x509.Certificate, ed25519.PrivateKey) {
	public, key, err := ed25519.GenerateKey(nil)
	template := must(&x509.Certificate{NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), DNSNames: []string{"planner"}}, err)
	template.Subject.CommonName = filepath.Base(path)
	if parent == nil {
		template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
		parent, parentKey = template, key
	}
	der := must(x509.CreateCertificate(rand.Reader, template, parent, public, parentKey))
	must(0, os.WriteFile(path+".crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	must(0, os.WriteFile(path+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}), 0o600))
	return must(x509.ParseCertificate(der)), key
}

func TestMutualTLSTakesUpARotatedCertificate(t *testing.T) {
	in := t.TempDir() + "/"
	ca, key := issue(in+"ca", nil, nil)
	issue(in+"server", ca, key)
	issue(in+"client", nil, nil)
	address := testplanner.Start(t, "--listen", "127.0.0.1:0", "--tls-cert", in+"server.crt", "--tls-key", in+"server.key", "--tls-client-ca", in+"ca.crt")
	client := must(Dial(address, WithTLS(TLSFiles{CA: in + "ca.crt", Cert: in + "client.crt", Key: in + "client.key", ServerName: "planner"})))
	defer client.Close()
	if _, err := client.Plan(t.Context(), small); status.Code(err) != codes.Unavailable {
		t.Fatalf("with a certificate of another authority: %v", err)
	}
	issue(in+"client", ca, key)
	must(0, testcluster.Eventually(func() error { _, err := client.Plan(t.Context(), small); return err }))
}

// replica answers with its name and the trace that it was given.
type replica struct {
	pb.UnimplementedPlannerServer
	name string
}

func (r replica) PlanUpdate(ctx context.Context, _ *pb.PlanUpdateRequest) (*pb.PlanUpdateResponse, error) {
	if r.name == "draining" {
		return nil, status.Error(codes.Unavailable, "draining")
	}
	return &pb.PlanUpdateResponse{Plan: &pb.Plan{PlannerVersion: r.name, Summary: metadata.ValueFromIncomingContext(ctx, "traceparent")[0]}}, nil
}

func TestCallsGoRoundTheReplicasAndPastOneThatRefuses(t *testing.T) {
	var state resolver.State
	for _, name := range []string{"a", "b", "draining"} {
		listener, server := must(net.Listen("tcp", "127.0.0.1:0")), grpc.NewServer()
		pb.RegisterPlannerServer(server, replica{name: name})
		go server.Serve(listener)
		defer server.Stop()
		state.Addresses = append(state.Addresses, resolver.Address{Addr: listener.Addr().String()})
	}
	names := manual.NewBuilderWithScheme("test")
	names.InitialState(state)
	const trace = "00-11111111111111111111111111111111-2222222222222222-01"
	client := must(Dial("test:///planner", WithDialOptions(grpc.WithResolvers(names)),
		WithPropagator(func(_ context.Context, headers map[string]string) { headers["traceparent"] = trace })))
	defer client.Close()
	calls := map[string]int{}
	for n := 0; n < 1000 && min(calls["a"], calls["b"]) < 3; n++ {
		plan := must(client.Plan(t.Context(), small))
		if calls[plan.GetPlannerVersion()]++; plan.GetSummary() != trace {
			t.Fatalf("the trace was %q", plan.GetSummary())
		}
	}
	if min(calls["a"], calls["b"]) < 3 {
		t.Errorf("calls: %v", calls)
	}
}
