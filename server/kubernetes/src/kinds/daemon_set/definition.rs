//! The Advanced DaemonSet as a custom kind: what is refused, filled in and converted.

use podplan_planner::{Amount, Round, rollout::Pace};
use serde_json::{Value, json};

use super::{
    schema,
    spec::{DEFAULT_BURST, PROGRESSIVE, Spec, Update},
    status::REVISION_FIELDS,
};
use crate::{
    Result,
    custom::{Definition, Review, fix_selector, move_value},
    input::Object,
    plan::{Planning, fill_at, remove_at, set_at, value_at},
    workload::{
        fleet::spec::{IMMUTABLE_SELECTOR, Policy, check_selector_is_kept},
        pod_rules,
    },
};

pub static DEFINITION: Definition = Definition {
    description: "One pod on each node, which can be updated in place, with a surge, or on some nodes first.",
    short_names: &["daemon", "ads"],
    alpha: schema::ALPHA,
    beta: schema::BETA,
    status: schema::STATUS,
    columns: &[
        ["Desired", "integer", ".status.desiredNumberScheduled"],
        ["Current", "integer", ".status.currentNumberScheduled"],
        ["Ready", "integer", ".status.numberReady"],
        ["Up-to-date", "integer", ".status.updatedNumberScheduled"],
        ["Available", "integer", ".status.numberAvailable"],
    ],
    refine: |version| fix_selector(version, IMMUTABLE_SELECTOR),
    check,
    fill_defaults,
    to_beta,
    to_alpha,
    markers: &[],
};

const SCALING_ANNOTATION: [&str; 3] = ["metadata", "annotations", PROGRESSIVE];
const SCALING_FIELD: [&str; 3] = ["spec", "scaleStrategy", "partitionedScaling"];

fn rolling(key: &str) -> [&str; 4] {
    ["spec", "updateStrategy", "rollingUpdate", key]
}

/// Plans can do without the rules for the limits, but OpenKruise would not take the set back.
fn check<'a>(review: Review<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let (Spec { update, .. }, spec) = (Spec::read(review.object, plan)?, review.object.root()?.get("spec"));
    check_selector_is_kept(review)?;
    pod_rules::check_complete(&spec.get("template"), std::iter::empty())?;
    let field = |key| spec.get("updateStrategy.rollingUpdate").get(key);
    for (key, amount) in
        [("maxSurge", update.max_surge), ("maxUnavailable", update.max_unavailable), ("partition", update.partition)]
    {
        if matches!(amount, Amount::Share(_)) && amount.of(100, Round::Up) > 100 {
            return Err(field(key).mistaken("must be at most 100%"));
        }
    }
    match update {
        Update { pace: Pace::Manual, .. } => Ok(()),
        Update { max_surge, .. } if max_surge.is_zero() => Ok(()),
        Update { policy: Policy::InPlaceIfPossible, .. } => {
            Err(field("maxSurge").mistaken("must be 0 with InPlaceIfPossible"))
        }
        Update { max_unavailable, .. } if max_unavailable.is_zero() => Ok(()),
        _ => Err(field("maxUnavailable").mistaken("must be set to 0 where maxSurge is not")),
    }
}

fn fill_defaults(object: &Object<'_>, set: &mut Value, _: &Planning<'_>) -> Result<()> {
    fill_at(set, &["spec", "burstReplicas"], DEFAULT_BURST);
    fill_at(set, &["spec", "revisionHistoryLimit"], 10);
    fill_at(set, &["spec", "updateStrategy", "type"], "RollingUpdate");
    if set["spec"]["updateStrategy"]["type"] == "RollingUpdate" {
        let update = Update::read(&object.root()?.get("spec.updateStrategy"))?;
        // No manifest owns the earlier defaults, which would leave it without the surge that it now asks for.
        if value_at(set, &rolling("rollingUpdateType")) == "Surging" && *value_at(set, &rolling("maxSurge")) == 0 {
            set_at(set, &rolling("maxSurge"), 1);
            set_at(set, &rolling("maxUnavailable"), 0);
        }
        spell_out_surging(set);
        fill_at(set, &rolling("rollingUpdateType"), "Standard");
        fill_at(set, &rolling("maxSurge"), 0);
        fill_at(set, &rolling("maxUnavailable"), u32::from(update.max_surge.is_zero()));
    }
    Ok(())
}

fn spell_out_surging(set: &mut Value) {
    if value_at(set, &rolling("rollingUpdateType")) == "Surging" {
        set_at(set, &rolling("rollingUpdateType"), "Standard");
        fill_at(set, &rolling("maxSurge"), 1);
    }
}

fn to_beta(set: &mut Value) {
    if value_at(set, &SCALING_ANNOTATION) == "true" && set["spec"].is_object() && set["spec"]["scaleStrategy"].is_null()
    {
        remove_at(set, &SCALING_ANNOTATION);
        set_at(set, &SCALING_FIELD, true);
    }
    spell_out_surging(set);
    move_value(set, &["status", REVISION_FIELDS[0]], &["status", REVISION_FIELDS[1]]);
}

fn to_alpha(set: &mut Value) {
    spell_out_surging(set);
    // In v1beta1 the annotation means nothing.
    if value_at(set, &SCALING_ANNOTATION) == "true" {
        remove_at(set, &SCALING_ANNOTATION);
    }
    if let Some(is_on) = value_at(set, &SCALING_FIELD).as_bool() {
        remove_at(set, &SCALING_FIELD);
        if is_on {
            set_at(set, &SCALING_ANNOTATION, "true");
        }
    }
    if set["spec"]["scaleStrategy"] == json!({}) {
        remove_at(set, &["spec", "scaleStrategy"]);
    }
    move_value(set, &["status", REVISION_FIELDS[1]], &["status", REVISION_FIELDS[0]]);
}
