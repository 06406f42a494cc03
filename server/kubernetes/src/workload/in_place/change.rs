//! What differs between two revisions, and whether a running pod can take that without being recreated.
//!
//! Revisions are compared, never the live pod, so what webhooks added to it plays no part.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use crate::{
    Options,
    plan::{items, set_at},
    podspec::Quantity,
};

const RESIZABLE: [&str; 2] = ["cpu", "memory"];

#[derive(Clone, Debug, Default)]
pub struct Change {
    /// By container name.
    pub images: BTreeMap<String, String>,
    /// By container name, its new `resources`.
    pub resources: BTreeMap<String, Value>,
    /// A strategic merge patch for the pod; null for none.
    pub metadata: Value,
    /// Whether a container stops for it.
    pub restarts: bool,
}

/// Why a change cannot be made in place, naming the field.
pub type Obstacle = String;

impl Change {
    pub fn between(old: &Value, new: &Value, options: &Options) -> Result<Self, Obstacle> {
        let (old_spec, new_spec) = (&old["spec"], &new["spec"]);
        if let Some(key) = changed_keys(old_spec, new_spec).find(|&key| key != "containers") {
            return Err(format!("spec.{key} changed"));
        }
        let (before, after) = (items(&old_spec["containers"]), items(&new_spec["containers"]));
        if before.len() != after.len() {
            return Err("the number of containers changed".to_owned());
        }
        let mut change = Self { metadata: metadata_patch(&old["metadata"], &new["metadata"]), ..Self::default() };
        for (old, new) in before.iter().zip(after) {
            change.add_container(old, new, options)?;
        }
        if !change.resources.is_empty() && is_guaranteed(old_spec) != is_guaranteed(new_spec) {
            return Err("the new resources change the pod's QoS class".to_owned());
        }
        if !change.resources.is_empty() && !new_spec["resources"].is_null() {
            return Err("Kubernetes resizes no pod that has spec.resources".to_owned());
        }
        Ok(change)
    }

    pub fn is_metadata_only(&self) -> bool {
        self.images.is_empty() && self.resources.is_empty()
    }

    fn add_container(&mut self, old: &Value, new: &Value, options: &Options) -> Result<(), Obstacle> {
        let name = old["name"].as_str().unwrap_or_default();
        for key in changed_keys(old, new) {
            match key {
                "image" => {
                    self.images.insert(name.to_owned(), new["image"].as_str().unwrap_or_default().to_owned());
                    self.restarts = true;
                }
                "resources" if !options.in_place_resize => {
                    return Err(format!(
                        "resources of container {name} changed, and the option in-place-resize is off"
                    ));
                }
                "resources" => {
                    let (before, after) = (with_requests(&old["resources"]), with_requests(&new["resources"]));
                    let resized = resized(&before, &after).ok_or_else(|| {
                        format!("resources of container {name} changed by more than cpu and memory values")
                    })?;
                    let restarts = |policy: &Value| {
                        policy["restartPolicy"] == "RestartContainer"
                            && resized.iter().any(|&name| policy["resourceName"] == name)
                    };
                    self.restarts |= items(&new["resizePolicy"]).iter().any(restarts);
                    self.resources.insert(name.to_owned(), after.clone());
                }
                other => return Err(format!("{other} of container {name} changed")),
            }
        }
        // A container that restarts for its image reads its environment anew anyway.
        match self.stale_variable(new).filter(|_| options.env_from_metadata && !self.images.contains_key(name)) {
            Some(variable) => Err(format!(
                "variable {variable} of container {name} reads changed metadata, and only OpenKruise's node daemon can \
                 restart a container for that"
            )),
            None => Ok(()),
        }
    }

    fn stale_variable<'c>(&self, container: &'c Value) -> Option<&'c str> {
        let reads_changed_key = |variable: &&Value| {
            let path = variable["valueFrom"]["fieldRef"]["fieldPath"].as_str().unwrap_or_default();
            let named = path.strip_prefix("metadata.").and_then(|path| path.strip_suffix("']")?.split_once("['"));
            named.is_some_and(|(map, key)| self.metadata["metadata"][map].get(key).is_some())
        };
        items(&container["env"]).iter().find(reads_changed_key)?["name"].as_str()
    }
}

fn changed_keys<'v>(old: &'v Value, new: &'v Value) -> impl Iterator<Item = &'v str> {
    let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys).map(String::as_str);
    keys.collect::<BTreeSet<_>>().into_iter().filter(|&key| old[key] != new[key])
}

fn metadata_patch(old: &Value, new: &Value) -> Value {
    let mut patch = Value::Null;
    for map in ["labels", "annotations"] {
        for key in changed_keys(&old[map], &new[map]) {
            set_at(&mut patch, &["metadata", map, key], new[map][key].clone());
        }
    }
    let (before, after) = (items(&old["finalizers"]), items(&new["finalizers"]));
    for (key, from, without) in [("finalizers", after, before), ("$deleteFromPrimitiveList/finalizers", before, after)]
    {
        let names: Vec<&Value> = from.iter().filter(|name| !without.contains(name)).collect();
        if !names.is_empty() {
            set_at(&mut patch, &["metadata", key], json!(names));
        }
    }
    patch
}

/// As a pod has them: the API server gives it a request for each limit that lacks one, though only at its creation.
fn with_requests(resources: &Value) -> Value {
    let mut defaulted = resources.clone();
    let limits = resources["limits"].as_object().into_iter().flatten();
    for (name, limit) in limits.filter(|(name, _)| resources["requests"][name].is_null()) {
        set_at(&mut defaulted, &["requests", name], limit.clone());
    }
    defaulted
}

/// The resources whose values differ. `None` if anything else does.
fn resized<'v>(old: &'v Value, new: &'v Value) -> Option<Vec<&'v str>> {
    let mut names = Vec::new();
    for side in changed_keys(old, new) {
        if side != "limits" && side != "requests" {
            return None;
        }
        for name in changed_keys(&old[side], &new[side]) {
            let is_replaced = RESIZABLE.contains(&name) && !old[side][name].is_null() && !new[side][name].is_null();
            names.push(is_replaced.then_some(name)?);
        }
    }
    Some(names)
}

/// Replacing values can move a pod only between Guaranteed and Burstable.
fn is_guaranteed(spec: &Value) -> bool {
    items(&spec["containers"]).iter().chain(items(&spec["initContainers"])).all(|container| {
        let amount = |side: &str, name: &str| Quantity::from_json(&container["resources"][side][name]).ok();
        RESIZABLE
            .iter()
            .all(|name| amount("limits", name).is_some_and(|limit| amount("requests", name).unwrap_or(limit) == limit))
    })
}
