package sdk

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	pb "podplan/podplanv1"
)

// WatchNamespaces lets drivers see that a namespace is being deleted, and takes the rights to list and watch
// namespaces. Without it, each subject learns that from one refused creation.
func (s *Store) WatchNamespaces(ctx context.Context) error {
	all := ListingOf(namespaceKind, "", "")
	// The subscription keeps the watch.
	_, err := s.Subscribe([]*pb.Listing{all}, func(*Object) {})
	return errors.Join(err, s.collection(all).ready(ctx))
}

func (s *Store) showsTerminating(namespace string) bool {
	c := s.started(namespaceKind.GroupVersion().String(), namespaceKind.Kind, place{})
	if c == nil {
		return false
	}
	object := c.get(place{name: namespace})
	return object != nil && object.Terminating
}

// withholdCreations leaves the rest of the plan, which may remove the finalizers that the namespace waits for.
func withholdCreations(plan *pb.Plan, namespace string) {
	withhold(plan, func(operation *pb.Operation) bool { return operation.GetVerb() == pb.Verb_VERB_CREATE }, &pb.Wait{
		Code: pb.ReasonCode_REASON_CODE_SUBJECT_DELETED, Verdict: pb.Verdict_VERDICT_HELD,
		Message: fmt.Sprintf("the namespace %s is being deleted, so nothing can be created in it", namespace),
	})
}

func metTerminatingNamespace(outcomes []Outcome) bool {
	return slices.ContainsFunc(outcomes, func(outcome Outcome) bool {
		return apierrors.HasStatusCause(outcome.Err, corev1.NamespaceTerminatingCause)
	})
}
