//! The annotation that remembers what a scattered rollout began with.

use std::collections::BTreeMap;

use podplan_planner::{Code, order::Census, rollout::RollingUpdate};
use serde::Deserialize;
use serde_json::json;

use crate::{
    input::Object,
    plan::{After, Draft, Planning, Write},
};

const ANNOTATION: &str = "podplan.state/scatter";

#[derive(Deserialize)]
struct Record {
    revision: String,
    classes: BTreeMap<String, u32>,
}

/// The census stored for this update revision. A damaged one is as good as none: the pods are counted again.
pub fn recorded(subject: &Object<'_>, revision: &str) -> Option<Census> {
    let record: Record = serde_json::from_str(subject.meta.annotations.get(ANNOTATION)?).ok()?;
    (record.revision == revision).then_some(Census { classes: record.classes })
}

/// Stores the rollout's census, or drops one that is over. Steps that replace pods come after this.
pub fn record(rollout: &RollingUpdate<'_>, revision: &str, subject: &mut Draft, plan: &mut Planning<'_>) -> After {
    if let Some(census) = rollout.census() {
        subject.set_annotation(ANNOTATION, &json!({"revision": revision, "classes": census.classes}).to_string());
        plan.patch(subject, Write::housekeeping(Code::Bookkeeping, "record the pods that the scatter pattern covers"))
    } else {
        subject.remove_annotation(ANNOTATION);
        plan.patch(subject, Write::housekeeping(Code::Bookkeeping, "no scattered rollout is under way"));
        After::Nothing
    }
}
