//! Mending a layout by replacing pods: any pod with the option `rebalance`, and otherwise those placed provisionally.

use std::collections::BTreeSet;

use podplan_planner::{
    Amount, Round,
    rollout::{self, Hold, Limits, Pace, Rollout, Standing},
    spread::{Subset, misplaced, place_by_rank},
};

use super::{fleet::Fleet, membership, ordinals::Ordinals, spec::Spread};
use crate::{
    Result,
    input::{Object, Pod},
    kinds::{CLONE_SET, DEPLOYMENT, JOB},
    plan::Planning,
    shared::{keys::IN_RELEASE, lowering},
};

/// Positions among the fleet's members.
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
    fleet: &Fleet<'a>,
    (subsets, allocation): (&[Subset], &[u32]),
    pods: &Vec<rollout::Pod<'a>>,
    plan: &Planning<'a>,
) -> Result<Drift> {
    let Some(workload) = fleet.workload else { return Ok(Drift::default()) };
    // A CloneSet's pod would lose its claims. That is for the user to ask for, and only where claims go with their pods.
    let has_claims =
        !workload.root()?.get("spec.volumeClaimTemplates").items()?.is_empty() && spread.target.is(&CLONE_SET);
    let keeps_claims = has_claims && reuses_claims(workload)?;
    let may_move = |index: usize| {
        // A Job's pod would lose its work, and count as a failure.
        !spread.target.is(&JOB)
            && !keeps_claims
            && pods[index].hold == Hold::None
            && (plan.options.rebalance || (!has_claims && membership::is_provisional(fleet.members[index].pod)))
    };
    let (misplaced, movable) = if spread.target.is_stateful_set() {
        let ordinals = Ordinals::of(Some(workload))?;
        let home = |pod: &rollout::Pod<'_>| place_by_rank(ordinals.rank(pod.name)?, subsets);
        let is_open = |pod: &rollout::Pod<'_>| pod.subset.is_none_or(|subset| !subsets[subset].is_closed);
        let is_astray = |pod: &rollout::Pod<'_>| is_open(pod) && home(pod).is_some_and(|home| pod.subset != Some(home));
        let astray: Vec<_> = (0..pods.len()).filter(|&index| is_astray(&pods[index])).collect();
        (astray.clone(), astray.into_iter().filter(|&index| may_move(index)).collect())
    } else {
        (misplaced(fleet.replicas, allocation, pods, |_| true), misplaced(fleet.replicas, allocation, pods, may_move))
    };
    // A CloneSet replaces the pods that are labelled for it within its own limits.
    let due = if movable.is_empty() || spread.target.is(&CLONE_SET) {
        movable.clone()
    } else {
        affordable(workload, fleet, pods, &movable, plan)?
    };
    Ok(Drift { misplaced, movable, due })
}

fn reuses_claims(clone_set: &Object<'_>) -> Result<bool> {
    let scale = clone_set.root()?.get("spec.scaleStrategy");
    Ok(if clone_set.is_beta()? { scale.get("enablePVCReuse").flag()? } else { !scale.get("disablePVCReuse").flag()? })
}

fn affordable<'a>(
    workload: &Object<'_>,
    fleet: &Fleet<'a>,
    pods: &[rollout::Pod<'a>],
    movable: &[usize],
    plan: &Planning<'a>,
) -> Result<Vec<usize>> {
    let limits =
        Limits { replicas: fleet.replicas, max_unavailable: budget(workload, fleet, plan)?, ..Limits::default() };
    let mut rollout = Rollout { limits, pace: Pace::Paused, pods: pods.to_vec(), ..Rollout::default() };
    for &index in movable {
        rollout.pods[index].standing = Standing::Marked;
    }
    let members: Vec<&Pod<'_>> = fleet.members.iter().map(|member| member.pod).collect();
    lowering::apply_options(&mut rollout, &members, plan)?;
    let steps = rollout.decide().steps;
    Ok(steps.iter().map(|step| step.pod).filter(|&index| rollout.pods[index].standing == Standing::Marked).collect())
}

/// How many of the workload's pods may be unavailable for the sake of the layout.
fn budget(workload: &Object<'_>, fleet: &Fleet<'_>, plan: &Planning<'_>) -> Result<u32> {
    let root = workload.root()?;
    let revisions: BTreeSet<_> = fleet.members.iter().map(|member| membership::revision(member.pod)).collect();
    let is_edited =
        root.get("status.observedGeneration").integer()?.is_some_and(|seen| seen < workload.meta.generation);
    // A rollout spends the same budget, and would not know of this plan. A release also hides the workload's limits.
    if revisions.len() > 1 || is_edited || workload.meta.annotations.get(IN_RELEASE).is_some() {
        return Ok(0);
    }
    let on_request = u32::from(plan.options.rebalance);
    if workload.is(&DEPLOYMENT) && root.get("spec.strategy.type").text()? != "Recreate" {
        let amount = |key| root.get("spec.strategy.rollingUpdate").get(key).amount();
        let [unavailable, surge] =
            [amount("maxUnavailable")?, amount("maxSurge")?].map(|a| a.unwrap_or(Amount::percent(25)));
        // As in Kubernetes, limits that both round to zero allow one pod.
        return Ok(unavailable.of(fleet.replicas, Round::Down).max(surge.is_zero().into()));
    }
    let stated = root.get("spec.updateStrategy.rollingUpdate.maxUnavailable").amount()?;
    Ok(stated.map_or(on_request, |amount| amount.of(fleet.replicas, Round::Down).max((!amount.is_zero()).into())))
}
