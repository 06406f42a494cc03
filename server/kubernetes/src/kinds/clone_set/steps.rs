//! A decision's deletions and updates in place, as operations.

use podplan_planner::{
    Code, Reason,
    rollout::{Action, Decision, Revision},
};

use super::{
    CloneSet, claim_change::ClaimChange, claims::instance_id, instances::Instances, members::Member,
    revisions::Template,
};
use crate::{
    Result,
    plan::{After, Draft, Planning, Write},
    resources::POD,
    workload::{
        hooks::State,
        in_place::{self, Update},
        keys::{DELETE_LABEL, REVISION_LABEL, TEMPLATE_HASH_LABEL},
        pod_conditions,
    },
};

/// The delete label's value on a pod that goes for an update, so that its claims stay. OpenKruise reads any value.
pub const FOR_UPDATE: &str = "update";
const LONGEST_LABEL_VALUE: usize = 63;

/// What the steps did, for the rest of the plan.
#[derive(Debug, Default)]
pub struct Stepped<'a> {
    /// For each member, whether a step concerns it.
    pub is_taken: Vec<bool>,
    /// The deletions that free room, in order.
    pub room_makers: Vec<After>,
    /// The instance ids of deleted pods whose claims stay for their replacements.
    pub returning_ids: Vec<&'a str>,
}

/// The two labels that name a pod's revision.
pub fn revision_labels<'t>(template: &'t Template, plan: &Planning<'_>) -> [(&'static str, &'t str); 2] {
    let is_short = plan.options.short_hash || template.name.len() > LONGEST_LABEL_VALUE;
    [(REVISION_LABEL, if is_short { template.hash() } else { &template.name }), (TEMPLATE_HASH_LABEL, template.hash())]
}

pub fn write<'a>(
    set: &CloneSet<'_, 'a>,
    decision: &Decision,
    (instances, recorded): (&Instances, After),
    groundwork: &[After],
    plan: &mut Planning<'_>,
) -> Result<Stepped<'a>> {
    let mut stepped = Stepped { is_taken: vec![false; set.members.pods.len()], ..Stepped::default() };
    let change = ClaimChange::of(set);
    for step in &decision.steps {
        stepped.is_taken[step.pod] = true;
        let member = &set.members.pods[step.pod];
        let reason = match member.resize_failure.as_ref().filter(|_| member.falls_back(set.spec)) {
            Some(why) => Reason::new(Code::Outdated, format!("it has its old resources: {why}")),
            None => decision.reason_for_step(step),
        };
        let writer = StepWriter { set, member, reason, groundwork };
        let done = match step.action {
            _ if plan.is_full() => After::Withheld,
            Action::Delete if set.spec.hooks.pre_delete.holds(member.pod) => writer.drain(plan)?,
            Action::Delete => {
                let (id, deleted) = (
                    instance_id(&member.pod.meta),
                    plan.delete(&POD, &member.pod.meta, writer.write().after([recorded])),
                );
                if !set.spec.reuses_claims || instances.discards(id) {
                    set.claims.delete(id, deleted, plan);
                } else {
                    set.claims.delete_outdated(id, &change, deleted, plan);
                    stepped.returning_ids.extend(set.claims.of(id).any(|claim| !change.outdates(claim)).then_some(id));
                }
                deleted
            }
            Action::UpdateInPlace(revision) => writer.update(revision, plan)?,
        };
        if step.frees_room {
            stepped.room_makers.push(done);
        }
    }
    Ok(stepped)
}

struct StepWriter<'t, 's, 'a> {
    set: &'t CloneSet<'s, 'a>,
    member: &'t Member<'a>,
    reason: Reason,
    groundwork: &'t [After],
}

impl StepWriter<'_, '_, '_> {
    fn write(&self) -> Write {
        Write::from(self.reason.clone()).after(self.groundwork.iter().copied())
    }

    fn drain(&self, plan: &mut Planning<'_>) -> Result<After> {
        let mut draft = Draft::of_pod(self.member.pod)?;
        if matches!(self.reason.code, Code::Outdated | Code::RollBack) {
            // Without the label, the pod would be called back into service as soon as it is missed.
            draft.set_label(DELETE_LABEL, FOR_UPDATE);
        }
        Ok(self.hand_to_hook(State::PreparingDelete, &mut draft, plan))
    }

    fn hand_to_hook(&self, state: State, draft: &mut Draft, plan: &mut Planning<'_>) -> After {
        state.enter(draft, &plan.stamp());
        let reason =
            Reason::new(self.reason.code, format!("{}; a hook holds it in {}", self.reason.message, state.as_str()));
        let entered = plan.patch(draft, Write::from(reason).after(self.groundwork.iter().copied()));
        if let Some(entries) = pod_conditions::hook_entries(self.member.pod, state, &self.set.spec.hooks) {
            pod_conditions::set_hook_gate(draft, &entries, &plan.stamp());
            plan.patch(
                draft,
                Write::new(Code::ReadinessGate, "the hook asks for markPodNotReady").to_subresource("status"),
            );
        }
        entered
    }

    fn update(&self, revision: Revision, plan: &mut Planning<'_>) -> Result<After> {
        let (pod, state, hook) = (self.member.pod, self.member.state, &self.set.spec.hooks.in_place);
        let Some(Ok(change)) = self.set.members.change(self.member) else { return Ok(After::Nothing) };
        super::cost::charge_update(change, self.set.spec, pod, plan)?;
        let (target, now) = (self.set.revisions.template(revision), plan.stamp());
        let mut draft = Draft::of_pod(pod)?;
        let is_harmless = change.is_metadata_only() && state != State::Updating;
        if !is_harmless && state != State::Updating && (hook.holds(pod) || state == State::Updated) {
            if state == State::Updated {
                hook.put_on(pod, &mut draft);
            }
            return Ok(self.hand_to_hook(State::PreparingUpdate, &mut draft, plan));
        }
        if change.restarts {
            in_place::close_gate(pod, &mut draft, &now);
            let write = Write::new(Code::ReadinessGate, "take it out of service for its update in place");
            plan.patch(&mut draft, write.to_subresource("status").after(self.groundwork.iter().copied()));
        }
        for (key, value) in revision_labels(target, plan) {
            draft.set_label(key, value);
        }
        if is_harmless {
            in_place::merge_metadata(pod, &mut draft, &change.metadata)?;
            return Ok(plan.patch(&mut draft, self.write()));
        }
        State::Updating.enter(&mut draft, &now);
        Update::of(pod).begin(
            (change, &target.name),
            self.set.spec.update.grace_seconds,
            &mut draft,
            self.write(),
            plan,
        )
    }
}
