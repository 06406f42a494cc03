//! The marks of a held workload, in OpenKruise's format.

use serde_json::{Value, json};

use super::limit::{self, LIMIT};
use crate::{
    deployment::SAVED_STRATEGY,
    input::Object,
    plan::{remove_at, set_at},
    shared::keys::IN_RELEASE,
};

pub const STABLE_LABEL: &str = "rollouts.kruise.io/stable-revision";
const CONTROL_LABEL: &str = "rollouts.kruise.io/controlled-by-advanced-deployment-controller";
/// The generation that was handed back, by which admission tells that write from a manifest without the marks.
const HANDED_BACK: &str = "podplan.state/handed-back";
const ANNOTATIONS: [&str; 5] = [
    IN_RELEASE,
    LIMIT,
    SAVED_STRATEGY,
    "batchrelease.rollouts.kruise.io/control-info",
    "rollouts.kruise.io/deployment-extra-status",
];

pub fn is_marked(workload: &Object<'_>) -> bool {
    workload.meta.annotations.get(IN_RELEASE).is_some()
}

pub fn annotate(workload: &mut Value, key: &str, text: impl Into<Value>) {
    set_at(workload, &["metadata", "annotations", key], text);
}

pub fn mark(workload: &mut Value, rollout: &Object<'_>) {
    annotate(workload, IN_RELEASE, json!({"rolloutName": &*rollout.meta.name}).to_string());
    remove_at(workload, &["metadata", "annotations", HANDED_BACK]);
}

pub fn set_stable(deployment: &mut Value, hash: &str) {
    if !hash.is_empty() {
        set_at(deployment, &["metadata", "labels", STABLE_LABEL], hash);
    }
}

/// Puts back the marks that an edit has dropped.
pub fn restore_marks(edited: &mut Value, stored: &Value) {
    for (map, keys) in [("annotations", &ANNOTATIONS[..]), ("labels", &[STABLE_LABEL, CONTROL_LABEL])] {
        for key in keys {
            let mark = &stored["metadata"][map][key];
            if !mark.is_null() && edited["metadata"][map][key].is_null() {
                set_at(edited, &["metadata", map, key], mark.clone());
            }
        }
    }
}

pub fn unmark(workload: &mut Value, stored: &Object<'_>) {
    for key in ANNOTATIONS {
        remove_at(workload, &["metadata", "annotations", key]);
    }
    for key in [STABLE_LABEL, CONTROL_LABEL] {
        remove_at(workload, &["metadata", "labels", key]);
    }
    annotate(workload, HANDED_BACK, stored.meta.generation.to_string());
}

pub fn is_hand_back(edited: &Object<'_>, stored: &Object<'_>) -> bool {
    !is_marked(edited) && edited.meta.annotations.get(HANDED_BACK) == Some(&stored.meta.generation.to_string())
}

fn saved(deployment: &Value) -> Option<Value> {
    let text = deployment["metadata"]["annotations"][SAVED_STRATEGY].as_str()?;
    serde_json::from_str(text).ok().filter(Value::is_object)
}

/// Makes a Deployment paused and `Recreate`, which Kubernetes' controller does not roll, and saves its own limits. A
/// saved strategy without limits stands for `Recreate`. `None` leaves that part of the saved strategy as it is.
pub fn take_control(deployment: &mut Value, partition: Option<Value>, is_paused: Option<bool>) {
    let before = saved(deployment);
    let mut strategy = before.clone().unwrap_or_else(|| json!({"rollingStyle": "Partition", "partition": 0}));
    let own = &deployment["spec"]["strategy"];
    let has_limits = own["rollingUpdate"].is_object();
    if has_limits || (own["type"] != "Recreate" && strategy["rollingUpdate"].is_null()) {
        let limit =
            |key: &str| own["rollingUpdate"].get(key).filter(|it| !it.is_null()).cloned().unwrap_or("25%".into());
        let limits = json!({"maxSurge": limit("maxSurge"), "maxUnavailable": limit("maxUnavailable")});
        set_at(&mut strategy, &["rollingUpdate"], limits);
    }
    if let Some(partition) = partition {
        set_at(&mut strategy, &["partition"], partition);
    }
    match is_paused {
        Some(true) => set_at(&mut strategy, &["paused"], true),
        Some(false) => drop(remove_at(&mut strategy, &["paused"])),
        None => {}
    }
    if before.as_ref() != Some(&strategy) {
        annotate(deployment, SAVED_STRATEGY, strategy.to_string());
    }
    set_at(deployment, &["metadata", "labels", CONTROL_LABEL], "true");
    set_at(deployment, &["spec", "paused"], true);
    set_at(deployment, &["spec", "strategy"], json!({"type": "Recreate"}));
}

/// See [`podplan_planner::release::ReleaseLimit::is_recreating`].
pub fn resume_if_recreating(deployment: &mut Value) {
    let limit = deployment["metadata"]["annotations"][LIMIT].as_str().and_then(limit::parse);
    // A template edit pauses the saved strategy, and the limit is then about an earlier revision.
    if limit.is_some_and(|limit| limit.is_recreating) && saved(deployment).is_some_and(|saved| saved["paused"] != true)
    {
        remove_at(deployment, &["spec", "paused"]);
    }
}

pub fn give_up_control(deployment: &mut Value) {
    let limits = saved(deployment).and_then(|mut strategy| remove_at(&mut strategy, &["rollingUpdate"]));
    if let Some(limits) = limits.filter(|it| it.is_object() && deployment["spec"]["strategy"]["type"] == "Recreate") {
        set_at(deployment, &["spec", "strategy"], json!({"type": "RollingUpdate", "rollingUpdate": limits}));
    }
    remove_at(deployment, &["spec", "paused"]);
}

/// Where a CloneSet of this API version has its partition.
pub fn partition_path(is_beta: bool) -> &'static [&'static str] {
    if is_beta {
        &["spec", "updateStrategy", "rollingUpdate", "partition"]
    } else {
        &["spec", "updateStrategy", "partition"]
    }
}
