//! The partition-style Rollout of a Deployment or a CloneSet.
//!
//! A release holds its workload from the template edit until every pod has the new revision, and then hands it back.

mod admission;
mod explain;
mod hold;
mod limit;
mod on_clone_set;
mod on_deployment;
mod spec;
mod status;

use podplan_planner::{
    Code, Verdict,
    release::{ReleaseState, Status},
};
use serde_json::Value;

pub use admission::hold_edit;
pub use on_clone_set::{holds_back, rollout_partition};

use crate::{
    Result,
    deployment::Deployment,
    input::{Object, Objects},
    kinds::{CLONE_SET, DEPLOYMENT, ROLLOUT},
    plan::{After, Draft, Listing, Planning, Write},
};
use spec::{Spec, Target};

const FINALIZER: &str = "rollouts.kruise.io/rollout";

/// A Rollout that podplan can drive.
struct Release<'a> {
    object: &'a Object<'a>,
    spec: Spec,
    status: Status<'a>,
}

/// Plans for a Deployment: as its Rollout if it has one, so that asking about either gives the same answer.
pub fn plan_deployment<'a>(subject: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<()> {
    plan.require(Listing::of(&ROLLOUT, &subject.meta.namespace))?;
    match rollout_of(plan.objects, subject) {
        Some(rollout) => self::plan(rollout, plan),
        None => Deployment::read(subject, plan)?.map_or(Ok(()), |mut deployment| deployment.follow_spec(plan)),
    }
}

pub fn plan<'a>(subject: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let (target, namespace) = (Target::read(subject)?, &subject.meta.namespace);
    let release = Release { object: subject, spec: Spec::read(subject, plan)?, status: status::read(subject)? };
    if let Some(feature) = release.spec.unsupported {
        let message = format!("podplan drives only partition-style Rollouts without traffic routing; {feature}");
        plan.wait(Code::Unsupported, Verdict::Stuck, message);
        return Ok(());
    }
    let kind = if target.is(&CLONE_SET) { &CLONE_SET } else { &DEPLOYMENT };
    plan.require(Listing::of(&ROLLOUT, namespace))?;
    if !plan.require(Listing::of(kind, namespace).named(target.name))? {
        return Ok(());
    }
    let mut draft = Draft::of(&ROLLOUT, subject)?;
    let workload = plan.objects.get(kind, namespace, target.name);
    let rival =
        workload.and_then(|workload| rollout_of(plan.objects, workload)).filter(|it| it.name() != subject.name());
    let outcome = match (workload, rival) {
        _ if plan.lacks_objects() && (workload.is_none() || rival.is_some()) => None,
        (None, _) => {
            plan.wait(Code::WorkloadMissing, Verdict::Stuck, format!("{} {} does not exist", kind.kind, target.name));
            Some((ReleaseState::Absent, After::Nothing))
        }
        (_, Some(rival)) => {
            let message = format!("{} drives {} {} already; keep one Rollout", rival.name(), kind.kind, target.name);
            plan.wait(Code::ManagedByRollout, Verdict::Stuck, message);
            Some((ReleaseState::Absent, After::Nothing))
        }
        (Some(workload), None) => {
            plan.options = plan.options.for_object(workload)?.for_object(subject)?;
            let drive = if workload.is(&CLONE_SET) { on_clone_set::plan } else { on_deployment::plan };
            drive(&release, workload, &mut draft, plan)?
        }
    };
    let Some((state, handed_back)) = outcome else { return Ok(()) };
    if subject.meta.is_terminating() {
        set_finalizer(subject, &mut draft, false);
        let write = Write::housekeeping(Code::Bookkeeping, "nothing is left to hand back");
        plan.patch(&mut draft, write.after([handed_back]));
    } else {
        status::write(&release, &state, &mut draft, plan)?;
    }
    Ok(())
}

/// The Rollout that refers to this workload. Of several, the oldest.
pub fn rollout_of<'a>(objects: &'a Objects<'a>, workload: &Object<'_>) -> Option<&'a Object<'a>> {
    let refers = |rollout: &&Object<'_>| Target::read(rollout).is_ok_and(|target| target.names(workload));
    let rollouts = objects.in_namespace(&ROLLOUT, &workload.meta.namespace).filter(refers);
    rollouts.min_by_key(|rollout| rollout.meta.creation_timestamp.0)
}

impl Release<'_> {
    /// Makes sure that deleting the Rollout will hand the workload back. A hold comes after this.
    fn secure(&self, draft: &mut Draft, plan: &mut Planning<'_>) -> After {
        if !self.object.meta.is_terminating() {
            set_finalizer(self.object, draft, true);
        }
        plan.patch(draft, Write::housekeeping(Code::Bookkeeping, "deleting it must hand its workload back first"))
    }

    /// Whether a hold is to be lifted in this state.
    fn hands_back(&self, state: &ReleaseState, plan: &Planning<'_>) -> bool {
        let is_kept = self.object.meta.is_terminating() && plan.options.keep_workload_paused;
        state.holding().is_none() && !is_kept
    }
}

fn set_finalizer(rollout: &Object<'_>, draft: &mut Draft, is_wanted: bool) {
    let finalizers = rollout.meta.finalizers.iter().map(|finalizer| finalizer.as_str());
    if finalizers.clone().any(|finalizer| finalizer == FINALIZER) != is_wanted {
        let others = finalizers.filter(|&finalizer| finalizer != FINALIZER);
        draft.set(&["metadata", "finalizers"], others.chain(is_wanted.then_some(FINALIZER)).collect::<Value>());
    }
}
