package sdk

import (
	"slices"
	"strings"
)

// What this file keeps is published in docs/sdk.md. Patches address a pod's lists by position and add to maps that
// they have seen, so no list loses an entry and no map goes missing.

const (
	lastApplied  = "kubectl.kubernetes.io/last-applied-configuration"
	resizeOption = "in-place-resize"
)

func (w *jsonWriter) trimmed(object *Object, content map[string]any) {
	w.char('{')
	w.fields(content, "apiVersion", "kind")
	switch isCore := object.APIVersion == "v1"; {
	case isCore && object.Kind == "Pod":
		w.pod(content)
	case isCore && (object.Kind == "Node" || object.Kind == "Namespace"):
		// Without a resourceVersion, a node's heartbeat changes nothing and wakes nobody.
		w.within(content, "metadata", func(meta map[string]any) { w.fields(meta, "name", "labels") })
		w.within(content, "spec", func(spec map[string]any) { w.fields(spec, "taints") })
	default:
		w.within(content, "metadata", func(meta map[string]any) {
			w.allBut(meta, "managedFields", "annotations")
			w.annotations(meta)
		})
		w.allBut(content, "apiVersion", "kind", "metadata")
	}
	w.char('}')
}

func (w *jsonWriter) annotations(meta map[string]any) {
	w.within(meta, "annotations", func(annotations map[string]any) { w.allBut(annotations, lastApplied) })
}

func (w *jsonWriter) pod(pod map[string]any) {
	w.within(pod, "metadata", func(meta map[string]any) {
		w.fields(meta, "name", "namespace", "uid", "resourceVersion", "creationTimestamp", "deletionTimestamp", "labels")
		w.annotations(meta)
		w.each(meta, "ownerReferences", func(owner map[string]any) {
			w.fields(owner, "apiVersion", "kind", "name", "uid", "controller", "blockOwnerDeletion")
		})
		w.fields(meta, "finalizers")
	})
	w.within(pod, "spec", func(spec map[string]any) {
		w.fields(spec, "nodeName")
		w.each(spec, "containers", w.container)
		w.fields(spec, "readinessGates", "resources", "terminationGracePeriodSeconds")
	})
	gates := listAt(mapAt(pod, "spec"), "readinessGates")
	w.within(pod, "status", func(status map[string]any) {
		w.fields(status, "phase", "resize")
		w.each(status, "conditions", func(condition map[string]any) { w.condition(condition, gates) })
		w.each(status, "containerStatuses", w.containerStatus)
		w.each(status, "initContainerStatuses", w.containerStatus)
	})
}

func (w *jsonWriter) container(container map[string]any) {
	w.fields(container, "name", "image")
	for _, entry := range listAt(container, "env") {
		if variable, _ := entry.(map[string]any); textAt(variable, "name") == "KRUISE_CONTAINER_BARRIER" {
			w.key("env")
			w.value([]any{variable})
			break
		}
	}
	w.containerResources(container)
}

func (w *jsonWriter) containerResources(container map[string]any) {
	from := len(w.text)
	if w.fields(container, "resources"); len(w.text) > from {
		w.resources = append(w.resources, span{from, len(w.text)})
	}
}

func (w *jsonWriter) containerStatus(status map[string]any) {
	w.fields(status, "name", "image", "imageID", "containerID")
	if ready := status["ready"]; ready == true {
		w.field("ready", ready)
	}
	if restarts := status["restartCount"]; restarts != int64(0) {
		w.field("restartCount", restarts)
	}
	w.within(status, "state", func(state map[string]any) {
		w.within(state, "waiting", func(waiting map[string]any) { w.fields(waiting, "reason") })
		w.within(state, "running", func(running map[string]any) { w.fields(running, "startedAt") })
		// Its message is whatever the container wrote, and may be long or secret.
		w.within(state, "terminated", func(end map[string]any) { w.fields(end, "reason", "exitCode", "startedAt", "finishedAt") })
	})
	w.containerResources(status)
}

func (w *jsonWriter) condition(condition map[string]any, gates []any) {
	kind := textAt(condition, "type")
	isItsGate := func(entry any) bool {
		gate, _ := entry.(map[string]any)
		return textAt(gate, "conditionType") == kind
	}
	// Plans write to these, and must see all that they replace.
	isWritten := kind == "InPlaceUpdateReady" || kind == "KruisePodReady" || kind == "SidecarSetUpgradable"
	status := condition["status"]
	var details []string
	switch {
	case isWritten, kind == "Ready" && status == "True", kind == "PodResizePending", kind == "PodResizeInProgress":
		details = []string{"reason", "message", "lastTransitionTime"}
	case kind == "Ready":
		details = []string{"lastTransitionTime"}
	case kind == "PodScheduled" && status != "True":
		details = []string{"reason", "message"}
	case !slices.ContainsFunc(gates, isItsGate):
		return
	}
	w.key("type")
	w.quoted(kind)
	w.field("status", status)
	w.fields(condition, details...)
}

// isBeingResized tells a pod whose resources are read whatever the options: a resize that began must be seen to end.
func isBeingResized(pod map[string]any) bool {
	annotations := mapAt(mapAt(pod, "metadata"), "annotations")
	return strings.Contains(textAt(annotations, "apps.kruise.io/inplace-update-state"), "updateResources") ||
		strings.Contains(textAt(annotations, "inplace-update-state"), "updateResources")
}
