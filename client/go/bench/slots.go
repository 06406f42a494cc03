package main

import (
	"fmt"
	"strings"
)

const (
	statefulSetFleet, daemonSetFleet = 1_000, 5_000
	revisionLabel                    = "controller-revision-hash"
)

// recast turns the recorded CloneSet, with its revisions and pods, into a workload of another kind.
func recast(kind string, rolling object) recording {
	r := recorded("cloneset")
	set := r.Objects[0]
	set["apiVersion"], set["kind"] = "apps.kruise.io/v1beta1", kind
	at(set, "spec")["updateStrategy"] = object{"type": "RollingUpdate", "rollingUpdate": rolling}
	delete(at(set, "spec"), "scaleStrategy")
	for _, owned := range append([]object{r.Old, r.Updated, r.InFlight}, r.Objects[1:]...) {
		owner := at(owned, "metadata")["ownerReferences"].([]any)[0].(object)
		owner["apiVersion"], owner["kind"] = set["apiVersion"], kind
	}
	return r
}

// statefulSet is the CloneSet's fleet with ordinals for names.
func statefulSet(pods int) (reconcile, error) {
	r := recast("StatefulSet", object{"podUpdatePolicy": "InPlaceIfPossible", "maxUnavailable": int64(pods / 20)})
	spec := at(r.Objects[0], "spec")
	spec["replicas"], spec["podManagementPolicy"] = int64(pods), "Parallel"
	f := newFleet(r, pods, false)
	for i := range f.pods {
		meta, name := at(f.templates[f.pods[i].stage], "metadata"), fmt.Sprint("web-", i)
		f.pods[i].edits = append(f.pods[i].edits, edit{meta, "name", name}, edit{at(meta, "labels"), "statefulset.kubernetes.io/pod-name", name})
	}
	return newInObjects(r, f, 0)
}

// daemonSet is the CloneSet's fleet with a node for each pod. The nodes are part of every request.
func daemonSet(pods int) (reconcile, error) {
	r := recast("DaemonSet", object{"rollingUpdateType": "InPlaceIfPossible", "maxUnavailable": int64(pods / 20)})
	delete(at(r.Objects[0], "spec"), "replicas")
	r.Objects[0]["status"] = object{"updateRevision": strings.TrimPrefix(newRevision, "web-")}
	for _, pod := range []object{r.Old, r.Updated, r.InFlight} {
		labels := at(pod, "metadata", "labels")
		labels[revisionLabel] = strings.TrimPrefix(labels[revisionLabel].(string), "web-")
	}
	f := newFleet(r, pods, false)
	for i := range f.pods {
		name, spec := fmt.Sprint("node-", i*scattered%pods), at(f.templates[f.pods[i].stage], "spec")
		term := object{"matchFields": []any{object{"key": "metadata.name", "operator": "In", "values": []any{name}}}}
		affinity := object{"nodeAffinity": object{"requiredDuringSchedulingIgnoredDuringExecution": object{"nodeSelectorTerms": []any{term}}}}
		f.pods[i].edits = append(f.pods[i].edits, edit{spec, "nodeName", name}, edit{spec, "affinity", affinity})
		r.Objects = append(r.Objects, object{"apiVersion": "v1", "kind": "Node", "spec": object{}, "metadata": object{"name": name, "labels": object{
			"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", "node.kubernetes.io/instance-type": "large",
			"topology.kubernetes.io/region": "east", "topology.kubernetes.io/zone": fmt.Sprint("east-", i%3),
		}}})
	}
	return newInObjects(r, f, 0)
}
