//! Kubernetes' controller for DaemonSets. It has no surge here, and takes one pod down in its place.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::scheduler::{is_selected, untolerated};
use super::workloads::{creation, deletion};
use crate::check::amount;
use crate::object::{items, text};
use crate::{Cluster, Object, Request};

/// The spec of a DaemonSet's pod, which puts up with the troubles of its node.
fn tolerant(set: &Value) -> Value {
    let (mut spec, troubles) = (
        set["spec"]["template"]["spec"].clone(),
        ["not-ready", "unreachable", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"],
    );
    let added = troubles.map(|trouble| json!({"key": format!("node.kubernetes.io/{trouble}"), "operator": "Exists"}));
    let tolerations = [items(&spec["tolerations"]), &added].concat();
    json_patch::merge(&mut spec, &json!({"tolerations": tolerations}));
    spec
}

/// Those of the nodes that are to get a pod of a DaemonSet.
pub(crate) fn eligible<'n>(set: &Value, nodes: impl Iterator<Item = &'n Object>) -> impl Iterator<Item = &'n Object> {
    let spec = tolerant(set);
    nodes.filter(move |node| is_selected(&spec, node) && untolerated(&spec, node).is_empty())
}

impl Cluster {
    fn nodes(&self) -> impl Iterator<Item = &Object> {
        self.api.objects.list("Node", "").map(|node| &**node)
    }

    /// `hash` is that of its template.
    pub(super) fn daemon_writes(&self, set: &Object, hash: &str) -> Vec<Request> {
        let (spec, pods) = (tolerant(set), self.pods_of(set));
        let wanted: BTreeSet<&str> = eligible(set, self.nodes()).map(Object::name).collect();
        let may_stay = |node: &&Object| {
            is_selected(&spec, node) && untolerated(&spec, node).iter().all(|it| it["effect"] != "NoExecute")
        };
        let kept: BTreeSet<&str> = self.nodes().filter(may_stay).map(Object::name).collect();
        let by_node: BTreeMap<&str, &Object> = pods.iter().map(|&pod| (pod.home(), &**pod)).collect();
        let new_pod = |node: &&str| {
            let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
            let affinity = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}});
            let metadata =
                json!({"generateName": format!("{}-", set.name()), "labels": {"controller-revision-hash": hash}});
            let own = json!({"metadata": metadata, "spec": {"affinity": affinity, "tolerations": spec["tolerations"]}});
            creation(set, set["spec"]["template"].clone(), &own)
        };
        let mut writes: Vec<Request> = wanted.iter().filter(|node| !by_node.contains_key(*node)).map(new_pod).collect();
        writes.extend(pods.iter().filter(|pod| pod.is_live() && !kept.contains(pod.home())).map(|pod| deletion(pod)));
        let strategy = &set["spec"]["updateStrategy"];
        let placed: Vec<&Object> = wanted.iter().filter_map(|node| by_node.get(node).copied()).collect();
        let down = wanted.len() - placed.iter().filter(|pod| self.is_available(pod, set)).count();
        let limit = amount(&strategy["rollingUpdate"]["maxUnavailable"], "1", wanted.len(), f64::ceil).max(1);
        let outdated = placed
            .into_iter()
            .filter(|pod| text(&strategy["type"]) != "OnDelete" && pod.is_live() && pod.revision_hash() != hash);
        let (serving, broken): (Vec<_>, Vec<_>) = outdated.partition(|pod| self.is_available(pod, set));
        writes.extend(broken.into_iter().chain(serving.into_iter().take(limit.saturating_sub(down))).map(deletion));
        writes
    }

    pub(super) fn daemon_status(&self, set: &Object, hash: &str) -> Value {
        let pods = self.live_pods_of(set);
        json!({
            "observedGeneration": set["metadata"]["generation"],
            "desiredNumberScheduled": eligible(set, self.nodes()).count(),
            "currentNumberScheduled": pods.len(),
            "numberReady": pods.iter().filter(|pod| pod.ready_since().is_some()).count(),
            "updatedNumberScheduled": pods.iter().filter(|pod| pod.revision_hash() == hash).count(),
        })
    }
}
