package controller

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"podplan/rules"
)

// Server-side apply refuses to change a field that another manager owns. This file keeps podplan's work from ever
// causing that. The API server notes owners before it calls a webhook, so what a webhook writes gets none.

type managedFields = []metav1.ManagedFieldsEntry

// disownWrite takes from podplan what its own write came to own of a spec, and gives back what that took from those
// who apply manifests. It keeps its annotations, or an apply that drops the last other one would remove them all.
func disownWrite(_ context.Context, request admission.Request) admission.Response {
	written := managedFieldsOf(request.Object.Raw)
	kept := slices.DeleteFunc(withoutOwnSpec(written), isApplier)
	appliers := slices.DeleteFunc(managedFieldsOf(request.OldObject.Raw), func(entry metav1.ManagedFieldsEntry) bool { return !isApplier(entry) })
	return patchedWith(request, setManagedFields(written, append(appliers, kept...)))
}

// overriding answers with a patch that changes part of what a user asked for. A manager that does not apply would own
// such a field with a value that it never set, and the same manifest would conflict if another tool applied it.
func overriding(request admission.Request, patch []byte) admission.Response {
	decoded, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return failed(request, "read the patch", err)
	}
	var steps []any
	written := managedFieldsOf(request.Object.Raw)
	kept := written
	for _, step := range decoded {
		if path, _ := step.Path(); strings.HasPrefix(path, "/spec/") {
			kept = without(kept, strings.Split(path[1:], "/"), func(entry metav1.ManagedFieldsEntry) bool { return !isApplier(entry) })
		}
		steps = append(steps, step)
	}
	for _, step := range setManagedFields(written, kept) {
		steps = append(steps, step)
	}
	return patchedWith(request, steps)
}

func setManagedFields(written, wanted managedFields) []patchStep {
	if len(written) == 0 || len(wanted) == 0 || reflect.DeepEqual(written, wanted) {
		return nil
	}
	return []patchStep{{"replace", "/metadata/managedFields", wanted}}
}

// managedFieldsOf finds none in what is not an object.
func managedFieldsOf(object []byte) managedFields {
	var head metav1.PartialObjectMetadata
	_ = json.Unmarshal(object, &head)
	return head.ManagedFields
}

func isApplier(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply
}

func withoutOwnSpec(entries managedFields) managedFields {
	return without(entries, []string{"spec"}, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == rules.FieldManager })
}

// without returns a copy in which the chosen managers own nothing at or under a path.
func without(entries managedFields, path []string, isChosen func(metav1.ManagedFieldsEntry) bool) (kept managedFields) {
	for _, entry := range entries {
		var fields map[string]any
		if isChosen(entry) && entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.Raw, &fields) == nil && removeField(fields, path) {
			if len(fields) == 0 {
				continue
			}
			// It has just been decoded.
			text, _ := json.Marshal(fields)
			entry.FieldsV1 = &metav1.FieldsV1{Raw: text}
		}
		kept = append(kept, entry)
	}
	return kept
}

// removeField also removes a list that is owned whole, and a parent that it empties, which would stand for owning that
// parent. A position stands for every entry of a list.
func removeField(fields map[string]any, path []string) (isChanged bool) {
	_, notAPosition := strconv.Atoi(path[0])
	for key, value := range fields {
		inner, _ := value.(map[string]any)
		if key != "f:"+path[0] && (notAPosition != nil || !strings.HasPrefix(key, "k:")) {
			continue
		}
		isWhole := len(path) == 1 || len(inner) == 0
		if isWhole || removeField(inner, path[1:]) {
			isChanged = true
			if isWhole || len(inner) == 0 {
				delete(fields, key)
			}
		}
	}
	return isChanged
}
