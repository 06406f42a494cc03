//! A WorkloadSpread as the workloads under it read it: its subsets, and which pod is in which.

pub mod ledger;
pub mod membership;
pub mod schema;
pub mod spec;

use podplan_planner::{
    Code,
    rollout::{Layout, RollingUpdate},
    spread::{Occupancy, allocate},
};

use self::{ledger::Ledger, spec::Spread};
use super::owners::Reference;
use crate::{
    Result,
    input::{Object, Pod},
    plan::Planning,
};

/// Gives a workload's rollout the layout of its WorkloadSpread, if it has one, and each pod its subset. `pods` are
/// those of the rollout, in its order. The caller has required the namespace's WorkloadSpreads.
pub fn apply(workload: &Object<'_>, rollout: &mut RollingUpdate<'_>, pods: &[&Pod<'_>], plan: &mut Planning<'_>) {
    let spreads = spec::by_target(plan.objects, &workload.meta.namespace);
    let Some(object) = spreads.get(&Reference::to(workload)) else { return };
    if let Err(invalid) = lay_out(object, rollout, pods, plan) {
        plan.warn(Code::ObjectInvalid, format!("pods are chosen without regard to subsets, because of {invalid}"));
    }
}

fn lay_out(object: &Object<'_>, rollout: &mut RollingUpdate<'_>, pods: &[&Pod<'_>], plan: &Planning<'_>) -> Result<()> {
    let spread = Spread::read(object)?;
    crate::cost::charge_selector(&spec::filter_of(object)?, pods.iter().map(|pod| &pod.meta), plan.allowance)?;
    // A rollout has one layout for all of its pods, which a spread of only some of them cannot give.
    if pods.iter().any(|pod| pod.is_active() && !spread.selects(pod)) {
        return Ok(());
    }
    let mut occupancy = Occupancy::default();
    for (pod, lowered) in pods.iter().zip(&mut rollout.pods) {
        lowered.subset = membership::read(pod, &spread).map(|membership| membership.subset);
        if lowered.is_staying() {
            occupancy.add(lowered.subset, "");
        }
    }
    let subsets = Ledger::read(&spread)?.subsets(&spread, plan.now);
    rollout.layout = Some(Layout { allocation: allocate(rollout.limits.replicas, &subsets, &occupancy) });
    Ok(())
}
