package controller

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"podplan/rules"
	"podplan/sdk"
)

var definitionKind = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

// definition is a CustomResourceDefinition, with the fields of a newer API server kept.
type definition struct{ *unstructured.Unstructured }

func getDefinition(ctx context.Context, cluster client.Reader, name string) (definition, error) {
	found := definition{&unstructured.Unstructured{}}
	found.SetGroupVersionKind(definitionKind)
	return found, cluster.Get(ctx, client.ObjectKey{Name: name}, found.Unstructured)
}

func definitionNames(kinds *sdk.Kinds) (names []string) {
	for _, kind := range kinds.WithRole(isReviewed) {
		names = append(names, rules.DefinitionName(kinds.Find(kind.GroupKind())))
	}
	return names
}

func anyListsByWebhook(ctx context.Context, cluster client.Reader, kinds *sdk.Kinds) bool {
	return slices.ContainsFunc(definitionNames(kinds), func(name string) bool {
		found, err := getDefinition(ctx, cluster, name)
		return err == nil && found.isConvertedHere() && found.listsByWebhook()
	})
}

// isConvertedHere also holds for OpenKruise's definitions whose conversion the command line has moved to podplan.
func (d definition) isConvertedHere() bool {
	return d.isOwn() || d.GetAnnotations()["podplan.state/conversion"] == "podplan"
}

// isOwn tells podplan's definitions from OpenKruise's, whose schemas and versions are never changed.
func (d definition) isOwn() bool {
	categories, _, _ := unstructured.NestedStringSlice(d.Object, "spec", "names", "categories")
	return slices.Contains(categories, "podplan")
}

func (d definition) spec() map[string]any {
	spec, _ := d.Object["spec"].(map[string]any)
	return spec
}

func (d definition) versions() (versions []map[string]any) {
	entries, _ := d.spec()["versions"].([]any)
	for _, entry := range entries {
		if version, isObject := entry.(map[string]any); isObject {
			versions = append(versions, version)
		}
	}
	return versions
}

func (d definition) hasWebhook() bool {
	strategy, _, _ := unstructured.NestedString(d.Object, "spec", "conversion", "strategy")
	return strategy == "Webhook"
}

func (d definition) storageVersion() string {
	for _, version := range d.versions() {
		if version["storage"] == true {
			return fmt.Sprint(version["name"])
		}
	}
	return ""
}

func (d definition) isMigrating() bool {
	stored, _, _ := unstructured.NestedStringSlice(d.Object, "status", "storedVersions")
	return !slices.Equal(stored, []string{d.storageVersion()})
}

// listsByWebhook tells whether objects may be stored in another version than the one that they are listed in.
func (d definition) listsByWebhook() bool { return d.hasWebhook() && d.isMigrating() }

// storeAs leaves the stored version as it is for an empty name.
func (d definition) storeAs(name string) error {
	if name == "" {
		return nil
	}
	for _, version := range d.versions() {
		version["storage"] = version["name"] == name
	}
	if d.storageVersion() == "" {
		return fmt.Errorf("the annotation %s must be v1alpha1 or v1beta1", storageKey)
	}
	return nil
}

func (d definition) openSpecs() {
	for _, version := range d.versions() {
		open := map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
		// The planner's definitions have this path.
		_ = unstructured.SetNestedMap(version, open, "schema", "openAPIV3Schema", "properties", "spec")
	}
}
