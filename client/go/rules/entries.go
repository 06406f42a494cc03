package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	pb "podplan/podplanv1"
	"podplan/sdk"
)

// The first segment of each webhook's path. The second is the token.
const (
	NewPod           = "mutate-pod"
	NewPodSidecars   = "inject-pod"
	WorkloadEdit     = "mutate-workload"
	Disruption       = "guard-pod"
	Defaults         = "defaults"
	OwnWrite         = "own-write"
	DefinitionEdit   = "mutate-definition"
	Probe            = "probe"
	Review           = "review"
	DefinitionDelete = "delete-definition"
	Uninstall        = "uninstall"
)

const (
	// Fresh ends the path of a pod's webhook while a replica may not have seen an object that was just admitted.
	Fresh = "fresh"
	// ProbeLabel marks the Lease whose dry run tells which revision of the entries the API server has.
	ProbeLabel = "podplan/probe"
	// UninstallLabel marks the ConfigMap that the chart creates before it is removed.
	UninstallLabel = "podplan/uninstall"
	// FieldManager is the name under which podplan writes.
	FieldManager = "podplan"

	// mostSelectors bounds the entries for namespace selectors, each of which is one more call for a pod.
	mostSelectors = 16
	isOwn         = `request.?options.?fieldManager.orValue("") == "` + FieldManager + `"`
	// isNoHandBack lets the command line take podplan's marks off, also while podplan is down.
	isNoHandBack = `request.?options.?fieldManager.orValue("") != "podplan-hand-back"`
	// changes lets the removal of a finalizer pass while podplan is down.
	changes = "oldObject == null || object.?spec != oldObject.?spec || " +
		"object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations"
)

// Rules is all that the entries follow from.
type Rules struct {
	*Settings
	Kinds *sdk.Kinds
	// Namespace is podplan's own.
	Namespace string
	Bundle    []byte
	Token     string
	Terms     []Term
	// Evictions are about the names of guarded pods. See [EvictionsOf].
	Evictions []Term
	IsFresh   bool
	// OrdersLaunches means that pods which ask for a launch order get one.
	OrdersLaunches bool
	// HasFinalizers means that objects exist which podplan must let go before it is removed.
	HasFinalizers bool
	// HasAdopted means that workloads must be handed back to OpenKruise before that.
	HasAdopted bool
	// LeavesAll means that OpenKruise's webhooks do the work, and LeftGroup that those of one API group's owner do.
	LeavesAll bool
	LeftGroup string
}

// Mutating returns the entries in the order in which they are called, without [Rules.Probe].
func (r Rules) Mutating() []registration.MutatingWebhook {
	reviewed, held := r.where(isReviewed), r.where(hasRole(pb.AdmissionRole_ADMISSION_ROLE_IS_HELD))
	borrowed := r.where(hasRole(pb.AdmissionRole_ADMISSION_ROLE_IS_BORROWED))
	ownWrites := r.entry("own-writes", OwnWrite, registration.Ignore,
		append(on(slices.Concat(reviewed, held, borrowed), registration.Update), onDefinitions(registration.Update)...), isOwn)
	if r.LeavesAll {
		return []registration.MutatingWebhook{ownWrites}
	}
	entries := append(slices.Concat(r.pods(), r.disruptions()), r.entry("defaults", Defaults, registration.Ignore, on(reviewed, registration.Create, registration.Update), changes, isNoHandBack))
	if edits := slices.DeleteFunc(slices.Clone(r.Terms), func(t Term) bool { return !t.IsEdit }); len(edits) > 0 {
		// An edit that slipped past would be rolled out whole, so this fails closed, and is called again after others.
		hold := r.entry("edits", WorkloadEdit, registration.Fail, on(held, registration.Update), anyOf(edits), changes, isNoHandBack)
		hold.ReinvocationPolicy, hold.SideEffects = new(registration.IfNeededReinvocationPolicy), new(registration.SideEffectClassNoneOnDryRun)
		entries = append(entries, hold)
	}
	definitions := r.entry("definitions", DefinitionEdit, registration.Ignore, onDefinitions(registration.Update), namesOneOf(reviewed), "!("+isOwn+")")
	return append(entries, definitions, ownWrites)
}

