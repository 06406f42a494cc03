//! Deployment in the table of kinds.

use super::{cures, handle::Handle};
use crate::{
    kinds::{Entry, Reach, Relation, Right, Rpc},
    resources::{DEPLOYMENT, POD, REPLICA_SET},
};

pub static ENTRY: Entry = Entry {
    kind: &DEPLOYMENT,
    short_names: &["deploy"],
    rpc: Rpc::Update,
    is_native: true,
    reach: Reach::NONE,
    admission: None,
    rights: &[Right::patch(&DEPLOYMENT, Relation::Itself).and(&["status"]), SETS, ADOPTION, DELETION_COSTS],
    release_rights: &[
        Right::patch(&DEPLOYMENT, Relation::Target).and(&["status"]),
        SETS,
        ADOPTION,
        DELETION_COSTS,
        Right::all(&DEPLOYMENT, Relation::Owned),
        Right::patch(&DEPLOYMENT, Relation::Orphan),
    ],
    definition: None,
    plan: super::plan,
    salvage: None,
    cure: cures::cure,
    past: Some(super::past::past),
    workload: Some(&Handle),
};

const SETS: Right = Right::all(&REPLICA_SET, Relation::Descendant);
const ADOPTION: Right = Right::patch(&REPLICA_SET, Relation::Orphan);
const DELETION_COSTS: Right = Right::patch(&POD, Relation::Descendant);
