//! The Advanced DaemonSet in the table of kinds, its cures, and how a Rollout sees it.

use podplan_planner::{Code, Wait};
use serde_json::Value;

use super::{stable, status};
use crate::{
    Result,
    input::Object,
    kinds::{Entry, Reach, Relation, Right, Rpc},
    plan::{Cure, Planning},
    resources::{ADVANCED_DAEMON_SET, CONTROLLER_REVISION, Kind, POD},
    workload::{
        cures,
        handle::{Hold, Workload},
        past, placement,
        release::{observe::Standing, partition::Partitioned},
        template,
    },
};

pub static ENTRY: Entry = Entry {
    kind: &ADVANCED_DAEMON_SET,
    short_names: &["daemon", "ads"],
    rpc: Rpc::Update,
    is_native: false,
    reach: Reach::NONE,
    admission: None,
    rights: &[
        Right::patch(&ADVANCED_DAEMON_SET, Relation::Itself).and(&["status"]),
        Right::all(&POD, Relation::Owned).and(&["status", "resize"]),
        Right::patch(&POD, Relation::Orphan),
        Right::all(&CONTROLLER_REVISION, Relation::Owned),
        Right::all(&CONTROLLER_REVISION, Relation::Orphan),
    ],
    release_rights: &[Right::patch(&ADVANCED_DAEMON_SET, Relation::Target)],
    definition: Some(&super::definition::DEFINITION),
    plan: super::plan,
    salvage: Some(super::salvage::plan),
    cure,
    past: Some(past::of_pod_templates),
    workload: Some(&Handle),
};

fn cure(wait: &Wait, set: &Object<'_>, plan: &Planning<'_>) -> Option<Cure> {
    let rolling = &set.value().ok()?["spec"]["updateStrategy"]["rollingUpdate"];
    if wait.code == Code::Partition && rolling["selector"].is_object() && !cures::is_held(set) {
        return Cure::set("Update the other nodes too", set, "spec.updateStrategy.rollingUpdate.selector", Value::Null);
    }
    cures::lift_hold(wait, set, plan)
}

struct Handle;

impl Workload for Handle {
    fn as_held(&self) -> Option<&dyn Hold> {
        Some(self)
    }
}

impl Partitioned for Handle {
    fn kind(&self) -> &'static Kind {
        &ADVANCED_DAEMON_SET
    }

    fn template(&self, set: &Object<'_>) -> Result<Value> {
        template::comparable(&set.root()?.get("spec.template"))
    }

    fn standing<'a>(&self, set: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<Option<Standing<'a>>> {
        let (nodes, revision) = (placement::eligible(set, plan)?, status::revision(set)?);
        let standing = Standing::of_daemon_set(set, (revision, stable::recorded(set, revision)), &nodes, plan)?;
        Ok(Some(standing).filter(|_| !plan.lacks_objects()))
    }
}
