//! CloneSet as a custom kind: what is refused and what is filled in when one is applied.

use podplan_planner::Code;
use serde_json::{Value, json};

use super::{
    conversion,
    revisions::comparable,
    schema,
    spec::{Policy, Spec},
};
use crate::{
    Result,
    custom::{Definition, Review},
    input::Object,
    plan::{Planning, fill_at, set_at},
    podspec::default_clone_set_template,
    workload::{in_place::change::Change, pod_rules},
};

pub static DEFINITION: Definition = Definition {
    description: "A set of like pods that can be updated in place.",
    short_names: &["clone"],
    alpha: schema::ALPHA,
    beta: schema::BETA,
    status: schema::STATUS,
    columns: &[
        ["Desired", "integer", ".spec.replicas"],
        ["Updated", "integer", ".status.updatedReplicas"],
        ["Ready", "integer", ".status.readyReplicas"],
        ["Total", "integer", ".status.replicas"],
    ],
    refine,
    check,
    fill_defaults,
    to_beta: conversion::to_beta,
    to_alpha: conversion::to_alpha,
};

const IMMUTABLE: &str = "cannot be changed, because the running pods would be let go";

fn refine(version: &mut Value) {
    let scale = json!({
        "specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas",
        "labelSelectorPath": ".status.labelSelector",
    });
    set_at(version, &["subresources", "scale"], scale);
    let mut set = |field, key, value: Value| {
        set_at(version, &["schema", "openAPIV3Schema", "properties", "spec", "properties", field, key], value);
    };
    set("replicas", "default", 1.into());
    set("selector", "x-kubernetes-map-type", "atomic".into());
    set("selector", "x-kubernetes-validations", json!([{"rule": "self == oldSelf", "message": IMMUTABLE}]));
}

fn check<'a>(Review { object, stored }: Review<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let (spec, template) = (Spec::read(object, plan)?, object.root()?.get("spec.template"));
    let before = stored.and_then(|stored| Some(stored.root().ok()?.get("spec")));
    let selector = before.as_ref().and_then(|before| before.get("selector").required_selector().ok());
    if selector.is_some_and(|before| before != spec.selector) {
        return Err(object.invalid("spec.selector", IMMUTABLE));
    }
    pod_rules::check_complete(&template, spec.claim_templates.iter().map(|(name, _)| *name))?;
    let earlier = before.and_then(|before| before.get("template").value());
    if let Some(earlier) = earlier.filter(|_| spec.update.policy == Policy::InPlaceOnly)
        && let Err(obstacle) = Change::between(&comparable(earlier), &comparable(&spec.template), &plan.options)
    {
        let message = format!("{}: InPlaceOnly cannot bring this change to running pods: {obstacle}", object.name());
        plan.warn(Code::NewPodsOnly, message);
    }
    Ok(())
}

/// OpenKruise compares the stored template with its revisions byte for byte, and Argo CD needs the partition.
fn fill_defaults(object: &Object<'_>, set: &mut Value, plan: &Planning<'_>) -> Result<()> {
    if let Some(template) = set.pointer_mut("/spec/template").filter(|_| plan.options.template_defaults) {
        default_clone_set_template(template);
    }
    fill_at(set, &["spec", "replicas"], 1);
    fill_at(set, &["spec", "revisionHistoryLimit"], 10);
    let (mut rolling, is_manual) =
        (vec!["spec", "updateStrategy"], set["spec"]["updateStrategy"]["type"] == "OnDelete");
    if !object.is_beta()? {
        fill_at(set, &["spec", "updateStrategy", "type"], "ReCreate");
    } else if is_manual {
        return Ok(());
    } else {
        fill_at(set, &["spec", "updateStrategy", "type"], "RollingUpdate");
        fill_at(set, &["spec", "updateStrategy", "rollingUpdate", "podUpdatePolicy"], "ReCreate");
        rolling.push("rollingUpdate");
    }
    for (key, default) in [("partition", json!(0)), ("maxUnavailable", json!("20%")), ("maxSurge", json!(0))] {
        fill_at(set, &[&rolling[..], &[key]].concat(), default);
    }
    Ok(())
}
