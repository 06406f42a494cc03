//! A CloneSet's status. It counts the pods as they are before the plan's own writes.

use podplan_planner::rollout::Pace;

use super::{CloneSet, progress};
use crate::{
    Result,
    plan::{Draft, Planning, set_at},
    workload::{conditions, release::partition},
};

pub fn write(set: &CloneSet<'_, '_>, draft: &mut Draft, plan: &mut Planning<'_>) -> Result<()> {
    let (all, updated) = set.fleet.tally(plan);
    let (limits, revisions) = (set.spec.update.limits, set.revisions);
    let is_proved =
        !is_held_back(set) && !revisions.is_on_trial && limits.is_proved_by(all.pods, updated.pods, updated.available);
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
        ("expectedUpdatedReplicas", if set.fleet.is_aborted() { 0 } else { limits.replicas - limits.partition }, true),
        ("collisionCount", revisions.collision_count, true),
    ] {
        conditions::set_count(&mut status, key, count, required);
    }
    set_at(&mut status, &["currentRevision"], current.name.as_str());
    set_at(&mut status, &["updateRevision"], revisions.declared().name.as_str());
    set_at(&mut status, &["labelSelector"], set.spec.selector.to_string());
    if set.spec.salvaged.is_none_or(|salvaged| salvaged.has_template) {
        conditions::observe(&mut status, set.object.meta.generation, plan);
    }
    set.fleet.show_failures(["FailedScale", "FailedUpdate"], &mut status, plan);
    if set.spec.salvaged.is_none() {
        progress::set(set, (stored, &mut status), is_complete, updated.available, plan);
    }
    let message = format!("{} pods, {} available, {} updated", all.pods, all.available, updated.pods);
    plan.write_counts(draft, status, message);
    Ok(())
}

/// Scaling in can leave only updated pods. The stable revision is then still needed for scaling out again.
pub fn is_held_back(set: &CloneSet<'_, '_>) -> bool {
    let update = &set.spec.update;
    update.limits.replicas == 0
        || update.has_partition
        || update.pace == Pace::Paused
        || partition::holds_back(set.object, &set.revisions.update.name)
}
