package testcluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// WebhookClientCA is the file of the certificate that the API server shows to admission webhooks. It signs itself.
func (c *Cluster) WebhookClientCA() string { return filepath.Join(c.dir, "webhook-client.crt") }

func (c *Cluster) writeAdmissionConfiguration() error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), DNSNames: []string{"kube-apiserver"}}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	in := func(name string) string { return filepath.Join(c.dir, name) }
	users := fmt.Sprintf(`{apiVersion: v1, kind: Config, users: [{name: "*", user: {client-certificate: %q, client-key: %q}}]}`,
		c.WebhookClientCA(), in("webhook-client.key"))
	plugins := "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins:\n"
	for _, plugin := range []string{"MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"} {
		plugins += fmt.Sprintf("- {name: %s, configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: %q}}\n",
			plugin, in("webhook-client.kubeconfig"))
	}
	return errors.Join(certificateErr, keyErr,
		os.WriteFile(c.WebhookClientCA(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600),
		os.WriteFile(in("webhook-client.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600),
		os.WriteFile(in("webhook-client.kubeconfig"), []byte("---\n"+users), 0o600),
		os.WriteFile(in("admission.yaml"), []byte(plugins), 0o600),
	)
}
