//! An Advanced StatefulSet's status.

use podplan_planner::{
    as_count,
    rollout::{Limits, Pace},
};

use super::{StatefulSet, growth};
use crate::{
    Result,
    plan::{Draft, Planning, remove_at, set_at},
    workload::{conditions, release::partition},
};

pub fn write(
    set: &StatefulSet<'_, '_>,
    is_start_recorded: bool,
    draft: &mut Draft,
    plan: &mut Planning<'_>,
) -> Result<()> {
    let (spec, fleet, revisions) = (set.spec, &set.fleet, &set.fleet.revisions);
    let (all, updated) = fleet.tally(plan);
    let limits = Limits { replicas: spec.replicas, max_unavailable: spec.update.max_unavailable, ..Limits::default() };
    let is_proved =
        !is_held_back(set) && !revisions.is_on_trial && limits.is_proved_by(all.pods, updated.pods, updated.available);
    let current = revisions.stable.as_ref().filter(|_| !is_proved).unwrap_or(&revisions.update);
    let mut status = fleet.object.value()?["status"].clone();
    for (key, pods) in [
        ("replicas", as_count(fleet.members.pods.len())),
        ("readyReplicas", all.ready),
        ("availableReplicas", all.available),
        ("currentReplicas", as_count(fleet.members.active().filter(|member| member.hash == current.hash()).count())),
        ("updatedReplicas", updated.pods),
        ("collisionCount", revisions.collision_count),
    ] {
        conditions::set_count(&mut status, key, pods, true);
    }
    // OpenKruise's schema for v1alpha1 would prune these, and the status would never be as wanted.
    if fleet.object.is_beta()? {
        conditions::set_count(&mut status, "updatedReadyReplicas", updated.ready, false);
        conditions::set_count(&mut status, "updatedAvailableReplicas", updated.available, true);
        match growth::status(set)? {
            Some(claims) => set_at(&mut status, &["volumeClaims"], claims),
            None => drop(remove_at(&mut status, &["volumeClaims"])),
        }
    }
    set_at(&mut status, &["currentRevision"], current.name.as_str());
    set_at(&mut status, &["updateRevision"], revisions.declared().name.as_str());
    set_at(&mut status, &["labelSelector"], spec.selector.to_string());
    if spec.trust.has_template && is_start_recorded {
        conditions::observe(&mut status, fleet.object.meta.generation, plan);
    }
    fleet.show_failures(["FailedCreatePod", "FailedUpdatePod"], &mut status, plan);
    plan.write_counts(
        draft,
        status,
        format!("{} pods, {} available, {} updated", all.pods, all.available, updated.pods),
    );
    Ok(())
}

/// Scaling in can leave only updated pods. The stable revision is then still needed for scaling out again.
pub fn is_held_back(set: &StatefulSet<'_, '_>) -> bool {
    let (spec, fleet) = (set.spec, &set.fleet);
    spec.replicas == 0
        || spec.update.partition > 0
        || spec.update.pace == Pace::Paused
        || partition::holds_back(fleet.object, &fleet.revisions.update.name)
}
