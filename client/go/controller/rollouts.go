package controller

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"podplan/podplanv1"
	"podplan/sdk"
)

// liveRollouts asks the API server, never a cache: one kubectl apply may create a Rollout and then edit its workload.
type liveRollouts struct {
	cluster client.Client
	view    *sdk.Store
	kinds   func() *sdk.Kinds
}

// govern reports whether a Rollout that is switched on names the workload. If so, it returns once the view has all
// that the hold is planned from.
func (l liveRollouts) govern(ctx context.Context, workload *podplanv1.ObjectRef) (bool, error) {
	kinds, kind := l.kinds(), schema.GroupKind{Group: workload.GetGroup(), Kind: workload.GetKind()}
	if !slices.Contains(kinds.Find(kind).GetAdmissions(), podplanv1.AdmissionRole_ADMISSION_ROLE_IS_HELD) {
		return false, nil
	}
	own, err := l.holders(ctx, workload.GetNamespace())
	own = slices.DeleteFunc(own, func(rollout unstructured.Unstructured) bool { return !kinds.Governs(rollout.Object, workload) })
	if err != nil || len(own) == 0 {
		return false, err
	}
	expected := l.view.NewWrites()
	for position := range own {
		expected.Wrote(&own[position])
	}
	if between, isIndirect := kinds.IntermediateOwner(kind); isIndirect {
		if err := l.expectOwned(ctx, between, workload, expected); err != nil {
			return true, err
		}
	}
	return true, expected.Await(ctx)
}

// holders lists the objects of the kinds that hold edits. A kind that is not served has none.
func (l liveRollouts) holders(ctx context.Context, namespace string) (all []unstructured.Unstructured, err error) {
	for _, kind := range l.kinds().WithRole(podplanv1.AdmissionRole_ADMISSION_ROLE_HOLDS_EDITS) {
		var listed unstructured.UnstructuredList
		mapping, err := l.cluster.RESTMapper().RESTMapping(kind.GroupKind())
		if err == nil {
			listed.SetGroupVersionKind(mapping.GroupVersionKind)
			err = l.cluster.List(ctx, &listed, client.InNamespace(namespace))
		}
		if err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
			return nil, err
		}
		all = append(all, listed.Items...)
	}
	return all, nil
}

// expectOwned matters because a workload that seems to have no pods yet is not held.
func (l liveRollouts) expectOwned(ctx context.Context, kind schema.GroupVersionKind, workload *podplanv1.ObjectRef, expected *sdk.Writes) error {
	var sets metav1.PartialObjectMetadataList
	sets.SetGroupVersionKind(kind)
	if err := l.cluster.List(ctx, &sets, client.InNamespace(workload.GetNamespace())); err != nil {
		return err
	}
	for _, set := range sets.Items {
		if owner := metav1.GetControllerOf(&set); owner != nil && owner.Name == workload.GetName() {
			var seen unstructured.Unstructured
			seen.SetGroupVersionKind(kind)
			seen.SetNamespace(set.Namespace)
			seen.SetName(set.Name)
			seen.SetResourceVersion(set.ResourceVersion)
			expected.Wrote(&seen)
		}
	}
	return nil
}
