//! A CloneSet's status. It counts the pods as they are before the plan's own writes.

use podplan_planner::{
    Code, Verdict, Wait,
    retry::{Failure, Verb},
    rollout::{Health, Pace, Revision},
};
use serde_json::Value;

use super::{CloneSet, release};
use crate::{
    Result,
    input::{format_time, parse_time},
    plan::{Draft, Planning, set_at},
    resources::{CLAIM, POD},
    workload::{
        conditions::{self, Condition},
        progress::Marks,
    },
};

const PROGRESSING: &str = "Progressing";
const UPDATING: &str = "CloneSetUpdated";
const EXCEEDED: &str = "ProgressDeadlineExceeded";

#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    pods: u32,
    ready: u32,
    available: u32,
}

pub fn write(set: &CloneSet<'_, '_>, draft: &mut Draft, plan: &mut Planning<'_>) -> Result<()> {
    let (all, updated) = tally(set, plan);
    let (limits, revisions) = (set.spec.update.limits, set.revisions);
    let is_proved = !is_held_back(set) && limits.is_proved_by(all.pods, updated.pods, updated.available);
    let is_complete = all.pods == limits.replicas && updated.available == limits.replicas;
    let current = revisions.stable.as_ref().filter(|_| !is_proved).unwrap_or(&revisions.update);

    let stored = &set.object.value()?["status"];
    let mut status = stored.clone();
    for (key, count, required) in [
        ("replicas", all.pods, true),
        ("readyReplicas", all.ready, true),
        ("availableReplicas", all.available, true),
        ("updatedReplicas", updated.pods, true),
        ("updatedReadyReplicas", updated.ready, true),
        ("updatedAvailableReplicas", updated.available, false),
        ("expectedUpdatedReplicas", limits.replicas - limits.partition, false),
        ("collisionCount", revisions.collision_count, true),
    ] {
        conditions::set_count(&mut status, key, count, required);
    }
    set_at(&mut status, &["currentRevision"], current.name.as_str());
    set_at(&mut status, &["updateRevision"], revisions.update.name.as_str());
    set_at(&mut status, &["labelSelector"], set.spec.selector.to_string());
    if set.object.meta.generation > 0 {
        set_at(&mut status, &["observedGeneration"], set.object.meta.generation);
    }
    set_failures(&mut status, plan);
    set_progress(set, (stored, &mut status), is_complete, updated, plan);
    let message = format!("{} pods, {} available, {} updated", all.pods, all.available, updated.pods);
    plan.write_status(draft, status, message);
    Ok(())
}

/// Scaling in can leave only updated pods. The stable revision is then still needed for scaling out again.
fn is_held_back(set: &CloneSet<'_, '_>) -> bool {
    let update = &set.spec.update;
    update.limits.replicas == 0
        || update.has_partition
        || update.pace == Pace::Paused
        || release::holds_back(set.object, &set.revisions.update.name)
}

fn tally(set: &CloneSet<'_, '_>, plan: &Planning<'_>) -> (Tally, Tally) {
    let (mut all, mut updated) = (Tally::default(), Tally::default());
    for member in set.members.active() {
        let (reported, _) = Health::at(member.pod.ready_since(), set.spec.min_ready_seconds, plan.now);
        let add = |tally: &mut Tally| {
            tally.pods += 1;
            tally.ready += u32::from(reported != Health::Down);
            tally.available += u32::from(member.health(reported) == Health::Available);
        };
        add(&mut all);
        if member.revision == Revision::Update {
            add(&mut updated);
        }
    }
    (all, updated)
}

