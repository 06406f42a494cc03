//! A Deployment's status, for clusters where Kubernetes' controller does not write it.

use podplan_planner::{Code, Verdict};
use serde_json::Value;

use super::{Deployment, sets::Set, spec::Strategy};
use crate::{
    Result,
    input::{format_time, parse_time},
    plan::{Planning, set_at},
    workload::{
        conditions::{self, Condition},
        progress::Marks,
    },
};

const PROGRESSING: &str = "Progressing";
const COMPLETE: &str = "NewReplicaSetAvailable";
const OVERDUE: &str = "ProgressDeadlineExceeded";
const PAUSED: &str = "DeploymentPaused";

#[derive(Clone, Copy)]
struct Tally {
    replicas: u32,
    updated: u32,
    ready: u32,
    available: u32,
}

impl Tally {
    fn stored(status: &Value) -> Self {
        let [replicas, updated, ready, available] =
            ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"]
                .map(|key| status[key].as_u64().and_then(|count| u32::try_from(count).ok()).unwrap_or(0));
        Self { replicas, updated, ready, available }
    }

    fn marks(self, replicas: u32) -> Marks {
        let Self { updated, ready, available, .. } = self;
        Marks { updated, ready, available, replicas, old: self.replicas.saturating_sub(updated) }
    }
}

