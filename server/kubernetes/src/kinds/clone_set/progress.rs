//! A CloneSet's condition `Progressing`. Tools compare its messages, so they are OpenKruise's.

use podplan_planner::{Code, Verdict, Wait, rollout::Pace};
use serde_json::Value;

use super::CloneSet;
use crate::{
    input::{format_time, parse_time},
    plan::Planning,
    workload::{
        conditions::{self, Condition},
        progress::Marks,
    },
};

const PROGRESSING: &str = "Progressing";
/// True while the deadline runs, with the marks in its message. False while `OnDelete` leaves the pace to the user.
const DEADLINE: &str = "DeadlineRunning";
const UPDATING: &str = "CloneSetUpdated";
const EXCEEDED: &str = "ProgressDeadlineExceeded";
const IN_PROGRESS: &str = "CloneSet is progressing";

pub fn set(
    set: &CloneSet<'_, '_>,
    (stored, status): (&Value, &mut Value),
    is_complete: bool,
    updated_available: u32,
    plan: &mut Planning<'_>,
) {
    let Some(seconds) = set.spec.deadline_seconds else {
        return [PROGRESSING, DEADLINE].into_iter().for_each(|kind| conditions::remove(status, kind));
    };
    let limits = set.spec.update.limits;
    let (reason, message) = match set.spec.update.pace {
        _ if is_complete => ("CloneSetAvailable", "CloneSet is available"),
        Pace::Paused => ("CloneSetPaused", "CloneSet is paused"),
        Pace::Manual => (UPDATING, IN_PROGRESS),
        Pace::Rolling if limits.partition > 0 && updated_available >= limits.replicas - limits.partition => {
            ("ProgressPartitionAvailable", "CloneSet has been paused due to partition ready")
        }
        Pace::Rolling => return watch_deadline((stored, status), limits.replicas, seconds, plan),
    };
    conditions::set_dated(status, Condition { kind: PROGRESSING, status: "True", reason, message }, &plan.stamp());
    if reason == UPDATING {
        let message = "pods are updated when they are deleted";
        let stopped = Condition { kind: DEADLINE, status: "False", reason: "OnDelete", message };
        conditions::set_dated(status, stopped, &plan.stamp());
    } else {
        conditions::remove(status, DEADLINE);
    }
}

/// The deadline runs from the last progress, which the condition's `lastUpdateTime` records.
fn watch_deadline((stored, status): (&Value, &mut Value), replicas: u32, seconds: u32, plan: &mut Planning<'_>) {
    let deadline = conditions::find(stored, DEADLINE);
    let is_running = |old: &&Value| {
        (old["reason"] == UPDATING || old["reason"] == EXCEEDED)
            && stored["updateRevision"] == status["updateRevision"]
            && deadline.is_none_or(|deadline| deadline["status"] == "True")
    };
    let (running, now) = (conditions::find(stored, PROGRESSING).filter(is_running), marks_of(status, replicas));
    let recorded = running.and_then(|old| Marks::in_message(deadline.unwrap_or(old)["message"].as_str()?));
    let before = recorded.unwrap_or_else(|| marks_of(stored, replicas));
    let (marks, has_progressed) = if running.is_some() { before.advance(now) } else { (now, true) };
    let clock = running.filter(|_| !has_progressed);
    let began = clock.and_then(|old| parse_time(old["lastUpdateTime"].as_str()?));
    let was_exceeded = clock.is_some_and(|old| old["reason"] == EXCEEDED);
    let due = began.unwrap_or(plan.now).plus(seconds);
    let is_exceeded = was_exceeded || (began.is_some() && due <= plan.now);
    let (truth, reason, message) = if is_exceeded {
        let message = format!("no progress within progressDeadlineSeconds, {seconds}");
        plan.waits.push(Wait::new(Code::DeadlineExceeded, Verdict::Stuck, message));
        let revision = status["updateRevision"].as_str().unwrap_or_default();
        ("False", EXCEEDED, format!("CloneSet revision {revision} has timed out progressing"))
    } else {
        plan.requeue_by(due);
        ("True", UPDATING, IN_PROGRESS.to_owned())
    };
    let (since, stamp) = (began.filter(|_| is_exceeded == was_exceeded).unwrap_or(plan.now), plan.stamp());
    let condition = Condition { kind: PROGRESSING, status: truth, reason, message: &message };
    conditions::set_since(status, condition, &format_time(since), &stamp);
    let best = Condition { kind: DEADLINE, status: "True", reason: "Updating", message: &marks.to_string() };
    conditions::set_dated(status, best, &stamp);
}

fn marks_of(status: &Value, replicas: u32) -> Marks {
    let [all, updated, ready, available] =
        ["replicas", "updatedReplicas", "updatedReadyReplicas", "updatedAvailableReplicas"]
            .map(|key| status[key].as_u64().and_then(|count| u32::try_from(count).ok()).unwrap_or(0));
    Marks { updated, ready, available, replicas, old: all.saturating_sub(updated) }
}
