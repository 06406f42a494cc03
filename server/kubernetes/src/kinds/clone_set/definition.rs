//! CloneSet as a custom kind: what is refused and what is filled in when one is applied.

use serde_json::{Value, json};

use super::{argo, conversion, schema, spec::Spec};
use crate::{
    Result,
    custom::{Definition, Review, fix_selector, make_scalable, refine_field},
    input::Object,
    plan::{Planning, fill_at},
    podspec::default_clone_set_template,
    workload::{
        fleet::spec::{IMMUTABLE_SELECTOR, Policy, check_selector_is_kept, warn_of_new_pods_only},
        pod_rules,
    },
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
    markers: argo::MARKERS,
};

fn refine(version: &mut Value) {
    make_scalable(version);
    argo::refine(version);
    refine_field(version, "replicas", "default", 1);
    fix_selector(version, IMMUTABLE_SELECTOR);
}

fn check<'a>(review: Review<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let (spec, template) = (Spec::read(review.object, plan)?, review.object.root()?.get("spec.template"));
    check_selector_is_kept(review)?;
    pod_rules::check_claims(&review.object.root()?.get("spec.volumeClaimTemplates"))?;
    pod_rules::check_complete(&template, spec.claim_templates.iter().map(|(name, _)| *name))?;
    if spec.update.policy == Policy::InPlaceOnly {
        warn_of_new_pods_only(review, &spec.template, plan);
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
