package controller

import (
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// storedConditions returns a copy.
func storedConditions(subject *unstructured.Unstructured) []any {
	conditions, _, _ := unstructured.NestedSlice(subject.Object, "status", "conditions")
	return conditions
}

// findCondition returns nil and -1 if there is none.
func findCondition(conditions []any, kind string) (map[string]any, int) {
	for position, entry := range conditions {
		if condition, _ := entry.(map[string]any); condition["type"] == kind {
			return condition, position
		}
	}
	return nil, -1
}

func storedCondition(subject *unstructured.Unstructured) map[string]any {
	condition, _ := findCondition(storedConditions(subject), plannedCondition)
	return condition
}

func shows(subject *unstructured.Unstructured, current standing) bool {
	conditions, wanted := storedConditions(subject), current.conditions()
	return !slices.ContainsFunc(wanted[:], func(wanted conditionStatus) bool {
		stored, _ := findCondition(conditions, wanted.kind)
		return stored["status"] != string(wanted.status) || stored["reason"] != current.reason || stored["message"] != current.message
	})
}

// isOfThisGeneration goes by the condition Ready where the schema has no observedGeneration for conditions: the planner
// takes that back for each new generation.
func isOfThisGeneration(subject *unstructured.Unstructured) bool {
	planned := storedCondition(subject)
	if generation, isKept := planned["observedGeneration"].(int64); isKept {
		return generation == subject.GetGeneration()
	}
	ready, _ := findCondition(storedConditions(subject), "Ready")
	return ready["message"] == planned["message"]
}

// conditionsFor keeps the other conditions and their order, so that the planner finds nothing to put right.
func conditionsFor(subject *unstructured.Unstructured, current standing, now time.Time) []any {
	conditions := storedConditions(subject)
	for _, wanted := range current.conditions() {
		condition := map[string]any{
			"type": wanted.kind, "status": wanted.status, "reason": current.reason, "message": current.message,
			"lastTransitionTime": metav1.NewTime(now), "observedGeneration": subject.GetGeneration(),
		}
		stored, position := findCondition(conditions, wanted.kind)
		if stored["status"] == string(wanted.status) && stored["lastTransitionTime"] != nil {
			condition["lastTransitionTime"] = stored["lastTransitionTime"]
		}
		if position < 0 {
			conditions = append(conditions, condition)
		} else {
			conditions[position] = condition
		}
	}
	return conditions
}

func conditionPatch(subject *unstructured.Unstructured, current standing, now time.Time) ([]byte, error) {
	return json.Marshal(map[string]any{
		"metadata": map[string]any{"resourceVersion": subject.GetResourceVersion()},
		"status":   map[string]any{"conditions": conditionsFor(subject, current, now)},
	})
}
