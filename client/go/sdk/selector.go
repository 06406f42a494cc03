package sdk

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// labelList holds labels in less memory than a map, and is as quick to search at their usual number.
type labelList []label

type label struct{ key, value string }

func labelsOf(content map[string]any) labelList {
	list := make(labelList, 0, len(content))
	for key, value := range content {
		text, _ := value.(string)
		list = append(list, label{key, text})
	}
	return list
}

func (l labelList) Lookup(key string) (string, bool) {
	for _, label := range l {
		if label.key == key {
			return label.value, true
		}
	}
	return "", false
}

func (l labelList) Has(key string) bool {
	_, found := l.Lookup(key)
	return found
}

func (l labelList) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}

// selector is a LabelSelector as an object states it. Judging its syntax is left to the planner, so that the two
// cannot disagree on what is too odd to select a pod.
type selector []requirement

type requirement struct {
	key, operator string
	values        []string
}

func selectorOf(content map[string]any) (s selector) {
	for _, label := range labelsOf(mapAt(content, "matchLabels")) {
		s = append(s, requirement{label.key, "In", []string{label.value}})
	}
	for _, entry := range listAt(content, "matchExpressions") {
		expression, _ := entry.(map[string]any)
		next := requirement{key: textAt(expression, "key"), operator: textAt(expression, "operator")}
		for _, value := range listAt(expression, "values") {
			text, _ := value.(string)
			next.values = append(next.values, text)
		}
		s = append(s, next)
	}
	return s
}

// requirements come in a fixed order, which a map of labels does not give.
func (s selector) requirements() (all []metav1.LabelSelectorRequirement) {
	for _, r := range s {
		all = append(all, metav1.LabelSelectorRequirement{Key: r.key, Operator: metav1.LabelSelectorOperator(r.operator), Values: r.values})
	}
	slices.SortStableFunc(all, func(a, b metav1.LabelSelectorRequirement) int { return strings.Compare(a.Key, b.Key) })
	return all
}

func (s selector) matches(labels labelList) bool {
	return !slices.ContainsFunc(s, func(r requirement) bool { return !r.admits(labels.Lookup(r.key)) })
}

func (s selector) isReadable() bool {
	return !slices.ContainsFunc(s, func(r requirement) bool {
		takesValues := r.operator == "In" || r.operator == "NotIn"
		isKnown := takesValues || r.operator == "Exists" || r.operator == "DoesNotExist"
		return !isKnown || r.key == "" || takesValues != (len(r.values) > 0)
	})
}

func (r requirement) admits(value string, isSet bool) bool {
	switch r.operator {
	case "In":
		return isSet && slices.Contains(r.values, value)
	case "NotIn":
		return !isSet || !slices.Contains(r.values, value)
	case "Exists":
		return isSet
	case "DoesNotExist":
		return !isSet
	}
	return false
}
