//! Mending a layout by replacing pods: any pod with the option `rebalance`, and otherwise those placed provisionally.

use std::collections::BTreeSet;

use podplan_planner::{
    rollout::{self, Hold, Limits, Pace, RollingUpdate, Standing},
    spread::{Subset, misplaced, place_by_rank},
};

use super::roster::Roster;
use crate::{
    Result,
    input::{Object, Pod},
    plan::Planning,
    resources::JOB,
    workload::{
        handle::Claims,
        keys::IN_RELEASE,
        layout::{membership, spec::Spread},
        lowering,
        ordinals::Ordinals,
    },
};

/// Positions among the roster's members.
#[derive(Default)]
pub struct Drift {
    /// The pods that are in the wrong subset.
    pub misplaced: Vec<usize>,
    /// As many pods as may be replaced to mend that.
    pub movable: Vec<usize>,
    /// Those of them that the workload's limits allow now.
    pub due: Vec<usize>,
}

/// For a workload at rest. `pods` are the members, lowered.
pub fn assess<'a>(
    spread: &Spread<'a>,
    roster: &Roster<'a>,
    (subsets, allocation): (&[Subset], &[u32]),
    pods: &Vec<rollout::Pod<'a>>,
    plan: &mut Planning<'a>,
) -> Result<Drift> {
    let Some(workload) = roster.workload else { return Ok(Drift::default()) };
    // Deleting claims is for the user to ask for, and only where claims go with their pods.
    let claims = roster.handle.claims(workload)?;
    let may_move = |index: usize| {
        // A Job's pod would lose its work, and count as a failure.
        !spread.target.is(&JOB)
            && claims != Claims::Lost
            && pods[index].hold == Hold::None
            && (plan.options.rebalance
                || (claims == Claims::Unaffected && membership::is_provisional(roster.members[index].pod)))
    };
    let (misplaced, movable) = if spread.target.is_stateful_set() {
        let ordinals = Ordinals::of(Some(workload))?;
        let home = |pod: &rollout::Pod<'_>| place_by_rank(ordinals.rank(pod.name)?, subsets);
        let is_open = |pod: &rollout::Pod<'_>| pod.subset.is_none_or(|subset| !subsets[subset].is_closed);
        let is_astray = |pod: &rollout::Pod<'_>| is_open(pod) && home(pod).is_some_and(|home| pod.subset != Some(home));
        let astray: Vec<_> = (0..pods.len()).filter(|&index| is_astray(&pods[index])).collect();
        (astray.clone(), astray.into_iter().filter(|&index| may_move(index)).collect())
    } else {
        (misplaced(roster.replicas, allocation, pods, |_| true), misplaced(roster.replicas, allocation, pods, may_move))
    };
    let due = if movable.is_empty() || roster.handle.replaces_marked_pods() {
        movable.clone()
    } else {
        affordable(workload, roster, pods, &movable, plan)?
    };
    Ok(Drift { misplaced, movable, due })
}

fn affordable<'a>(
    workload: &Object<'_>,
    roster: &Roster<'a>,
    pods: &[rollout::Pod<'a>],
    movable: &[usize],
    plan: &mut Planning<'a>,
) -> Result<Vec<usize>> {
    let limits =
        Limits { replicas: roster.replicas, max_unavailable: budget(workload, roster, plan)?, ..Limits::default() };
    let mut rollout = RollingUpdate { limits, pace: Pace::Paused, pods: pods.to_vec(), ..RollingUpdate::default() };
    for &index in movable {
        rollout.pods[index].standing = Standing::Marked;
    }
    let members: Vec<&Pod<'_>> = roster.members.iter().map(|member| member.pod).collect();
    lowering::apply_options(&mut rollout, &members, plan)?;
    let steps = rollout.decide().steps;
    Ok(steps.iter().map(|step| step.pod).filter(|&index| rollout.pods[index].standing == Standing::Marked).collect())
}

/// How many of the workload's pods may be unavailable for the sake of the layout.
fn budget(workload: &Object<'_>, roster: &Roster<'_>, plan: &Planning<'_>) -> Result<u32> {
    let root = workload.root()?;
    let revisions: BTreeSet<_> = roster.members.iter().map(|member| membership::revision(member.pod)).collect();
    let is_edited =
        root.get("status.observedGeneration").integer()?.is_some_and(|seen| seen < workload.meta.generation);
    // A rollout spends the same budget, and would not know of this plan. A release also hides the workload's limits.
    if revisions.len() > 1 || is_edited || workload.meta.annotations.get(IN_RELEASE).is_some() {
        return Ok(0);
    }
    Ok(roster.handle.max_unavailable(workload, roster.replicas)?.unwrap_or(plan.options.rebalance.into()))
}
