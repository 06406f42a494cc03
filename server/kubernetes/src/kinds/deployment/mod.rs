//! Deployment. Its plans size ReplicaSets, whose controller creates the pods and picks those that go.

mod canary;
mod cures;
mod entry;
mod handle;
mod hold;
mod lower;
mod past;
mod release;
mod resize;
mod sets;
mod spec;
mod status;
mod upkeep;

use podplan_planner::{
    Code, Verdict, as_count,
    replica_sets::{Sizes, Target},
    rollout::Health,
};

pub use entry::ENTRY;
use sets::Sets;
use spec::Spec;

use crate::{
    Result,
    input::{Object, Pod},
    plan::{After, Draft, Listing, Outline, Planning, Write},
    resources::{DEPLOYMENT, POD, WORKLOAD_SPREAD},
    workload::{lowering, trial::gates},
};

/// The hash of the revision that a paused Deployment adds pods to. Scaling may leave that revision none.
const PAUSED_WITH: &str = "podplan.state/paused-with";

pub struct Deployment<'a> {
    pub object: &'a Object<'a>,
    pub spec: Spec<'a>,
    pub sets: Sets<'a>,
    pub draft: Draft,
}

fn plan<'a>(subject: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<()> {
    if gates::has_any(subject) {
        let message = "its gates have no effect without a Rollout, since Kubernetes would roll an aborted template out";
        plan.warn(Code::FieldIgnored, format!("{}: {message}", subject.name()));
    }
    Deployment::read(subject, plan)?.map_or(Ok(()), |mut deployment| deployment.follow_spec(plan))
}

impl<'a> Deployment<'a> {
    /// `None` while the request lacks objects.
    pub fn read(object: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<Option<Self>> {
        let (spec, namespace) = (Spec::read(object, plan)?, &object.meta.namespace);
        Sets::require(object, &spec, plan)?;
        plan.require(Listing::of(&POD, namespace).matching(&spec.selector))?;
        plan.require_leniently(Listing::of(&WORKLOAD_SPREAD, namespace));
        lowering::require_for_options(namespace, plan)?;
        if plan.lacks_objects() {
            return Ok(None);
        }
        let mut sets = Sets::read(object, &spec, plan)?;
        sets.find_pods(object, plan)?;
        Ok(Some(Self { object, spec, sets, draft: Draft::of(&DEPLOYMENT, object)? }))
    }

    /// Plans as the Deployment's own spec says.
    pub fn follow_spec(&mut self, plan: &mut Planning<'a>) -> Result<()> {
        let Spec { replicas, is_paused, .. } = self.spec;
        plan.outline.get_or_insert_with(|| Outline {
            workload: Some(self.object.name()),
            revision: self.sets.hash.clone(),
            stable: self.sets.earliest_active().map_or(self.sets.hash.as_str(), |(_, set)| set.hash()).to_owned(),
            ..Outline::default()
        });
        let stable = self.paused_with().filter(|_| is_paused && !plan.options.native_deployments);
        match stable {
            Some(hash) => self.draft.set_annotation(PAUSED_WITH, hash),
            None => self.draft.remove_annotation(PAUSED_WITH),
        }
        let write = Write::housekeeping(Code::Bookkeeping, "note which revision a pause adds pods to");
        let noted = Some(plan.patch(&mut self.draft, write)).filter(|_| stable.is_some()).unwrap_or_default();
        // While it is paused, added pods go to the revision that was running before.
        let keeps_old = stable.is_some() || (is_paused && (self.sets.has_active_old() || self.sets.current.is_none()));
        let updated =
            if keeps_old && stable != Some(&self.sets.hash) { self.sets.updated().min(replicas) } else { replicas };
        self.drive(Target { updated, is_paused, ..Target::default() }, stable, noted, plan)
    }

    fn paused_with(&self) -> Option<&'a str> {
        let noted = self.object.meta.annotations.get(PAUSED_WITH);
        let remembered = self.sets.all.iter().find(|set| Some(set.hash()) == noted);
        // A template that has been reverted has the oldest of the running sets.
        let oldest = self.sets.all.iter().position(|set| set.size > 0);
        let reverted = self.sets.current().filter(|_| oldest == self.sets.current && self.sets.has_active_old());
        remembered.or(reverted).or_else(|| Some(self.sets.earliest_active()?.1)).map(|set| set.hash())
    }

    /// The active ones, of every revision.
    pub fn pods(&self) -> impl Iterator<Item = &'a Pod<'a>> {
        self.sets.all.iter().flat_map(|set| &set.pods).copied().filter(|pod| pod.is_active())
    }

    /// How many pods of the template's revision are available.
    pub fn available(&self, plan: &Planning<'_>) -> u32 {
        let pods = self.sets.current().into_iter().flat_map(|set| &set.pods).filter(|pod| pod.is_active());
        let health = pods.map(|pod| Health::at(pod.ready_since(), self.spec.min_ready_seconds, plan.now).0);
        as_count(health.filter(|&health| health == Health::Available).count())
    }

    pub fn explain_refusals(&self, plan: &mut Planning<'_>) {
        for set in self.sets.all.iter().filter(|set| set.size != set.reported.replicas) {
            if let Some(failure) = set.reported.failure {
                let why = failure["message"].as_str().unwrap_or("no reason is given");
                plan.wait(Code::OperationFailed, Verdict::Stuck, format!("ReplicaSet {} fails: {why}", set.name()));
            }
        }
    }

    /// `stable` is the hash of the stable revision.
    pub fn sizes(&self, stable: &str, plan: &Planning<'_>) -> Sizes {
        Sizes {
            replicas: self.spec.replicas,
            updated: self.sets.current().map(|set| set.size),
            unstable: self
                .sets
                .all
                .iter()
                .filter(|set| set.hash() != stable)
                .map(|set| set.size)
                .fold(0, u32::saturating_add),
            has_old_sets: self.sets.has_active_old(),
            has_old_pods: self.sets.old().any(|(_, set)| !set.pods.is_empty()),
            is_recreate: self.spec.strategy == spec::Strategy::Recreate,
            is_native: plan.options.native_deployments,
        }
    }

    /// Moves the pods towards the target, with every write to a ReplicaSet coming after `hold`. `stable` is the hash of
    /// the stable revision, where a Rollout or a pause remembers it.
    pub fn drive(&mut self, target: Target, stable: Option<&str>, hold: After, plan: &mut Planning<'a>) -> Result<()> {
        let is_native = plan.options.native_deployments;
        if self.object.meta.is_terminating() {
            plan.wait(Code::SubjectDeleted, Verdict::Held, format!("{} is being deleted", self.object.name()));
        } else {
            let (resizes, victims) = lower::decide(self, target, stable, plan)?;
            // Until that controller has seen the hold, it may still be creating a ReplicaSet for the same template.
            let takes_over = !self.spec.is_held && hold != After::Nothing;
            if !is_native || (target.is_held && !takes_over) {
                resize::write(self, (&resizes, &victims), target, hold, plan)?;
            } else if !resizes.is_empty() {
                let message = "the next change of its ReplicaSets is up to Kubernetes' Deployment controller";
                plan.wait(Code::WorkloadBehind, Verdict::Progressing, message);
            }
            if !is_native {
                upkeep::tidy(self, target, stable, plan)?;
            }
        }
        if is_native { Ok(()) } else { status::write(self, plan) }
    }
}
