//! PodUnavailableBudgets and PodDisruptionBudgets, as further budgets of a rollout.

pub mod blocked;
pub mod keepers;
pub mod records;
pub mod spec;

use podplan_planner::{
    Code,
    disruption::Tally,
    rollout::{self, DisruptionBudget, Health, Method, RollingUpdate, Standing},
};

use self::{
    records::{Records, restart},
    spec::{Budget, Disruption, Scope},
};
use super::{keys::LIFECYCLE_LABEL, owners::Reference, restart::Restart};
use crate::{
    Cost, Result, cost,
    input::{Object, Pod},
    plan::{Listing, Planning},
    resources::{DISRUPTION_BUDGET, UNAVAILABLE_BUDGET},
};

pub fn require(namespace: &str, plan: &mut Planning<'_>) -> Result<()> {
    if plan.options.honour_disruption_budgets {
        plan.require(Listing::of(&DISRUPTION_BUDGET, namespace))?;
    }
    plan.require_leniently(Listing::of(&UNAVAILABLE_BUDGET, namespace));
    Ok(())
}

/// `pods` are the first of the rollout's, and sorted by namespace.
pub fn apply(rollout: &mut RollingUpdate<'_>, pods: &[&Pod<'_>], plan: &mut Planning<'_>) -> Result<()> {
    let (objects, honours_all) = (plan.objects, plan.options.honour_disruption_budgets);
    let budgets = objects.all(&DISRUPTION_BUDGET).filter(|_| honours_all).chain(objects.all(&UNAVAILABLE_BUDGET));
    // No budget guards the pods of a workload that is scaled to 0.
    for object in budgets
        .filter(|object| !object.meta.is_terminating())
        .filter(|_| rollout.limits.replicas > 0)
        .collect::<Vec<_>>()
    {
        let start = pods.partition_point(|pod| pod.meta.namespace < object.meta.namespace);
        let end = pods.partition_point(|pod| pod.meta.namespace <= object.meta.namespace);
        if start < end {
            match Budget::read(object) {
                Ok(budget) => add(&budget, rollout, (start, &pods[start..end]), plan)?,
                Err(invalid) => plan.warn(Code::ObjectInvalid, format!("{invalid}; it guards no pod")),
            }
        }
    }
    Ok(())
}

fn add(
    budget: &Budget<'_>,
    rollout: &mut RollingUpdate<'_>,
    (start, pods): (usize, &[&Pod<'_>]),
    plan: &mut Planning<'_>,
) -> Result<()> {
    cost::charge_terms(budget.terms(), pods.iter().map(|pod| &pod.meta), plan.allowance)?;
    let (records, mut tally, mut known) = (Records::read(budget.object, plan.now), Tally::default(), None);
    let (position, live) =
        (rollout.budgets.len(), rollout.pods.iter().skip(start).take(pods.len()).filter(|it| it.is_live()).count());
    for (pod, lowered) in pods.iter().zip(&mut rollout.pods[start..]) {
        if !lowered.is_live() || !covers(budget, pod, &mut known, plan) {
            continue;
        }
        // A pod that the budget has given up already costs nothing more.
        let is_counted = !budget.is_kruise() || (!records.holds(pod) && restart(pod, plan.now) == Restart::Done);
        // Its own workload may have drained a pod for an update, which a SidecarSet's rollout knows nothing of.
        let is_drained = pod.meta.labels.get(LIFECYCLE_LABEL) == Some("PreparingUpdate");
        let is_available = is_counted && !is_drained && lowered.serving() != Health::Down;
        tally.total += 1;
        tally.available += u32::from(is_available);
        tally.marked += u32::from(is_available && lowered.standing == Standing::Marked && budget.is_kruise());
        if is_counted && !budget.exempts(pod) && (plan.options.honour_disruption_budgets || guards(budget, lowered)) {
            lowered.budgets.push(position);
        }
    }
    plan.allowance.charge(Cost::Memory, &[tally.total as usize, 2 * size_of::<usize>()], "disruption budgets")?;
    if let Some(mistake) = budget.mistake.as_ref().filter(|_| tally.total > 0) {
        plan.warn(Code::ObjectInvalid, mistake.to_string());
    }
    // A budget of the whole workload also expects the pods that are ordered and not seen yet.
    let replicas = rollout.limits.replicas;
    if tally.total > 0 && tally.total as usize == live {
        tally.total = tally.total.max(replicas);
    }
    let name = budget.object.name().to_string();
    rollout.budgets.push(DisruptionBudget { name, disruptions_allowed: allowed(budget, tally, replicas) });
    Ok(())
}

fn guards(budget: &Budget<'_>, pod: &rollout::Pod<'_>) -> bool {
    let is_in_place = pod.method != Method::Recreate && !pod.is_updated() && pod.is_staying();
    budget.guards(if is_in_place { Disruption::Update } else { Disruption::Delete })
}

/// `known` has the answer for the last controller, which the next pod is likely to share.
fn covers<'p>(
    budget: &Budget<'_>,
    pod: &'p Pod<'p>,
    known: &mut Option<(Reference<'p>, bool)>,
    plan: &mut Planning<'_>,
) -> bool {
    match (&budget.scope, pod.meta.controller().map(Reference::of)) {
        (Scope::Selector(selector), _) => selector.matches(&pod.meta.labels),
        (Scope::Target(..), None) => false,
        (Scope::Target(target, _), Some(owner)) => {
            let is_covered = known.filter(|(last, _)| *last == owner).map(|(_, is_covered)| is_covered);
            let is_covered = is_covered.unwrap_or_else(|| keepers::is_under(pod, target, plan));
            known.insert((owner, is_covered)).1
        }
    }
}

/// A count in a budget's status. One that cannot be read is as good as none, since the next recount replaces it.
pub fn reported(budget: &Object<'_>, key: &str) -> Option<u32> {
    budget.root().ok()?.get("status").get(key).count().ok()?
}

/// The status lags behind the planner's own writes, so the pods in view are counted too, and the lower figure holds.
fn allowed(budget: &Budget<'_>, own: Tally, replicas: u32) -> u32 {
    let [allowed, healthy, expected] = if budget.is_kruise() {
        ["unavailableAllowed", "currentAvailable", "totalReplicas"]
    } else {
        ["disruptionsAllowed", "currentHealthy", "expectedPods"]
    }
    .map(|key| reported(budget.object, key));
    let total = budget.total.unwrap_or(expected.unwrap_or(0).max(own.total.min(replicas)));
    // The budget may also cover pods of other workloads, which only its status knows.
    let elsewhere = healthy.unwrap_or(0).min(total.saturating_sub(own.total.max(replicas)));
    let counted = budget.limit.allowed(Tally { total, available: own.available.saturating_add(elsewhere), ..own });
    allowed.map_or(counted, |reported| reported.min(counted))
}
