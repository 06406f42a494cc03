//! A Deployment's status, for clusters where Kubernetes' controller does not write it.

use podplan_planner::{Code, Time, Verdict};
use serde_json::Value;

use super::{Deployment, sets::Set, spec::Strategy};
use crate::{
    Result,
    input::parse_time,
    plan::{Planning, set_at},
    shared::conditions::{self, Condition},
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

    fn is_ahead_of(self, before: Self) -> bool {
        let old = |tally: Self| tally.replicas.saturating_sub(tally.updated);
        let has_grown = self.updated > before.updated || self.ready > before.ready || self.available > before.available;
        has_grown || old(self) < old(before)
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

fn last_progress(status: &Value) -> (String, Option<Time>) {
    let text = |key: &str| conditions::find(status, PROGRESSING).and_then(|condition| condition[key].as_str());
    (text("reason").unwrap_or_default().to_owned(), text("lastUpdateTime").and_then(parse_time))
}

fn track_progress(
    deployment: &Deployment<'_>,
    status: &mut Value,
    (before, tally): (Tally, Tally),
    deadline: u32,
    plan: &mut Planning<'_>,
) {
    let Deployment { spec, sets, draft, .. } = deployment;
    let (reason, since) = last_progress(status);
    let is_rolled_out = sets.current.is_some() && !sets.has_active_old() && tally.replicas == tally.updated;
    let is_complete = tally.updated == spec.replicas && tally.available == spec.replicas;
    if draft.body["spec"]["paused"] == true {
        return set(status, PROGRESSING, ("Unknown", PAUSED, "the Deployment is paused"), plan);
    }
    // Scaling, or losing a pod, does not make a finished rollout unfinished.
    if is_rolled_out && (is_complete || reason == COMPLETE) {
        return set(status, PROGRESSING, ("True", COMPLETE, "every pod has the latest template"), plan);
    }
    let (truth, restart) = match reason.as_str() {
        _ if sets.current.is_none() && reason != OVERDUE => ("True", Some("NewReplicaSetCreated")),
        _ if tally.is_ahead_of(before) => ("True", Some("ReplicaSetUpdated")),
        PAUSED => ("Unknown", Some("DeploymentResumed")),
        "" | COMPLETE => ("True", Some("FoundNewReplicaSet")),
        _ => ("True", None),
    };
    if let Some(restart) = restart {
        let message = format!("ReplicaSet {}: {} pods, {} available in all", sets.name, tally.updated, tally.available);
        let condition = Condition { kind: PROGRESSING, status: truth, reason: restart, message: &message };
        conditions::set_dated(status, condition, &plan.stamp());
    }
    let due = last_progress(status).1.or(since).unwrap_or(plan.now).plus(deadline);
    if (reason == OVERDUE && restart.is_none()) || due <= plan.now {
        let message = format!("ReplicaSet {} has made no progress for {deadline} seconds", sets.name);
        set(status, PROGRESSING, ("False", OVERDUE, &message), plan);
        plan.wait(Code::DeadlineExceeded, Verdict::Stuck, message);
    } else {
        plan.requeue_by(due);
    }
}
