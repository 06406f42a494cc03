package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clientretry "k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"podplan/podplanv1"
	"podplan/sdk"
)

const (
	sweepInterval = 10 * time.Minute
	// sweepPause follows a sweep that failed.
	sweepPause = 30 * time.Second
	sweepPage  = 250
)

// storedObjects does for stored objects what the webhooks do at admission. They may have come past those, or before.
type storedObjects struct{ *process }

func (s storedObjects) run(ctx context.Context) {
	var due time.Time
	pollFor(ctx, rivalInterval, sweepInterval, slog.LevelWarn, "cannot tidy all stored objects", func(ctx context.Context) error {
		if s.mayWrite("") != nil || time.Now().Before(due) {
			return nil
		}
		err := s.sweep(ctx)
		if due = time.Now().Add(sweepInterval); err != nil {
			due = time.Now().Add(sweepPause)
		}
		return err
	})
}

func (s storedObjects) sweep(ctx context.Context) (err error) {
	kinds := s.planning.Client.KnownKinds()
	for _, kind := range kinds.WithRole(isReviewed) {
		if s.mayWrite(kind.Group) != nil {
			continue
		}
		err = errors.Join(err, s.each(ctx, kind, func(object *unstructured.Unstructured) error { return s.fillDefaults(ctx, object) }))
	}
	for _, kind := range kinds.All() {
		if roles := kind.GetAdmissions(); slices.Contains(roles, isReviewed) || slices.Contains(roles, isHeld) {
			err = errors.Join(err, s.each(ctx, kindOf(kind), func(object *unstructured.Unstructured) error { return s.disown(ctx, object) }))
		}
	}
	return err
}

func kindOf(kind *podplanv1.Kind) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: kind.GetGroup(), Version: kind.GetVersions()[0], Kind: kind.GetKind()}
}

// each visits the objects as the API server has them, and again if a write loses a race. It goes on after a failure.
func (s storedObjects) each(ctx context.Context, kind schema.GroupVersionKind, visit func(*unstructured.Unstructured) error) (failure error) {
	kind, err := s.planning.Store.Served(kind)
	if kind.Empty() {
		return err
	}
	for next := ""; ; {
		var page unstructured.UnstructuredList
		page.SetGroupVersionKind(kind)
		if err := s.cluster.List(ctx, &page, client.Limit(sweepPage), client.Continue(next)); err != nil {
			return err
		}
		for _, object := range page.Items {
			if err := s.visitLatest(ctx, &object, visit); err != nil && failure == nil {
				// The API server's message may quote the object.
				name := subjectName{kind.Kind, object.GetNamespace(), object.GetName()}
				failure = fmt.Errorf("%s: a call failed (%s)", name, apierrors.ReasonForError(err))
			}
		}
		if next = page.GetContinue(); next == "" {
			return failure
		}
	}
}

func (s storedObjects) visitLatest(ctx context.Context, object *unstructured.Unstructured, visit func(*unstructured.Unstructured) error) error {
	return client.IgnoreNotFound(clientretry.RetryOnConflict(clientretry.DefaultRetry, func() error {
		err := visit(object)
		if apierrors.IsConflict(err) {
			if err := s.cluster.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
				return err
			}
		}
		return err
	}))
}

// review takes an object for unchanged, so its mistakes are warnings. It returns nil for one past the planner's limits.
func (s storedObjects) review(ctx context.Context, object *unstructured.Unstructured) (*podplanv1.ReviewResponse, error) {
	text, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	reviewed, err := sdk.NewAdmitter(s.planning).ReviewAlone(ctx, text, text)
	if isInvalid(err) {
		return nil, nil
	}
	return reviewed, err
}

func (s storedObjects) fillDefaults(ctx context.Context, object *unstructured.Unstructured) error {
	reviewed, err := s.review(ctx, object)
	if reviewed.GetPatch() == nil || object.GetDeletionTimestamp() != nil {
		return err
	}
	var steps []any
	if err := json.Unmarshal(reviewed.GetPatch().GetRaw(), &steps); err != nil {
		return err
	}
	return s.patch(ctx, object, steps...)
}

func (s storedObjects) disown(ctx context.Context, object *unstructured.Unstructured) error {
	entries := object.GetManagedFields()
	kept := withoutOwnSpec(entries)
	if reflect.DeepEqual(entries, kept) {
		return nil
	}
	if len(kept) == 0 {
		// The API server reads an empty list as no change.
		kept = []metav1.ManagedFieldsEntry{{}}
	}
	return s.patch(ctx, object, patchStep{"replace", "/metadata/managedFields", kept})
}

// patch fails with a Conflict if the object has changed since it was read.
func (s storedObjects) patch(ctx context.Context, object *unstructured.Unstructured, steps ...any) error {
	patch, err := json.Marshal(append(steps, patchStep{"replace", "/metadata/resourceVersion", object.GetResourceVersion()}))
	if err != nil {
		return err
	}
	return s.cluster.Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch))
}
