//! What Kubernetes' own StatefulSet needs help with.

use podplan_planner::Code;

use super::{budgets::blocked, diagnosis, keys::short_hash, ordinals::Ordinals, revisions::hash_of};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{Planning, Write},
    resources::POD,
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
        blocked::explain(set, pods, due, plan)?;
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
