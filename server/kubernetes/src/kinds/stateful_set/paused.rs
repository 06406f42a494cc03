//! The ordinals that a pause found updated. A lost one returns on the new revision, which may have migrated its data.

use std::collections::BTreeSet;

use podplan_planner::{Code, rollout::Pace};
use serde::Deserialize;
use serde_json::json;

use super::StatefulSet;
use crate::{
    plan::{Draft, Planning, Write},
    workload::ordinals::ordinal_of,
};

const ANNOTATION: &str = "podplan.state/paused-with";
/// More would not fit in an annotation.
const MOST_ORDINALS: usize = 10_000;

#[derive(Deserialize)]
struct Record {
    revision: String,
    updated: BTreeSet<u32>,
}

/// Keeps the record, and gives its slots. It is empty unless the set is paused between two revisions.
pub fn updated_slots(set: &StatefulSet<'_, '_>, draft: &mut Draft, plan: &mut Planning<'_>) -> BTreeSet<u32> {
    let (fleet, revision) = (&set.fleet, set.fleet.revisions.update.hash());
    let mut updated = BTreeSet::new();
    if set.spec.update.pace == Pace::Paused && fleet.revisions.stable.is_some() {
        let stored =
            fleet.object.meta.annotations.get(ANNOTATION).and_then(|it| serde_json::from_str::<Record>(it).ok());
        updated.extend(stored.filter(|record| record.revision == revision).into_iter().flat_map(|it| it.updated));
        let seen = fleet.members.pods.iter().filter(|member| member.hash == revision);
        updated.extend(seen.filter_map(|member| ordinal_of(&member.pod.meta.name)));
    }
    if updated.is_empty() || updated.len() > MOST_ORDINALS {
        draft.remove_annotation(ANNOTATION);
    } else {
        draft.set_annotation(ANNOTATION, &json!({"revision": revision, "updated": updated}).to_string());
    }
    plan.patch(draft, Write::housekeeping(Code::Bookkeeping, "record which ordinals a pause has found updated"));
    updated.into_iter().filter_map(|ordinal| set.ordinals.slot_of(&set.pod_name(ordinal))).collect()
}
