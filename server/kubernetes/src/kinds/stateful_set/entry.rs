//! The Advanced StatefulSet in the table of kinds, and as a Rollout sees it.

use podplan_planner::retry::Verb;
use serde_json::Value;

use crate::{
    Result,
    input::Object,
    kinds::{Entry, Reach, Relation, Right, Rpc},
    plan::Planning,
    resources::{ADVANCED_STATEFUL_SET, CLAIM, CONTROLLER_REVISION, Kind, POD},
    workload::{
        handle::{Hold, Workload},
        past,
        release::{observe::Standing, partition::Partitioned},
        template,
    },
};

pub static ENTRY: Entry = Entry {
    kind: &ADVANCED_STATEFUL_SET,
    short_names: &["asts"],
    rpc: Rpc::Update,
    is_native: false,
    reach: Reach::NONE,
    admission: None,
    rights: &[
        Right::patch(&ADVANCED_STATEFUL_SET, Relation::Itself).and(&["status"]),
        Right::all(&POD, Relation::Owned).and(&["status", "resize"]),
        Right::patch(&POD, Relation::Orphan),
        Right { verbs: &[Verb::Create, Verb::Patch], ..Right::all(&CLAIM, Relation::Orphan) },
        Right::patch(&CLAIM, Relation::Owned),
        Right::all(&CONTROLLER_REVISION, Relation::Owned),
        Right::all(&CONTROLLER_REVISION, Relation::Orphan),
    ],
    release_rights: &[Right::patch(&ADVANCED_STATEFUL_SET, Relation::Target)],
    definition: Some(&super::definition::DEFINITION),
    plan: super::plan,
    salvage: Some(super::salvage::plan),
    cure: super::cures::cure,
    past: Some(past::of_pod_templates),
    workload: Some(&Handle),
};

struct Handle;

const MIN_READY_SECONDS: &str = "spec.updateStrategy.rollingUpdate.minReadySeconds";

impl Workload for Handle {
    fn min_ready_seconds(&self, set: &Object<'_>) -> Result<u32> {
        Ok(set.root()?.get(MIN_READY_SECONDS).count()?.unwrap_or(0))
    }

    fn as_held(&self) -> Option<&dyn Hold> {
        Some(self)
    }
}

impl Partitioned for Handle {
    fn kind(&self) -> &'static Kind {
        &ADVANCED_STATEFUL_SET
    }

    fn template(&self, set: &Object<'_>) -> Result<Value> {
        template::with_kruise_defaults(&set.root()?.get("spec.template"))
    }

    fn standing<'a>(&self, set: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<Option<Standing<'a>>> {
        Standing::of_stateful_set(set, MIN_READY_SECONDS, plan)
    }

    fn goes_by_ordinal(&self, set: &Value) -> bool {
        set["spec"]["updateStrategy"]["rollingUpdate"]["unorderedUpdate"].is_null()
    }
}
