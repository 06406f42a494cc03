package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const (
	uninstallingKey = "podplan.state/uninstalling"
	// If podplan is still there after this long, the uninstallation has been given up.
	longestUninstall = 2 * time.Minute

	heldKey          = "rollouts.kruise.io/in-progressing"
	releaseFinalizer = "rollouts.kruise.io/rollout"
	mostNamed        = 5
)

var errUninstalling = errors.New("podplan is being uninstalled")

// checkInstalled fails while finalizers must not be put back. A nil registry never does.
func (r *registry) checkInstalled() error {
	if r == nil {
		return nil
	}
	if known := r.installation.Load(); known != nil && time.Since(known.uninstallingAt) < longestUninstall {
		return errUninstalling
	}
	return nil
}

// uninstall sees the ConfigMap that Helm creates before it deletes the release or turns it to shadow mode, and
// so can stop that. A Job would need an image and a node at the worst time.
func (p *process) uninstall(ctx context.Context, request admission.Request) admission.Response {
	var hook metav1.PartialObjectMetadata
	// The advice is an extra.
	_ = json.Unmarshal(request.Object.Raw, &hook)
	advice := printable(hook.Annotations["podplan/advice"])
	if p.hasAdopted(ctx) {
		return admission.Denied("podplan runs workloads that it took from OpenKruise. Run podplan hand-back --all, and then try again. " + advice)
	}
	if _, left := p.leftToRivals(); left == rolloutsGroup || p.rivals.latest().openKruise != nil {
		return admission.Allowed("")
	}
	held, err := p.heldWorkloads(ctx)
	if err == nil && len(held) == 0 && !ptr.Deref(request.DryRun, false) {
		held, err = p.retire(ctx)
	}
	if err != nil {
		return failed(request, "let go of its Rollouts", err)
	}
	if len(held) > mostNamed {
		held = append(held[:mostNamed], fmt.Sprint(len(held)-mostNamed, " more"))
	}
	if len(held) > 0 {
		return admission.Denied("podplan holds " + strings.Join(held, ", ") + " in mid-release, and nothing else would hand them back. " +
			"Finish each release, apply its earlier template, or delete its Rollout to let it run to its end. Then try again. " + advice)
	}
	return admission.Allowed("")
}

func (p *process) hasAdopted(ctx context.Context) bool {
	if p.rivals.latest().openKruise == nil || p.registry.installed().handover != "" {
		return p.registry.installed().handover != ""
	}
	fenced, _ := p.fence.look(ctx)
	return len(fenced) > 0
}

// retire stops every replica's writes and removes the finalizers, unless a release has begun meanwhile.
func (p *process) retire(ctx context.Context) (held []string, err error) {
	if err := p.markUninstalling(ctx, metav1.Now()); err != nil {
		return nil, err
	}
	// By then each replica has read the mark, and a plan that was under way is done.
	time.Sleep(2 * registryInterval)
	if held, err = p.heldWorkloads(ctx); len(held) == 0 && err == nil {
		err = p.removeFinalizers(ctx)
	}
	if len(held) > 0 || err != nil {
		err = errors.Join(err, p.markUninstalling(ctx, metav1.Time{}))
	}
	return held, err
}

// markUninstalling takes the zero time to remove the mark.
func (p *process) markUninstalling(ctx context.Context, since metav1.Time) error {
	patch := encoded(map[string]any{"metadata": map[string]any{"annotations": map[string]any{uninstallingKey: since}}})
	configuration := &registration.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: p.config.WebhookConfig}}
	return p.cluster.Patch(ctx, configuration, client.RawPatch(types.MergePatchType, patch))
}

func (p *process) heldWorkloads(ctx context.Context) (held []string, err error) {
	view := p.registry.view
	holders, err := view.holders(ctx, "")
	if err != nil {
		return nil, err
	}
	hasRollout := map[subjectName]bool{}
	for _, holder := range holders {
		reach := view.kinds().ReachOf(holder)
		hasRollout[subjectName{reach.TargetKind.Kind, holder.Namespace, reach.TargetName}] = true
	}
	for _, kind := range view.kinds().WithRole(isHeld) {
		err = errors.Join(err, storedObjects{p}.each(ctx, kind, func(workload *unstructured.Unstructured) error {
			if name := (subjectName{kind.Kind, workload.GetNamespace(), workload.GetName()}); hasRollout[name] && workload.GetAnnotations()[heldKey] != "" {
				held = append(held, name.String())
			}
			return nil
		}))
	}
	return held, err
}

func (p *process) removeFinalizers(ctx context.Context) (err error) {
	stored := storedObjects{p}
	for _, kind := range p.planning.Client.KnownKinds().WithRole(holdsEdits) {
		err = errors.Join(err, stored.each(ctx, kind, func(holder *unstructured.Unstructured) error {
			position := slices.Index(holder.GetFinalizers(), releaseFinalizer)
			if position < 0 {
				return nil
			}
			return stored.patch(ctx, holder, patchStep{"add", "/metadata/finalizers", slices.Delete(holder.GetFinalizers(), position, position+1)})
		}))
	}
	return err
}
