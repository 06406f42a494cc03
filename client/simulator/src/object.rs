//! One stored version of an object, and the index that holds them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use prost::bytes::Bytes;
use serde_json::Value;

use crate::Key;
use crate::clock::{Seconds, parse_time};

pub(crate) const LIFECYCLE_LABEL: &str = "lifecycle.apps.kruise.io/state";

/// One version of an object. It reads as its JSON: `pod["spec"]["nodeName"]`.
#[derive(Debug)]
pub struct Object {
    pub key: Key,
    pub json: Value,
    encoded: OnceLock<Bytes>,
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.json
    }
}

impl Object {
    pub(crate) fn new(key: Key, json: Value) -> Arc<Self> {
        Arc::new(Self { key, json, encoded: OnceLock::new() })
    }

    /// The JSON text, made once for all the requests that carry this version.
    pub(crate) fn encoded(&self) -> Bytes {
        self.encoded.get_or_init(|| serde_json::to_vec(&self.json).unwrap_or_default().into()).clone()
    }

    pub fn name(&self) -> &str {
        &self.key.name
    }

    pub fn uid(&self) -> &str {
        text(&self["metadata"]["uid"])
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    /// The entry of this type in `status.conditions`, or null.
    pub fn condition(&self, kind: &str) -> &Value {
        find(&self["status"]["conditions"], "type", kind)
    }

    pub fn is_terminating(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    /// Whether a pod is neither terminating nor finished.
    pub fn is_live(&self) -> bool {
        !self.is_terminating() && !matches!(text(&self["status"]["phase"]), "Succeeded" | "Failed")
    }

    /// Since when a pod's kubelet has reported it ready.
    pub fn ready_since(&self) -> Option<Seconds> {
        let ready = self.condition("Ready");
        (ready["status"] == "True").then(|| parse_time(&ready["lastTransitionTime"]).unwrap_or(0))
    }

    /// Since when a pod is ready and not on its way to a restart.
    pub fn serving_since(&self) -> Option<Seconds> {
        self.serving_but_for(|_| false)
    }

    /// A pod is down from the write that closes a gate or changes an image, though its kubelet has yet to notice.
    pub(crate) fn serving_but_for(&self, is_exempt: impl Fn(&Value) -> bool) -> Option<Seconds> {
        let since = self.ready_since().filter(|_| self.are_gates_open())?;
        let mut containers = self.running_containers();
        containers
            .all(|(list, spec)| crate::native::runs_its_spec(self, list, spec) || is_exempt(spec))
            .then_some(since)
    }

    pub(crate) fn are_gates_open(&self) -> bool {
        let mut gates = items(&self["spec"]["readinessGates"]).iter();
        gates.all(|gate| self.condition(text(&gate["conditionType"]))["status"] == "True")
    }

    pub(crate) fn created_at(&self) -> Seconds {
        parse_time(&self["metadata"]["creationTimestamp"]).unwrap_or(0)
    }

    /// The hash that ends the name of a pod's ControllerRevision or ReplicaSet.
    pub(crate) fn revision_hash(&self) -> &str {
        let label = self.label("controller-revision-hash").or(self.label("pod-template-hash"));
        label.and_then(|label| label.rsplit('-').next()).unwrap_or_default()
    }

    /// The owner that controls the object.
    pub fn controller(&self) -> Option<Key> {
        let owner = self.owners().iter().find(|owner| owner["controller"] == true)?;
        Some(Key::referred(owner, &self.key.namespace))
    }

    /// The workload of a Rollout.
    pub(crate) fn rollout_target(&self) -> Option<Key> {
        rollout_target(self, &self.key.namespace)
    }

    /// The node that a pod is bound to.
    pub fn node(&self) -> Option<&str> {
        self["spec"]["nodeName"].as_str()
    }

    /// The node that a DaemonSet's pod is on, or is meant for.
    pub(crate) fn home(&self) -> &str {
        let required = &self["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        self.node().unwrap_or(text(&required["nodeSelectorTerms"][0]["matchFields"][0]["values"][0]))
    }

    /// The image in a pod's spec for this container or init container.
    pub fn image(&self, container: &str) -> Option<&str> {
        ["containers", "initContainers"]
            .iter()
            .find_map(|list| find(&self["spec"][list], "name", container)["image"].as_str())
    }

    /// A pod's containers that keep running, native sidecars included, each with the list that holds its status.
    pub(crate) fn running_containers(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        let sidecars = items(&self["spec"]["initContainers"]).iter().filter(|init| init["restartPolicy"] == "Always");
        let regular = items(&self["spec"]["containers"]).iter().map(|container| ("containerStatuses", container));
        sidecars.map(|container| ("initContainerStatuses", container)).chain(regular)
    }

    pub(crate) fn owners(&self) -> &[Value] {
        items(&self["metadata"]["ownerReferences"])
    }
}

pub(crate) fn rollout_target(rollout: &Value, namespace: &str) -> Option<Key> {
    let spec = &rollout["spec"];
    let target =
        [&spec["workloadRef"], &spec["objectRef"]["workloadRef"]].into_iter().find(|target| target.is_object())?;
    Some(Key::referred(target, namespace))
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The entry of a list whose `field` is `wanted`, or null.
pub(crate) fn find<'a>(list: &'a Value, field: &str, wanted: &str) -> &'a Value {
    items(list).iter().find(|entry| entry[field] == wanted).unwrap_or(&Value::Null)
}

/// Whether a stored value says all that a manifest's does. It may have defaults besides.
pub fn holds(stored: &Value, given: &Value) -> bool {
    match (stored, given) {
        (Value::Object(_), Value::Object(given)) => given.iter().all(|(key, value)| holds(&stored[key], value)),
        (Value::Array(stored), Value::Array(given)) => {
            stored.len() == given.len() && stored.iter().zip(given).all(|(stored, given)| holds(stored, given))
        }
        (Value::Null, Value::Object(given)) => given.is_empty(),
        (Value::Null, Value::Array(given)) => given.is_empty(),
        _ => stored == given,
    }
}

/// Objects by key and by owner.
#[derive(Default)]
pub(crate) struct Index {
    objects: BTreeMap<Key, Arc<Object>>,
    owned: HashMap<String, BTreeSet<Key>>,
}

impl Index {
    pub fn get(&self, key: &Key) -> Option<&Arc<Object>> {
        self.objects.get(key)
    }

    pub fn count(&self) -> usize {
        self.objects.len()
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.objects.values()
    }

    /// The objects of a kind, in any group, by name. An empty namespace stands for all.
    pub fn list(&self, kind: &str, namespace: &str) -> impl Iterator<Item = &Arc<Object>> + use<'_> {
        let first = Key { group: "".into(), ..Key::new(kind, namespace, "") };
        let objects = self.objects.range(first.clone()..).map(|(_, object)| object);
        objects.take_while(move |object| {
            object.key.kind == first.kind && (first.namespace.is_empty() || object.key.namespace == first.namespace)
        })
    }

    pub fn owned_by(&self, uid: &str) -> impl Iterator<Item = &Arc<Object>> + use<'_> {
        self.owned.get(uid).into_iter().flatten().filter_map(|key| self.objects.get(key))
    }

    /// Stores or removes an object, and returns what was there.
    pub fn set(&mut self, key: &Key, new: Option<Arc<Object>>) -> Option<Arc<Object>> {
        let old = match &new {
            Some(object) => self.objects.insert(key.clone(), object.clone()),
            None => self.objects.remove(key),
        };
        let before = old.as_deref().map_or(&[][..], Object::owners);
        let after = new.as_deref().map_or(&[][..], Object::owners);
        if before != after {
            for owner in before {
                if let Some(keys) = self.owned.get_mut(text(&owner["uid"])) {
                    keys.remove(key);
                }
            }
            for owner in after {
                self.owned.entry(text(&owner["uid"]).to_owned()).or_default().insert(key.clone());
            }
        }
        old
    }
}
