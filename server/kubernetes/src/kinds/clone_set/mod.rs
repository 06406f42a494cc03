//! CloneSet: its spec and pods are lowered to a rollout, whose decision becomes operations on pods and claims.

mod argo;
mod claim_change;
mod claims;
mod conversion;
mod creation;
mod cures;
mod definition;
mod entry;
mod handle;
mod ids;
mod instances;
mod members;
mod progress;
mod salvage;
mod schema;
mod spec;
mod status;
mod steps;

use podplan_planner::{Code, rollout::Pace};
use serde_json::Value;

pub use self::entry::ENTRY;
use self::{claims::Claims, instances::Instances, spec::Spec};
use crate::{
    Result,
    input::Object,
    plan::{Draft, Listing, Planning, Write},
    resources::{CLAIM, CLONE_SET, NODE, WORKLOAD_SPREAD},
    workload::{
        census,
        fleet::{self, Fleet, Members},
        revisions::{Declared, Revisions},
    },
};

/// A CloneSet with all that it owns.
struct CloneSet<'s, 'a> {
    object: &'a Object<'a>,
    spec: &'s Spec<'a>,
    fleet: &'s Fleet<'s, 'a>,
    revisions: &'s Revisions<'a>,
    members: &'s Members<'a>,
    claims: &'s Claims<'a>,
}

fn plan<'a>(subject: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<()> {
    plan_with(subject, &Spec::read(subject, plan)?, plan)
}

fn plan_with<'a>(subject: &'a Object<'a>, spec: &Spec<'a>, plan: &mut Planning<'a>) -> Result<()> {
    require_objects(subject, spec, plan)?;
    if plan.lacks_objects() {
        return Ok(());
    }
    let (rules, update) = (spec.rules(), &spec.update);
    let is_free = update.limits.replicas == 0 || (!update.has_partition && update.pace != Pace::Paused);
    let declared = Declared::in_status(subject, rules, &spec.template, is_free)?;
    let veto = |revisions: &Revisions<'_>, hash: &str| claim_change::obstacle(spec, revisions, hash);
    let mut fleet = Fleet::new(subject, (rules, declared), fleet::pods(subject, |_| false, plan), veto, plan)?;
    members::recall_draining(&mut fleet.members, spec);
    let (fleet, claims) = (&fleet, &Claims::new(subject, plan));
    let set = CloneSet { object: subject, spec, fleet, revisions: &fleet.revisions, members: &fleet.members, claims };
    let mut draft = Draft::of(&CLONE_SET, subject)?;
    if !fleet.is_being_deleted(plan) {
        set.reconcile(&mut draft, plan)?;
        if subject.is_beta()? && spec.salvaged.is_none() {
            argo::mark(update, &mut draft, plan);
        }
    }
    status::write(&set, &mut draft, plan)
}

fn require_objects(subject: &Object<'_>, spec: &Spec<'_>, plan: &mut Planning<'_>) -> Result<()> {
    let namespace = subject.meta.namespace.as_str();
    plan.require(Listing::of(&CLAIM, namespace).owned_by(subject))?;
    plan.require_leniently(Listing::of(&WORKLOAD_SPREAD, namespace));
    if !spec.topology_keys.is_empty() {
        plan.require(Listing::all(&NODE))?;
    }
    fleet::require(subject, spec.rules(), plan)
}

impl<'a> CloneSet<'_, 'a> {
    fn reconcile(&self, draft: &mut Draft, plan: &mut Planning<'a>) -> Result<()> {
        let mut rollout = members::lower(self, plan)?;
        self.fleet.try_out(&mut rollout, status::is_held_back(self), draft, plan)?;
        let note = claim_change::note(self.spec);
        let revision =
            self.revisions.record(self.object, [None, note.as_ref().map(|(key, text)| (*key, &**text))], plan)?;
        let census = census::record(&rollout, &self.revisions.update.name, draft, plan);
        let groundwork = [revision, census];

        let most_steps = if self.claims.is_empty() { usize::MAX } else { instances::MOST_IDS };
        rollout.max_steps = u32::try_from(plan.room().clamp(1, most_steps)).ok();
        let decision = rollout.decide();
        let mut instances = Instances::read(self)?;
        instances.assign(self, &decision, plan);
        let recorded = instances.store(self, draft, plan)?;
        let stepped = steps::write(self, &decision, (&instances, recorded), &groundwork, plan)?;
        let used_ids = creation::write(self, &rollout, &decision, (&stepped, &instances, recorded), &groundwork, plan)?;
        self.fleet.conclude(&rollout, &decision, plan)?;
        if self.spec.may_remove() {
            self.claims.tidy(self, &instances, &used_ids, plan)?;
            self.tidy_spec(draft, plan);
            self.fleet.prune(self.spec.history_limit, plan);
        }
        Ok(())
    }

    fn tidy_spec(&self, draft: &mut Draft, plan: &mut Planning<'a>) {
        let is_active =
            |name: &&&str| plan.objects.pod(&self.object.meta.namespace, name).is_some_and(|pod| pod.is_active());
        let left: Vec<Value> = self.spec.pods_to_delete.iter().filter(is_active).map(|&name| name.into()).collect();
        let path = ["spec", "scaleStrategy", "podsToDelete"];
        match left.len() {
            all if all == self.spec.pods_to_delete.len() => {}
            0 => draft.remove(&path),
            _ => draft.set(&path, left),
        }
        plan.patch(draft, Write::housekeeping(Code::Bookkeeping, "drop the pods that are gone from podsToDelete"));

        self.fleet.store_defaults(&self.spec.template, draft, plan);
    }
}
