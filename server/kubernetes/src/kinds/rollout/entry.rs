//! Rollout in the table of kinds.

use podplan_planner::{Code, Wait, steps::State};

use crate::{
    input::Object,
    kinds::{AdmissionRole, Entry, Reach, Relation, Right, Rpc},
    plan::{Body, Cure, CureAction, PatchStep, Planning},
    resources::ROLLOUT,
    workload::release::status::{self, CANARY},
};

pub static ENTRY: Entry = Entry {
    kind: &ROLLOUT,
    short_names: &["ro"],
    rpc: Rpc::Update,
    is_native: false,
    reach: Reach {
        targets: &["spec.objectRef.workloadRef", "spec.workloadRef"],
        disabled: "spec.disabled",
        ..Reach::NONE
    },
    admission: Some(AdmissionRole::HoldsEdits),
    rights: &[Right::patch(&ROLLOUT, Relation::Itself).and(&["status"])],
    release_rights: &[],
    definition: Some(&super::definition::DEFINITION),
    plan: super::plan,
    salvage: None,
    cure,
    workload: None,
};

fn cure(wait: &Wait, rollout: &Object<'_>, _: &Planning<'_>) -> Option<Cure> {
    match wait.code {
        Code::StepApproval => approve("Approve the step", rollout),
        Code::StepPause => approve("End the step's pause now", rollout),
        Code::RolloutDisabled => Cure::set("Enable the Rollout", rollout, "spec.disabled", false),
        Code::Paused if rollout.value().ok()?["spec"]["strategy"]["paused"] == true => {
            Cure::set("Resume the Rollout", rollout, "spec.strategy.paused", false)
        }
        _ => None,
    }
}

/// The patch fails on any other step, revision or state, so an approval counts once however often or late it is run.
fn approve(purpose: &'static str, rollout: &Object<'_>) -> Option<Cure> {
    // Until the status shows the pause, there is nothing to pin the approval to.
    status::read(rollout).ok().filter(|stored| stored.position.state == State::Pausing)?;
    let stored = &rollout.value().ok()?["status"][CANARY];
    let path = |key: &str| format!("/status/{CANARY}/{key}");
    let pinned = ["canaryRevision", "podTemplateHash", "currentStepIndex", "currentStepState"];
    let tests = pinned.into_iter().filter_map(|key| Some(PatchStep::test(path(key), stored.get(key)?)));
    let steps = tests.chain([PatchStep::replace(path("currentStepState"), &"StepReady".into())]).collect();
    Cure::new(purpose, rollout, CureAction::Patch { subresource: "status", body: Body::JsonPatch(steps) })
}
