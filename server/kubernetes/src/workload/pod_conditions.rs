//! The two readiness gates of a fleet's pods.

use serde_json::{Value, json};

use super::hooks::{Hooks, State};
use crate::{
    input::Pod,
    plan::Draft,
    workload::conditions::{self, Condition},
};

/// Closed for the length of an update in place.
pub const IN_PLACE_GATE: &str = "InPlaceUpdateReady";
/// Closed while its message, a JSON list, has an entry. Other controllers add entries of their own.
pub const HOOK_GATE: &str = "KruisePodReady";

pub fn set(draft: &mut Draft, kind: &str, is_true: bool, (reason, message): (&str, &str), now: &str) {
    let mut status = draft.body.get_mut("status").map(Value::take).unwrap_or_default();
    conditions::set(
        &mut status,
        Condition { kind, status: if is_true { "True" } else { "False" }, reason, message },
        now,
    );
    draft.set(&["status"], status);
}

/// What [`HOOK_GATE`] should hold in this state. `None` if it does, or the pod has no such gate.
pub fn hook_entries(pod: &Pod<'_>, state: State, hooks: &Hooks<'_>) -> Option<Vec<Value>> {
    if !pod.has_gate(HOOK_GATE) {
        return None;
    }
    let condition = pod.condition(HOOK_GATE);
    let message = condition.map(|condition| condition.message.as_str()).filter(|message| !message.is_empty());
    let before: Vec<Value> = message.and_then(|message| serde_json::from_str(message).ok()).unwrap_or_default();
    let is_ours = |entry: &Value, key: &str| entry["userAgent"] == "Lifecycle" && entry["key"] == key;
    let is_still_updating = state == State::Updating && before.iter().any(|entry| is_ours(entry, "preUpdateHook"));
    let wanted = [
        ("preDeleteHook", state == State::PreparingDelete && hooks.pre_delete.marks_not_ready),
        ("preUpdateHook", (state == State::PreparingUpdate && hooks.in_place.marks_not_ready) || is_still_updating),
    ];
    if condition.is_some()
        && wanted.iter().all(|&(key, is_due)| before.iter().any(|entry| is_ours(entry, key)) == is_due)
    {
        return None;
    }
    let mut entries: Vec<Value> =
        before.into_iter().filter(|entry| wanted.iter().all(|(key, _)| !is_ours(entry, key))).collect();
    entries.extend(
        wanted.iter().filter(|(_, is_due)| *is_due).map(|(key, _)| json!({"userAgent": "Lifecycle", "key": key})),
    );
    entries.sort_by_cached_key(|entry| (entry["userAgent"].to_string(), entry["key"].to_string()));
    Some(entries)
}

pub fn set_hook_gate(draft: &mut Draft, entries: &[Value], now: &str) {
    let listed: Vec<String> = entries
        .iter()
        .map(|entry| format!(r#"{{"userAgent":{},"key":{}}}"#, entry["userAgent"], entry["key"]))
        .collect();
    let message = if entries.is_empty() { String::new() } else { format!("[{}]", listed.join(",")) };
    set(draft, HOOK_GATE, entries.is_empty(), ("", &message), now);
}
