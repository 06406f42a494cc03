package controller

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync/atomic"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const certificateInterval = 5 * time.Second

// certificates keeps the webhooks' certificate in a Secret that all replicas share, and its authority in the webhook
// configuration. Every replica runs it; resourceVersions decide whose certificate wins.
type certificates struct {
	cluster       client.Client
	secret        client.ObjectKey
	configuration string
	hosts         []string

	trusted []byte
	serving atomic.Pointer[tls.Certificate]
}

func (c *certificates) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if serving := c.serving.Load(); serving != nil {
		return serving, nil
	}
	return nil, errors.New("the webhooks have no certificate yet")
}

func (c *certificates) run(ctx context.Context) {
	poll(ctx, certificateInterval, "cannot keep the webhooks' certificate", func(ctx context.Context) error {
		return retry.RetryOnConflict(retry.DefaultRetry, func() error { return c.sync(ctx, time.Now()) })
	})
}

func (c *certificates) sync(ctx context.Context, now time.Time) error {
	var secret corev1.Secret
	if err := c.cluster.Get(ctx, c.secret, &secret); err != nil {
		return fmt.Errorf("reading Secret %s, which must exist and may be empty: %w", c.secret, err)
	}
	data, err := renewed(secret.Data, c.trusted, c.hosts, now)
	if err != nil {
		return err
	}
	if !maps.EqualFunc(data, secret.Data, bytes.Equal) {
		secret.Data = data
		if err := c.cluster.Update(ctx, &secret); err != nil {
			return fmt.Errorf("writing Secret %s: %w", c.secret, err)
		}
		slog.Info("issued a certificate for the webhooks", "secret", c.secret.String())
	}
	serving, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return err
	}
	// The API server must be told of an authority before it is shown a certificate from it.
	if err := c.publish(ctx, data[authoritiesKey]); err != nil {
		return fmt.Errorf("filling the caBundles of MutatingWebhookConfiguration %s: %w", c.configuration, err)
	}
	c.trusted = data[authoritiesKey]
	c.serving.Store(&serving)
	return nil
}

// publish passes over a missing configuration, so that the controller can be made ready before it is applied.
func (c *certificates) publish(ctx context.Context, bundle []byte) error {
	if c.configuration == "" {
		return nil
	}
	var configuration admissionregistrationv1.MutatingWebhookConfiguration
	if err := c.cluster.Get(ctx, client.ObjectKey{Name: c.configuration}, &configuration); err != nil {
		return client.IgnoreNotFound(err)
	}
	stored, isStale := configuration.DeepCopy(), false
	for position := range configuration.Webhooks {
		target := &configuration.Webhooks[position].ClientConfig
		isStale = isStale || !bytes.Equal(target.CABundle, bundle)
		target.CABundle = bundle
	}
	if !isStale {
		return nil
	}
	// A strategic patch keeps the fields of a newer API server that these types do not know.
	return c.cluster.Patch(ctx, &configuration, client.StrategicMergeFrom(stored, client.MergeFromWithOptimisticLock{}))
}
