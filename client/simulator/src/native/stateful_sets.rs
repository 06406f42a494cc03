//! Kubernetes' controller for StatefulSets, with its known faults: it waits for a broken pod for ever.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::history::template_in;
use super::workloads::{creation, deletion, wanted};
use crate::object::{items, text};
use crate::{Actor, Cluster, Key, Object, Request};

/// Each pod by its ordinal.
type Pods<'p> = BTreeMap<usize, &'p Arc<Object>>;

fn count(value: &Value) -> usize {
    value.as_u64().unwrap_or(0).min(u32::MAX.into()) as usize
}

impl Cluster {
    /// `hash` is that of its template.
    pub(super) fn ordinal_writes(&self, set: &Object, hash: &str) -> Vec<Request> {
        let ordinal = |pod: &Object| pod.name().rsplit('-').next()?.parse().ok();
        let pods: Pods<'_> = self.pods_of(set).into_iter().filter_map(|pod| Some((ordinal(pod)?, pod))).collect();
        let (start, is_ordered) =
            (count(&set["spec"]["ordinals"]["start"]), set["spec"]["podManagementPolicy"] != "Parallel");
        let (ordinals, mut writes) = (start..start + wanted(set), Vec::new());
        let is_manual = set["spec"]["updateStrategy"]["type"] == "OnDelete";
        let first_new =
            start + if is_manual { 0 } else { count(&set["spec"]["updateStrategy"]["rollingUpdate"]["partition"]) };
        for ordinal in ordinals.clone() {
            match pods.get(&ordinal) {
                None => writes.extend(self.ordinal_creations(set, ordinal, (ordinal >= first_new).then_some(hash))),
                Some(pod) if self.is_available(pod, set) => continue,
                Some(_) => {}
            }
            if is_ordered {
                return writes;
            }
        }
        for (_, pod) in pods.iter().rev().filter(|(ordinal, _)| !ordinals.contains(ordinal)) {
            if !pod.is_terminating() {
                writes.extend(self.claims_to_drop(set, pod).into_iter().chain([&***pod]).map(deletion));
            }
            if is_ordered {
                return writes;
            }
        }
        let is_done = |pod: &Option<&&Arc<Object>>| {
            pod.is_some_and(|pod| pod.revision_hash() == hash && self.is_available(pod, set))
        };
        let next =
            (first_new..ordinals.end).rev().map(|ordinal| pods.get(&ordinal)).find(|pod| !is_done(pod)).flatten();
        writes.extend(
            next.filter(|pod| !is_manual && pod.revision_hash() != hash && !pod.is_terminating())
                .map(|pod| deletion(pod)),
        );
        writes
    }

    /// Those that the retention policy gives up with a pod that is scaled in.
    fn claims_to_drop(&self, set: &Object, pod: &Object) -> Vec<&Object> {
        let is_dropped = set["spec"]["persistentVolumeClaimRetentionPolicy"]["whenScaled"] == "Delete";
        let names = items(&set["spec"]["volumeClaimTemplates"]).iter().filter(|_| is_dropped);
        let names = names.map(|claim| format!("{}-{}", text(&claim["metadata"]["name"]), pod.name()));
        names
            .filter_map(|name| Some(&**self.api.objects.get(&Key::new(super::CLAIM, &set.key.namespace, &name))?))
            .collect()
    }

    /// The claims that the ordinal lacks, and its pod. Without a `hash`, that has the current revision.
    fn ordinal_creations(&self, set: &Object, ordinal: usize, hash: Option<&str>) -> Vec<Request> {
        let (name, namespace) = (format!("{}-{ordinal}", set.name()), &*set.key.namespace);
        let named = hash
            .map_or_else(|| text(&set["status"]["currentRevision"]).to_owned(), |it| format!("{}-{it}", set.name()));
        let mut revisions = self.revisions_of(set).collect::<Vec<_>>();
        revisions.sort_by_key(|revision| (revision.name() == named, revision["revision"].as_i64()));
        let Some(revision) =
            revisions.pop().filter(|_| self.api.objects.get(&Key::new("Pod", namespace, &name)).is_none())
        else {
            return Vec::new();
        };
        let (mut template, mut writes) = (template_in(revision), Vec::new());
        let mut volumes = items(&template["spec"]["volumes"]).to_vec();
        for claim in items(&set["spec"]["volumeClaimTemplates"]) {
            let (volume, claim_name) =
                (&claim["metadata"]["name"], format!("{}-{name}", text(&claim["metadata"]["name"])));
            volumes.retain(|other| other["name"] != *volume);
            volumes.push(json!({"name": volume, "persistentVolumeClaim": {"claimName": claim_name}}));
            let metadata = json!({"name": claim_name, "namespace": namespace});
            let claim = json!({"apiVersion": "v1", "kind": super::CLAIM, "metadata": metadata, "spec": claim["spec"]});
            writes.extend(
                self.api.objects.get(&Key::of(&claim)).is_none().then(|| Request::create(Actor::Workloads, claim)),
            );
            json_patch::merge(&mut template, &json!({"spec": {"volumes": volumes}}));
        }
        let labels = json!({"statefulset.kubernetes.io/pod-name": name, "controller-revision-hash": revision.name()});
        writes.push(creation(set, template, &json!({"metadata": {"name": name, "labels": labels}})));
        writes
    }

    /// What its status has besides a ReplicaSet's.
    pub(super) fn ordinal_status(&self, set: &Object, hash: &str) -> Value {
        let (pods, update) = (self.pods_of(set), format!("{}-{hash}", set.name()));
        let updated = pods.iter().filter(|pod| pod.is_live() && pod.revision_hash() == hash).count();
        let is_over =
            updated == wanted(set) && updated == pods.len() && pods.iter().all(|pod| pod.ready_since().is_some());
        let current = set["status"]["currentRevision"].as_str().filter(|_| !is_over).unwrap_or(&update);
        json!({"replicas": pods.len(), "updatedReplicas": updated, "currentRevision": current, "updateRevision": update})
    }
}