pub fn write(deployment: &mut Deployment<'_>, plan: &mut Planning<'_>) -> Result<()> {
    let Deployment { object, spec, sets, .. } = &*deployment;
    let mut status = object.value()?["status"].clone();
    let sum = |count: fn(&Set<'_>) -> u32| sets.all.iter().map(count).fold(0, u32::saturating_add);
    let before = Tally::stored(&status);
    let tally = Tally {
        replicas: sum(|set| set.reported.replicas),
        updated: sets.current().map_or(0, |set| set.reported.replicas),
        ready: sum(|set| set.reported.ready),
        available: sum(|set| set.reported.available),
    };
    set_at(&mut status, &["observedGeneration"], object.meta.generation);
    for (key, count) in [
        ("replicas", tally.replicas),
        ("updatedReplicas", tally.updated),
        ("readyReplicas", tally.ready),
        ("availableReplicas", tally.available),
        ("unavailableReplicas", sum(|set| set.size).saturating_sub(tally.available)),
        ("collisionCount", sets.collision_count),
    ] {
        conditions::set_count(&mut status, key, count, false);
    }

    let spared = if spec.strategy == Strategy::Recreate { 0 } else { spec.limits().max_unavailable };
    let available = if tally.available >= spec.replicas - spared {
        ("True", "MinimumReplicasAvailable", "enough pods are available")
    } else {
        ("False", "MinimumReplicasUnavailable", "too few pods are available")
    };
    set(&mut status, "Available", available, plan);
    match sets.current().into_iter().chain(&sets.all).find_map(|set| set.reported.failure) {
        Some(failure) => {
            let text = |key: &str| failure[key].as_str().unwrap_or_default();
            set(&mut status, "ReplicaFailure", ("True", text("reason"), text("message")), plan);
        }
        None => conditions::remove(&mut status, "ReplicaFailure"),
    }
    match spec.deadline_seconds {
        Some(deadline) => track_progress(deployment, &mut status, (before, tally), deadline, plan),
        None => conditions::remove(&mut status, PROGRESSING),
    }
    let message = format!("{} pods, {} updated, {} available", tally.replicas, tally.updated, tally.available);
    plan.write_status(&mut deployment.draft, status, message);
    Ok(())
}

/// Leaves a condition alone that says the same in Kubernetes' words.
fn set(status: &mut Value, kind: &str, (truth, reason, message): (&str, &str, &str), plan: &Planning<'_>) {
    if !conditions::find(status, kind).is_some_and(|known| known["status"] == truth && known["reason"] == reason) {
        conditions::set_dated(status, Condition { kind, status: truth, reason, message }, &plan.stamp());
    }
}

fn track_progress(
    deployment: &Deployment<'_>,
    status: &mut Value,
    tallies: (Tally, Tally),
    deadline: u32,
    plan: &mut Planning<'_>,
) {
    let (Deployment { spec, sets, draft, .. }, tally) = (deployment, tallies.1);
    let was_complete = conditions::find(status, PROGRESSING).is_some_and(|old| old["reason"] == COMPLETE);
    let is_rolled_out = sets.current.is_some() && !sets.has_active_old() && tally.replicas == tally.updated;
    let is_complete = tally.updated == spec.replicas && tally.available == spec.replicas;
    if draft.body["spec"]["paused"] == true {
        set(status, PROGRESSING, ("Unknown", PAUSED, "the Deployment is paused"), plan);
    } else if is_rolled_out && (is_complete || was_complete) {
        // Scaling, or losing a pod, does not make a finished rollout unfinished.
        set(status, PROGRESSING, ("True", COMPLETE, "every pod has the latest template"), plan);
    } else {
        watch_deadline(deployment, status, tallies, deadline, plan);
    }
}

fn watch_deadline(
    deployment: &Deployment<'_>,
    status: &mut Value,
    (before, tally): (Tally, Tally),
    deadline: u32,
    plan: &mut Planning<'_>,
) {
    let Deployment { spec, sets, .. } = deployment;
    let old = conditions::find(status, PROGRESSING).cloned().unwrap_or_default();
    let [truth, reason, message, since] =
        ["status", "reason", "message", "lastUpdateTime"].map(|key| old[key].as_str().unwrap_or_default());
    let recorded = Marks::in_message(message).unwrap_or(before.marks(spec.replicas));
    let now = own_marks(deployment, tally);
    let (best, has_progressed) = recorded.advance(now);
    // The message of a running clock names its ReplicaSet, in Kubernetes' words too.
    let is_latest = sets.current().is_some_and(|set| set.revision >= sets.current_revision());
    let is_other_template = if message.is_empty() { !is_latest } else { !message.contains(&sets.name) };
    let restart = match reason {
        _ if is_other_template && sets.current.is_none() => Some(("True", "NewReplicaSetCreated", now)),
        PAUSED => Some(("Unknown", "DeploymentResumed", now)),
        _ if is_other_template || ["", COMPLETE].contains(&reason) => Some(("True", "FoundNewReplicaSet", now)),
        _ => has_progressed.then_some(("True", "ReplicaSetUpdated", best)),
    };
    let since = parse_time(since).filter(|_| restart.is_none());
    let (truth, reason, marks) = restart.unwrap_or((truth, reason, best));
    let due = since.unwrap_or(plan.now).plus(deadline);
    let (mut state, turns_overdue) = (format!("ReplicaSet {}", sets.name), reason != OVERDUE && due <= plan.now);
    if reason == OVERDUE || turns_overdue {
        state = format!("{state} has made no progress for {deadline} seconds");
        plan.wait(Code::DeadlineExceeded, Verdict::Stuck, state.as_str());
    } else {
        plan.requeue_by(due);
    }
    let (truth, reason, since) = if turns_overdue { ("False", OVERDUE, None) } else { (truth, reason, since) };
    if since.is_none() || marks != recorded {
        let condition = Condition { kind: PROGRESSING, status: truth, reason, message: &format!("{state}: {marks}") };
        conditions::set_since(status, condition, &format_time(since.unwrap_or(plan.now)), &plan.stamp());
    }
}

/// Only the current set's pods count as ready: with a surge, the total stays level while they replace the old ones.
fn own_marks(deployment: &Deployment<'_>, tally: Tally) -> Marks {
    let (ready, available) =
        deployment.sets.current().map_or((0, 0), |set| (set.reported.ready, set.reported.available));
    Tally { ready, available, ..tally }.marks(deployment.spec.replicas)
}