fn set_failures(status: &mut Value, plan: &Planning<'_>) {
    let is_scaling =
        |failure: &&Failure| failure.verb != Verb::Patch && [POD.kind, CLAIM.kind].contains(&&*failure.kind);
    let is_updating = |failure: &&Failure| failure.kind != super::CLONE_SET.kind && !is_scaling(failure);
    let impossible = plan.waits.iter().find(|wait| wait.code == Code::NotUpdatable);
    let impossible =
        impossible.and_then(|wait| Some(format!("pods cannot be updated in place: {}", wait.pods.first()?.cause)));
    let scaling = plan.failures.all().find(is_scaling).map(Failure::describe);
    let updating = plan.failures.all().find(is_updating).map(Failure::describe).or(impossible);
    for (kind, failure) in [("FailedScale", scaling), ("FailedUpdate", updating)] {
        match &failure {
            Some(message) => {
                conditions::set_dated(status, Condition { kind, status: "True", reason: "", message }, &plan.stamp())
            }
            None => conditions::remove(status, kind),
        }
    }
}

fn set_progress(
    set: &CloneSet<'_, '_>,
    (stored, status): (&Value, &mut Value),
    is_complete: bool,
    updated: Tally,
    plan: &mut Planning<'_>,
) {
    let Some(seconds) = set.spec.deadline_seconds else { return conditions::remove(status, PROGRESSING) };
    let limits = set.spec.update.limits;
    let (reason, message) = if is_complete {
        ("CloneSetAvailable", "every pod is updated and available")
    } else if set.spec.update.pace != Pace::Rolling {
        ("CloneSetPaused", "the update is paused")
    } else if limits.partition > 0 && updated.available >= limits.replicas - limits.partition {
        ("ProgressPartitionAvailable", "the pods beyond the partition are updated and available")
    } else {
        return watch_deadline((stored, status), limits.replicas, seconds, plan);
    };
    if conditions::find(status, PROGRESSING).is_none_or(|old| old["reason"] != reason) {
        conditions::set_dated(status, Condition { kind: PROGRESSING, status: "True", reason, message }, &plan.stamp());
    }
}

/// The deadline runs from the last progress, which the condition's `lastUpdateTime` records.
fn watch_deadline((stored, status): (&Value, &mut Value), replicas: u32, seconds: u32, plan: &mut Planning<'_>) {
    let is_running = |old: &&Value| {
        (old["reason"] == UPDATING || old["reason"] == EXCEEDED) && stored["updateRevision"] == status["updateRevision"]
    };
    let (running, now) = (conditions::find(stored, PROGRESSING).filter(is_running), marks_of(status, replicas));
    let recorded = running.and_then(|old| Marks::in_message(old["message"].as_str()?));
    let before = recorded.unwrap_or_else(|| marks_of(stored, replicas));
    let (marks, has_progressed) = if running.is_some() { before.advance(now) } else { (now, true) };
    let clock = running.filter(|_| !has_progressed);
    let began = clock.and_then(|old| parse_time(old["lastUpdateTime"].as_str()?));
    let was_exceeded = clock.is_some_and(|old| old["reason"] == EXCEEDED);
    let due = began.unwrap_or(plan.now).plus(seconds);
    let is_exceeded = was_exceeded || (began.is_some() && due <= plan.now);
    let (truth, reason, state) = if is_exceeded {
        let message = format!("no progress within progressDeadlineSeconds, {seconds}");
        plan.waits.push(Wait::new(Code::DeadlineExceeded, Verdict::Stuck, message));
        ("False", EXCEEDED, "no progress within the deadline")
    } else {
        plan.requeue_by(due);
        ("True", UPDATING, "pods are being updated")
    };
    let began = began.filter(|_| is_exceeded == was_exceeded);
    if began.is_none() || marks != before {
        let condition = Condition { kind: PROGRESSING, status: truth, reason, message: &format!("{state}: {marks}") };
        conditions::set_since(status, condition, &format_time(began.unwrap_or(plan.now)), &plan.stamp());
    }
}

fn marks_of(status: &Value, replicas: u32) -> Marks {
    let [all, updated, ready, available] =
        ["replicas", "updatedReplicas", "updatedReadyReplicas", "updatedAvailableReplicas"]
            .map(|key| status[key].as_u64().and_then(|count| u32::try_from(count).ok()).unwrap_or(0));
    Marks { updated, ready, available, replicas, old: all.saturating_sub(updated) }
}
