//! WorkloadSpread in the table of kinds.

use podplan_planner::{Code, Wait, retry::Verb};

use super::upkeep;
use crate::{
    input::Object,
    kinds::{AdmissionRole, Entry, Reach, Relation, Right, Rpc},
    plan::{Cure, Planning},
    resources::{POD, WORKLOAD_SPREAD},
};

pub static ENTRY: Entry = Entry {
    kind: &WORKLOAD_SPREAD,
    short_names: &["ws"],
    rpc: Rpc::Spread,
    is_native: false,
    reach: Reach { pod_selector: "spec.targetFilter.selector", targets: &["spec.targetRef"], ..Reach::NONE },
    admission: Some(AdmissionRole::PlacesPods),
    rights: &[
        Right { verbs: &[], ..Right::patch(&WORKLOAD_SPREAD, Relation::Itself).and(&["status"]) },
        Right { verbs: &[Verb::Patch, Verb::Delete], ..Right::all(&POD, Relation::Member) },
    ],
    release_rights: &[],
    definition: Some(&super::definition::DEFINITION),
    plan: upkeep::plan_upkeep,
    salvage: Some(upkeep::salvage),
    cure,
    past: None,
    workload: None,
};

fn cure(wait: &Wait, spread: &Object<'_>, _: &Planning<'_>) -> Option<Cure> {
    match wait.code {
        Code::SubsetUnschedulable if spread.value().ok()?["spec"]["scheduleStrategy"]["type"] != "Adaptive" => {
            Cure::set("Let pods go to another subset", spread, "spec.scheduleStrategy.type", "Adaptive")
        }
        Code::LayoutDrifted => {
            let purpose = "Have podplan's controller, if it runs here, restore the layout";
            Cure::set(purpose, spread, "metadata.annotations.podplan/rebalance", "true")
        }
        _ => None,
    }
}
