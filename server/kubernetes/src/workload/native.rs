//! What Kubernetes' own StatefulSet and DaemonSet need help with.

use podplan_planner::{
    Blocker, Code, Time, Verdict, Wait,
    rollout::{self, Diagnose, Limits, Revision, RollingUpdate, Slots},
};

use super::{
    budgets::blocked, diagnosis, keys::short_hash, lowering, ordinals::Ordinals, release::observe::Standing,
    revisions::hash_of,
};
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

/// After an abort. Under a partition that keeps them all, a StatefulSet's pods return on its current revision.
pub fn take_back<'a>(set: &Object<'_>, standing: &Standing<'a>, stable: &str, plan: &mut Planning<'a>) -> Result<()> {
    if standing.stable != stable {
        explain_halt(set, standing, "has made the revision its current one", plan);
        return Ok(());
    }
    let (ordinals, replicas) = (Ordinals::of(Some(set))?, standing.replicas);
    let slot = |pod: &Pod<'_>| ordinals.slot_of(&pod.meta.name).filter(|&slot| slot < replicas);
    let pods: Vec<&Pod<'_>> = standing.pods.iter().copied().filter(|pod| slot(pod).is_some()).collect();
    let lower = |&pod: &&'a Pod<'a>| {
        let revision = if hash_of(pod) == stable { Revision::Update } else { Revision::Other };
        rollout::Pod { slot: slot(pod).unwrap_or(0), ..lowering::pod(pod, revision, standing.min_ready_seconds, plan) }
    };
    let is_parallel = set.root()?.get("spec.podManagementPolicy").text()? == "Parallel";
    let mut rollout = RollingUpdate {
        limits: Limits { replicas, max_unavailable: 1, ..Limits::default() },
        slots: Some(if is_parallel { Slots::Parallel } else { Slots::Ordered }),
        pods: pods.iter().map(lower).collect(),
        max_steps: u32::try_from(plan.room().max(1)).ok(),
        ..RollingUpdate::default()
    };
    lowering::require_for_options(&set.meta.namespace, plan)?;
    if !plan.lacks_objects() {
        lowering::apply_options(&mut rollout, &pods, plan)?;
        let waits = delete_outdated(&rollout, &pods, plan);
        plan.waits.extend(waits);
    }
    Ok(())
}

/// Says that an abort can only stop this workload. `why` is what Kubernetes does.
pub fn explain_halt(set: &Object<'_>, standing: &Standing<'_>, why: &str, plan: &mut Planning<'_>) {
    if standing.updated().next().is_some() {
        let message = format!("Kubernetes {why}, so the pods of {} go back only with its template", set.name());
        plan.wait(Code::NotUpdatable, Verdict::Stuck, message);
    }
}

/// Plans the rollout's deletions, and gives its waits. The workload's own controller makes the new pods.
pub fn delete_outdated(rollout: &RollingUpdate<'_>, pods: &[&Pod<'_>], plan: &mut Planning<'_>) -> Vec<Wait> {
    let decision = rollout.decide();
    for step in &decision.steps {
        plan.delete(&POD, &pods[step.pod].meta, decision.reason_for_step(step).into());
    }
    decision.waits(rollout, &Diagnosis { pods, now: plan.now })
}

struct Diagnosis<'d> {
    pods: &'d [&'d Pod<'d>],
    now: Time,
}

impl Diagnose for Diagnosis<'_> {
    fn describe(&self, pod: usize, _: Code) -> Blocker {
        diagnosis::unavailable(self.pods[pod])
    }

    fn is_stuck(&self, pod: usize) -> bool {
        diagnosis::is_stuck(self.pods[pod], self.now)
    }

    fn turns_stuck(&self, pod: usize) -> Option<Time> {
        diagnosis::turns_stuck(self.pods[pod], self.now)
    }
}
