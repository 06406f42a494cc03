//! What Kubernetes' workload controllers share, and those for ReplicaSets and, as far as making pods goes, Jobs.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use json_patch::merge;
use serde_json::{Value, json};

use super::with_condition;
use crate::api::Change;
use crate::object::text;
use crate::{Action, Actor, Cluster, Error, Key, Object, Request, Seconds, Status};

const RETRY_AFTER: Seconds = 10;

/// Whether Kubernetes makes the pods of this object.
pub(crate) fn is_native(key: &Key) -> bool {
    matches!((&*key.group, &*key.kind), ("apps", "ReplicaSet" | "StatefulSet" | "DaemonSet") | ("batch", "Job"))
}

impl Cluster {
    /// Wakes the native workloads that a change concerns.
    pub(crate) fn observe_workloads(&mut self, change: &Change) {
        let owners = change.old.iter().chain(&change.new).flat_map(|object| object.owners());
        let owners = owners.map(|owner| Key::referred(owner, &change.key.namespace)).chain([change.key.clone()]);
        let daemons = change.key.is("Node").then(|| self.api.objects.list("DaemonSet", "")).into_iter().flatten();
        for key in owners.chain(daemons.map(|set| set.key.clone())).filter(is_native) {
            self.workloads.add(&key, self.now);
        }
    }

    /// Reconciles one workload that is due. False: there is none.
    pub(crate) fn step_workloads(&mut self) -> Result<bool, Error> {
        // Plans shrink one ReplicaSet before they grow another, and the pods follow in that order.
        let objects = &self.api.objects;
        let has_surplus = |owner: &Object| owner["status"]["replicas"].as_u64().unwrap_or(0) > wanted(owner) as u64;
        let shrinking =
            self.workloads.take_due_where(self.now, |key| objects.get(key).is_some_and(|it| has_surplus(it)));
        let Some(key) = shrinking.or_else(|| self.workloads.take_due(self.now)) else { return Ok(false) };
        let Some(owner) =
            self.api.objects.get(&key).filter(|owner| !owner.is_terminating() && !self.frozen.contains(&key)).cloned()
        else {
            return Ok(true);
        };
        let hash =
            if key.is("StatefulSet") || key.is("DaemonSet") { self.record_revision(&owner)? } else { String::new() };
        let requests = match &*key.kind {
            "StatefulSet" => self.ordinal_writes(&owner, &hash),
            "DaemonSet" => self.daemon_writes(&owner, &hash),
            _ => self.count_writes(&owner),
        };
        if requests.iter().all(|request| request.action == Action::Create && request.key.is("Pod"))
            && !requests.is_empty()
        {
            self.admit_burst(requests.iter().map(|request| request.body.clone()))?;
        }
        let mut refusal = None;
        for request in requests {
            if let Err(status) = self.write(request)? {
                refusal = Some(status);
                self.workloads.add(&key, self.now + RETRY_AFTER);
                break;
            }
        }
        let mut status = self.workload_status(&owner, refusal);
        match &*key.kind {
            "StatefulSet" => merge(&mut status, &self.ordinal_status(&owner, &hash)),
            "DaemonSet" => status = self.daemon_status(&owner, &hash),
            _ => {}
        }
        self.report_status(&owner, &status)?;
        Ok(true)
    }

    pub(super) fn pods_of(&self, owner: &Object) -> Vec<&Arc<Object>> {
        self.api.objects.owned_by(owner.uid()).filter(|pod| pod.key.is("Pod")).collect()
    }

    pub(super) fn live_pods_of(&self, owner: &Object) -> Vec<&Arc<Object>> {
        self.pods_of(owner).into_iter().filter(|pod| pod.is_live()).collect()
    }

    pub(super) fn is_available(&self, pod: &Object, owner: &Object) -> bool {
        let min_ready = owner["spec"]["minReadySeconds"].as_i64().unwrap_or(0);
        pod.is_live()
            && pod.ready_since().is_some_and(|since| min_ready == 0 || since.saturating_add(min_ready) <= self.now)
    }

