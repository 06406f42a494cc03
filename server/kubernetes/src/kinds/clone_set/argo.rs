//! Argo CD's bundled health check looks for a CloneSet's holds where `v1alpha1` has them, whatever its version. So
//! `v1beta1` has markers there. They can be told from a hold that is written there by mistake, which is still refused.

use podplan_planner::{Code, rollout::Pace};
use serde_json::{Value, json};

use super::spec::Update;
use crate::{
    Result,
    input::Object,
    plan::{Draft, Planning, Write, set_at, value_at},
};

const PARTITION: &[&str] = &["spec", "updateStrategy", "partition"];
const PAUSED: &[&str] = &["spec", "updateStrategy", "paused"];
pub const MARKERS: &[&[&str]] = &[PARTITION, PAUSED];
const HELD: &str = "held";
/// Says that `paused` is a marker.
const IS_MARKED: &str = "podplan.state/paused-marker";

/// Has the API server give every `v1beta1` CloneSet the marker, and refuse anything else in its place.
pub fn refine(version: &mut Value) {
    let strategy = version.pointer_mut("/schema/openAPIV3Schema/properties/spec/properties/updateStrategy");
    if let Some(strategy) = strategy.filter(|it| it["properties"]["rollingUpdate"].is_object()) {
        let message = "set the partition under rollingUpdate";
        let rule = format!("type(self) == int ? self == 0 : self == '{HELD}'");
        set_at(strategy, &["default"], json!({}));
        set_at(strategy, &["properties", "partition", "default"], 0);
        let rules = json!([{"rule": rule, "message": message}]);
        set_at(strategy, &["properties", "partition", "x-kubernetes-validations"], rules);
    }
}

/// For a `v1beta1` CloneSet.
pub fn check(set: &Object<'_>) -> Result<()> {
    let strategy = set.root()?.get("spec.updateStrategy");
    let (partition, paused) = (strategy.get("partition"), strategy.get("paused"));
    let misplaced = [
        (partition.value().is_some_and(|marker| *marker != 0 && marker != HELD), &partition),
        (paused.flag()? && set.meta.annotations.get(IS_MARKED).is_none(), &paused),
    ];
    let field = misplaced.into_iter().find_map(|(is_misplaced, field)| is_misplaced.then_some(field));
    field.map_or(Ok(()), |field| Err(field.invalid("belongs under rollingUpdate in v1beta1")))
}

/// For a `v1beta1` CloneSet. Under OpenKruise's definition it has no marker, and gets none.
pub fn mark(update: &Update, draft: &mut Draft, plan: &mut Planning<'_>) {
    if value_at(&draft.body, PARTITION).is_null() {
        return;
    }
    draft.set(PARTITION, if update.has_partition { json!(HELD) } else { json!(0) });
    if update.pace == Pace::Paused {
        draft.set(PAUSED, true);
        draft.set_annotation(IS_MARKED, "true");
    } else {
        draft.remove(PAUSED);
        draft.remove_annotation(IS_MARKED);
    }
    plan.patch(draft, Write::housekeeping(Code::Bookkeeping, "show Argo CD whether it is held"));
}
