//! The edits that keep Kubernetes' controller from rolling a Deployment, and that undo them.

use serde_json::{Value, json};

use crate::{
    plan::{remove_at, set_at},
    workload::release::{
        hold::{CONTROL_LABEL, SAVED_STRATEGY, STABLE_LABEL, annotate},
        limit::{self, LIMIT},
    },
};

pub fn set_stable(deployment: &mut Value, hash: &str) {
    if !hash.is_empty() {
        set_at(deployment, &["metadata", "labels", STABLE_LABEL], hash);
    }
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
