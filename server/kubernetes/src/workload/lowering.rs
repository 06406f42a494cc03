//! The part of lowering a workload to a [`RollingUpdate`] that is the same for every kind.

use podplan_planner::{
    order::Topology,
    rollout::{self, Hold, Phase, Revision, RollingUpdate, Standing},
};

use super::{budgets, keys};
use crate::{
    Cost, Result, cost,
    input::Pod,
    plan::{Listing, Planning},
    resources::{NODE, POD},
};

/// A pod that is not finished, with its health and rank. It is held if a write to it has just failed.
pub fn pod<'a>(pod: &'a Pod<'a>, revision: Revision, min_ready_seconds: u32, plan: &Planning<'_>) -> rollout::Pod<'a> {
    let is_backed_off = plan.failures.is_backed_off(POD.kind, &pod.meta.namespace, &pod.meta.name);
    rollout::Pod {
        standing: if pod.meta.is_terminating() { Standing::Terminating } else { Standing::Active },
        hold: if is_backed_off { Hold::ForNow } else { Hold::None },
        labels: &pod.meta.labels,
        node: &pod.spec.node_name,
        phase: match pod.status.phase.as_str() {
            "Running" => Phase::Running,
            "Unknown" => Phase::Unknown,
            _ => Phase::Pending,
        },
        restarts: pod.restarts(),
        created_at: pod.meta.creation_timestamp.0.unwrap_or_default(),
        deletion_cost: keys::deletion_cost(pod),
        ..rollout::Pod::ready_since(&pod.meta.name, revision, pod.ready_since(), min_ready_seconds, plan.now)
    }
}

/// Requires what [`apply_options`] reads. An empty namespace stands for all.
pub fn require_for_options(namespace: &str, plan: &mut Planning<'_>) -> Result<()> {
    if plan.options.one_domain_at_a_time.is_some() {
        plan.require(Listing::all(&NODE))?;
    }
    budgets::require(namespace, plan)
}

/// Applies the options and the budgets that every kind has. `pods` are those of the rollout, in its order; it may have more after them.
pub fn apply_options<'a, 'p: 'a>(
    rollout: &mut RollingUpdate<'a>,
    pods: &[&Pod<'_>],
    plan: &mut Planning<'p>,
) -> Result<()> {
    cost::charge_ordering(rollout, plan.allowance)?;
    rollout.counts_terminating |= plan.options.count_terminating;
    rollout.one_domain_at_a_time = plan.options.one_domain_at_a_time.as_deref().map(|key| topology(key, plan));
    budgets::apply(rollout, pods, plan)
}

pub fn topology<'a>(key: &str, plan: &Planning<'a>) -> Topology<'a> {
    let nodes = plan.objects.with_kind(NODE.kind);
    let charged = plan.allowance.charge(Cost::Memory, &[nodes.len(), cost::MAP_ENTRY], "topology keys and nodes");
    if charged.and_then(|()| cost::charge_terms(4, nodes.iter().map(|node| &node.meta), plan.allowance)).is_err() {
        return Topology::default();
    }
    let domains =
        plan.objects.all(&NODE).filter_map(|node| Some((node.meta.name.as_str(), node.meta.labels.get(key)?)));
    Topology { key: key.to_owned(), domains: domains.collect() }
}
