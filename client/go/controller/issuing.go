package controller

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
)

const (
	// The signing authority comes first, then earlier ones that a replica may still be serving from.
	authoritiesKey = "ca.crt"
	signingKey     = "ca.key"

	authorityLife = 10 * 365 * 24 * time.Hour
	servingLife   = 365 * 24 * time.Hour
	renewalMargin = servingLife / 3
	clockSkew     = time.Hour
)

// renewed returns the webhook Secret's data with whatever is missing, broken or near its end replaced. The
// authorities in trusted stay in the bundle if a new one has to be made.
func renewed(stored map[string][]byte, trusted []byte, hosts []string, now time.Time) (map[string][]byte, error) {
	data := map[string][]byte{}
	maps.Copy(data, stored)
	authority, err := tls.X509KeyPair(data[authoritiesKey], data[signingKey])
	if err != nil || !authority.Leaf.IsCA || isNearItsEnd(authority.Leaf, now) {
		certificate, key, err := issue(authorityTemplate(now), nil)
		if err != nil {
			return nil, err
		}
		data[authoritiesKey] = append(certificate, unexpired(slices.Concat(data[authoritiesKey], trusted), now)...)
		data[signingKey] = key
		if authority, err = tls.X509KeyPair(certificate, key); err != nil {
			return nil, err
		}
	}
	serving, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err == nil && serving.Leaf.CheckSignatureFrom(authority.Leaf) == nil && !isNearItsEnd(serving.Leaf, now) {
		if !slices.ContainsFunc(hosts, func(host string) bool { return serving.Leaf.VerifyHostname(host) != nil }) {
			return data, nil
		}
		// Replicas with different hosts, as in an upgrade, would otherwise replace each other's certificate for ever.
		hosts = slices.Concat(hosts, serving.Leaf.DNSNames)
		for _, address := range serving.Leaf.IPAddresses {
			hosts = append(hosts, address.String())
		}
	}
	data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey], err = issue(servingTemplate(hosts, now), &authority)
	return data, err
}

func isNearItsEnd(certificate *x509.Certificate, now time.Time) bool {
	return now.Add(renewalMargin).After(certificate.NotAfter)
}

// unexpired returns each valid certificate of a bundle once. A broken bundle has none.
func unexpired(bundle []byte, now time.Time) []byte {
	certificates, _ := cert.ParseCertsPEM(bundle)
	var kept []byte
	for position, certificate := range certificates {
		if now.Before(certificate.NotAfter) && !slices.ContainsFunc(certificates[:position], certificate.Equal) {
			kept = append(kept, encodePEM("CERTIFICATE", certificate.Raw)...)
		}
	}
	return kept
}

func authorityTemplate(now time.Time) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: "podplan webhook authority"},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(authorityLife),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
}

func servingTemplate(hosts []string, now time.Time) *x509.Certificate {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "podplan webhook"},
		NotBefore:   now.Add(-clockSkew),
		NotAfter:    now.Add(servingLife),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// issue makes a certificate and its key, as PEM. Without a signer, it signs itself.
func issue(template *x509.Certificate, signer *tls.Certificate) (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	certificate, err = x509.CreateCertificate(rand.Reader, template, signer.Leaf, private.Public(), signer.PrivateKey)
	if err != nil {
		return nil, nil, fmt.Errorf("issuing the certificate %q: %w", template.Subject.CommonName, err)
	}
	if key, err = x509.MarshalPKCS8PrivateKey(private); err != nil {
		return nil, nil, err
	}
	return encodePEM("CERTIFICATE", certificate), encodePEM("PRIVATE KEY", key), nil
}

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
