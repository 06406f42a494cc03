//! Rollout in the table of kinds.

use podplan_planner::{Code, Wait, retry::Verb};

use crate::{
    input::Object,
    kinds::{AdmissionRole, Entry, Reach, Relation, Right, Rpc},
    plan::{Cure, Planning},
    resources::{
        AUTOSCALER, BATCH_RELEASE, DESTINATION_RULE, HTTP_ROUTE, INGRESS, POD, ROLLOUT, SERVICE, TRAFFIC_ROUTING,
        VIRTUAL_SERVICE,
    },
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
    rights: &[
        Right::patch(&ROLLOUT, Relation::Itself).and(&["status"]),
        Right::patch(&POD, Relation::Descendant),
        Right::patch(&SERVICE, Relation::Orphan),
        Right::all(&SERVICE, Relation::Owned),
        Right::all(&INGRESS, Relation::Owned),
        Right::patch(&HTTP_ROUTE, Relation::Orphan),
        Right::patch(&VIRTUAL_SERVICE, Relation::Orphan),
        Right::patch(&DESTINATION_RULE, Relation::Orphan),
        Right::all(&DESTINATION_RULE, Relation::Owned),
        Right::patch(&TRAFFIC_ROUTING, Relation::Orphan),
        Right::patch(&AUTOSCALER, Relation::Orphan),
        Right { verbs: &[Verb::Patch, Verb::Delete], ..Right::all(&BATCH_RELEASE, Relation::Owned) },
    ],
    release_rights: &[],
    definition: Some(&super::definition::DEFINITION),
    plan: super::plan,
    salvage: None,
    cure,
    past: None,
    workload: None,
};

fn cure(wait: &Wait, rollout: &Object<'_>, _: &Planning<'_>) -> Option<Cure> {
    match wait.code {
        Code::RolloutDisabled => Cure::set("Enable the Rollout", rollout, "spec.disabled", false),
        Code::Paused if rollout.value().ok()?["spec"]["strategy"]["paused"] == true => {
            Cure::set("Resume the Rollout", rollout, "spec.strategy.paused", false)
        }
        _ => None,
    }
}
