//! Binds each pod to the least crowded node that it may run on.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};

use super::with_condition;
use crate::api::Change;
use crate::object::{items, text};
use crate::selector::Requirement;
use crate::{Actor, Cluster, Error, Key, Object};

const DEFAULT_CAPACITY: usize = 110;

#[derive(Default)]
pub(crate) struct Scheduler {
    /// Nodes by their number of pods, then by the order in which they joined.
    by_load: BTreeMap<(usize, u64), Arc<Object>>,
    joined: HashMap<String, u64>,
    load: HashMap<String, usize>,
    queue: BTreeSet<Key>,
    unschedulable: BTreeSet<Key>,
}

impl Scheduler {
    pub fn observe(&mut self, change: &Change) {
        if change.key.is("Node") {
            let name = change.key.name.to_string();
            let place =
                (self.load.get(&name).copied().unwrap_or(0), *self.joined.entry(name).or_insert(change.version));
            match &change.new {
                Some(node) => self.by_load.insert(place, node.clone()),
                None => self.by_load.remove(&place),
            };
            self.queue.append(&mut self.unschedulable);
        } else if change.key.is("Pod") {
            match (change.old.as_deref().and_then(Object::node), change.new.as_deref().and_then(Object::node)) {
                (None, Some(node)) => self.add_load(node, 1),
                (Some(node), None) => {
                    self.add_load(node, -1);
                    self.queue.append(&mut self.unschedulable);
                }
                (None, None) if change.old.is_none() => self.queue.extend([change.key.clone()]),
                _ => {}
            }
        }
    }

    fn add_load(&mut self, node: &str, pods: isize) {
        let load = self.load.entry(node.to_owned()).or_default();
        let before = std::mem::replace(load, load.saturating_add_signed(pods));
        if let Some(&joined) = self.joined.get(node)
            && let Some(object) = self.by_load.remove(&(before, joined))
        {
            self.by_load.insert((*load, joined), object);
        }
    }
}

impl Cluster {
    /// Looks at one pod that waits for a node. False: there is none.
    pub(crate) fn step_scheduler(&mut self) -> Result<bool, Error> {
        let Some(key) = self.scheduler.queue.pop_first() else { return Ok(false) };
        let Some(pod) = self.api.objects.get(&key).filter(|pod| pod.is_live()).cloned() else { return Ok(true) };
        let mut nodes = self.scheduler.by_load.iter();
        let chosen = nodes.find(|((load, _), node)| *load < capacity(node) && fits(&pod["spec"], node));
        let conditions = &pod["status"]["conditions"];
        if let Some((_, node)) = chosen {
            let conditions = with_condition(conditions, json!({"type": "PodScheduled", "status": "True"}), self.now);
            let change = self.api.bind(&pod, node.name(), conditions);
            self.announce(&change, Actor::System)?;
        } else {
            let message = format!("0/{} nodes are available", self.scheduler.by_load.len());
            let condition =
                json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
            self.report_status(&pod, &json!({"conditions": with_condition(conditions, condition, self.now)}))?;
            self.scheduler.unschedulable.insert(key);
        }
        Ok(true)
    }
}

fn capacity(node: &Object) -> usize {
    let pods = &node["status"]["allocatable"]["pods"];
    text(pods).parse().ok().or_else(|| pods.as_u64()?.try_into().ok()).unwrap_or(DEFAULT_CAPACITY)
}

fn fits(spec: &Value, node: &Object) -> bool {
    is_selected(spec, node) && untolerated(spec, node).is_empty()
}

pub(super) fn is_selected(spec: &Value, node: &Object) -> bool {
    let mut selector = spec["nodeSelector"].as_object().into_iter().flatten();
    let terms =
        items(&spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]);
    selector.all(|(label, value)| node.label(label) == value.as_str())
        && (terms.is_empty() || terms.iter().any(|term| matches_term(term, node)))
}

/// The taints that keep a pod with this spec off the node. A cordon is one.
pub(crate) fn untolerated(spec: &Value, node: &Object) -> Vec<Value> {
    let cordon = (node["spec"]["unschedulable"] == true)
        .then(|| json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}));
    let taints =
        items(&node["spec"]["taints"]).iter().chain(&cordon).filter(|taint| taint["effect"] != "PreferNoSchedule");
    taints
        .filter(|taint| !items(&spec["tolerations"]).iter().any(|toleration| tolerates(toleration, taint)))
        .cloned()
        .collect()
}

/// As in Kubernetes, an empty term matches no node.
pub(crate) fn matches_term(term: &Value, node: &Object) -> bool {
    let (labels, fields) = (items(&term["matchExpressions"]), items(&term["matchFields"]));
    labels.len() + fields.len() > 0
        && labels.iter().map(Requirement::from_json).all(|label| label.accepts(node.label(label.key)))
        && fields.iter().map(Requirement::from_json).all(|field| field.accepts(Some(node.name())))
}

fn tolerates(toleration: &Value, taint: &Value) -> bool {
    let covers = |field: &str| text(&toleration[field]).is_empty() || toleration[field] == taint[field];
    covers("key")
        && covers("effect")
        && (toleration["operator"] == "Exists" || text(&toleration["value"]) == text(&taint["value"]))
}
