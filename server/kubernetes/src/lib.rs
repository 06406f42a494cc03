//! Kubernetes objects to planner input, and planner output to API operations.

mod admission;
mod allowance;
pub mod cost;
mod custom;
mod error;
mod handover;
pub mod input;
pub mod kinds;
mod mask;
mod options;
pub mod parallel;
pub mod plan;
pub mod podspec;
pub mod resources;
mod review;
pub mod spelling;
pub mod verbs;
mod workload;

pub use admission::{Admission, Admitted, Finding};
pub use allowance::{Allowance, Cost, Halt, Overrun, Share};
pub use error::{Invalid, Name, Result};
#[doc(hidden)]
pub use kinds::ResourceExpression;
pub use mask::mask;
pub use options::Options;
pub use resources::Provider;
pub use review::{PodChange, Reviewed, convert, review, review_pod, reviewable};
pub use workload::{diagnosis, release, trial};

use input::Object;
use kinds::{Rpc, TABLE};
use plan::{Context, PatchStep, Plan, Planning};
use resources::{POD, ROLLOUT};

/// Plans for a subject of any kind that this RPC plans for.
pub fn plan_subject(rpc: Rpc, context: Context<'_>, subject: Option<&Name>) -> Result<Plan> {
    if let Some(pod) = subject.filter(|name| name.kind == POD.kind && name.group.is_empty() && rpc == Rpc::Update) {
        return kinds::launching_pod::plan(pod, context);
    }
    if subject.is_none() {
        // Each native workload is looked for among the Rollouts.
        let count = |kind: &str| context.objects.with_kind(kind).len();
        let native =
            TABLE.iter().filter(|entry| entry.is_native && entry.rpc == rpc).map(|entry| count(entry.kind.kind));
        let factors = [native.sum(), count(ROLLOUT.kind), 3 * cost::MAP_ACCESS];
        context.allowance.charge(Cost::Work, &factors, "objects that could be its subject")?;
    }
    let subject = kinds::subject(rpc, context.objects, subject)?;
    match context.options.handover {
        Some(handover) => handover::plan(handover, subject, context),
        None => kinds::plan(subject, context),
    }
}

/// The JSON Patch that holds an edited workload for its Rollout; empty if there is nothing to hold. `reserves`: the
/// caller writes the plan's operations first.
pub fn plan_edit(context: Context<'_>, edited: &str, stored: &str, reserves: bool) -> Result<(Plan, Vec<PatchStep>)> {
    let edited = Object::parse(edited).map_err(|invalid| invalid.within("edit.object"))?;
    let stored = Object::parse(stored).map_err(|invalid| invalid.within("edit.oldObject"))?;
    let mut plan = Planning::for_admission(context);
    let patch = kinds::hold_edit(&edited, &stored, reserves, &mut plan)?;
    Ok((plan.finish(), patch))
}

/// Injects sidecars. There are no results while the plan has needs.
pub fn plan_injection(context: Context<'_>, pods: &[Admission<'_>]) -> Result<(Plan, Vec<Admitted>)> {
    let mut plan = Planning::for_admission(context);
    let admitted = kinds::inject(pods, &mut plan)?;
    Ok(plan.finish_admission(admitted))
}

/// Places pods in subsets. There are no results while the plan has needs.
pub fn plan_placement(
    context: Context<'_>,
    subject: Option<&Name>,
    pods: &[Admission<'_>],
) -> Result<(Plan, Vec<Admitted>)> {
    let only = subject.map(|name| kinds::subject(Rpc::Spread, context.objects, Some(name))).transpose()?;
    let mut plan = Planning::for_admission(context);
    let admitted = kinds::place(only, pods, &mut plan)?;
    Ok(plan.finish_admission(admitted))
}
