package controller

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"podplan/podplanv1"
	"podplan/rules"
	"podplan/sdk"
)

type admissionRole = podplanv1.AdmissionRole

const (
	injectsPods = podplanv1.AdmissionRole_ADMISSION_ROLE_INJECTS_PODS
	placesPods  = podplanv1.AdmissionRole_ADMISSION_ROLE_PLACES_PODS
	holdsEdits  = podplanv1.AdmissionRole_ADMISSION_ROLE_HOLDS_EDITS
	guardsPods  = podplanv1.AdmissionRole_ADMISSION_ROLE_GUARDS_PODS
	isHeld      = podplanv1.AdmissionRole_ADMISSION_ROLE_IS_HELD
	isReviewed  = podplanv1.AdmissionRole_ADMISSION_ROLE_IS_REVIEWED
)

// selectingRoles are those of the kinds whose objects decide what must reach a webhook.
var selectingRoles = []admissionRole{injectsPods, placesPods, holdsEdits, guardsPods}

// view answers the webhooks' questions about the objects that select pods and workloads.
type view struct {
	store *sdk.Store
	kinds func() *sdk.Kinds
}

// listings describes the objects with these roles that can act in a namespace, or in all.
func (v view) listings(namespace string, roles ...admissionRole) (all []*podplanv1.Listing) {
	for _, role := range roles {
		for _, kind := range v.kinds().WithRole(role) {
			listing := sdk.ListingOf(kind, "", "")
			if v.kinds().Find(kind.GroupKind()).GetNamespaced() {
				listing.Namespace = namespace
			}
			all = append(all, listing)
		}
	}
	return all
}

func (v view) catchUpForPods(ctx context.Context, namespace string) error {
	return v.store.CatchUp(ctx, v.listings(namespace, injectsPods, placesPods)...)
}

// hasBudgets asks the API server first if a budget may be newer than the view.
func (v view) hasBudgets(ctx context.Context, namespace string, isFresh bool) (bool, error) {
	listings := v.listings(namespace, guardsPods)
	if isFresh {
		if err := v.store.CatchUp(ctx, listings...); err != nil {
			return false, err
		}
	}
	budgets, err := v.store.List(ctx, listings...)
	return len(budgets) > 0, err
}

// evictions describes the pods under each budget by their names.
func (v view) evictions(ctx context.Context) (terms []rules.Term, err error) {
	budgets, err := v.store.List(ctx, v.listings("", guardsPods)...)
	if err != nil {
		return nil, err
	}
	for _, budget := range budgets {
		selected, err := v.store.Selected(ctx, v.kinds(), budget)
		if err != nil {
			return nil, err
		}
		if term := rules.EvictionsOf(v.kinds().ReachOf(budget), selected); term != nil {
			terms = append(terms, *term)
		}
	}
	return terms, nil
}

// holders asks the API server first: one kubectl apply may create a Rollout and then edit its workload.
func (v view) holders(ctx context.Context, namespace string) ([]*sdk.Object, error) {
	listings := v.listings(namespace, holdsEdits)
	if err := v.store.CatchUp(ctx, listings...); err != nil {
		return nil, err
	}
	return v.store.List(ctx, listings...)
}

// hasRollout reports whether a Rollout that is switched on names the workload. If so, it returns once the view has all
// that the hold is planned from.
func (v view) hasRollout(ctx context.Context, workload *podplanv1.ObjectRef) (bool, error) {
	kinds, kind := v.kinds(), schema.GroupKind{Group: workload.GetGroup(), Kind: workload.GetKind()}
	if !slices.Contains(kinds.Find(kind).GetAdmissions(), isHeld) {
		return false, nil
	}
	holders, err := v.holders(ctx, workload.GetNamespace())
	if !slices.ContainsFunc(holders, func(holder *sdk.Object) bool {
		reach := kinds.ReachOf(holder)
		return !holder.Terminating && !reach.IsDisabled && reach.TargetKind == kind && reach.TargetName == workload.GetName()
	}) {
		return false, err
	}
	// A workload that seems to have no pods yet is not held.
	if between, isIndirect := kinds.IntermediateOwner(kind); isIndirect {
		return true, v.store.CatchUp(ctx, sdk.ListingOf(between, workload.GetNamespace(), ""))
	}
	return true, nil
}

// terms describes all that the stored objects select, and tells whether any of them holds edits.
func (v view) terms(ctx context.Context) (terms []rules.Term, hasHolders bool, err error) {
	for _, role := range selectingRoles {
		objects, err := v.store.List(ctx, v.listings("", role)...)
		if err != nil {
			return nil, false, err
		}
		hasHolders = hasHolders || role == holdsEdits && len(objects) > 0
		for _, object := range objects {
			term, err := v.termOf(ctx, role, object)
			if err != nil {
				return nil, false, err
			}
			if term != nil {
				terms = append(terms, *term)
			}
		}
	}
	return terms, hasHolders, nil
}

func (v view) termOf(ctx context.Context, role admissionRole, object *sdk.Object) (_ *rules.Term, err error) {
	var owned []*sdk.Object
	reach := v.kinds().ReachOf(object)
	if between, isIndirect := v.kinds().IntermediateOwner(reach.TargetKind); isIndirect && role != holdsEdits {
		if owned, err = v.store.List(ctx, sdk.ListingOf(between, object.Namespace, "")); err != nil {
			return nil, err
		}
	}
	if role == guardsPods && reach.TargetName != "" {
		reach.Pods, err = v.selectorOfTarget(ctx, reach)
	}
	return rules.TermOf(v.kinds(), role, reach, owned), err
}

// selectorOfTarget is empty unless the target is a workload of workloads, whose pods do not name it as their owner.
func (v view) selectorOfTarget(ctx context.Context, reach sdk.Reach) ([]metav1.LabelSelectorRequirement, error) {
	kind := v.kinds().Find(reach.TargetKind)
	for _, subject := range v.kinds().Subjects() {
		if subject.GroupKind() != reach.TargetKind || kind.GetPodOwner() != nil || !v.kinds().IsWorkload(kind) {
			continue
		}
		targets, err := v.store.List(ctx, sdk.ListingOf(subject, reach.Namespace, reach.TargetName))
		if err != nil || len(targets) == 0 {
			return nil, err
		}
		return v.kinds().ReachOf(targets[0]).Pods, nil
	}
	return nil, nil
}
