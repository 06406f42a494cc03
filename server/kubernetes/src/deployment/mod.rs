//! Deployment. Its plans size ReplicaSets, whose controller creates the pods and picks those that go.

mod lower;
mod resize;
mod sets;
mod spec;
mod status;
mod template;
mod upkeep;

use podplan_planner::{Code, Verdict};

pub use sets::Sets;
pub use spec::{SAVED_STRATEGY, Spec, saved_strategy};
pub use template::comparable;

use crate::{
    Result,
    input::Object,
    kinds::{DEPLOYMENT, POD, WORKLOAD_SPREAD},
    plan::{After, Draft, Listing, Planning},
    shared::lowering,
};

pub struct Deployment<'a> {
    pub object: &'a Object<'a>,
    pub spec: Spec<'a>,
    pub sets: Sets<'a>,
    pub draft: Draft,
}

/// How far the pods are to move towards the template.
#[derive(Clone, Copy, Debug)]
pub struct Aim<'s> {
    pub updated: u32,
    pub is_paused: bool,
    /// A Rollout holds the Deployment, and this is the hash of its stable revision.
    pub held_with: Option<&'s str>,
    /// Updated pods beyond the aim go back to the stable revision.
    pub steps_back: bool,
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
        // While it is paused, added pods go to the revision that was running before.
        let keeps_old = is_paused && (self.sets.has_active_old() || self.sets.current().is_none());
        let updated = if keeps_old { self.sets.updated().min(replicas) } else { replicas };
        self.drive(Aim { updated, is_paused, held_with: None, steps_back: false }, After::Nothing, plan)
    }

    /// Moves the pods towards the aim, with every write to a ReplicaSet coming after `hold`.
    pub fn drive(&mut self, aim: Aim<'_>, hold: After, plan: &mut Planning<'a>) -> Result<()> {
        let is_native = plan.options.native_deployments;
        if self.object.meta.is_terminating() {
            plan.wait(Code::SubjectDeleted, Verdict::Held, format!("{} is being deleted", self.object.name()));
        } else {
            let moves = lower::decide(self, aim, plan)?;
            // Until that controller has seen the hold, it may still be creating a ReplicaSet for the same template.
            let takes_over = !self.spec.is_held && hold != After::Nothing;
            if !is_native || (aim.held_with.is_some() && !takes_over) {
                resize::write(self, &moves, hold, plan)?;
            } else if !moves.is_empty() {
                let message = "the next change of its ReplicaSets is up to Kubernetes' Deployment controller";
                plan.wait(Code::WorkloadBehind, Verdict::Progressing, message);
            }
            if !is_native {
                upkeep::tidy(self, aim, plan)?;
            }
        }
        if is_native { Ok(()) } else { status::write(self, plan) }
    }
}
