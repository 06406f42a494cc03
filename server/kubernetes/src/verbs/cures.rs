//! The waits that a verb ends.

use podplan_planner::{
    Code, Verdict, Wait,
    steps::State,
    trial::{Ruling, Trial},
};
use serde_json::json;

use super::{approve, rulings};
use crate::{
    input::Object,
    plan::{Body, Cure, CureAction, Outline, Planning},
    workload::{release::status, trial::record},
};

/// `pair` is the Rollout and its workload, or either.
pub fn cure(
    wait: &Wait,
    (rollout, workload): (Option<&Object<'_>>, Option<&Object<'_>>),
    plan: &Planning<'_>,
) -> Option<Cure> {
    let (outline, workload) = (plan.outline.as_ref()?, workload?);
    let revision = ["--revision", &outline.revision];
    match wait.code {
        Code::StepApproval => approval("Approve the step", rollout?, outline),
        Code::StepPause => approval("End the step's pause now", rollout?, outline),
        Code::Aborted if wait.verdict == Verdict::Stuck => {
            let trial = Trial { ruling: Some(Ruling::Retrying), ..record::read(workload).filter(Trial::is_aborted)? };
            Some(
                ruling("Try the revision again", workload, &trial)?
                    .run_as("approve", &[&["--retry"], &revision[..]].concat()),
            )
        }
        _ if is_for_broken_revision(wait, outline) => {
            let trial = rulings::aborted(workload, outline, plan)?;
            Some(
                ruling("Go back to the stable revision, and keep the template", workload, &trial)?
                    .run_as("abort", &revision),
            )
        }
        _ => None,
    }
}

fn is_for_broken_revision(wait: &Wait, outline: &Outline) -> bool {
    let is_broken = crate::workload::cures::is_for_broken_pods(wait, outline)
        || [Code::CheckInconclusive, Code::StablePodsLacking, Code::RouteNotAccepted].contains(&wait.code);
    is_broken && wait.verdict == Verdict::Stuck && outline.is_under_way() && !outline.is_aborted()
}

fn approval(purpose: &'static str, rollout: &Object<'_>, outline: &Outline) -> Option<Cure> {
    // Until the status shows the pause, there is nothing to pin the approval to.
    let stored =
        status::read(rollout).ok().filter(|stored| stored.position.state == State::Pausing && outline.is_settled)?;
    let action = CureAction::Patch { subresource: "status", body: approve::patch(rollout).ok()? };
    let step = (stored.position.index + 1).to_string();
    Some(Cure::new(purpose, rollout, action)?.run_as("approve", &["--step", &step, "--revision", &outline.revision]))
}

fn ruling(purpose: &'static str, workload: &Object<'_>, trial: &Trial) -> Option<Cure> {
    let mut patch = json!({"metadata": {"resourceVersion": &*workload.meta.resource_version}});
    record::write(trial, workload, &mut patch);
    Cure::new(purpose, workload, CureAction::Patch { subresource: "", body: Body::Document(patch) })
}
