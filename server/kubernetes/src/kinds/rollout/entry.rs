//! Rollout in the table of kinds.

use podplan_planner::{Code, Wait};

use crate::{
    input::Object,
    kinds::{AdmissionRole, Entry, Reach, Relation, Right, Rpc},
    plan::{Cure, Planning},
    resources::ROLLOUT,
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
    plan: super::plan,
    cure,
    workload: None,
};

fn cure(wait: &Wait, rollout: &Object<'_>, _: &Planning<'_>) -> Option<Cure> {
    let approve = |purpose| Cure::set(purpose, rollout, "status.canaryStatus.currentStepState", "StepReady");
    match wait.code {
        Code::StepApproval => approve("Approve the step"),
        Code::StepPause => approve("End the step's pause now"),
        Code::RolloutDisabled => Cure::set("Enable the Rollout", rollout, "spec.disabled", false),
        Code::Paused if rollout.value().ok()?["spec"]["strategy"]["paused"] == true => {
            Cure::set("Resume the Rollout", rollout, "spec.strategy.paused", false)
        }
        _ => None,
    }
}
