//! The edits of a CloneSet that end its waits.

use podplan_planner::{Code, Wait};
use serde_json::Value;

use crate::{
    input::Object,
    plan::{Cure, Planning},
    workload::{
        cures::{self, AUTOMATE, LOWER_PARTITION, RESUME},
        release::rollout_of,
    },
};

pub fn cure(wait: &Wait, set: &Object<'_>, plan: &Planning<'_>) -> Option<Cure> {
    let is_beta = set.is_beta().ok()?;
    let rolling = |purpose, field: &str, value: Value| {
        let within = if is_beta { ".rollingUpdate" } else { "" };
        Cure::set(purpose, set, &format!("spec.updateStrategy{within}.{field}"), value)
    };
    match wait.code {
        Code::Paused | Code::Partition if cures::is_held(set) => None,
        Code::Paused => rolling(RESUME, "paused", false.into()),
        // A Rollout moves the partition itself, and lowering it would skip the steps.
        Code::Partition if rollout_of(plan.objects, set).is_none() => rolling(LOWER_PARTITION, "partition", 0.into()),
        Code::ManualUpdate => {
            Cure::set(AUTOMATE, set, "spec.updateStrategy.type", if is_beta { "RollingUpdate" } else { "ReCreate" })
        }
        Code::NotUpdatable => {
            let field = if is_beta { "podUpdatePolicy" } else { "type" };
            rolling("Allow pods to be recreated", field, "InPlaceIfPossible".into())
        }
        _ => None,
    }
}
