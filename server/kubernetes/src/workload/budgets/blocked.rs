//! A budget that stops the update of a workload whose pods another controller moves. Its status does not show that.

use podplan_planner::{
    Code, Verdict,
    rollout::{Limits, Revision, RollingUpdate},
};

use crate::{
    Result,
    input::{Object, Pod},
    plan::Planning,
    resources::UNAVAILABLE_BUDGET,
    workload::{handle::replicas, lowering},
};

/// Says so if a PodUnavailableBudget keeps the pod at position `due`, although all of the `set`'s are ready.
pub fn explain(set: &Object<'_>, pods: &[&Pod<'_>], due: usize, plan: &mut Planning<'_>) -> Result<()> {
    let limits = Limits { replicas: replicas(set)?, ..Limits::default() };
    if pods.len() < limits.replicas as usize || pods.iter().any(|pod| pod.ready_since().is_none()) {
        return Ok(());
    }
    let lowered = pods.iter().map(|pod| lowering::pod(pod, Revision::Other, 0, plan)).collect();
    let mut rollout = RollingUpdate { limits, pods: lowered, ..RollingUpdate::default() };
    super::require(&set.meta.namespace, plan)?;
    super::apply(&mut rollout, pods, plan)?;
    let mut own = rollout.pods[due].budgets.iter().map(|&position| &rollout.budgets[position]);
    if let Some(spent) = own.find(|it| it.disruptions_allowed == 0 && it.name.starts_with(UNAVAILABLE_BUDGET.kind)) {
        let message = format!("{} allows no disruption, although every pod of {} is ready", spent.name, set.name());
        plan.wait(Code::DisruptionBudget, Verdict::Held, message);
    }
    Ok(())
}
