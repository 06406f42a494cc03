package controller

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"podplan/rules"
	"podplan/sdk"
)

const (
	defaultAdmissionTimeout = 10 * time.Second
	longestAdmissionTimeout = 30 * time.Second
)

// detailKey finds the segment of a webhook's path after the token, in the context of its call.
type detailKey struct{}

func detailOf(ctx context.Context) string {
	detail, _ := ctx.Value(detailKey{}).(string)
	return detail
}

// startAdmitting keeps the certificates and serves the webhooks. It registers them once the options are checked.
func (p *process) startAdmitting(ctx context.Context, isChecked <-chan struct{}) error {
	hasWebhooks := p.config.WebhookListen != ""
	if hasWebhooks || p.config.PlannerSecrets != "" {
		p.readiness.add(p.certificates.readiness)
		go p.certificates.run(ctx)
	}
	if !hasWebhooks {
		p.hasRules.pass()
		return nil
	}
	if _, err := p.serverTLS(nil); err != nil {
		return err
	}
	p.registry = newRegistry(p)
	admitter, isRegistered := sdk.NewAdmitter(p.planning), p.readiness.await("the webhooks are not registered yet")
	go p.registry.follow(ctx)
	go func() {
		select {
		case <-isChecked:
			p.register(ctx, admitter, sync.OnceFunc(isRegistered.pass))
			p.hasRules.pass()
		case <-ctx.Done():
		}
	}()
	secure := &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: p.serverTLS}
	return p.listeners.serve("webhook", p.config.WebhookListen, p.webhooks(admitter), secure)
}

// register is the last step before the replica is ready, so whoever waits for that finds the rules in place. Only where
// the first rules could refuse something does it turn ready before them.
func (p *process) register(ctx context.Context, admitter *sdk.Admitter, turnReady func()) {
	p.certificates.await(ctx)
	if p.rivals != nil {
		select {
		case <-p.rivals.isRead.done:
		case <-ctx.Done():
		}
	}
	var revision int64
	retry(ctx, time.Second/5, "cannot register the webhooks yet", func(ctx context.Context) error {
		// Until a migration is over, listing needs the conversion webhook, which needs a ready replica.
		if anyListsByWebhook(ctx, p.cluster, p.planning.Client.Kinds(ctx)) {
			turnReady()
		}
		err := admitter.Warm(ctx)
		if err == nil {
			revision, err = p.registry.sync(ctx, nil)
		}
		if err == nil || errors.Is(err, errUnreachable) {
			turnReady()
		}
		return err
	})
	if revision > 0 {
		ctx, cancel := context.WithTimeout(ctx, registryInterval)
		defer cancel()
		// By then the API server has the rules even if it cannot reach a replica yet, and they fail closed.
		_ = p.registry.awaitRevision(ctx, revision)
	}
}

// serverTLS reads the clients' authority for each connection, so that replacing it needs no restart.
func (p *process) serverTLS(*tls.ClientHelloInfo) (config *tls.Config, err error) {
	config = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: p.certificates.get}
	if p.config.WebhookClientCA != "" {
		// The API server has no certificate for conversions.
		config.ClientAuth = tls.VerifyClientCertIfGiven
		config.ClientCAs, err = cert.NewPool(p.config.WebhookClientCA)
	}
	return config, err
}

func (p *process) webhooks(admitter *sdk.Admitter) http.Handler {
	place := podStage{task: "place this pod for its WorkloadSpread", concerns: admitter.Selects, batches: newBatcher(admitter.Spread)}
	inject := podStage{task: "inject this pod's sidecars or launch order", concerns: admitter.Selects, batches: newBatcher(admitter.Inject)}
	view := view{p.planning.Store, p.planning.Client.KnownKinds}
	reviews := reviewWebhooks{admitter: admitter, widen: p.registry.widen, kinds: view.kinds}
	hooks := http.NewServeMux()
	for name, handler := range map[string]admission.Handler{
		rules.NewPod:         &podWebhook{catchUp: view.catchUpForPods, stages: []podStage{place, inject}},
		rules.NewPodSidecars: &podWebhook{catchUp: view.catchUpForPods, stages: []podStage{inject}},
		rules.WorkloadEdit: &workloadWebhook{
			hasRollout: view.hasRollout, hold: admitter.Edit, checkInstalled: p.registry.checkInstalled,
		},
		rules.Disruption:       &disruptionWebhook{cluster: p.cluster, hasBudgets: view.hasBudgets, reserve: admitter.Guard},
		rules.Defaults:         admission.HandlerFunc(reviews.fillDefaults),
		rules.Review:           admission.HandlerFunc(reviews.review),
		rules.OwnWrite:         admission.HandlerFunc(disownWrite),
		rules.Probe:            admission.HandlerFunc(answerProbe),
		rules.DefinitionEdit:   admission.HandlerFunc(p.keepVersions),
		rules.DefinitionDelete: admission.HandlerFunc(p.protectObjects),
		rules.Uninstall:        admission.HandlerFunc(p.uninstall),
	} {
		hook := p.authenticated(withinTimeout(&admission.Webhook{Handler: p.unlessLeft(name, handler)}))
		for _, rest := range []string{"", "/{token}", "/{token}/{detail}"} {
			hooks.Handle("POST /"+name+rest, hook)
		}
	}
	// It tells a caller nothing that the caller has not sent.
	hooks.Handle("POST /"+convertPath, withinTimeout(conversionWebhook{p.planning.Client}))
	return hooks
}

// unlessLeft passes what is a rival's to admit, for entries that are written by hand. The others are not called for that.
func (p *process) unlessLeft(name string, next admission.Handler) admission.Handler {
	return admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		all, group := p.leftToRivals()
		isLeft := all || group != "" && (name == rules.WorkloadEdit || request.Kind.Group == group)
		if isLeft && p.registry.isWrittenByHand() && name != rules.OwnWrite {
			return admission.Allowed("")
		}
		return next.Handle(ctx, request)
	})
}

// authenticated keeps others from reading sidecars' variables in an answer, and from making reservations.
func (p *process) authenticated(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Without a certificate there would have been no connection.
		hasToken := subtle.ConstantTimeCompare([]byte(r.PathValue("token")), []byte(p.certificates.current.Load().token)) == 1
		switch {
		case p.config.WebhookClientCA != "" && len(r.TLS.VerifiedChains) == 0:
			http.Error(w, "a client certificate is required", http.StatusUnauthorized)
		case !hasToken && !p.registry.isWrittenByHand():
			http.Error(w, "only the API server may call this, by the path in podplan's webhook configuration", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), detailKey{}, r.PathValue("detail"))))
		}
	})
}

func withinTimeout(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), budgetOf(r.URL.Query().Get("timeout")))
		defer cancel()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// budgetOf ends before the API server's timeout does, so that the user reads the cause.
func budgetOf(timeout string) time.Duration {
	total, err := time.ParseDuration(timeout)
	if err != nil || total <= 0 {
		total = defaultAdmissionTimeout
	}
	total = min(total, longestAdmissionTimeout)
	return total - min(total/5, 2*time.Second)
}