// pods has one entry for all that a match condition can tell, and one for each selector of namespaces' labels.
func (r Rules) pods() (entries []registration.MutatingWebhook) {
	groups := map[string][]Term{}
	if r.OrdersLaunches {
		groups[""] = []Term{}
	}
	for _, term := range r.Terms {
		if selector := fmt.Sprint(term.Namespaces); !term.IsEdit && !term.IsGuard {
			if len(term.Namespaces) == 0 || groups[selector] == nil && len(groups) >= mostSelectors {
				selector, term.Namespaces = "", nil
			}
			groups[selector] = append(groups[selector], term)
		}
	}
	for position, selector := range slices.Sorted(maps.Keys(groups)) {
		entry := r.podEntry("new-pods", NewPod, r.PodFailurePolicy, one("", "pods", registration.Create), r.newPods(groups[selector]))
		if terms := groups[selector]; selector != "" {
			// Placing a pod twice would reserve twice. Injecting twice changes nothing.
			entry = r.podEntry(fmt.Sprint("new-pods-", position), NewPodSidecars, r.PodFailurePolicy, entry.Rules, anyOf(terms))
			entry.NamespaceSelector.MatchExpressions = append(entry.NamespaceSelector.MatchExpressions, terms[0].Namespaces...)
		}
		entries = append(entries, entry)
	}
	return entries
}

// newPods holds for the pods of the terms, and for those that ask for a launch order.
func (r Rules) newPods(terms []Term) string {
	var all []string
	if len(terms) > 0 {
		all = append(all, anyOf(terms))
	}
	if r.OrdersLaunches {
		all = append(all, fmt.Sprintf(`size(object.spec.?containers.orValue([])) > 1 && (object.metadata.?annotations[?%q].orValue("") == %q || `+
			`object.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.?name.orValue("") == %q)))`,
			sdk.LaunchAnnotation, sdk.LaunchOrdered, sdk.LaunchVariable))
	}
	return strings.Join(all, " || ")
}

// podEntry is for a webhook that may write a reservation. Only these leave namespaces out, so that the pods which podplan
// needs can start without it. An edit that passed unheld there would be rolled out whole.
func (r Rules) podEntry(
	name, hook string, policy registration.FailurePolicyType, rules []registration.RuleWithOperations, conditions ...string,
) registration.MutatingWebhook {
	entry := r.entry(name, hook, policy, rules, conditions...)
	entry.SideEffects, entry.NamespaceSelector = new(registration.SideEffectClassNoneOnDryRun), r.NamespaceSelector.DeepCopy()
	if r.IsFresh {
		entry.ClientConfig = r.Address(r.Bundle, hook, r.Token, Fresh)
	}
	return entry
}

// Probe returns the entry whose path tells the revision of the others.
func (r Rules) Probe(revision int64) registration.MutatingWebhook {
	entry := r.ownEntry("probes", Probe, one("coordination.k8s.io", "leases", registration.Create), ProbeLabel)
	entry.ClientConfig = r.Address(r.Bundle, Probe, r.Token, fmt.Sprint(revision))
	return entry
}

