//! Kubernetes objects to planner input, and planner output to API operations. One module for each kind.

mod admission;
mod allowance;
mod clone_set;
pub mod cost;
mod deployment;
mod error;
pub mod input;
pub mod kinds;
mod options;
pub mod parallel;
pub mod plan;
pub mod podspec;
mod rollout;
mod shared;
mod sidecar_set;
pub mod spelling;
mod spread;

pub use admission::{Admission, Admitted, Finding};
pub use allowance::{Allowance, Cost, Halt, Overrun, Share};
pub use error::{Invalid, Name, Result};
pub use options::Options;
#[doc(hidden)]
pub use sidecar_set::Expression as ResourceExpression;

use input::{Object, Objects};
use kinds::{CLONE_SET, DEPLOYMENT, ROLLOUT, SIDECAR_SET, WORKLOAD_SPREAD};
use plan::{Context, PatchStep, Plan, Planning};

/// Plans for a CloneSet, a SidecarSet's upgrade, a Deployment or a Rollout.
pub fn plan_update(context: Context<'_>, subject: Option<&Name>) -> Result<Plan> {
    if subject.is_none() {
        let [deployments, rollouts] = [DEPLOYMENT, ROLLOUT].map(|kind| context.objects.with_kind(kind.kind).len());
        let factors = [deployments, rollouts, 3 * cost::MAP_ACCESS];
        context.allowance.charge(Cost::Work, &factors, "objects that could be its subject")?;
    }
    let subject = update_subject(context.objects, subject)?;
    let mut plan = Planning::for_subject(context, subject)?;
    if subject.is(&CLONE_SET) {
        clone_set::plan(subject, &mut plan)?;
    } else if subject.is(&SIDECAR_SET) {
        sidecar_set::plan_upgrade(subject, &mut plan)?;
    } else if subject.is(&ROLLOUT) {
        rollout::plan(subject, &mut plan)?;
    } else {
        rollout::plan_deployment(subject, &mut plan)?;
    }
    Ok(plan.finish())
}

/// Unless it is named, the subject is the only candidate. A Rollout stands for its Deployment.
fn update_subject<'a>(objects: &'a Objects<'a>, named: Option<&Name>) -> Result<&'a Object<'a>> {
    let is_driven = |object: &Object<'_>| object.is(&DEPLOYMENT) && rollout::rollout_of(objects, object).is_some();
    objects.subject(&[&CLONE_SET, &SIDECAR_SET, &DEPLOYMENT, &ROLLOUT], named, |object| !is_driven(object))
}

/// The JSON Patch that holds an edited workload for its Rollout; empty if there is nothing to hold.
pub fn plan_edit(context: Context<'_>, edited: &str, stored: &str) -> Result<(Plan, Vec<PatchStep>)> {
    let edited = Object::parse(edited).map_err(|invalid| invalid.within("edit.object"))?;
    let stored = Object::parse(stored).map_err(|invalid| invalid.within("edit.oldObject"))?;
    let mut plan = Planning::for_admission(context);
    let patch = rollout::hold_edit(&edited, &stored, &mut plan)?;
    Ok((plan.finish(), patch))
}

/// Injects sidecars. There are no results while the plan has needs.
pub fn plan_injection(context: Context<'_>, pods: &[Admission<'_>]) -> Result<(Plan, Vec<Admitted>)> {
    let mut plan = Planning::for_admission(context);
    let admitted = sidecar_set::inject(pods, &mut plan)?;
    Ok(plan.finish_admission(admitted))
}

/// Places pods in subsets. There are no results while the plan has needs.
pub fn plan_placement(
    context: Context<'_>,
    subject: Option<&Name>,
    pods: &[Admission<'_>],
) -> Result<(Plan, Vec<Admitted>)> {
    let only = subject.map(|name| context.objects.subject(&[&WORKLOAD_SPREAD], Some(name), |_| true)).transpose()?;
    let mut plan = Planning::for_admission(context);
    let admitted = spread::admit(only, pods, &mut plan)?;
    Ok(plan.finish_admission(admitted))
}

/// Plans a WorkloadSpread's upkeep.
pub fn plan_spread(context: Context<'_>, subject: Option<&Name>) -> Result<Plan> {
    let subject = context.objects.subject(&[&WORKLOAD_SPREAD], subject, |_| true)?;
    let mut plan = Planning::for_subject(context, subject)?;
    spread::plan_upkeep(subject, &mut plan)?;
    Ok(plan.finish())
}
