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
}

// govern reports whether a Rollout that is switched on names the workload. If so, it returns once the view has all
// that the hold is planned from.
func (l liveRollouts) govern(ctx context.Context, workload *podplanv1.ObjectRef) (bool, error) {
	var rollouts unstructured.UnstructuredList
	mapping, err := l.cluster.RESTMapper().RESTMapping(sdk.Rollout.GroupKind())
	if err == nil {
		rollouts.SetGroupVersionKind(mapping.GroupVersionKind)
		err = l.cluster.List(ctx, &rollouts, client.InNamespace(workload.GetNamespace()))
	}
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return false, nil
	}
	own := slices.DeleteFunc(rollouts.Items, func(rollout unstructured.Unstructured) bool { return !governs(&rollout, workload) })
	if err != nil || len(own) == 0 {
		return false, err
	}
	expected := l.view.NewWrites()
	for position := range own {
		expected.Wrote(&own[position])
	}
	if workload.GetKind() == "Deployment" {
		if err := l.expectReplicaSets(ctx, workload, expected); err != nil {
			return true, err
		}
	}
	return true, expected.Await(ctx)
}

// expectReplicaSets matters because a Deployment that seems to have no pods yet is not held.
func (l liveRollouts) expectReplicaSets(ctx context.Context, deployment *podplanv1.ObjectRef, expected *sdk.Writes) error {
	kind := schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "ReplicaSet"}
	var sets metav1.PartialObjectMetadataList
	sets.SetGroupVersionKind(kind)
	if err := l.cluster.List(ctx, &sets, client.InNamespace(deployment.GetNamespace())); err != nil {
		return err
	}
	for _, set := range sets.Items {
		if owner := metav1.GetControllerOf(&set); owner != nil && owner.Name == deployment.GetName() {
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

func governs(rollout *unstructured.Unstructured, workload *podplanv1.ObjectRef) bool {
	isDisabled, _, _ := unstructured.NestedBool(rollout.Object, "spec", "disabled")
	if isDisabled || rollout.GetDeletionTimestamp() != nil {
		return false
	}
	// The paths of v1beta1 and v1alpha1.
	return slices.ContainsFunc([][]string{{"spec", "workloadRef"}, {"spec", "objectRef", "workloadRef"}}, func(path []string) bool {
		field, _, _ := unstructured.NestedFieldNoCopy(rollout.Object, path...)
		reference, _ := field.(map[string]any)
		return reference["kind"] == workload.GetKind() && reference["name"] == workload.GetName()
	})
}
