//! What Kubernetes' own StatefulSet needs help with.

use podplan_planner::{
    Code, Verdict,
    rollout::{Limits, Revision, RollingUpdate},
};

use super::{budgets, diagnosis, handle::replicas, keys::short_hash, lowering, ordinals::Ordinals, revisions::hash_of};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{Planning, Write},
    resources::{POD, UNAVAILABLE_BUDGET},
};

/// Deletes the outdated pods that are due and will not come up. Its controller would wait for them for ever.
pub fn assist(set: &Object<'_>, pods: &[&Pod<'_>], plan: &mut Planning<'_>) -> Result<()> {
    let (root, ordinals) = (set.root()?, Ordinals::of(Some(set))?);
    let is_observed = root.get("status.observedGeneration").integer()? >= Some(set.meta.generation);
    let revision = short_hash(root.get("status.updateRevision").text()?);
    if !is_observed || revision.is_empty() || root.get("spec.updateStrategy.type").text()? == "OnDelete" {
        return Ok(());
    }
    let partition = root.get("spec.updateStrategy.rollingUpdate.partition").count()?.unwrap_or(0);
    let is_due = |pod: &Pod<'_>| hash_of(pod) != revision && ordinals.slot_of(&pod.meta.name) >= Some(partition);
    if let Some(due) = pods.iter().position(|pod| is_due(pod)) {
        explain_budget(set, pods, due, plan)?;
    }
    for pod in pods.iter().filter(|pod| is_due(pod)) {
        if diagnosis::is_stuck(pod, plan.now) {
            plan.delete(
                &POD,
                &pod.meta,
                Write::new(Code::Outdated, "outdated and broken, which stops its StatefulSet; costs no availability"),
            );
        } else if let Some(time) = diagnosis::turns_stuck(pod, plan.now) {
            plan.requeue_by(time);
        }
    }
    Ok(())
}

/// Its controller's deletions are refused without a trace in its status. `due` is the position of a pod that is to go.
fn explain_budget(set: &Object<'_>, pods: &[&Pod<'_>], due: usize, plan: &mut Planning<'_>) -> Result<()> {
    let limits = Limits { replicas: replicas(set)?, ..Limits::default() };
    if pods.len() < limits.replicas as usize || pods.iter().any(|pod| pod.ready_since().is_none()) {
        return Ok(());
    }
    let lowered = pods.iter().map(|pod| lowering::pod(pod, Revision::Other, 0, plan)).collect();
    let mut rollout = RollingUpdate { limits, pods: lowered, ..RollingUpdate::default() };
    budgets::require(&set.meta.namespace, plan)?;
    budgets::apply(&mut rollout, pods, plan)?;
    let mut own = rollout.pods[due].budgets.iter().map(|&position| &rollout.budgets[position]);
    if let Some(spent) = own.find(|it| it.disruptions_allowed == 0 && it.name.starts_with(UNAVAILABLE_BUDGET.kind)) {
        let message = format!("{} allows no disruption, although every pod of {} is ready", spent.name, set.name());
        plan.wait(Code::DisruptionBudget, Verdict::Held, message);
    }
    Ok(())
}
