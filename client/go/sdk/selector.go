package sdk

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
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

// reach is what a SidecarSet, a WorkloadSpread or a Rollout says that it acts on.
type reach struct {
	pods       selector
	namespace  string
	namespaces selector
	targetKind schema.GroupKind
	targetName string
}

func reachOf(object *Object, spec map[string]any) *reach {
	targeting := func(target map[string]any, pods selector) *reach {
		kind := groupKindOf(textAt(target, "apiVersion"), textAt(target, "kind"))
		return &reach{pods: pods, targetKind: kind, targetName: textAt(target, "name")}
	}
	switch object.groupKind() {
	case SidecarSet.GroupKind():
		return &reach{
			pods:      selectorOf(mapAt(spec, "selector")),
			namespace: textAt(spec, "namespace"), namespaces: selectorOf(mapAt(spec, "namespaceSelector")),
		}
	case WorkloadSpread.GroupKind():
		return targeting(mapAt(spec, "targetRef"), selectorOf(mapAt(mapAt(spec, "targetFilter"), "selector")))
	case Rollout.GroupKind():
		if older := mapAt(mapAt(spec, "objectRef"), "workloadRef"); older != nil {
			return targeting(older, nil)
		}
		return targeting(mapAt(spec, "workloadRef"), nil)
	}
	return nil
}

// selects tells whether a SidecarSet selects a pod, as far as the pod alone shows. An empty selector selects none.
func (r *reach) selects(pod *Object) bool {
	return len(r.pods) > 0 && (r.namespace == "" || r.namespace == pod.Namespace) && r.pods.matches(pod.labels)
}

func (r *reach) targets(apiVersion, kind, name string) bool {
	return r.targetName == name && r.targetKind == groupKindOf(apiVersion, kind)
}