    /// The writes that give a ReplicaSet or a Job its number of pods.
    fn count_writes(&self, owner: &Object) -> Vec<Request> {
        let mut pods = self.live_pods_of(owner);
        let wanted = wanted(owner);
        let Some(excess) = pods.len().checked_sub(wanted).filter(|&excess| excess > 0) else {
            let named = json!({"metadata": {"generateName": format!("{}-", owner.name())}});
            return (pods.len()..wanted).map(|_| creation(owner, owner["spec"]["template"].clone(), &named)).collect();
        };
        let mut crowding: HashMap<Option<&str>, usize> = HashMap::new();
        for &pod in &pods {
            *crowding.entry(pod.node()).or_default() += 1;
        }
        pods.sort_by_cached_key(|pod| {
            let cost =
                pod.annotation("controller.kubernetes.io/pod-deletion-cost").and_then(|cost| cost.parse::<i32>().ok());
            let health = (pod.node().is_some(), pod["status"]["phase"] == "Running", pod.ready_since().is_some());
            let age = (pod.ready_since(), text(&pod["metadata"]["creationTimestamp"]).to_owned());
            (health, cost.unwrap_or(0), Reverse(crowding.get(&pod.node()).copied()), Reverse(age))
        });
        pods.iter().take(excess).map(|pod| deletion(pod)).collect()
    }

    fn workload_status(&mut self, owner: &Object, refusal: Option<Status>) -> Value {
        let pods = self.live_pods_of(owner);
        let min_ready = owner["spec"]["minReadySeconds"].as_i64().unwrap_or(0);
        let available_at: Vec<Seconds> =
            pods.iter().filter_map(|pod| Some(pod.ready_since()?.saturating_add(min_ready))).collect();
        let (live, ready) = (pods.len(), available_at.len());
        if owner.key.is("Job") {
            return json!({"active": live, "ready": ready});
        }
        if let Some(&next) = available_at.iter().filter(|&&time| time > self.now).min() {
            self.workloads.add(&owner.key, next);
        }
        let conditions = refusal.map(|status| {
            let reason = if live < wanted(owner) { "FailedCreate" } else { "FailedDelete" };
            let failure =
                json!({"type": "ReplicaFailure", "status": "True", "reason": reason, "message": status.message});
            // The first message stays: a generated name in it would make each retry a change, and so cause the next.
            let known = &owner["status"]["conditions"];
            if owner.condition("ReplicaFailure").is_null() {
                with_condition(known, failure, self.now)
            } else {
                known.clone()
            }
        });
        json!({
            "observedGeneration": owner["metadata"]["generation"], "replicas": live, "readyReplicas": ready,
            "availableReplicas": available_at.iter().filter(|&&time| time <= self.now).count(), "conditions": conditions,
        })
    }
}

pub(super) fn wanted(owner: &Object) -> usize {
    /// Kubernetes' own limit on the pods of a cluster.
    const MOST_PODS: u64 = 150_000;
    let field = if owner.key.is("Job") { "parallelism" } else { "replicas" };
    owner["spec"][field].as_u64().unwrap_or(1).min(MOST_PODS) as usize
}

pub(super) fn reference_to(owner: &Object) -> Value {
    json!({
        "apiVersion": owner["apiVersion"], "kind": &*owner.key.kind, "name": owner.name(), "uid": owner.uid(),
        "controller": true, "blockOwnerDeletion": true,
    })
}

/// `own` is a merge patch for the template.
pub(super) fn creation(owner: &Object, mut template: Value, own: &Value) -> Request {
    let owned = json!({"namespace": &*owner.key.namespace, "ownerReferences": [reference_to(owner)]});
    merge(&mut template, &json!({"apiVersion": "v1", "kind": "Pod", "metadata": owned}));
    merge(&mut template, own);
    Request::create(Actor::Workloads, template)
}

pub(super) fn deletion(pod: &Object) -> Request {
    Request::new(Actor::Workloads, Action::Delete, &pod.key, Value::Null)
}
