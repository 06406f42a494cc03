package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"podplan/podplanv1"
	"podplan/sdk"
)

// The garbage collector reads an owner in the version that its dependant names. Any but the stored one would take the
// conversion webhook.

func isStale(apiVersion, kind string, stored schema.GroupVersionKind) bool {
	named := schema.FromAPIVersionAndKind(apiVersion, kind)
	return named.GroupKind() == stored.GroupKind() && named != stored
}

// repointOwners has all that the objects of a kind own name them in the stored version.
func (s storedObjects) repointOwners(ctx context.Context, owner *podplanv1.Kind, version string) (err error) {
	kinds, stored := s.planning.Client.KnownKinds(), kindOf(owner).GroupKind().WithVersion(version)
	for _, right := range owner.GetRights() {
		if relation := right.GetRelation(); relation != podplanv1.Relation_RELATION_OWNED && relation != podplanv1.Relation_RELATION_LABELLED {
			continue
		}
		owned := kinds.Find(schema.GroupKind{Group: right.GetKind().GetGroup(), Kind: right.GetKind().GetKind()})
		failure := s.each(ctx, kindOf(owned), func(object *unstructured.Unstructured) error {
			var steps []any
			for position, reference := range object.GetOwnerReferences() {
				if isStale(reference.APIVersion, reference.Kind, stored) {
					steps = append(steps, patchStep{"replace", fmt.Sprintf("/metadata/ownerReferences/%d/apiVersion", position), stored.GroupVersion().String()})
				}
			}
			if len(steps) == 0 {
				return nil
			}
			return s.patch(ctx, object, steps...)
		})
		// The rights over some kinds are optional, and without them the controller has made none.
		if !apierrors.IsForbidden(failure) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// hasStalePods goes by the view, and so costs the API server nothing. It finds pods that were made during a migration.
func (s storedObjects) hasStalePods(ctx context.Context, owner *podplanv1.Kind, version string) (bool, error) {
	stored := kindOf(owner).GroupKind().WithVersion(version)
	pods, err := s.planning.Store.List(ctx, sdk.ListingOf(schema.GroupVersionKind{Version: "v1", Kind: "Pod"}, metav1.NamespaceAll, ""))
	return slices.ContainsFunc(pods, func(pod *sdk.Object) bool {
		return slices.ContainsFunc(pod.Owners, func(reference sdk.Owner) bool { return isStale(reference.APIVersion, reference.Kind, stored) })
	}), err
}
