//! A CloneSet's status. It counts the pods as they are before the plan's own writes.

use podplan_planner::{
    Code,
    retry::{Failure, Verb},
    rollout::{Health, Pace, Revision},
};
use serde_json::Value;

use super::{CloneSet, progress, release};
use crate::{
    Result,
    plan::{Draft, Planning, set_at},
    resources::{CLAIM, POD},
    workload::conditions::{self, Condition},
};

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
        ("updatedAvailableReplicas", updated.available, true),
        ("expectedUpdatedReplicas", limits.replicas - limits.partition, true),
        ("collisionCount", revisions.collision_count, true),
    ] {
        conditions::set_count(&mut status, key, count, required);
    }
    set_at(&mut status, &["currentRevision"], current.name.as_str());
    set_at(&mut status, &["updateRevision"], revisions.update.name.as_str());
    set_at(&mut status, &["labelSelector"], set.spec.selector.to_string());
    if set.spec.salvaged.is_none_or(|salvaged| salvaged.has_template) {
        conditions::observe(&mut status, set.object.meta.generation, plan);
    }
    set_failures(&mut status, plan);
    if set.spec.salvaged.is_none() {
        progress::set(set, (stored, &mut status), is_complete, updated.available, plan);
    }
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
