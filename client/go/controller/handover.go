package controller

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"podplan/sdk"
)

// To move a whole cluster, the command line sets handoverKey on the validating configuration. With any value podplan
// admits beside OpenKruise, so that no pod falls between the two. The leader copies the value to acknowledgedKey once it
// is in force.
const (
	handoverKey     = "podplan.state/handover"
	acknowledgedKey = "podplan.state/handover-seen"
	standingBack    = "standing-back"
)

var errStandingBack = errors.New("the cluster is moving between OpenKruise and podplan; podplan adopt --all or hand-back --all finishes that")

// installed is empty without webhooks.
func (r *registry) installed() installation {
	if r == nil {
		return installation{}
	}
	return ptr.Deref(r.installation.Load(), installation{})
}

// mayWrite says why the objects of an API group are not all podplan's to write now, if that is so.
func (p *process) mayWrite(group string) error {
	if p.registry.installed().handover == standingBack {
		return errStandingBack
	}
	return cmp.Or(p.registry.checkInstalled(), p.rivals.latest().over(group))
}

// owns is the drivers' [sdk.Config.Owns].
func (p *process) owns(ctx context.Context, subject *sdk.Object) (time.Time, error) {
	err := p.mayWrite(schema.FromAPIVersionAndKind(subject.APIVersion, subject.Kind).Group)
	if errors.Is(err, errOpenKruise) && p.fence.has(subject.UID) {
		return p.fence.holdsSince(ctx, subject.UID)
	}
	rivals, handover := p.rivals.latest().changedAt, p.registry.installed().handoverAt
	if rivals.After(handover) {
		return rivals, err
	}
	return handover, err
}

// leftToRivals says which admissions are theirs: all, or those of one API group.
func (p *process) leftToRivals() (all bool, group string) {
	seen := p.rivals.latest()
	if p.registry.installed().handover != "" {
		return false, ""
	}
	if seen.rollouts != nil {
		group = rolloutsGroup
	}
	return seen.openKruise != nil, group
}

// acknowledge is the leader's.
func (r *registry) acknowledge(ctx context.Context) error {
	known := r.installed()
	if known.handover == "" || known.handover == known.acknowledged {
		return nil
	}
	if known.handover != standingBack {
		revision, err := r.sync(ctx, nil)
		if err = cmp.Or(err, r.awaitRevision(ctx, revision)); err != nil {
			return err
		}
	}
	path := func(key string) string { return "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1") }
	steps := []patchStep{{"test", path(handoverKey), known.handover}, {"add", path(acknowledgedKey), known.handover}}
	configuration := &registration.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: r.config.WebhookConfig}}
	return r.cluster.Patch(ctx, configuration, client.RawPatch(types.JSONPatchType, encoded(steps)))
}
