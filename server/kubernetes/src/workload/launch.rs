//! Container launch priority. Each container reads a key of its pod's ConfigMap, and starts only once that exists.

use podplan_planner::{
    Code, Reason, Time,
    names::{digest, instance_ids},
};
use serde_json::{Value, json};

use crate::{
    Admission,
    input::shortened,
    plan::{items, map_at, remove_at, set_at},
};

pub const ANNOTATION: &str = "apps.kruise.io/container-launch-priority";
pub const ORDERED: &str = "Ordered";
pub const COMPLETED: &str = "apps.kruise.io/container-launch-priority-completed";
pub const PRIORITY: &str = "KRUISE_CONTAINER_PRIORITY";
pub const BARRIER: &str = "KRUISE_CONTAINER_BARRIER";
const KEY_PREFIX: &str = "p_";
/// As the API server cuts a `generateName`.
const LONGEST_PREFIX: usize = 58;

pub fn config_map_of(pod: &str) -> String {
    format!("{pod}-barrier")
}

pub fn key_of(priority: i64) -> String {
    format!("{KEY_PREFIX}{priority}")
}

fn variable<'c>(container: &'c Value, name: &str) -> Option<&'c Value> {
    items(&container["env"]).iter().rfind(|variable| variable["name"] == name)
}

/// The name of the ConfigMap that a container waits for, and its priority.
pub fn barrier(container: &Value) -> Option<(&str, i64)> {
    let source = &variable(container, BARRIER)?["valueFrom"]["configMapKeyRef"];
    Some((source["name"].as_str().unwrap_or_default(), source["key"].as_str()?.strip_prefix(KEY_PREFIX)?.parse().ok()?))
}

pub fn barrier_priority(container: &Value) -> Option<i64> {
    barrier(container).map(|(_, priority)| priority)
}

/// The priority that a container asks for. `None` if that is no whole number.
pub fn stated_priority(container: &Value) -> Option<i64> {
    variable(container, PRIORITY).map_or(Some(0), |variable| variable["value"].as_str()?.parse().ok())
}

/// Whether a pod's JSON may ask for an order.
pub fn may_be_asked_for(json: &str) -> bool {
    json.contains(PRIORITY) || json.contains("container-launch-priority")
}

/// Gives each container of a pod being admitted its barrier, unless their priorities are all equal.
pub fn order(pod: &mut Value, admission: &Admission<'_>, now: Time) -> Result<(), Reason> {
    let priorities = priorities(pod)?;
    if priorities.iter().all(|priority| *priority == priorities[0]) {
        return Ok(());
    }
    let Some(name) = name(pod, admission, now) else { return Ok(()) };
    let containers = pod.pointer_mut("/spec/containers").and_then(Value::as_array_mut).into_iter().flatten();
    let mut is_changed = false;
    for (container, priority) in containers.zip(priorities) {
        let config_map = config_map_of(&name);
        if barrier(container) != Some((&config_map, priority)) {
            let mut env: Vec<Value> =
                items(&container["env"]).iter().filter(|it| it["name"] != BARRIER).cloned().collect();
            env.push(json!({"name": BARRIER, "valueFrom": {"configMapKeyRef": {"name": config_map, "key": key_of(priority)}}}));
            map_at(container, &[]).insert("env".to_owned(), env.into());
            is_changed = true;
        }
    }
    // It may have been copied from another pod.
    if is_changed {
        remove_at(pod, &["metadata", "annotations", COMPLETED]);
    }
    set_at(pod, &["metadata", "name"], name);
    Ok(())
}

fn priorities(pod: &Value) -> Result<Vec<i64>, Reason> {
    let containers = items(&pod["spec"]["containers"]);
    if pod["metadata"]["annotations"][ANNOTATION] == ORDERED || containers.len() < 2 {
        return Ok((0..).map(|place: i64| -place).take(containers.len()).collect());
    }
    let refusal = |container: &Value| {
        let name = shortened(container["name"].as_str().unwrap_or_default());
        Reason::new(
            Code::LaunchPriorityInvalid,
            format!("{PRIORITY} of container {name} must have a whole number as its value"),
        )
    };
    containers.iter().map(|container| stated_priority(container).ok_or_else(|| refusal(container))).collect()
}

/// The ConfigMap is named after the pod, so the pod cannot wait for the API server to name it.
fn name(pod: &Value, admission: &Admission<'_>, now: Time) -> Option<String> {
    let given = |key: &str| pod["metadata"][key].as_str().filter(|text| !text.is_empty());
    given("name").map(str::to_owned).or_else(|| {
        let id = instance_ids(digest(&[admission.request_id, &now.0.to_string()])).next()?;
        Some(given("generateName")?.chars().take(LONGEST_PREFIX).chain(id.chars()).collect())
    })
}
