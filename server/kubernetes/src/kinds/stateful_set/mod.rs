//! The Advanced StatefulSet: a fleet whose slots are ordinals, each with claims of its own.

mod claims;
mod cures;
mod definition;
mod entry;
mod growth;
mod paused;
mod pods;
mod retention;
mod salvage;
mod schema;
mod spec;
mod start;
mod status;

use podplan_planner::{
    Code,
    rollout::{Action, Decision, Pace},
};

pub use self::entry::ENTRY;
use self::{claims::Claims, spec::Spec};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{After, Draft, Listing, Planning},
    resources::{ADVANCED_STATEFUL_SET, CLAIM},
    workload::{
        census,
        fleet::{self, Fleet},
        ordinals::{Ordinals, ordinal_of},
        revisions::Declared,
    },
};

/// A StatefulSet with all that it owns.
struct StatefulSet<'s, 'a> {
    spec: &'s Spec<'a>,
    fleet: Fleet<'s, 'a>,
    ordinals: Ordinals,
    claims: Claims<'a>,
    scaled_from: u32,
}

fn plan<'a>(subject: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<()> {
    plan_with(subject, &Spec::read(subject, plan)?, plan)
}

fn plan_with<'a>(subject: &'a Object<'a>, spec: &Spec<'a>, plan: &mut Planning<'a>) -> Result<()> {
    fleet::require(subject, spec.rules(), plan)?;
    if !spec.claim_templates.is_empty() {
        // All of them, since a claim that was made by hand has only its name to show whose it is.
        plan.require(Listing::of(&CLAIM, &subject.meta.namespace))?;
    }
    if plan.lacks_objects() {
        return Ok(());
    }
    let (fleet, mut draft) = (gather(subject, spec, plan)?, Draft::of(&ADVANCED_STATEFUL_SET, subject)?);
    let is_kept = !fleet.is_being_deleted(plan);
    let (ordinals, is_start_recorded) = start::settle(&fleet, spec, &mut draft, plan)?;
    let scaled_from = retention::scaled_from(&fleet, &ordinals, spec.replicas);
    let mut set = StatefulSet { spec, fleet, ordinals, scaled_from, claims: Claims::new(subject, spec, plan) };
    growth::note_setbacks(&mut set)?;
    if is_kept {
        set.reconcile(&mut draft, plan)?;
    }
    status::write(&set, is_start_recorded, &mut draft, plan)
}

fn gather<'s, 'a>(subject: &'a Object<'a>, spec: &'s Spec<'a>, plan: &mut Planning<'a>) -> Result<Fleet<'s, 'a>> {
    let has_its_name = |pod: &Pod<'_>| {
        pod.meta.name.rsplit_once('-').is_some_and(|(set, _)| subject.meta.name == set)
            && ordinal_of(&pod.meta.name).is_some()
    };
    let pods = fleet::pods(subject, |pod| has_its_name(pod) && spec.selector.matches(&pod.meta.labels), plan);
    let (pods, misnamed): (Vec<_>, Vec<_>) = pods.into_iter().partition(|pod| has_its_name(pod));
    let is_free = spec.replicas == 0 || (spec.update.partition == 0 && spec.update.pace != Pace::Paused);
    let declared = Declared::in_status(subject, spec.rules(), &spec.template, is_free)?;
    let mut fleet = Fleet::new(subject, (spec.rules(), declared), pods, |_, _| None, plan)?;
    fleet.members.strays.extend(misnamed.into_iter().filter(|pod| pod.is_active()));
    Ok(fleet)
}

impl<'a> StatefulSet<'_, 'a> {
    fn pod_name(&self, ordinal: impl Into<u64>) -> String {
        format!("{}-{}", self.fleet.object.meta.name, ordinal.into())
    }

    fn reconcile(&self, draft: &mut Draft, plan: &mut Planning<'a>) -> Result<()> {
        let fleet = &self.fleet;
        let mut rollout = pods::lower(self, plan)?;
        fleet.try_out(&mut rollout, status::is_held_back(self), draft, plan)?;
        rollout.updated_slots = paused::updated_slots(self, draft, plan);
        let groundwork = [
            fleet.revisions.record(fleet.object, [None, Some(start::OWN_REVISION)], plan)?,
            census::record(&rollout, &fleet.revisions.update.name, draft, plan),
            retention::record(self, draft, plan),
        ];
        rollout.max_steps = u32::try_from(plan.room().max(1)).ok();
        let decision = rollout.decide();
        self.take_steps(&decision, &groundwork, plan)?;
        fleet.fill_slots(&decision, &groundwork, plan, |slot, template, after, plan| {
            pods::fill(self, slot, template, after, plan)
        })?;
        fleet.conclude(&rollout, &decision, plan)?;
        pods::mend(self, &decision, plan)?;
        if self.spec.trust.may_remove {
            growth::catch_up(self, &rollout, &decision, plan)?;
            retention::tend_others(self, &decision, plan)?;
            fleet.store_defaults(&self.spec.template, draft, plan);
            fleet.prune(self.spec.history_limit, plan);
        }
        Ok(())
    }

    /// A pod goes only once its claims have the right owner, since that decides whether they go with it.
    fn take_steps(&self, decision: &Decision, groundwork: &[After], plan: &mut Planning<'a>) -> Result<()> {
        for step in &decision.steps {
            let (member, mut after) = (&self.fleet.members.pods[step.pod], groundwork.to_vec());
            if step.action == Action::Delete {
                after.extend(retention::tend_before_deleting(self, member, plan)?);
            }
            if matches!(step.code, Code::Outdated | Code::UpdateInPlace) {
                // A claim that cannot grow must not keep a broken pod from being replaced.
                after.extend(growth::expand(self, member, plan)?.into_iter().filter(|_| !step.is_free));
            }
            self.fleet.take_step(decision, step, &after, plan)?;
        }
        Ok(())
    }
}
