//! Kubernetes' own StatefulSet, which is no subject. A Rollout moves its partition.

use podplan_planner::retry::Verb;
use serde_json::Value;

use crate::{
    Result,
    input::Object,
    kinds::{Driven, Relation, Right},
    plan::Planning,
    resources::{Kind, POD, STATEFUL_SET},
    workload::{
        native,
        release::{observe::Standing, partition::Partitioned},
        template,
    },
};

pub static DRIVEN: Driven = Driven {
    kind: &STATEFUL_SET,
    release_rights: &[
        Right::patch(&STATEFUL_SET, Relation::Target),
        Right { verbs: &[Verb::Delete], ..Right::all(&POD, Relation::Descendant) },
    ],
    hold: &Handle,
};

struct Handle;

impl Partitioned for Handle {
    fn kind(&self) -> &'static Kind {
        &STATEFUL_SET
    }

    fn template(&self, set: &Object<'_>) -> Result<Value> {
        template::comparable(&set.root()?.get("spec.template"))
    }

    fn standing<'a>(&self, set: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<Option<Standing<'a>>> {
        Standing::of_stateful_set(set, "spec.minReadySeconds", plan)
    }

    fn goes_by_ordinal(&self, _: &Value) -> bool {
        true
    }

    fn assist(&self, standing: &Standing<'_>, set: &Object<'_>, plan: &mut Planning<'_>) -> Result<()> {
        native::assist(set, &standing.pods, plan)
    }
}
