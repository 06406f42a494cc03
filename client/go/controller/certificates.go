package controller

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	clientretry "k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	certificateInterval = 5 * time.Second
	tokenKey            = "token"
)

// certificates keeps the authority, the webhooks' certificate and their token in a Secret that all replicas share.
// Every replica runs it; resourceVersions decide whose win.
type certificates struct {
	cluster client.Client
	config  Config
	// Nil until the API server has been told of the authority.
	current atomic.Pointer[identity]
	planner atomic.Pointer[tls.Config]
}

// identity is how the API server and the webhooks know each other.
type identity struct {
	serving tls.Certificate
	bundle  []byte
	// It is in each webhook's path, which only those who may read webhook configurations know.
	token string
}

func (c *certificates) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if current := c.current.Load(); current != nil {
		return &current.serving, nil
	}
	return nil, errNoCertificate
}

func (c *certificates) readiness() error {
	_, err := c.get(nil)
	return err
}

// await returns once there is a certificate, or ctx has ended.
func (c *certificates) await(ctx context.Context) {
	_ = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) { return c.readiness() == nil, nil })
}

func (c *certificates) bundle() []byte {
	if current := c.current.Load(); current != nil {
		return current.bundle
	}
	return nil
}

func (c *certificates) run(ctx context.Context) {
	isLostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	poll(ctx, certificateInterval, "cannot keep the certificates", func(ctx context.Context) error {
		return clientretry.OnError(clientretry.DefaultBackoff, isLostRace, func() error { return c.sync(ctx, time.Now()) })
	})
}

func (c *certificates) sync(ctx context.Context, now time.Time) error {
	secret, err := c.renew(ctx, now)
	if err != nil {
		return err
	}
	next := &identity{bundle: secret.Data[authoritiesKey], token: string(secret.Data[tokenKey])}
	if next.serving, err = tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]); err != nil {
		return err
	}
	// The API server must be told of an authority before it is shown a certificate from it.
	if c.config.WebhookListen != "" && c.config.WebhookConfig != "" {
		if err := c.publish(ctx, next.bundle); err != nil {
			return fmt.Errorf("filling the caBundles: %w", err)
		}
	}
	c.current.Store(next)
	if c.config.PlannerSecrets == "" {
		return nil
	}
	return c.syncPlanner(ctx, secret, now)
}

func (c *certificates) renew(ctx context.Context, now time.Time) (*corev1.Secret, error) {
	secret, key := &corev1.Secret{}, client.ObjectKey{Namespace: c.config.Namespace, Name: c.config.WebhookSecret}
	if err := c.cluster.Get(ctx, key, secret); err != nil {
		return nil, fmt.Errorf("reading Secret %s, which must exist and may be empty: %w", key, err)
	}
	data, err := renewed(secret.Data, c.bundle(), c.config.WebhookHosts, now)
	if err != nil {
		return nil, err
	}
	if len(data[tokenKey]) == 0 {
		data[tokenKey] = []byte(strings.ToLower(rand.Text()))
		// A new one would have calls refused until every replica has read it.
		if current := c.current.Load(); current != nil {
			data[tokenKey] = []byte(current.token)
		}
	}
	if maps.EqualFunc(data, secret.Data, bytes.Equal) {
		return secret, nil
	}
	secret.Data = data
	if err := c.cluster.Update(ctx, secret); err != nil {
		return nil, fmt.Errorf("writing Secret %s: %w", key, err)
	}
	slog.Info("issued a certificate for the webhooks", "secret", key.String())
	return secret, nil
}
