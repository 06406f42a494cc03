//! Subsets that `rebalance` moves no pod into, because a pod has found no node there and their nodes are as they were.
//! Trying again each time that such a subset opens would trade a running pod for a pending one without end.

use podplan_planner::{
    names::digest,
    spread::{Rescheduling, Subset},
};

use super::charges;
use crate::{
    Result,
    plan::{Listing, Planning},
    resources::NODE,
    workload::layout::{ledger::Ledger, spec::Spread},
};

/// Notes the nodes of each subset that is closing, and forgets those that have changed. False if nodes are lacking.
pub fn update(
    spread: &Spread<'_>,
    ledger: &mut Ledger<'_>,
    rescheduling: &Rescheduling,
    plan: &mut Planning<'_>,
) -> Result<bool> {
    if !plan.options.rebalance {
        ledger.failed_on.fill(None);
        return Ok(true);
    }
    let mut is_closing = vec![false; ledger.failed_on.len()];
    rescheduling.overdue.iter().for_each(|pod| is_closing[pod.subset] = true);
    for (subset, failed_on) in ledger.failed_on.iter_mut().enumerate() {
        if !is_closing[subset] && failed_on.is_none() {
            continue;
        }
        if !plan.require_leniently(Listing::all(&NODE)) {
            return Ok(false);
        }
        let nodes = Some(nodes_of(spread, subset, plan)?);
        *failed_on = nodes.filter(|_| is_closing[subset] || nodes == *failed_on);
    }
    Ok(true)
}

/// The subsets as rebalancing takes them.
pub fn closed_too(subsets: &[Subset], ledger: &Ledger<'_>) -> Vec<Subset> {
    let subsets = subsets.iter().zip(&ledger.failed_on);
    subsets.map(|(subset, nodes)| Subset { cap: subset.cap, is_closed: subset.is_closed || nodes.is_some() }).collect()
}

/// A digest of the names and taints of the subset's nodes. Taints tell of cordons and of nodes that are not ready.
fn nodes_of(spread: &Spread<'_>, subset: usize, plan: &Planning<'_>) -> Result<u64> {
    let (term, steps, mut sum) = (&spread.subsets[subset].required, charges::adoption_steps(spread), 0_u64);
    for node in plan.objects.all(&NODE) {
        charges::charge_node(steps, 0, node)?;
        if term.as_ref().is_none_or(|term| term.matches(node)) {
            sum = sum.wrapping_add(digest(&[&node.meta.name, &node.spec_alone()?["spec"]["taints"].to_string()]));
        }
    }
    Ok(sum)
}
