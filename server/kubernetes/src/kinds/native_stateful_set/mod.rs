//! Kubernetes' own StatefulSet, which is no subject. A Rollout moves its partition.

use podplan_planner::{
    release::{Course, Running},
    retry::Verb,
};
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
    short_names: &["sts"],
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

    fn assist<'a>(
        &self,
        running: &Running,
        standing: &Standing<'a>,
        (set, is_stored): (&Object<'_>, bool),
        plan: &mut Planning<'a>,
    ) -> Result<()> {
        match running.course == Course::Back || running.limit.restores {
            // Before the partition is stored, a pod would return on the aborted revision.
            true if is_stored && !running.limit.is_still => native::take_back(set, standing, &running.stable, plan),
            true => Ok(()),
            false => native::assist(set, &standing.pods, plan),
        }
    }
}
