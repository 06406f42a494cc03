//! What a fleet waits for, and what its user should know.

use std::collections::BTreeSet;

use podplan_planner::{
    Blocker, Code, Time, Verdict, Wait, count_of,
    rollout::{Action, Decision, Diagnose, RollingUpdate},
};

use super::{Fleet, Member, spec::Policy, upkeep};
use crate::{
    Result,
    input::parse_time,
    plan::Planning,
    workload::{
        diagnosis::{self, blocker},
        hooks::{State, TIMESTAMP},
        keys::short_hash,
        revisions::Declared,
    },
};

struct Diagnosis<'d, 's, 'a> {
    fleet: &'d Fleet<'s, 'a>,
    now: Time,
}

impl Diagnose for Diagnosis<'_, '_, '_> {
    fn describe(&self, pod: usize, wait: Code) -> Blocker {
        let member = &self.fleet.members.pods[pod];
        if let Some(why) = member.resize_failure.as_ref().or(member.setback.as_ref()) {
            return blocker(member.pod, &**why, None);
        }
        match self.fleet.members.change(member) {
            _ if member.pod.meta.is_terminating() => diagnosis::lingering(member.pod),
            Some(Err(obstacle)) if wait == Code::NotUpdatable => blocker(member.pod, obstacle, None),
            _ => diagnosis::unavailable(member.pod),
        }
    }

    fn is_stuck(&self, pod: usize) -> bool {
        let member = &self.fleet.members.pods[pod];
        if !member.is_active {
            return member.is_finished() || diagnosis::gone_by(member.pod).is_some_and(|time| time <= self.now);
        }
        // How long a hook takes is up to its controller.
        let is_overdue = || diagnosis::is_stuck(member.pod, self.now) && hook_on(self.fleet, member).is_none();
        member.resize_failure.is_some() || diagnosis::is_failing(member.pod) || is_overdue()
    }

    fn turns_stuck(&self, pod: usize) -> Option<Time> {
        let member = &self.fleet.members.pods[pod];
        if !member.is_active {
            return diagnosis::gone_by(member.pod).filter(|&time| time > self.now);
        }
        diagnosis::turns_stuck(member.pod, self.now).filter(|_| hook_on(self.fleet, member).is_none())
    }
}

fn explain(fleet: &Fleet<'_, '_>, rollout: &RollingUpdate<'_>, decision: &Decision, plan: &mut Planning<'_>) {
    let held: Vec<(&Member<'_>, String)> =
        fleet.members.active().filter_map(|member| Some((member, hook_on(fleet, member)?))).collect();
    if !held.is_empty() {
        let since = |member: &Member<'_>| parse_time(member.pod.meta.annotations.get(TIMESTAMP)?);
        let pods = held.iter().map(|(member, cause)| blocker(member.pod, cause, since(member)));
        let message = format!("lifecycle hooks hold {}", count_of(held.len(), "pod"));
        plan.waits.push(Wait::new(Code::LifecycleHook, Verdict::Progressing, message).about(held.len(), pods));
    }
    let now = plan.now;
    fleet
        .members
        .pods
        .iter()
        .filter_map(Member::retry_at)
        .filter(|&time| time > now)
        .for_each(|time| plan.requeue_by(time));
    explain_failed_resizes(fleet, plan);
    plan.waits.extend(decision.waits(rollout, &Diagnosis { fleet, now: plan.now }));

    if fleet.rules.policy == Policy::InPlaceIfPossible {
        let recreated =
            decision.steps.iter().filter(|step| step.action == Action::Delete && step.code == Code::Outdated);
        let obstacles: BTreeSet<_> =
            recreated.filter_map(|step| fleet.members.change(&fleet.members.pods[step.pod])?.err()).collect();
        for obstacle in obstacles {
            plan.warn(Code::RecreateFallback, format!("pods are recreated, not updated in place: {obstacle}"));
        }
    }
}

fn explain_failed_resizes(fleet: &Fleet<'_, '_>, plan: &mut Planning<'_>) {
    let failed = fleet.members.active().filter_map(|member| Some((member, member.resize_failure.as_deref()?)));
    let (replaced, kept): (Vec<_>, Vec<_>) = failed.partition(|(member, _)| member.falls_back(fleet.rules.policy));
    for why in replaced.iter().map(|(_, why)| why).collect::<BTreeSet<_>>() {
        plan.warn(Code::RecreateFallback, format!("pods are recreated, not updated in place: {why}"));
    }
    if !kept.is_empty() {
        let message = format!("{} cannot be resized in place", count_of(kept.len(), "pod"));
        let pods = kept.iter().map(|&(member, why)| blocker(member.pod, why, None));
        plan.waits.push(Wait::new(Code::NotUpdatable, Verdict::Stuck, message).about(kept.len(), pods));
    }
}

/// What another controller has to do before the pod moves on.
fn hook_on(fleet: &Fleet<'_, '_>, member: &Member<'_>) -> Option<String> {
    let hooks = fleet.rules.hooks;
    let (verb, hook) = match member.state {
        State::PreparingDelete if hooks.pre_delete.holds(member.pod) => ("remove", &hooks.pre_delete),
        State::PreparingUpdate if hooks.in_place.holds(member.pod) => ("remove", &hooks.in_place),
        State::PreparingNormal if !hooks.pre_normal.is_complete_on(member.pod) => ("add", &hooks.pre_normal),
        State::Updated => ("add", &hooks.in_place),
        _ => return None,
    };
    Some(format!("{}, until its hook's controller comes to {verb} {}", member.state.as_str(), hook.describe()))
}

impl Fleet<'_, '_> {
    /// Sees to the pods that no step takes, and says what is left undone.
    pub fn conclude(&self, rollout: &RollingUpdate<'_>, decision: &Decision, plan: &mut Planning<'_>) -> Result<()> {
        upkeep::write(self, decision, plan)?;
        explain(self, rollout, decision, plan);
        plan.counts = Some(decision.counts);
        Ok(())
    }

    /// A status that speaks of objects which the request lacks suggests that it is not as complete as it says.
    pub(super) fn warn_of_missing_objects(&self, declared: Declared<'_>, plan: &mut Planning<'_>) -> Result<()> {
        let (status, name) = (self.object.root()?.get("status"), self.object.name());
        let counted = status.get("replicas").count()?.or(status.get("currentNumberScheduled").count()?).unwrap_or(0);
        if counted > 0 && !plan.objects.pods_in(&name.namespace).iter().any(|pod| pod.meta.is_owned_by(self.object)) {
            plan.warn(
                Code::InputIncomplete,
                format!("{name} counts {} in its status, and none was given", count_of(counted, "pod")),
            );
        }
        for revision in [declared.current, declared.last_update] {
            if !revision.is_empty() && !self.revisions.knows(short_hash(revision)) {
                plan.warn(
                    Code::InputIncomplete,
                    format!("{name} names the ControllerRevision {revision}, which was not given"),
                );
            }
        }
        Ok(())
    }
}
