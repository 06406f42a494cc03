//! SidecarSet in the table of kinds.

use super::{cures, revisions::SET_LABEL, upgrade};
use crate::{
    kinds::{AdmissionRole, Entry, Reach, Relation, Right, Rpc},
    resources::{CONTROLLER_REVISION, POD, SIDECAR_SET},
};

pub static ENTRY: Entry = Entry {
    kind: &SIDECAR_SET,
    short_names: &[],
    rpc: Rpc::Update,
    is_native: false,
    reach: Reach {
        pod_selector: "spec.selector",
        namespace: "spec.namespace",
        namespace_selector: "spec.namespaceSelector",
        disabled: "spec.injectionStrategy.paused",
        ..Reach::NONE
    },
    admission: Some(AdmissionRole::InjectsPods),
    rights: &[
        Right::patch(&SIDECAR_SET, Relation::Itself).and(&["status"]),
        Right::patch(&POD, Relation::Selected).and(&["status"]),
        Right::all(&CONTROLLER_REVISION, Relation::Labelled(SET_LABEL)),
    ],
    release_rights: &[],
    definition: Some(&super::definition::DEFINITION),
    plan: upgrade::plan_upgrade,
    salvage: Some(upgrade::salvage),
    cure: cures::cure,
    past: Some(super::past::past),
    workload: None,
};
