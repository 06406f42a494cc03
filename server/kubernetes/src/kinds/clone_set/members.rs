//! The rollout that a CloneSet's pods make.

use podplan_planner::{
    as_count,
    rollout::{self, Limits, RollingUpdate, Stable},
};

use super::{CloneSet, spec::Spec};
use crate::{
    Result,
    input::Pod,
    plan::Planning,
    workload::{
        census,
        fleet::{Member, Members},
        hooks::State,
        layout, lowering,
    },
};

/// A scale-in that is taken back gets its pods back, unless a hook has already made them unready.
pub fn recall_draining(members: &mut Members<'_>, spec: &Spec<'_>) {
    if spec.hooks.mark_not_ready() {
        return;
    }
    let unmarked = |member: &Member<'_>| member.is_active && !member.is_marked;
    let staying =
        members.pods.iter().filter(|member| unmarked(member) && member.state != State::PreparingDelete).count();
    let draining = members.pods.iter_mut().filter(|member| unmarked(member) && member.state == State::PreparingDelete);
    for member in draining.take((spec.update.limits.replicas as usize).saturating_sub(staying)) {
        member.state = State::PreparingNormal;
    }
}

pub fn lower<'a>(set: &CloneSet<'_, 'a>, plan: &mut Planning<'a>) -> Result<RollingUpdate<'a>> {
    let (spec, update) = (set.spec, &set.spec.update);
    let mut rollout = RollingUpdate {
        limits: Limits {
            partition: set.fleet.step_partition(update.limits.replicas, plan).unwrap_or(update.limits.partition),
            ..update.limits
        },
        pace: set.fleet.pace(update.pace, plan),
        stable: set.revisions.stable.as_ref().map(|_| Stable { rolls_back: plan.options.partition_rollback, floor: 0 }),
        replaces_draining: spec.replaces_draining,
        max_starting: spec.max_starting,
        ordering: update.ordering.clone(),
        recorded_census: census::recorded(set.object, &set.revisions.update.name),
        topologies: spec.topology_keys.iter().map(|key| lowering::topology(key, plan)).collect(),
        pods: set.members.pods.iter().map(|member| set.fleet.lower_pod(member, plan)).collect(),
        ..RollingUpdate::default()
    };
    let pods: Vec<&Pod<'_>> = set.members.pods.iter().map(|member| member.pod).collect();
    lowering::apply_options(&mut rollout, &pods, plan)?;
    layout::apply(set.object, &mut rollout, &pods, plan);
    if !spec.may_remove() {
        let live = as_count(set.members.active().count());
        rollout.limits.replicas = rollout.limits.replicas.max(live);
        rollout.pods.iter_mut().for_each(|pod| pod.hold = rollout::Hold::ForNow);
    }
    Ok(rollout)
}
