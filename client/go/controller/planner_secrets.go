package controller

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// toPlanner gives the settings for a new connection. Reading them from the API spares the pod a Secret to mount, which
// would not exist before it has run.
func (c *certificates) toPlanner() (*tls.Config, error) {
	if config := c.planner.Load(); config != nil {
		return config, nil
	}
	return nil, errors.New("there is no certificate for the planner yet")
}

// syncPlanner keeps the two Secrets for mTLS with the planner. Whoever issued them, they stay while they work.
func (c *certificates) syncPlanner(ctx context.Context, authority *corev1.Secret, now time.Time) error {
	var server, caller corev1.Secret
	for side, secret := range map[string]*corev1.Secret{"server": &server, "client": &caller} {
		secret.ObjectMeta = metav1.ObjectMeta{Namespace: c.config.Namespace, Name: c.config.PlannerSecrets + "-" + side}
		if err := c.cluster.Get(ctx, client.ObjectKeyFromObject(secret), secret); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	serving, calling := servingTemplate([]string{c.config.PlannerServerName}, now), servingTemplate([]string{"podplan-controller"}, now)
	serving.Subject.CommonName = "podplan-server"
	calling.Subject.CommonName, calling.ExtKeyUsage = "podplan-client", []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	if !isAccepted(server.Data, caller.Data, serving, now) || !isAccepted(caller.Data, server.Data, &x509.Certificate{ExtKeyUsage: calling.ExtKeyUsage}, now) {
		if err := errors.Join(c.reissue(ctx, &server, serving, authority), c.reissue(ctx, &caller, calling, authority)); err != nil {
			return err
		}
		slog.Info("issued certificates for the planner and its clients", "secrets", c.config.PlannerSecrets)
	}
	pair, pairErr := tls.X509KeyPair(caller.Data[corev1.TLSCertKey], caller.Data[corev1.TLSPrivateKeyKey])
	roots, rootsErr := cert.NewPoolFromBytes(caller.Data[authoritiesKey])
	if err := errors.Join(pairErr, rootsErr); err != nil {
		return err
	}
	c.planner.Store(&tls.Config{MinVersion: tls.VersionTLS12, ServerName: c.config.PlannerServerName, RootCAs: roots, Certificates: []tls.Certificate{pair}})
	return nil
}

// isAccepted tells whether the holder of peer will accept own for a while yet, with the name and the use of wanted.
func isAccepted(own, peer map[string][]byte, wanted *x509.Certificate, now time.Time) bool {
	pair, pairErr := tls.X509KeyPair(own[corev1.TLSCertKey], own[corev1.TLSPrivateKeyKey])
	roots, rootsErr := cert.NewPoolFromBytes(peer[authoritiesKey])
	if pairErr != nil || rootsErr != nil {
		return false
	}
	options := x509.VerifyOptions{Roots: roots, KeyUsages: wanted.ExtKeyUsage, CurrentTime: now.Add(renewalMargin)}
	if len(wanted.DNSNames) > 0 {
		options.DNSName = wanted.DNSNames[0]
	}
	_, err := pair.Leaf.Verify(options)
	return err == nil
}

func (c *certificates) reissue(ctx context.Context, secret *corev1.Secret, template *x509.Certificate, authority *corev1.Secret) error {
	signer, err := tls.X509KeyPair(authority.Data[authoritiesKey], authority.Data[signingKey])
	if err != nil {
		return err
	}
	certificate, key, err := issue(template, &signer)
	if err != nil {
		return err
	}
	// A pod sees a changed Secret a minute or so later, and until then uses what it had.
	trusted := unexpired(bytes.Join([][]byte{authority.Data[authoritiesKey], secret.Data[authoritiesKey]}, []byte("\n")), template.NotBefore)
	secret.Data = map[string][]byte{corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: key, authoritiesKey: trusted}
	if secret.ResourceVersion != "" {
		err = c.cluster.Update(ctx, secret)
	} else {
		// It goes when the release does.
		secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: authority.Name, UID: authority.UID}}
		secret.Type = corev1.SecretTypeTLS
		err = c.cluster.Create(ctx, secret)
	}
	if err != nil {
		return fmt.Errorf("writing Secret %s: %w", secret.Name, err)
	}
	return nil
}
