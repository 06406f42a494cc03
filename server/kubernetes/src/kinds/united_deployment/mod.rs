//! UnitedDeployment: one workload for each subset. It writes their specs, and leaves their pods to their controllers.

mod adaptive;
mod children;
mod conversion;
mod definition;
mod form;
mod parking;
mod render;
mod revisions;
mod schema;
mod sizing;
mod spec;
mod status;
mod trial;
mod waits;
mod writes;

use podplan_planner::{Code, Verdict, Wait, retry::Verb, shares::Strategy};

use self::{children::Children, revisions::Revisions, sizing::Sizing, spec::Spec};
use crate::{
    Result,
    input::Object,
    kinds::{Entry, Reach, Relation, Right, Rpc},
    plan::{Cure, Listing, Planning},
    resources::{
        ADVANCED_STATEFUL_SET, CLONE_SET, CONTROLLER_REVISION, DEPLOYMENT, NODE, POD, STATEFUL_SET, UNITED_DEPLOYMENT,
    },
    workload::{cures::LOWER_PARTITION, past},
};

pub static ENTRY: Entry = Entry {
    kind: &UNITED_DEPLOYMENT,
    short_names: &["ud"],
    rpc: Rpc::Update,
    is_native: false,
    reach: Reach { pod_selector: "spec.selector", ..Reach::NONE },
    admission: None,
    rights: &[
        Right::patch(&UNITED_DEPLOYMENT, Relation::Itself).and(&["status"]),
        Right::all(&CONTROLLER_REVISION, Relation::Owned),
        Right::all(&CLONE_SET, Relation::Owned),
        Right::all(&DEPLOYMENT, Relation::Owned),
        Right::all(&STATEFUL_SET, Relation::Owned),
        Right::all(&ADVANCED_STATEFUL_SET, Relation::Owned),
        Right::patch(&CLONE_SET, Relation::Orphan),
        Right::patch(&DEPLOYMENT, Relation::Orphan),
        Right::patch(&STATEFUL_SET, Relation::Orphan),
        Right::patch(&ADVANCED_STATEFUL_SET, Relation::Orphan),
        Right { verbs: &[Verb::Patch, Verb::Delete], ..Right::all(&POD, Relation::Selected) },
    ],
    release_rights: &[],
    definition: Some(&definition::DEFINITION),
    plan,
    salvage: Some(status::salvage),
    cure,
    past: Some(|united, plan| past::of_templates(united, render::REVISION_LABEL, plan)),
    workload: None,
};

/// A UnitedDeployment with all that it owns.
struct United<'s, 'a> {
    object: &'a Object<'a>,
    spec: &'s Spec<'a>,
    revisions: Revisions<'a>,
    children: Children<'a>,
    sizing: Sizing,
}

fn plan<'a>(object: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let mut spec = Spec::read(object, plan)?;
    revisions::require(object, plan)?;
    children::require(object, &spec.selector, Some(spec.form), plan)?;
    if spec.strategy == Strategy::Adaptive {
        plan.require(Listing::all(&NODE))?;
    }
    if plan.lacks_objects() {
        return Ok(());
    }
    let revisions = Revisions::find(object, &spec, plan)?;
    let labels = spec.template["metadata"]["labels"].as_object().cloned().unwrap_or_default();
    if let Some(template) = revisions.stand_in()? {
        spec.go_back_to(&template)?;
        children::require(object, &spec.selector, Some(spec.form), plan)?;
        if plan.lacks_objects() {
            return Ok(());
        }
    }
    let (spec, children) = (&spec, Children::find(object, &spec, plan)?);
    let sizing = Sizing::decide(object, spec, &children, plan)?;
    let united = United { object, spec, revisions, children, sizing };
    // If pods moved on and their subset were not known to be closed, they would come straight back.
    let closes = united.sizing.subsets.iter().any(|size| size.outlook.closed_since == Some(plan.now));
    if closes {
        status::write(&united, plan)?;
    }
    if object.meta.is_terminating() {
        plan.wait(
            Code::SubjectDeleted,
            Verdict::Held,
            "the UnitedDeployment is being deleted, so its workloads are left as they are",
        );
    } else {
        trial::try_out(&united, plan)?;
        writes::write(&united, united.revisions.record(object, labels, plan)?, plan)?;
        adaptive::label_pods(&united, plan)?;
        united.revisions.prune(spec.history_limit, plan);
        waits::explain(&united, plan)?;
    }
    if closes { Ok(()) } else { status::write(&united, plan) }
}

fn cure(wait: &Wait, united: &Object<'_>, _: &Planning<'_>) -> Option<Cure> {
    match wait.code {
        Code::Partition => {
            Cure::set(LOWER_PARTITION, united, "spec.updateStrategy.manualUpdate.partitions", serde_json::Value::Null)
        }
        _ => None,
    }
}
