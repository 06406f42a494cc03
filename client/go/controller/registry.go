package controller

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"podplan/rules"
	"podplan/sdk"
)

const (
	registryInterval = 2 * time.Second
	registeredKey    = "podplan.state/registered"
	// The API server gives up on a write after 34 seconds, so an admitted object is stored by then or never.
	longestPending = 35 * time.Second
	// After one replica has seen an object, the others are given this long.
	shortestPending = 5 * time.Second
)

// registry keeps the entries of the two webhook configurations. Any replica widens them, and the leader narrows them.
// It touches neither unless the validating one has [rules.Settings].
type registry struct {
	*process
	view view

	// Nil until the first reading. Settings outlast their configuration.
	installation atomic.Pointer[installation]
	reading      sync.Mutex
	widenings    widenings
}

// installation is what the validating configuration says.
type installation struct {
	settings       *rules.Settings
	uninstallingAt time.Time
	// The values of [handoverKey] and [acknowledgedKey], and when the first was seen to change.
	handover, acknowledged string
	handoverAt             time.Time
}

// registered is the annotation that says what a configuration's entries were made from. Comparing the entries
// themselves would start a fight with clusters that add to them.
type registered struct {
	Hash     string `json:"hash"`
	Revision int64  `json:"revision,omitempty"`
	// IsLeft means that the entries leave all to OpenKruise.
	IsLeft  bool          `json:"left,omitempty"`
	Pending []pendingTerm `json:"pending,omitempty"`
}

// pendingTerm is of an object that has been admitted, and may not be stored yet.
type pendingTerm struct {
	rules.Term
	Since metav1.Time `json:"since"`
}

func newRegistry(p *process) *registry {
	return &registry{
		process: p, view: view{p.planning.Store, p.planning.Client.KnownKinds}, widenings: widenings{turn: make(chan struct{}, 1)},
	}
}

func (r *registry) follow(ctx context.Context) {
	poll(ctx, registryInterval, "cannot read the webhooks' settings", func(ctx context.Context) error {
		validating, err := r.read(ctx)
		// Configurations that were made anew must not wait for a leader to be elected.
		if err == nil && validating.Name != "" && len(validating.Webhooks) == 0 && r.readiness.check() == nil {
			err = r.keep(ctx)
		}
		return err
	})
}

func (r *registry) lead(ctx context.Context) {
	r.certificates.await(ctx)
	poll(ctx, registryInterval, "cannot keep the webhooks' rules", func(ctx context.Context) error {
		return errors.Join(r.keep(ctx), r.acknowledge(ctx))
	})
}

func (r *registry) keep(ctx context.Context) error {
	// A replica that starts reports that by itself.
	if _, err := r.sync(ctx, nil); !errors.Is(err, errUnreachable) {
		return err
	}
	return nil
}

// isWrittenByHand tells that the entries are someone else's, so their paths have no token.
func (r *registry) isWrittenByHand() bool {
	known := r.installation.Load()
	return known != nil && known.settings == nil
}

func (r *registry) settings() *rules.Settings {
	if known := r.installation.Load(); known != nil {
		return known.settings
	}
	return nil
}

// get leaves an object without a name if it is missing, or not for this controller's account to read.
func (r *registry) get(ctx context.Context, configuration client.Object) error {
	if r.config.WebhookConfig == "" {
		return nil
	}
	err := r.cluster.Get(ctx, client.ObjectKey{Name: r.config.WebhookConfig}, configuration)
	if apierrors.IsForbidden(err) && r.settings() == nil {
		return nil
	}
	return client.IgnoreNotFound(err)
}

