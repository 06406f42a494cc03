package controller

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"reflect"
	"testing"
	"time"
)

func mustRenew(t *testing.T, stored map[string][]byte, trusted []byte, now time.Time, hosts ...string) map[string][]byte {
	t.Helper()
	data, err := renewed(stored, trusted, hosts, now)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func mustTrust(t *testing.T, bundle []byte, data map[string][]byte, host string, now time.Time) {
	t.Helper()
	serving, err := tls.X509KeyPair(data["tls.crt"], data["tls.key"])
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	if _, err := serving.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: now}); err != nil {
		t.Fatal(err)
	}
}

func TestCertificatesStayTrustedThroughRenewals(t *testing.T) {
	now := time.Now()
	data := mustRenew(t, nil, nil, now, "hook.svc")
	first := data["ca.key"]
	for range 150 {
		now = now.Add(30 * 24 * time.Hour)
		next := mustRenew(t, data, nil, now, "hook.svc")
		mustTrust(t, next["ca.crt"], next, "hook.svc", now)
		mustTrust(t, next["ca.crt"], data, "hook.svc", now)
		data = next
	}
	if bytes.Equal(first, data["ca.key"]) {
		t.Error("the authority was never renewed")
	}
}

func TestReplicasWithDifferentHostsSettle(t *testing.T) {
	now := time.Now()
	both := mustRenew(t, mustRenew(t, nil, nil, now, "127.0.0.1"), nil, now, "hook.svc")
	for _, host := range []string{"127.0.0.1", "hook.svc"} {
		mustTrust(t, both["ca.crt"], both, host, now)
		if !reflect.DeepEqual(mustRenew(t, both, nil, now, host), both) {
			t.Errorf("the replica for %s issues again", host)
		}
	}
}

func TestABrokenSecretIsRefilledWithoutCuttingOffOtherReplicas(t *testing.T) {
	now := time.Now()
	old := mustRenew(t, nil, nil, now, "hook.svc")
	data := mustRenew(t, map[string][]byte{"tls.crt": []byte("junk")}, old["ca.crt"], now, "hook.svc")
	mustTrust(t, data["ca.crt"], data, "hook.svc", now)
	mustTrust(t, data["ca.crt"], old, "hook.svc", now)
}
