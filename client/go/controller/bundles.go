package controller

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"podplan/sdk"
)

// publish puts the authorities wherever the API server finds a way to the webhooks.
func (c *certificates) publish(ctx context.Context, bundle []byte) (err error) {
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		configuration := schema.GroupVersionKind{Group: "admissionregistration.k8s.io", Version: "v1", Kind: kind}
		err = errors.Join(err, c.fillBundles(ctx, configuration, c.config.WebhookConfig, bundle, func(object *unstructured.Unstructured) []any {
			entries, _ := object.Object["webhooks"].([]any)
			return entries
		}))
	}
	// Definitions are large, and between renewals the leader sees to them.
	if bytes.Equal(bundle, c.bundle()) {
		return err
	}
	for _, name := range definitionNames(sdk.GeneratedKinds()) {
		err = errors.Join(err, c.fillBundles(ctx, definitionKind, name, bundle, func(object *unstructured.Unstructured) []any {
			if stored := (definition{object}); stored.isConvertedHere() && stored.hasWebhook() {
				webhook, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "conversion", "webhook")
				return []any{webhook}
			}
			return nil
		}))
	}
	return err
}

// fillBundles passes over an object that is missing, so that the controller can be made ready before it is applied, and
// one that its account has no right to read.
func (c *certificates) fillBundles(
	ctx context.Context, kind schema.GroupVersionKind, name string, bundle []byte, webhooksOf func(*unstructured.Unstructured) []any,
) error {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	if err := c.cluster.Get(ctx, client.ObjectKey{Name: name}, object); apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	stored, text, isStale := object.DeepCopy(), base64.StdEncoding.EncodeToString(bundle), false
	for _, entry := range webhooksOf(object) {
		webhook, _ := entry.(map[string]any)
		if address, isObject := webhook["clientConfig"].(map[string]any); isObject && address["caBundle"] != text {
			address["caBundle"], isStale = text, true
		}
	}
	if !isStale {
		return nil
	}
	return c.cluster.Patch(ctx, object, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{}))
}
