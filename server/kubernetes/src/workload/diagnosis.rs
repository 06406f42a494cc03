//! Why a pod is not available, in words that a person on call can act on.

use podplan_planner::{Blocker, Time, count_of};

use super::{in_place, keys::LIFECYCLE_LABEL, launch};
use crate::{
    Result,
    input::{ContainerStatus, Pod, format_time},
};

/// Reasons for waiting that end by themselves. The kubelet's others are all errors.
const STARTING: [&str; 3] = ["", "ContainerCreating", "PodInitializing"];
pub const CRASH_LOOP: &str = "CrashLoopBackOff";
/// The kubelet forgets a container's crashes once it has run for this long.
const RECOVERED_AFTER_SECONDS: u32 = 600;
/// A pod that runs and stays unready for this long is not merely starting.
const STARTS_WITHIN_SECONDS: u32 = 600;
/// An autoscaler usually brings a node within this time.
const SCHEDULED_WITHIN_SECONDS: u32 = 120;

/// A pod that outlives its termination grace period by this long will not go by itself.
const GONE_WITHIN_SECONDS: u32 = 300;

pub fn blocker(pod: &Pod<'_>, cause: impl Into<String>, since: Option<Time>) -> Blocker {
    Blocker { namespace: pod.meta.namespace.to_string(), name: pod.meta.name.to_string(), cause: cause.into(), since }
}

fn failing<'p>(pod: &'p Pod<'_>) -> Option<(&'p ContainerStatus<'p>, &'p str)> {
    pod.all_container_statuses().find_map(|status| Some((status, failure(pod, status)?)))
}

/// For each container of a pod that crashes or cannot start: its name, and [why](failure).
pub fn failures(pod: &str) -> Result<Vec<(String, String)>> {
    let pod = Pod::parse(pod)?;
    let named = |status: &ContainerStatus<'_>| Some((status.name.to_string(), failure(&pod, status)?.to_owned()));
    Ok(pod.all_container_statuses().filter_map(named).collect())
}

/// Why a container crashes or cannot start, in the kubelet's word.
pub fn failure<'s>(pod: &Pod<'_>, status: &'s ContainerStatus<'_>) -> Option<&'s str> {
    let Some(waiting) = &status.state.waiting else { return has_crashed_again(pod, status).then_some(CRASH_LOOP) };
    let reason = waiting.reason.as_str();
    (!STARTING.contains(&reason) && !is_at_barrier(pod, status)).then_some(reason)
}

/// For much of a crash loop the kubelet reports only the last exit. An init container that has done its work is ready,
/// and one restart belongs to an update in place.
fn has_crashed_again(pod: &Pod<'_>, status: &ContainerStatus<'_>) -> bool {
    let run = status.state.terminated.as_ref().and_then(|run| run.started_at.0.zip(run.finished_at.0));
    run.is_some_and(|(started, finished)| finished < started.plus(RECOVERED_AFTER_SECONDS))
        && status.restart_count > 0
        && !(status.ready || pod.is_finished() || pod.meta.deletion_timestamp.0.is_some())
        && in_place::patches_of(pod, &status.name).iter().all(|patch| patch.restarts_since(status) > 0)
}

/// A container that waits for its turn to launch shows the error of a missing ConfigMap key.
pub fn is_at_barrier(pod: &Pod<'_>, status: &ContainerStatus<'_>) -> bool {
    status.state.waiting.as_ref().is_some_and(|it| it.reason == "CreateContainerConfigError")
        && pod.json().contains(launch::BARRIER)
}

pub fn is_failing(pod: &Pod<'_>) -> bool {
    pod.ready_since().is_none() && failing(pod).is_some()
}

fn since(pod: &Pod<'_>) -> Option<Time> {
    pod.readiness_changed_at().or(pod.meta.creation_timestamp.0)
}

fn overdue_at(pod: &Pod<'_>) -> Option<Time> {
    let patience = if pod.spec.node_name.is_empty() { SCHEDULED_WITHIN_SECONDS } else { STARTS_WITHIN_SECONDS };
    since(pod).map(|since| since.plus(patience + 1))
}

/// Whether an unavailable pod is unlikely to recover by itself.
pub fn is_stuck(pod: &Pod<'_>, now: Time) -> bool {
    pod.ready_since().is_none() && (failing(pod).is_some() || overdue_at(pod).is_some_and(|time| time <= now))
}

/// When time alone makes a pod stuck that is not so yet.
pub fn turns_stuck(pod: &Pod<'_>, now: Time) -> Option<Time> {
    overdue_at(pod).filter(|_| pod.ready_since().is_none() && !is_stuck(pod, now))
}

/// When a terminating pod should be gone.
pub fn gone_by(pod: &Pod<'_>) -> Option<Time> {
    pod.meta.deletion_timestamp.0.map(|end| end.plus(GONE_WITHIN_SECONDS))
}

/// What a terminating pod waits for.
pub fn lingering(pod: &Pod<'_>) -> Blocker {
    let cause = match pod.meta.finalizers.first() {
        Some(finalizer) => format!("deleted, and held by finalizer {finalizer}"),
        None => format!("deleted, and node {} has not confirmed that it stopped", pod.spec.node_name),
    };
    blocker(pod, cause, pod.meta.deletion_timestamp.0)
}

pub fn unavailable(pod: &Pod<'_>) -> Blocker {
    blocker(pod, cause(pod), since(pod))
}

fn cause(pod: &Pod<'_>) -> String {
    if pod.is_finished() {
        return format!("{} soon after it was made, and will be replaced", pod.status.phase);
    }
    if let Some((status, reason)) = failing(pod) {
        // The kubelet may give that reason while it cannot pull the next image.
        if reason == CRASH_LOOP && in_place::patches_of(pod, &status.name).iter().any(|patch| patch.is_of(status)) {
            return format!("container {} is in {reason}, and has not started on its new image", status.name);
        }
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
        state
            if state == Some("Updating")
                || (state.is_none_or(|it| it == "Normal") && in_place::gate(pod) == Some(false)) =>
        {
            return match in_place::Update::of(pod).in_doubt_until() {
                Some(time) => {
                    format!("out of service until {}, in case the kubelet still restarts it", format_time(time))
                }
                None => "restarting for an update in place".to_owned(),
            };
        }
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
    match pod.container_statuses().iter().filter(|status| !status.ready).min_by_key(|status| is_at_barrier(pod, status))
    {
        Some(status) if is_at_barrier(pod, status) => {
            format!("container {} waits for its turn to launch, or for a ConfigMap or a Secret", status.name)
        }
        Some(status) if status.state.running.is_some() => format!("container {} runs and is not ready", status.name),
        Some(status) => format!("container {} is starting", status.name),
        None if pod.status.phase != "Running" => "starting".to_owned(),
        None => (gates.find(|gate| pod.condition(gate).is_none_or(|condition| !condition.is_true())))
            .map_or_else(|| "not ready".to_owned(), |gate| format!("readiness gate {gate} is not open")),
    }
}
