package controller

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"podplan/sdk"
)

// reviewWebhooks see podplan's own kinds as they are applied.
type reviewWebhooks struct {
	admitter *sdk.Admitter
	// Returns once the API server sends to the webhooks all that the object selects.
	widen func(context.Context, admission.Request) error
	kinds func() *sdk.Kinds
}

// fillDefaults refuses nothing. That is left to the review, which sees the object after every mutation.
func (w reviewWebhooks) fillDefaults(ctx context.Context, request admission.Request) admission.Response {
	// The leader fills in later what is missed here.
	reviewed, _ := w.admitter.ReviewAlone(ctx, request.Object.Raw, request.OldObject.Raw)
	if reviewed.GetPatch() == nil {
		return admission.Allowed("")
	}
	return overriding(request, reviewed.GetPatch().GetRaw())
}

func (w reviewWebhooks) review(ctx context.Context, request admission.Request) admission.Response {
	reviewed, err := w.admitter.Review(ctx, request.Object.Raw, request.OldObject.Raw)
	kind := w.kinds().Find(schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind})
	switch {
	case err != nil && w.kinds().IsWorkload(kind) && !isInvalid(err):
		// A workload can be mended in an outage, as it can while no controller answers.
		return admission.Allowed("").WithWarnings("podplan has not checked this object: " + firstLine(messageOf(err)))
	case err != nil:
		return failed(request, "check this object", err)
	case reviewed.GetRefusal() != nil:
		return admission.Denied(printable(reviewed.GetRefusal().GetMessage()))
	}
	if err := w.widen(ctx, request); err != nil {
		return failed(request, "register for what this object selects", err)
	}
	var warnings []string
	for _, warning := range reviewed.GetPlan().GetWarnings() {
		warnings = append(warnings, firstLine(warning.GetMessage()))
	}
	return admission.Allowed("").WithWarnings(slices.Compact(warnings)...)
}
