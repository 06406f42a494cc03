package rules

import (
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podplan/sdk"
)

const (
	// No budget keeps a pod that does not serve.
	serves = `!has(oldObject.metadata.deletionTimestamp) && ` +
		`oldObject.?status.?conditions.orValue([]).exists(c, c.type == "Ready" && c.?status.orValue("") == "True")`
	// These delete only pods whose owner, node or namespace is gone, which must not wait for podplan.
	isNoCollector = `!(request.userInfo.?username.orValue("") in ["generic-garbage-collector", "pod-garbage-collector", "namespace-controller"]` +
		`.map(name, "system:serviceaccount:kube-system:" + name))`
	// Of the writes to a status, only podplan's own closing of a gate disrupts. A kubelet is never held up.
	disrupts = `request.operation == "DELETE" || (request.?subResource.orValue("") == "status" ? ` + isOwn +
		` && object.spec.?readinessGates.orValue([]).exists(g, object.?status.?conditions.orValue([]).exists(c, ` +
		`c.type == g.conditionType && c.?status.orValue("") != "True")) : object.spec != oldObject.spec || ` +
		`object.metadata.?labels.orValue({}).exists(key, key.startsWith("unavailable-pod.kruise.io/")))`
	// mostNamespaces bounds the list in a namespace selector.
	mostNamespaces = 1000
)

// EvictionsOf describes a budget's pods by how their names begin, since an eviction shows no more of its pod. It takes
// the pods that the budget's selector matches, and returns nil if it has neither those nor a target.
func EvictionsOf(reach sdk.Reach, selected []*sdk.Object) *Term {
	var stems []string
	if reach.TargetName != "" {
		stems = append(stems, reach.TargetName+"-")
	}
	for _, pod := range selected {
		stems = append(stems, stemOf(pod))
	}
	if len(stems) == 0 {
		return nil
	}
	term := &Term{Namespace: reach.Namespace}
	if test := list(stems) + ".exists(stem, request.name.startsWith(stem))"; len(test) <= longestRequirement {
		term.Tests = []string{test}
	}
	return term
}

// stemOf is the part of a pod's name that its successors will share.
func stemOf(pod *sdk.Object) string {
	stem := pod.Name[:strings.LastIndex(pod.Name, "-")+1]
	if stem == "" || len(pod.Owners) == 0 {
		return pod.Name
	}
	if hash := pod.Label(appsv1.DefaultDeploymentUniqueLabelKey); hash != "" {
		return strings.TrimSuffix(stem, hash+"-")
	}
	return stem
}

// disruptions has the entries for the pods under a budget. They mutate nothing, but only this configuration has a probe.
func (r Rules) disruptions() []registration.MutatingWebhook {
	terms := slices.DeleteFunc(slices.Clone(r.Terms), func(term Term) bool { return !term.IsGuard })
	if len(terms) == 0 {
		return nil
	}
	changes := slices.Concat(one("", "pods", registration.Update, registration.Delete),
		one("", "pods/resize", registration.Update), one("", "pods/status", registration.Update))
	evictions, isKnown := one("", "pods/eviction", registration.Create), "false"
	if len(r.Evictions) > 0 {
		isKnown = anyOf(r.Evictions)
	}
	entries := []registration.MutatingWebhook{
		r.podEntry("disruptions", Disruption, r.PodFailurePolicy, changes, anyOf(terms), serves, isNoCollector, disrupts),
		r.podEntry("evictions", Disruption, r.PodFailurePolicy, evictions, isKnown),
		// A pod of a new name may be guarded too. Most are not, so an outage must not stop their evictions.
		r.podEntry("other-evictions", Disruption, registration.Ignore, evictions, "!("+isKnown+")"),
	}
	for _, entry := range entries {
		entry.NamespaceSelector.MatchExpressions = append(entry.NamespaceSelector.MatchExpressions, namespacesOf(terms)...)
	}
	return entries
}

// namespacesOf selects the terms' namespaces, or all if they are too many.
func namespacesOf(terms []Term) []metav1.LabelSelectorRequirement {
	var names []string
	for _, term := range terms {
		names = append(names, term.Namespace)
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > mostNamespaces {
		return nil
	}
	return []metav1.LabelSelectorRequirement{{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: names}}
}
