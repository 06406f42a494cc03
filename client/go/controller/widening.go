package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"podplan/rules"
	"podplan/sdk"
)

const (
	probeInterval = 10 * time.Millisecond
	// A probe reaches one API server. The others, which watch the same storage, are given this long.
	otherServers = 50 * time.Millisecond
)

// widenings lets the objects that are admitted together share one write of the rules.
type widenings struct {
	turn    chan struct{}
	mutex   sync.Mutex
	waiting []*widening
}

// widening is read and filled in only by the holder of the turn.
type widening struct {
	term      rules.Term
	isWritten bool
	revision  int64
}

// widen returns once the API server sends to the webhooks all that an object selects. It runs before the object is
// stored, so no pod or edit that follows it in a manifest can slip past.
func (r *registry) widen(ctx context.Context, request admission.Request) error {
	if ptr.Deref(request.DryRun, false) || r.settings() == nil {
		return nil
	}
	kind := schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind}
	term, err := r.termIn(ctx, kind, request.Object.Raw)
	if term == nil {
		return err
	}
	if before, _ := r.termIn(ctx, kind, request.OldObject.Raw); reflect.DeepEqual(before, term) {
		return nil
	}
	revision, err := r.register(ctx, &widening{term: *term})
	if revision == 0 || err != nil {
		return err
	}
	if err := r.awaitRevision(ctx, revision); err != nil {
		return err
	}
	time.Sleep(otherServers)
	return nil
}

func (r *registry) termIn(ctx context.Context, kind schema.GroupKind, text []byte) (*rules.Term, error) {
	roles := r.view.kinds().Find(kind).GetAdmissions()
	position := slices.IndexFunc(selectingRoles, func(role admissionRole) bool { return slices.Contains(roles, role) })
	if position < 0 || len(text) == 0 {
		return nil, nil
	}
	var content map[string]any
	if err := json.Unmarshal(text, &content); err != nil {
		return nil, err
	}
	object, err := sdk.Encode(content)
	if err != nil {
		return nil, err
	}
	return r.view.termOf(ctx, selectingRoles[position], object)
}

func (r *registry) register(ctx context.Context, own *widening) (int64, error) {
	w := &r.widenings
	w.mutex.Lock()
	w.waiting = append(w.waiting, own)
	w.mutex.Unlock()
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	if own.isWritten {
		return own.revision, nil
	}
	w.mutex.Lock()
	// An earlier turn may have taken this one, and failed.
	batch := append(slices.DeleteFunc(w.waiting, func(other *widening) bool { return other == own }), own)
	w.waiting = nil
	w.mutex.Unlock()
	var terms []rules.Term
	for _, each := range batch {
		terms = append(terms, each.term)
	}
	revision, err := r.sync(ctx, terms)
	for _, each := range batch {
		each.isWritten, each.revision = err == nil, revision
	}
	return revision, err
}

// awaitRevision returns once the API server calls the webhooks by that revision of the entries, or a later one.
func (r *registry) awaitRevision(ctx context.Context, revision int64) error {
	var failure error
	err := wait.PollUntilContextCancel(ctx, probeInterval, true, func(ctx context.Context) (bool, error) {
		var inForce int64
		inForce, failure = r.probe(ctx)
		return inForce >= revision, nil
	})
	if err != nil {
		return fmt.Errorf("the API server has not taken up the new rules (%v): %w", failure, err)
	}
	return nil
}

// probe returns the revision in force, or 0. It stores nothing.
func (r *registry) probe(ctx context.Context) (int64, error) {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
		Namespace: r.config.Namespace, Name: "podplan-probe", Labels: map[string]string{rules.ProbeLabel: "true"},
	}}
	err := r.cluster.Create(ctx, lease, client.DryRunAll)
	if err != nil {
		// The API server's message has the webhook's path.
		return 0, errors.New(strings.ReplaceAll(err.Error(), r.certificates.current.Load().token, "TOKEN"))
	}
	revision, _ := strconv.ParseInt(lease.Annotations[rules.ProbeLabel], 10, 64)
	return revision, nil
}

func answerProbe(ctx context.Context, request admission.Request) admission.Response {
	return patchedWith(request, []patchStep{{"add", "/metadata/annotations", map[string]string{rules.ProbeLabel: detailOf(ctx)}}})
}
