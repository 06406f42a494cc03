//! An Advanced DaemonSet's status. Each node is judged by its oldest pod.

use super::DaemonSet;
use crate::{
    Result,
    input::Object,
    plan::{Draft, Planning, set_at},
    workload::{conditions, fleet::Member, placement::Fit},
};
use podplan_planner::as_count;

/// The field that has the hash of the template's revision, in `v1alpha1` and in `v1beta1`.
pub const REVISION_FIELDS: [&str; 2] = ["daemonSetHash", "updateRevision"];

pub fn revision<'o>(set: &'o Object<'_>) -> Result<&'o str> {
    set.root()?.get("status").get(REVISION_FIELDS[usize::from(set.is_beta()?)]).text()
}

pub fn write(set: &DaemonSet<'_, '_>, draft: &mut Draft, plan: &mut Planning<'_>) -> Result<()> {
    let (fleet, sites) = (&set.fleet, &set.sites);
    let mut oldest: Vec<Option<&Member<'_>>> = vec![None; sites.nodes.len()];
    for (member, place) in fleet.members.pods.iter().zip(&sites.places).filter(|(member, _)| member.is_active) {
        let age = |member: &Member<'_>| member.pod.meta.creation_timestamp.0;
        if let Some(first) =
            place.node.map(|node| &mut oldest[node]).filter(|first| first.is_none_or(|first| age(member) < age(first)))
        {
            *first = Some(member);
        }
    }
    let on = |is_eligible: bool| {
        oldest
            .iter()
            .zip(&sites.fits)
            .filter(move |(_, fit)| (**fit == Fit::Eligible) == is_eligible)
            .map(|(member, _)| *member)
    };
    let (desired, (all, updated)) = (as_count(on(true).count()), fleet.tally_of(on(true).flatten(), plan));
    let mut status = fleet.object.value()?["status"].clone();
    for (key, nodes, required) in [
        ("desiredNumberScheduled", desired, true),
        ("currentNumberScheduled", all.pods, true),
        ("numberMisscheduled", as_count(on(false).flatten().count()), true),
        ("numberReady", all.ready, true),
        ("updatedNumberScheduled", updated.pods, true),
        ("numberAvailable", all.available, true),
        ("numberUnavailable", desired - all.available, false),
        ("collisionCount", fleet.revisions.collision_count, false),
    ] {
        conditions::set_count(&mut status, key, nodes, required);
    }
    set_at(&mut status, &[REVISION_FIELDS[usize::from(fleet.object.is_beta()?)]], fleet.revisions.declared().hash());
    if set.spec.trust.has_template {
        conditions::observe(&mut status, fleet.object.meta.generation, plan);
    }
    fleet.show_failures(["FailedCreatePod", "FailedUpdatePod"], &mut status, plan);
    plan.write_counts(draft, status, format!("{desired} nodes, {} available, {} updated", all.available, updated.pods));
    Ok(())
}
