//! A fleet in which each pod has a slot.

use podplan_planner::{
    Code, Verdict, Wait, count_of,
    rollout::{Creation, Decision, RollingUpdate, Stable},
};
use serde_json::Value;

use super::{Fleet, creation::forerunner};
use crate::{
    Result,
    input::Pod,
    plan::{After, Planning, Write},
    resources::POD,
    workload::{lowering, revisions::Template},
};

const NAMES_EXPLAINED: usize = 3;

/// The pod for an empty slot, and the writes that it needs first.
pub struct Vacancy {
    pub pod: Value,
    pub after: Vec<After>,
}

impl<'a> Fleet<'_, 'a> {
    /// Completes a rollout with the first members, each in the slot given.
    pub fn lower_into(&self, rollout: &mut RollingUpdate<'a>, slots: &[u32], plan: &mut Planning<'a>) -> Result<()> {
        plan.failures.confine_invalid_pods();
        let members = self.members.pods.iter().zip(slots);
        rollout.stable = self.revisions.stable.as_ref().map(|_| Stable::default());
        rollout.pods = members
            .clone()
            .map(|(member, &slot)| podplan_planner::rollout::Pod { slot, ..self.lower_pod(member, plan) })
            .collect();
        let pods: Vec<&Pod<'_>> = members.map(|(member, _)| member.pod).collect();
        lowering::apply_options(rollout, &pods, plan)
    }

    /// Plans the creations. `fill` is given each slot with its revision, and what the new pod comes after.
    pub fn fill_slots(
        &self,
        decision: &Decision,
        groundwork: &[After],
        plan: &mut Planning<'a>,
        mut fill: impl FnMut(u32, &Template, Vec<After>, &mut Planning<'a>) -> Result<Vacancy>,
    ) -> Result<()> {
        let mut created = Vec::new();
        for creation @ &Creation { slot, revision, .. } in &decision.creations {
            let Some(slot) = slot.filter(|_| !plan.failures.are_new_pods_backed_off() && !plan.is_full()) else {
                break;
            };
            let after = groundwork.iter().copied().chain(forerunner(&created)).collect();
            let Vacancy { pod, after } = fill(slot, self.revisions.template(revision), after, plan)?;
            // A slot whose pod or claim is refused must not hold up the others.
            let outcome = plan.create(&POD, pod, Write::from(decision.reason_for_creation(creation)).after(after));
            created.extend((outcome != After::Withheld).then_some(outcome));
        }
        Ok(())
    }

    /// Says which empty slots get no pod, each with the cause.
    pub fn explain_refused(code: Code, verdict: Verdict, causes: &[String], plan: &mut Planning<'_>) {
        if !causes.is_empty() {
            let named = causes[..causes.len().min(NAMES_EXPLAINED)].join("; ");
            plan.waits.push(Wait::new(
                code,
                verdict,
                format!("{} cannot be made yet: {named}", count_of(causes.len(), "pod")),
            ));
        }
    }
}