func (r *registry) read(ctx context.Context) (validating *registration.ValidatingWebhookConfiguration, err error) {
	// An earlier reading must not replace a later one.
	r.reading.Lock()
	defer r.reading.Unlock()
	validating = new(registration.ValidatingWebhookConfiguration)
	if err := r.get(ctx, validating); err != nil {
		return nil, err
	}
	var found installation
	if known := r.installation.Load(); known != nil {
		found = *known
	}
	if text, isSet := validating.Annotations[rules.SettingsKey]; isSet {
		if found.settings, err = rules.ParseSettings(text); err != nil {
			return nil, fmt.Errorf("the annotation %s of ValidatingWebhookConfiguration %s: %w", rules.SettingsKey, validating.Name, err)
		}
		// Without a readable time, nobody is uninstalling.
		found.uninstallingAt, _ = time.Parse(time.RFC3339, validating.Annotations[uninstallingKey])
		if handover := validating.Annotations[handoverKey]; handover != found.handover {
			found.handover, found.handoverAt = handover, time.Now()
		}
		found.acknowledged = validating.Annotations[acknowledgedKey]
	}
	r.installation.Store(&found)
	return validating, nil
}

// sync writes the entries for the stored objects and the admitted ones. It returns the revision that has them all, or 0
// if there is no configuration to write.
func (r *registry) sync(ctx context.Context, admitted []rules.Term) (revision int64, err error) {
	for {
		if revision, err = r.syncOnce(ctx, admitted); !apierrors.IsConflict(err) || ctx.Err() != nil {
			return revision, err
		}
	}
}

func (r *registry) syncOnce(ctx context.Context, admitted []rules.Term) (int64, error) {
	var mutating registration.MutatingWebhookConfiguration
	validating, err := r.read(ctx)
	if err != nil || r.settings() == nil {
		return 0, err
	}
	if err := r.get(ctx, &mutating); err != nil {
		return 0, err
	}
	next, err := r.draft(ctx, &mutating, validating, admitted)
	if err == nil && next.needsProof {
		if err = r.prove(ctx, &mutating, next.mutating); err == nil {
			next, err = r.draft(ctx, &mutating, validating, admitted)
		}
	}
	if err == nil && next.mutating != nil {
		// A view that lags would drop what another replica has registered, and has since stopped being pending.
		if err = r.view.store.CatchUp(ctx, r.view.listings("", selectingRoles...)...); err == nil {
			next, err = r.draft(ctx, &mutating, validating, admitted)
		}
	}
	if err == nil && next.mutating != nil {
		err = r.cluster.Update(ctx, next.mutating)
	}
	if err == nil && next.validating != nil {
		err = r.cluster.Update(ctx, next.validating)
	}
	return next.revision, err
}

// prove adds nothing but the probe, and fails until the API server can reach a replica by it.
func (r *registry) prove(ctx context.Context, stored, wanted *registration.MutatingWebhookConfiguration) error {
	probe := wanted.Webhooks[len(wanted.Webhooks)-1]
	probe.ClientConfig = r.settings().Address(probe.ClientConfig.CABundle, rules.Probe, r.certificates.current.Load().token, "1")
	if !slices.ContainsFunc(stored.Webhooks, func(entry registration.MutatingWebhook) bool { return entry.Name == probe.Name }) {
		stored.Webhooks = append(stored.Webhooks, probe)
		if err := r.cluster.Update(ctx, stored); err != nil {
			return err
		}
	}
	if revision, err := r.probe(ctx); revision == 0 {
		return errors.Join(errUnreachable, err)
	}
	return nil
}

// draft has the configurations that must be written.
type draft struct {
	mutating   *registration.MutatingWebhookConfiguration
	validating *registration.ValidatingWebhookConfiguration
	revision   int64
	// The first entries would refuse pods or edits, or replace entries that work, while no replica is reachable.
	needsProof bool
}

