//! A decision's deletions and updates in place, as operations.

use podplan_planner::{
    Code, Reason,
    rollout::{Action, Decision, Revision, Step},
};

use super::{Fleet, Identity, Member};
use crate::{
    Result,
    plan::{After, Draft, Planning, Write},
    resources::POD,
    workload::{
        hooks::State,
        in_place::{self, Update},
        keys::DELETE_LABEL,
        pod_conditions::{self, IN_PLACE_GATE},
    },
};

/// The delete label's value on a pod that goes for an update, so that its claims stay. OpenKruise reads any value.
pub const FOR_UPDATE: &str = "update";

impl Fleet<'_, '_> {
    /// Plans one step, after the `groundwork`.
    pub fn take_step(
        &self,
        decision: &Decision,
        step: &Step,
        groundwork: &[After],
        plan: &mut Planning<'_>,
    ) -> Result<After> {
        if plan.is_full() {
            return Ok(After::Withheld);
        }
        let member = &self.members.pods[step.pod];
        let reason = match member.resize_failure.as_ref().filter(|_| member.falls_back(self.rules.policy)) {
            Some(why) => Reason::new(Code::Outdated, format!("it has its old resources: {why}")),
            None if member.is_finished() => Reason::new(Code::Replacement, "it has finished, and takes up its slot"),
            None => decision.reason_for_step(step),
        };
        let writer = StepWriter { fleet: self, member, reason, groundwork };
        match step.action {
            Action::Delete if self.is_hooked(member) => writer.drain(plan),
            Action::Delete => Ok(plan.delete(&POD, &member.pod.meta, writer.write())),
            Action::UpdateInPlace(revision) => writer.update(revision, plan),
        }
    }
}

struct StepWriter<'t, 's, 'a> {
    fleet: &'t Fleet<'s, 'a>,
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
        if self.fleet.rules.identity == Identity::Instance
            && matches!(self.reason.code, Code::Outdated | Code::RollBack)
        {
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
        if let Some(entries) = pod_conditions::hook_entries(self.member.pod, state, self.fleet.rules.hooks) {
            pod_conditions::set_hook_gate(draft, &entries, &plan.stamp());
            plan.patch(
                draft,
                Write::new(Code::ReadinessGate, "the hook asks for markPodNotReady").to_subresource("status"),
            );
        }
        entered
    }

    fn update(&self, revision: Revision, plan: &mut Planning<'_>) -> Result<After> {
        let (pod, state, hook) = (self.member.pod, self.member.state, &self.fleet.rules.hooks.in_place);
        let Some(Ok(change)) = self.fleet.members.change(self.member) else { return Ok(After::Nothing) };
        super::cost::charge_update(change, self.fleet.rules, pod, plan)?;
        let (target, now) = (self.fleet.revisions.template(revision), plan.stamp());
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
        for (key, value) in self.fleet.revision_labels(target, plan) {
            draft.set_label(key, value);
        }
        if is_harmless {
            in_place::merge_metadata(pod, &mut draft, &change.metadata)?;
            return Ok(plan.patch(&mut draft, self.write()));
        }
        // Where no hook reads the label, the closed gate says as much, and needs no write of its own to take it back.
        let is_told_by_gate = change.restarts && change.resources.is_empty() && pod.has_gate(IN_PLACE_GATE);
        if !is_told_by_gate || self.fleet.rules.hooks.handlers() > 0 || self.member.labelled_state != State::Normal {
            State::Updating.enter(&mut draft, &now);
        }
        let name = if self.fleet.rules.identity == Identity::Node { target.hash() } else { &target.name };
        Update::of(pod).begin((change, name), self.fleet.rules.grace_seconds, &mut draft, self.write(), plan)
    }
}
