// Package rules writes the webhook entries by which only what podplan would change reaches it.
package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	pb "podplan/podplanv1"
	"podplan/sdk"
)

// longestRequirement keeps one huge selector from using up the room of all. Leaving it out only lets more pods through.
const longestRequirement = 2000

// Term is the admissions that one object acts on.
type Term struct {
	// IsEdit tells edits of workloads from new pods.
	IsEdit bool `json:"edit,omitempty"`
	// IsGuard tells disruptions of stored pods from both.
	IsGuard bool `json:"guard,omitempty"`
	// Namespace is empty for all.
	Namespace string `json:"namespace,omitempty"`
	// Keys name the workload, or the pod's owner, as NAMESPACE/KIND/NAME. None: any.
	Keys []string `json:"keys,omitempty"`
	// Tests are CEL expressions about the pod.
	Tests []string `json:"tests,omitempty"`
	// Namespaces is about their labels, which a match condition cannot see.
	Namespaces []metav1.LabelSelectorRequirement `json:"namespaces,omitempty"`
}

// TermOf returns nil for an object that acts on no admission. For a target whose pods belong to objects of another kind,
// owned lists those of the namespace.
func TermOf(kinds *sdk.Kinds, role pb.AdmissionRole, reach sdk.Reach, owned []*sdk.Object) *Term {
	term := &Term{Namespace: reach.Namespace, IsGuard: role == pb.AdmissionRole_ADMISSION_ROLE_GUARDS_PODS}
	switch {
	case reach.IsDisabled:
		return nil
	case role == pb.AdmissionRole_ADMISSION_ROLE_HOLDS_EDITS:
		term.IsEdit, term.Keys = true, []string{key(reach.Namespace, reach.TargetKind.Kind, reach.TargetName)}
	case role == pb.AdmissionRole_ADMISSION_ROLE_PLACES_PODS || term.IsGuard && reach.TargetName != "":
		if isValid(reach.Pods) {
			term.requireLabels(reach.Pods)
		}
		term.requireOwner(kinds, reach, owned)
	case len(reach.Pods) == 0 || !isValid(reach.Pods):
		// Such a selector selects none.
		return nil
	default:
		term.requireLabels(reach.Pods)
		term.requireNamespaces(reach.Namespaces)
	}
	return term
}

func key(namespace, kind, name string) string { return namespace + "/" + kind + "/" + name }

// pod is the CEL variable that has the pod.
func (t Term) pod() string {
	if t.IsGuard {
		return "oldObject"
	}
	return "object"
}

func (t *Term) requireOwner(kinds *sdk.Kinds, reach sdk.Reach, owned []*sdk.Object) {
	if kinds.Find(reach.TargetKind).GetPodOwner() == nil {
		// Only the planner knows which kinds stand between a custom workload and its pods.
		t.Tests = append(t.Tests, "has("+t.pod()+".metadata.ownerReferences)")
		return
	}
	between, isIndirect := kinds.IntermediateOwner(reach.TargetKind)
	if !isIndirect {
		t.Keys = []string{key(reach.Namespace, reach.TargetKind.Kind, reach.TargetName)}
		return
	}
	// Those yet to be made will have the target's name and a hash. One that was adopted may have any name.
	t.Keys = []string{key(reach.Namespace, between.Kind, reach.TargetName+"-*")}
	isTarget := func(owner sdk.Owner) bool {
		return owner.Kind == reach.TargetKind.Kind && owner.Name == reach.TargetName
	}
	for _, object := range owned {
		stem := object.Name[:strings.LastIndex(object.Name, "-")+1]
		if stem != reach.TargetName+"-" && slices.ContainsFunc(object.Owners, isTarget) {
			t.Keys = append(t.Keys, key(reach.Namespace, between.Kind, object.Name))
		}
	}
}

func (t *Term) requireLabels(requirements []metav1.LabelSelectorRequirement) {
	for _, requirement := range requirements {
		// No label has the value "?".
		t.require(fmt.Sprintf(`%s.metadata.?labels[?%s].orValue("?")`, t.pod(), strconv.QuoteToASCII(requirement.Key)), requirement)
	}
}

func (t *Term) requireNamespaces(requirements []metav1.LabelSelectorRequirement) {
	for _, requirement := range requirements {
		// The API server would refuse the whole configuration for one invalid selector.
		_, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{requirement}})
		switch {
		case err != nil || len(list(requirement.Values)) > longestRequirement:
		case requirement.Key != corev1.LabelMetadataName:
			t.Namespaces = append(t.Namespaces, requirement)
		case requirement.Operator == metav1.LabelSelectorOpIn && len(requirement.Values) == 1 && t.Namespace == "":
			t.Namespace = requirement.Values[0]
		default:
			t.require("request.namespace", requirement)
		}
	}
}

func (t *Term) require(value string, requirement metav1.LabelSelectorRequirement) {
	test := map[metav1.LabelSelectorOperator]string{
		metav1.LabelSelectorOpIn:           value + " in " + list(requirement.Values),
		metav1.LabelSelectorOpNotIn:        "!(" + value + " in " + list(requirement.Values) + ")",
		metav1.LabelSelectorOpExists:       value + ` != "?"`,
		metav1.LabelSelectorOpDoesNotExist: value + ` == "?"`,
	}[requirement.Operator]
	if len(test) <= longestRequirement {
		t.Tests = append(t.Tests, test)
	}
}

// isValid leaves the syntax of keys and values to the planner, as the SDK does.
func isValid(requirements []metav1.LabelSelectorRequirement) bool {
	return !slices.ContainsFunc(requirements, func(r metav1.LabelSelectorRequirement) bool {
		takesValues := r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpNotIn
		isKnown := takesValues || r.Operator == metav1.LabelSelectorOpExists || r.Operator == metav1.LabelSelectorOpDoesNotExist
		return !isKnown || r.Key == "" || takesValues != (len(r.Values) > 0)
	})
}