// Validating returns the entries that can only refuse.
func (r Rules) Validating() (entries []registration.ValidatingWebhook) {
	workloads := r.where(func(kind *pb.Kind) bool { return isReviewed(kind) && r.Kinds.IsWorkload(kind) })
	others := r.where(func(kind *pb.Kind) bool { return isReviewed(kind) && !r.Kinds.IsWorkload(kind) })
	all := []registration.MutatingWebhook{
		// A workload can be mended in an outage. Any other object would be stored with rules that miss what it selects.
		r.entry("workload-reviews", Review, registration.Ignore, on(workloads, registration.Create, registration.Update), changes),
		r.entry("reviews", Review, registration.Fail, on(others, registration.Create, registration.Update), changes, isNoHandBack),
		r.entry("definition-deletions", DefinitionDelete, registration.Fail, onDefinitions(registration.Delete), namesOneOf(workloads)),
	}
	if r.LeavesAll {
		all = nil
	}
	if r.HasAdopted || r.HasFinalizers && !r.LeavesAll {
		uninstall := r.ownEntry("uninstall", Uninstall, one("", "configmaps", registration.Create), UninstallLabel)
		uninstall.TimeoutSeconds = new(int32(30))
		all = append(all, uninstall)
	}
	for _, e := range all {
		entries = append(entries, registration.ValidatingWebhook{
			Name: e.Name, ClientConfig: e.ClientConfig, Rules: e.Rules, FailurePolicy: e.FailurePolicy,
			NamespaceSelector: e.NamespaceSelector, ObjectSelector: e.ObjectSelector, MatchConditions: e.MatchConditions,
			SideEffects: new(registration.SideEffectClassNoneOnDryRun), TimeoutSeconds: e.TimeoutSeconds,
			AdmissionReviewVersions: e.AdmissionReviewVersions,
		})
	}
	return entries
}

func (r Rules) entry(
	name, hook string, policy registration.FailurePolicyType, rules []registration.RuleWithOperations, conditions ...string,
) registration.MutatingWebhook {
	entry := registration.MutatingWebhook{
		Name: name + ".podplan.internal", ClientConfig: r.Address(r.Bundle, hook, r.Token), Rules: rules, FailurePolicy: &policy,
		SideEffects: new(registration.SideEffectClassNone), TimeoutSeconds: new(r.TimeoutSeconds), AdmissionReviewVersions: []string{"v1"},
	}
	for position, expression := range conditions {
		entry.MatchConditions = append(entry.MatchConditions, registration.MatchCondition{Name: fmt.Sprint("condition-", position), Expression: expression})
	}
	return entry
}

// ownEntry is for objects with a label in podplan's own namespace.
func (r Rules) ownEntry(name, hook string, rules []registration.RuleWithOperations, label string) registration.MutatingWebhook {
	entry := r.entry(name, hook, registration.Fail, rules)
	entry.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: r.Namespace}}
	entry.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{label: "true"}}
	return entry
}

func (r Rules) where(holds func(*pb.Kind) bool) []*pb.Kind {
	return slices.DeleteFunc(r.Kinds.All(), func(kind *pb.Kind) bool { return !holds(kind) || r.LeftGroup != "" && kind.GetGroup() == r.LeftGroup })
}

var isReviewed = hasRole(pb.AdmissionRole_ADMISSION_ROLE_IS_REVIEWED)

func hasRole(role pb.AdmissionRole) func(*pb.Kind) bool {
	return func(kind *pb.Kind) bool { return slices.Contains(kind.GetAdmissions(), role) }
}

// DefinitionName is the name of a kind's CustomResourceDefinition.
func DefinitionName(kind *pb.Kind) string { return kind.GetResource() + "." + kind.GetGroup() }

func namesOneOf(kinds []*pb.Kind) string {
	var names []string
	for _, kind := range kinds {
		names = append(names, DefinitionName(kind))
	}
	// The deletion of a collection has no name in its request.
	return "oldObject.metadata.name in " + list(names)
}

func on(kinds []*pb.Kind, operations ...registration.OperationType) (rules []registration.RuleWithOperations) {
	for _, kind := range kinds {
		rules = append(rules, one(kind.GetGroup(), kind.GetResource(), operations...)...)
	}
	return rules
}

func onDefinitions(operation registration.OperationType) []registration.RuleWithOperations {
	return one("apiextensions.k8s.io", "customresourcedefinitions", operation)
}

func one(group, resource string, operations ...registration.OperationType) []registration.RuleWithOperations {
	rule := registration.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: []string{resource}}
	return []registration.RuleWithOperations{{Operations: operations, Rule: rule}}
}
