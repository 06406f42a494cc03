package controller

import (
	"context"
	"encoding/json"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"podplan/podplanv1"
	"podplan/rules"
	"podplan/sdk"
)

const eviction = "eviction"

// disruptionWebhook holds the eviction, deletion or change of a pod against its budgets.
type disruptionWebhook struct {
	cluster    client.Reader
	hasBudgets func(ctx context.Context, namespace string, isFresh bool) (bool, error)
	reserve    func(context.Context, sdk.Disruption) (*podplanv1.Reason, error)
}

func (w *disruptionWebhook) Handle(ctx context.Context, request admission.Request) admission.Response {
	var response admission.Response
	switch refusal, err := w.review(ctx, request); {
	case err != nil:
		response = failed(request, "hold this against the pod's budget", err)
	case refusal != nil:
		response = admission.Denied(printable(refusal.GetMessage()))
	default:
		return admission.Allowed("")
	}
	if request.SubResource == eviction {
		// At any other status, kubectl drain gives up.
		response.Result.Code, response.Result.Reason = http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests
	}
	return response
}

func (w *disruptionWebhook) review(ctx context.Context, request admission.Request) (*podplanv1.Reason, error) {
	if hasBudgets, err := w.hasBudgets(ctx, request.Namespace, detailOf(ctx) == rules.Fresh); !hasBudgets {
		return nil, err
	}
	disruption := sdk.Disruption{
		Stored: request.OldObject.Raw, Submitted: request.Object.Raw, Subresource: request.SubResource, DryRun: ptr.Deref(request.DryRun, false),
	}
	if request.SubResource == eviction {
		pod, err := w.storedPod(ctx, request)
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		disruption.Stored, disruption.Submitted, disruption.DryRun = pod, nil, disruption.DryRun || isDryEviction(request.Object.Raw)
	}
	return w.reserve(ctx, disruption)
}

// storedPod asks the API server: in a view that lags, a pod that serves may still be starting, and so free to evict.
func (w *disruptionWebhook) storedPod(ctx context.Context, request admission.Request) ([]byte, error) {
	var pod unstructured.Unstructured
	pod.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Pod"))
	if err := w.cluster.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: request.Name}, &pod); err != nil {
		return nil, err
	}
	return pod.MarshalJSON()
}

// isDryEviction reads the body, where kubectl drain --dry-run=server says so.
func isDryEviction(text []byte) bool {
	var body policyv1.Eviction
	return json.Unmarshal(text, &body) == nil && body.DeleteOptions != nil && len(body.DeleteOptions.DryRun) > 0
}