func (r *registry) draft(
	ctx context.Context, mutating *registration.MutatingWebhookConfiguration, validating *registration.ValidatingWebhookConfiguration,
	admitted []rules.Term,
) (next draft, err error) {
	state := registeredIn(mutating)
	wanted, err := r.rules(ctx, &state, admitted)
	if err != nil {
		return next, err
	}
	if entries := wanted.Mutating(); mutating.Name != "" {
		changed := mutating.DeepCopy()
		isFirst := state.Hash == "" || state.IsLeft && !wanted.LeavesAll
		next.needsProof, state.IsLeft = isFirst && len(wanted.Terms)+len(mutating.Webhooks) > 0, wanted.LeavesAll
		if hash := hashOf(entries); hash != state.Hash || len(mutating.Webhooks) != len(entries)+1 {
			state.Hash, state.Revision = hash, mutating.Generation+1
			changed.Webhooks = append(entries, wanted.Probe(state.Revision))
		}
		if next.revision = state.Revision; state.storeIn(changed) {
			next.mutating = changed
		}
	}
	entries, changed := wanted.Validating(), validating.DeepCopy()
	changed.Webhooks = entries
	if isNew := (registered{Hash: hashOf(entries)}).storeIn(changed); validating.Name != "" && (isNew || len(validating.Webhooks) != len(entries)) {
		next.validating = changed
	}
	return next, nil
}

// rules also brings the pending terms up to date.
func (r *registry) rules(ctx context.Context, state *registered, admitted []rules.Term) (rules.Rules, error) {
	identity := r.certificates.current.Load()
	if identity == nil {
		return rules.Rules{}, errNoCertificate
	}
	terms, hasHolders, err := r.view.terms(ctx)
	evictions, evictionsErr := r.view.evictions(ctx)
	state.Pending = slices.DeleteFunc(state.Pending, func(pending pendingTerm) bool {
		age := time.Since(pending.Since.Time)
		return age > longestPending || age > shortestPending && containsTerm(terms, pending.Term) || containsTerm(admitted, pending.Term)
	})
	for _, term := range admitted {
		state.Pending = append(state.Pending, pendingTerm{term, metav1.Now()})
	}
	wanted := rules.Rules{
		Settings: r.settings(), Kinds: r.view.kinds(), Namespace: r.config.Namespace, Bundle: identity.bundle, Token: identity.token,
		Terms: terms, Evictions: evictions, HasFinalizers: hasHolders,
		OrdersLaunches: sdk.OrdersLaunches(r.config.Options),
	}
	wanted.HasAdopted = r.hasAdopted(ctx)
	wanted.LeavesAll, wanted.LeftGroup = r.leftToRivals()
	if wanted.LeavesAll {
		wanted.Terms, state.Pending = nil, nil
		return wanted, nil
	}
	if wanted.LeftGroup != "" {
		wanted.Terms, wanted.HasFinalizers = slices.DeleteFunc(wanted.Terms, func(term rules.Term) bool { return term.IsEdit }), false
	}
	for _, pending := range state.Pending {
		wanted.Terms = append(wanted.Terms, pending.Term)
		wanted.IsFresh, wanted.HasFinalizers = wanted.IsFresh || !pending.IsEdit, wanted.HasFinalizers || pending.IsEdit
	}
	return wanted, errors.Join(err, evictionsErr)
}

func containsTerm(terms []rules.Term, term rules.Term) bool {
	return slices.ContainsFunc(terms, func(other rules.Term) bool { return reflect.DeepEqual(other, term) })
}

// registeredIn takes an annotation that cannot be read for none, so that all is written anew.
func registeredIn(configuration client.Object) (state registered) {
	if json.Unmarshal([]byte(configuration.GetAnnotations()[registeredKey]), &state) != nil {
		return registered{}
	}
	return state
}

// storeIn tells whether that changed the configuration.
func (state registered) storeIn(configuration client.Object) bool {
	return annotate(configuration, registeredKey, string(encoded(state)))
}

func annotate(object client.Object, key, value string) (isChanged bool) {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	isChanged, annotations[key] = annotations[key] != value, value
	object.SetAnnotations(annotations)
	return isChanged
}

func hashOf(value any) string { return fmt.Sprintf("%x", sha256.Sum256(encoded(value)))[:16] }

// encoded takes only types that always encode.
func encoded(value any) []byte {
	text, _ := json.Marshal(value)
	return text
}

var (
	errNoCertificate = errors.New("the webhooks have no certificate yet")
	errUnreachable   = errors.New("the API server cannot reach a replica yet")
)
