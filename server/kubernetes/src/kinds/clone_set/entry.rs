//! CloneSet in the table of kinds.

use super::{cures, handle::Handle};
use crate::{
    kinds::{Entry, Reach, Relation, Right, Rpc},
    resources::{CLAIM, CLONE_SET, CONTROLLER_REVISION, POD},
    workload::past,
};

pub static ENTRY: Entry = Entry {
    kind: &CLONE_SET,
    short_names: &["clone"],
    rpc: Rpc::Update,
    is_native: false,
    reach: Reach::NONE,
    admission: None,
    rights: &[
        Right::patch(&CLONE_SET, Relation::Itself).and(&["status"]),
        Right::all(&POD, Relation::Owned).and(&["status", "resize"]),
        Right::all(&CLAIM, Relation::Owned),
        Right::all(&CONTROLLER_REVISION, Relation::Owned),
        Right::all(&CONTROLLER_REVISION, Relation::Orphan),
    ],
    release_rights: &[Right::patch(&CLONE_SET, Relation::Target)],
    definition: Some(&super::definition::DEFINITION),
    plan: super::plan,
    salvage: Some(super::salvage::plan),
    cure: cures::cure,
    past: Some(past::of_pod_templates),
    workload: Some(&Handle),
};
