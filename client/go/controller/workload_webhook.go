package controller

import (
	"context"
	"encoding/json"
	"reflect"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"podplan/podplanv1"
	"podplan/sdk"
)

const holdTask = "hold this edit for its Rollout"

// workloadWebhook holds the edit of a workload for its Rollout, before any controller can act on it.
type workloadWebhook struct {
	// Answered without the planner, so that its absence blocks only the workloads that have a Rollout.
	hasRollout func(ctx context.Context, workload *podplanv1.ObjectRef) (bool, error)
	hold       func(ctx context.Context, edit *podplanv1.WorkloadEdit) (patch []byte, err error)
	// Fails while podplan is being removed, when nothing would lift a new hold.
	checkInstalled func() error
}

func (w *workloadWebhook) Handle(ctx context.Context, request admission.Request) admission.Response {
	if request.Operation != admissionv1.Update || request.SubResource != "" {
		return admission.Allowed("")
	}
	workload := &podplanv1.ObjectRef{Group: request.Kind.Group, Kind: request.Kind.Kind, Namespace: request.Namespace, Name: request.Name}
	hasRollout, err := w.hasRollout(ctx, workload)
	if err != nil {
		return failed(request, "tell whether this workload has a Rollout", err)
	}
	if !hasRollout {
		return admission.Allowed("")
	}
	edit := &podplanv1.WorkloadEdit{
		Object: sdk.Raw(request.Object.Raw), OldObject: sdk.Raw(request.OldObject.Raw),
		Reserve: !ptr.Deref(request.DryRun, false) && w.checkInstalled() == nil,
	}
	patch, err := w.hold(ctx, edit)
	if err == nil && len(patch) > 0 {
		err = w.checkInstalled()
	}
	if err != nil && !isInert(request.Object.Raw, request.OldObject.Raw) {
		return failed(request, holdTask, err)
	}
	if err != nil || len(patch) == 0 {
		return admission.Allowed("")
	}
	return overriding(request, patch)
}

// isInert reports whether an edit leaves alone all that a hold is made of. Such an edit, like the garbage collector's
// removal of a finalizer, need not wait for a planner.
func isInert(edited, stored []byte) bool {
	var after, before struct {
		Metadata struct{ Labels, Annotations map[string]string }
		Spec     any
	}
	return json.Unmarshal(edited, &after) == nil && json.Unmarshal(stored, &before) == nil && reflect.DeepEqual(after, before)
}
