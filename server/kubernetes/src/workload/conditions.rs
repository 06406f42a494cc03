//! Editing `status.conditions` so that a timestamp never moves on its own.

use podplan_planner::printable;
use serde_json::{Value, json};

use crate::plan::{Planning, map_at, remove_at, set_at};

#[derive(Clone, Copy, Debug)]
pub struct Condition<'c> {
    pub kind: &'c str,
    /// "True", "False" or "Unknown".
    pub status: &'c str,
    pub reason: &'c str,
    pub message: &'c str,
}

pub fn find<'s>(status: &'s Value, kind: &str) -> Option<&'s Value> {
    status["conditions"].as_array()?.iter().find(|condition| condition["type"] == kind)
}

/// Sets a condition in an object's `status`, and returns it if that changed anything. `lastTransitionTime` moves with
/// the condition's status.
pub fn set<'s>(status: &'s mut Value, wanted: Condition<'_>, now: &str) -> Option<&'s mut Value> {
    let list = map_at(status, &[]).entry("conditions").or_insert(Value::Null);
    if !list.is_array() {
        *list = json!([]);
    }
    let list = list.as_array_mut()?;
    let position = list.iter().position(|condition| condition["type"] == wanted.kind).unwrap_or_else(|| {
        list.push(json!({"type": wanted.kind}));
        list.len() - 1
    });
    let condition = list.get_mut(position)?;
    let before = condition.clone();
    if condition["status"] != wanted.status {
        set_at(condition, &["status"], wanted.status);
        set_at(condition, &["lastTransitionTime"], now);
    }
    for (key, text) in [("reason", wanted.reason), ("message", wanted.message)] {
        if !text.is_empty() {
            set_at(condition, &[key], printable(text));
        } else if condition[key] != "" {
            remove_at(condition, &[key]);
        }
    }
    (*condition != before).then_some(condition)
}

/// As [`set`], for workloads, whose conditions also have a `lastUpdateTime`.
pub fn set_dated(status: &mut Value, wanted: Condition<'_>, now: &str) {
    if let Some(condition) = set(status, wanted, now) {
        set_at(condition, &["lastUpdateTime"], now);
    }
}

/// As [`set`], for a condition whose `lastUpdateTime` starts a clock.
pub fn set_since(status: &mut Value, wanted: Condition<'_>, since: &str, now: &str) {
    set(status, wanted, now);
    let mut list = status.get_mut("conditions").and_then(Value::as_array_mut).into_iter().flatten();
    if let Some(condition) = list.find(|condition| condition["type"] == wanted.kind) {
        set_at(condition, &["lastUpdateTime"], since);
    }
}

pub fn remove(status: &mut Value, kind: &str) {
    let Some(list) = status.get_mut("conditions").and_then(Value::as_array_mut) else { return };
    let before = list.len();
    list.retain(|condition| condition["type"] != kind);
    if list.is_empty() && before > 0 {
        remove_at(status, &["conditions"]);
    }
}

/// Says that the status is about this generation. In the same write, a `Ready` of an earlier one is taken back, or
/// tools that wait for the object would find it done before the controller has had its say.
pub fn observe(status: &mut Value, generation: i64, plan: &Planning<'_>) {
    if generation == 0 || status["observedGeneration"] == generation {
        return;
    }
    set_at(status, &["observedGeneration"], generation);
    take_ready_back(status, generation, "the spec is new", plan);
}

/// Makes `Ready`, `Reconciling` and `Stalled` say that work has begun, where the controller keeps them.
pub fn take_ready_back(status: &mut Value, generation: i64, message: &str, plan: &Planning<'_>) {
    if !plan.options.ready_conditions {
        return;
    }
    remove(status, "Stalled");
    for (kind, truth) in [("Ready", "False"), ("Reconciling", "True")] {
        let begun = Condition { kind, status: truth, reason: "Progressing", message };
        if let Some(condition) = set(status, begun, &plan.stamp()) {
            set_at(condition, &["observedGeneration"], generation);
        }
    }
}

/// Sets a count in a `status`. Go leaves some zeros out, so a missing one is written only where it is `required`.
pub fn set_count(status: &mut Value, key: &str, count: u32, required: bool) {
    if count > 0 || required || !status[key].is_null() {
        set_at(status, &[key], count);
    }
}
