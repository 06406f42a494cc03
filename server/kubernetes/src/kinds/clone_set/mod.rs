//! CloneSet: its spec and pods are lowered to a rollout, whose decision becomes operations on pods and claims.

mod claim_change;
mod claims;
mod conversion;
mod cost;
mod creation;
mod cures;
mod definition;
mod entry;
mod handle;
mod ids;
mod instances;
mod members;
mod progress;
mod release;
mod revisions;
mod salvage;
mod schema;
mod spec;
mod status;
mod steps;
mod upkeep;
mod waits;

use podplan_planner::{Code, Verdict};
use serde_json::Value;

pub use self::entry::ENTRY;
use self::{claims::Claims, instances::Instances, members::Members, revisions::Revisions, spec::Spec};
use crate::{
    Result,
    input::Object,
    plan::{Draft, Listing, Planning, Write},
    resources::{CLAIM, CLONE_SET, CONTROLLER_REVISION, NODE, POD, ROLLOUT, WORKLOAD_SPREAD},
    workload::{census, lowering},
};

/// A CloneSet with all that it owns.
struct CloneSet<'s, 'a> {
    object: &'a Object<'a>,
    spec: &'s Spec<'a>,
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
    let owned = members::owned(subject, plan);
    cost::charge_members(spec, &owned, plan)?;
    let revisions = Revisions::find(subject, spec, &owned, plan)?;
    let members = Members::new(owned, spec, &revisions, plan);
    plan.allowance.go_on()?;
    let claims = Claims::new(subject, plan);
    let set = CloneSet { object: subject, spec, revisions: &revisions, members: &members, claims: &claims };
    waits::warn_of_missing_objects(&set, plan)?;

    let mut draft = Draft::of(&CLONE_SET, subject)?;
    if subject.meta.is_terminating() {
        plan.wait(
            Code::SubjectDeleted,
            Verdict::Held,
            "the CloneSet is being deleted, so its pods are left as they are",
        );
    } else {
        set.reconcile(&mut draft, plan)?;
    }
    status::write(&set, &mut draft, plan)
}

fn require_objects(subject: &Object<'_>, spec: &Spec<'_>, plan: &mut Planning<'_>) -> Result<()> {
    let namespace = subject.meta.namespace.as_str();
    // By owner and not by selector, since a pod whose labels no longer match has to be released.
    plan.require(Listing::of(&POD, namespace).owned_by(subject))?;
    plan.require(Listing::of(&CLAIM, namespace).owned_by(subject))?;
    plan.require(Listing::of(&CONTROLLER_REVISION, namespace).matching(&spec.selector))?;
    plan.require_leniently(Listing::of(&WORKLOAD_SPREAD, namespace));
    plan.require(Listing::of(&ROLLOUT, namespace))?;
    if !spec.topology_keys.is_empty() {
        plan.require(Listing::all(&NODE))?;
    }
    lowering::require_for_options(namespace, plan)
}

impl<'a> CloneSet<'_, 'a> {
    fn reconcile(&self, draft: &mut Draft, plan: &mut Planning<'a>) -> Result<()> {
        let mut rollout = members::lower(self, plan)?;
        let revision = self.revisions.record(self.object, self.spec, plan)?;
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
        upkeep::write(self, &stepped, plan)?;
        if self.spec.may_remove() {
            self.claims.tidy(self, &instances, &used_ids, plan)?;
            self.tidy_spec(draft, plan);
            self.revisions.prune(self.spec, self.members, plan);
        }
        waits::add(self, &rollout, &decision, plan);
        plan.counts = Some(decision.counts);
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

        // OpenKruise compares the stored template with its revisions byte for byte.
        if plan.options.store_defaults && !self.revisions.is_stored_exactly(self.spec) {
            draft.set(&["spec", "template"], self.revisions.update.template_to_store());
        }
        plan.patch(
            draft,
            Write::housekeeping(Code::Bookkeeping, "store the template's defaults, as OpenKruise expects"),
        );
    }
}
