package controller

import (
	"context"
	"errors"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"podplan/podplanv1"
	"podplan/rules"
	"podplan/sdk"
)

// podStage is one mutation of a new pod.
type podStage struct {
	// What it does, to follow "cannot".
	task string
	// Answered without the planner, so that its absence blocks only the pods that need it.
	concerns func(context.Context, *podplanv1.Admission) (bool, error)
	batches  *batcher
}

// podWebhook passes a new pod through its stages, each working on the result of the one before.
type podWebhook struct {
	stages []podStage
	// Returns once the view has every object that could select a pod of the namespace.
	catchUp func(ctx context.Context, namespace string) error
}

func (w *podWebhook) Handle(ctx context.Context, request admission.Request) admission.Response {
	isNewPod := request.Operation == admissionv1.Create && request.Kind.Kind == "Pod" && request.SubResource == ""
	if !isNewPod {
		return admission.Allowed("")
	}
	if detailOf(ctx) == rules.Fresh {
		if err := w.catchUp(ctx, request.Namespace); err != nil {
			return failed(request, "tell what selects this pod", err)
		}
	}
	pod := request.Object.Raw
	var combined jsonpatch.Patch
	for _, stage := range w.stages {
		result, err := stage.run(ctx, &podplanv1.Admission{
			Pod:       sdk.Raw(pod),
			RequestId: string(request.UID),
			Namespace: request.Namespace,
			DryRun:    ptr.Deref(request.DryRun, false),
		})
		if err != nil {
			return failed(request, stage.task, err)
		}
		if refusal := result.GetRefusal(); refusal != nil {
			return admission.Denied(printable(refusal.GetMessage()))
		}
		if patch := result.GetPatch().GetRaw(); len(patch) > 0 {
			steps, err := jsonpatch.DecodePatch(patch)
			if err == nil {
				pod, err = steps.Apply(pod)
			}
			if err != nil {
				// The library's error may quote the patch, and so env values.
				return failed(request, stage.task, errors.New("the planner's patch does not fit the pod"))
			}
			combined = append(combined, steps...)
		}
	}
	if len(combined) == 0 {
		return admission.Allowed("")
	}
	return patchedWith(request, combined)
}

func (s podStage) run(ctx context.Context, pod *podplanv1.Admission) (*podplanv1.AdmissionResult, error) {
	if isConcerned, err := s.concerns(ctx, pod); err != nil || !isConcerned {
		return nil, err
	}
	return s.batches.submit(ctx, pod)
}
