package controller

import (
	"context"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// definitionIn is empty for what is not an object.
func definitionIn(text []byte) definition {
	found := definition{&unstructured.Unstructured{}}
	_ = found.UnmarshalJSON(text)
	return found
}

// keepVersions keeps what the leader has made of a definition when its file is applied again.
func (p *process) keepVersions(_ context.Context, request admission.Request) admission.Response {
	applied, stored := definitionIn(request.Object.Raw), definitionIn(request.OldObject.Raw)
	if !applied.isOwn() || stored.GetAnnotations()[schemaKey] == "" || !stored.hasWebhook() {
		return admission.Allowed("")
	}
	if err := (definition{stored.DeepCopy()}).storeAs(applied.GetAnnotations()[storageKey]); err != nil {
		return admission.Denied(err.Error())
	}
	if len(applied.versions()) < len(stored.versions()) {
		// The API server would refuse this too, and takes no patch from one schema to two.
		return admission.Denied("podplan now serves both API versions of " + stored.GetName() + ", and keeps it up to date. " +
			"There is no need to apply it again. To keep it in Git all the same, use the file in deploy/crds/both.")
	}
	var steps []patchStep
	for _, key := range []string{"versions", "conversion"} {
		if !reflect.DeepEqual(applied.spec()[key], stored.spec()[key]) {
			steps = append(steps, patchStep{"add", "/spec/" + key, stored.spec()[key]})
		}
	}
	if len(steps) == 0 {
		return admission.Allowed("")
	}
	return overriding(request, encoded(steps))
}

// protectObjects refuses to delete a workload's definition while it has objects, whose pods and claims would go too.
func (p *process) protectObjects(ctx context.Context, request admission.Request) admission.Response {
	stored := definitionIn(request.OldObject.Raw)
	kind, _, _ := unstructured.NestedString(stored.Object, "spec", "names", "kind")
	served, err := p.planning.Store.Served(schema.GroupVersionKind{Group: fmt.Sprint(stored.spec()["group"]), Version: stored.storageVersion(), Kind: kind})
	var objects metav1.PartialObjectMetadataList
	if !served.Empty() {
		objects.SetGroupVersionKind(served)
		err = p.cluster.List(ctx, &objects, client.Limit(1))
	}
	if err != nil {
		return failed(request, "tell whether this definition has objects", err)
	}
	if len(objects.Items) == 0 {
		return admission.Allowed("")
	}
	first := subjectName{kind, objects.Items[0].Namespace, objects.Items[0].Name}
	return admission.Denied(fmt.Sprintf("%s still has objects, such as %s, and their pods and claims would be deleted with it. Delete them first.",
		stored.GetName(), first))
}
