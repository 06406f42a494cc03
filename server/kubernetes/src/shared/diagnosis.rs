//! Why a pod is not available, in words that a person on call can act on.

use podplan_planner::{Blocker, Time, count_of};

use super::keys::LIFECYCLE_LABEL;
use crate::input::{ContainerStatus, Pod};

/// Reasons for waiting that end by themselves. The kubelet's others are all errors.
const STARTING: [&str; 3] = ["", "ContainerCreating", "PodInitializing"];
/// A pod that runs and stays unready for this long is not merely starting.
const STARTS_WITHIN_SECONDS: i64 = 600;
/// An autoscaler usually brings a node within this time.
const SCHEDULED_WITHIN_SECONDS: i64 = 120;

pub fn blocker(pod: &Pod<'_>, cause: impl Into<String>, since: Option<Time>) -> Blocker {
    Blocker { namespace: pod.meta.namespace.to_string(), name: pod.meta.name.to_string(), cause: cause.into(), since }
}

fn failing<'p>(pod: &'p Pod<'_>) -> Option<(&'p ContainerStatus<'p>, &'p str)> {
    let mut statuses = pod.status.init_container_statuses.iter().chain(&pod.status.container_statuses);
    statuses.find_map(|status| {
        let reason = status.state.waiting.as_ref()?.reason.as_str();
        (!STARTING.contains(&reason)).then_some((status, reason))
    })
}

fn since(pod: &Pod<'_>) -> Option<Time> {
    pod.condition("Ready").and_then(|ready| pod.time(ready.last_transition_time)).or(pod.meta.creation_timestamp.0)
}

/// Whether an unavailable pod is unlikely to recover by itself.
pub fn is_stuck(pod: &Pod<'_>, now: Time) -> bool {
    let patience = if pod.spec.node_name.is_empty() { SCHEDULED_WITHIN_SECONDS } else { STARTS_WITHIN_SECONDS };
    let is_overdue = since(pod).is_some_and(|since| now.seconds_since(since) > patience);
    pod.ready_since().is_none() && (failing(pod).is_some() || is_overdue)
}

pub fn unavailable(pod: &Pod<'_>) -> Blocker {
    blocker(pod, cause(pod), since(pod))
}

fn cause(pod: &Pod<'_>) -> String {
    if let Some((status, reason)) = failing(pod) {
        let restarts = if status.restart_count > 0 {
            format!(" after {}", count_of(status.restart_count, "restart"))
        } else {
            String::new()
        };
        return format!("container {} is in {reason}{restarts}", status.name);
    }
    if pod.spec.node_name.is_empty() && pod.status.phase != "Running" {
        return match pod.condition("PodScheduled").filter(|scheduled| !scheduled.is_true()) {
            Some(refusal) if !refusal.message.is_empty() => format!("cannot be scheduled: {}", refusal.message),
            Some(_) => "cannot be scheduled".to_owned(),
            None => "not scheduled yet".to_owned(),
        };
    }
    match pod.meta.labels.get(LIFECYCLE_LABEL) {
        Some("Updating") => return "restarting for an update in place".to_owned(),
        Some(state @ ("PreparingUpdate" | "Updated" | "PreparingDelete")) => {
            return format!("in lifecycle state {state}");
        }
        Some("PreparingNormal") if pod.ready_since().is_some() => {
            return "in lifecycle state PreparingNormal".to_owned();
        }
        _ => {}
    }
    if pod.ready_since().is_some() {
        return "ready, and waiting out minReadySeconds".to_owned();
    }
    let mut gates = pod.spec.readiness_gates.iter().map(|gate| &gate.condition_type);
    match pod.status.container_statuses.iter().find(|status| !status.ready) {
        Some(status) if status.state.running.is_some() => format!("container {} runs and is not ready", status.name),
        Some(status) => format!("container {} is starting", status.name),
        None if pod.status.phase != "Running" => "starting".to_owned(),
        None => (gates.find(|gate| pod.condition(gate).is_none_or(|condition| !condition.is_true())))
            .map_or_else(|| "not ready".to_owned(), |gate| format!("readiness gate {gate} is not open")),
    }
}
