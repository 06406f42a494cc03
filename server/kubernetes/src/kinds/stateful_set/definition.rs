//! The Advanced StatefulSet as a custom kind: what is refused, filled in and converted.

use podplan_planner::Code;
use serde_json::{Value, json};

use super::{schema, spec::Spec};
use crate::{
    Result,
    custom::{Definition, Review, carry, deliver, fix_selector, make_scalable, refine_field},
    input::Object,
    plan::{Planning, fill_at, items, remove_at},
    podspec::{Quantity, default_clone_set_template},
    workload::{
        fleet::spec::{IMMUTABLE_SELECTOR, Policy, check_selector_is_kept, read_claims, warn_of_new_pods_only},
        pod_conditions::IN_PLACE_GATE,
        pod_rules,
    },
};

pub static DEFINITION: Definition = Definition {
    description: "A set of numbered pods, each with claims of its own, that can be updated in place.",
    short_names: &["asts"],
    alpha: schema::ALPHA,
    beta: schema::BETA,
    status: schema::STATUS,
    columns: &[
        ["Desired", "integer", ".spec.replicas"],
        ["Current", "integer", ".status.replicas"],
        ["Updated", "integer", ".status.updatedReplicas"],
        ["Ready", "integer", ".status.readyReplicas"],
    ],
    refine,
    check,
    fill_defaults,
    to_beta: |set| deliver(set, &only_in_beta()),
    to_alpha: |set| carry(set, &only_in_beta()),
    markers: &[],
};

/// A pod's name is its host name, and ends in a dash and an ordinal.
const LONGEST_NAME: usize = 61;
const LONGEST_SOAK_SECONDS: u32 = 300;

fn only_in_beta() -> Vec<&'static str> {
    schema::ONLY_IN_BETA.iter().map(|property| property.name()).collect()
}

fn refine(version: &mut Value) {
    make_scalable(version);
    refine_field(version, "replicas", "default", 1);
    fix_selector(version, IMMUTABLE_SELECTOR);
}

fn check<'a>(review: Review<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let (spec, root) = (Spec::read(review.object, plan)?, review.object.root()?);
    for name in ["metadata.name", "spec.serviceName"].map(|path| root.get(path)) {
        if !name.text()?.is_empty() {
            pod_rules::check_name(&name, if name.path() == "metadata.name" { LONGEST_NAME } else { LONGEST_NAME + 2 })?;
        }
    }
    check_selector_is_kept(review)?;
    pod_rules::check_complete(&root.get("spec.template"), spec.claim_templates.iter().map(|(name, _)| *name))?;
    pod_rules::check_claims(&root.get("spec.volumeClaimTemplates"))?;
    check_strategy(review.object, &spec)?;
    if spec.update.policy == Policy::InPlaceOnly {
        warn_of_new_pods_only(review, &spec.template, plan);
    }
    review.stored.map_or(Ok(()), |stored| check_edit(review.object, &spec, stored, plan))
}

/// Plans can do without these rules, but OpenKruise would not take the set back.
fn check_strategy(object: &Object<'_>, spec: &Spec<'_>) -> Result<()> {
    let rolling = object.root()?.get("spec.updateStrategy.rollingUpdate");
    let has_gate =
        items(&spec.template["spec"]["readinessGates"]).iter().any(|gate| gate["conditionType"] == IN_PLACE_GATE);
    if spec.update.policy != Policy::Recreate && !has_gate {
        let problem = format!("must have {{conditionType: {IN_PLACE_GATE}}} for updates in place");
        return Err(object.invalid("spec.template.spec.readinessGates", problem));
    }
    if spec.update.min_ready_seconds > LONGEST_SOAK_SECONDS {
        return Err(rolling.get("minReadySeconds").mistaken(format!("must be at most {LONGEST_SOAK_SECONDS}")));
    }
    let mut filled = object.value()?.clone();
    drop_unused_defaults(&mut filled);
    let strategy = &filled["spec"]["updateStrategy"];
    if strategy["type"] == "OnDelete" && !strategy["rollingUpdate"].is_null() {
        return Err(rolling.invalid("must be left out with OnDelete"));
    }
    Ok(())
}

fn check_edit(object: &Object<'_>, spec: &Spec<'_>, stored: &Object<'_>, plan: &mut Planning<'_>) -> Result<()> {
    let Ok(before) = stored.root().map(|root| root.get("spec")) else { return Ok(()) };
    if before.get("serviceName").text().is_ok_and(|name| name != spec.service_name) {
        return Err(object.invalid("spec.serviceName", "cannot be changed, because it is part of the pods' host names"));
    }
    let management = before.get("podManagementPolicy").one_of(&[("OrderedReady", false), ("Parallel", true)]);
    if management.is_ok_and(|was_parallel| was_parallel.unwrap_or(false) != spec.is_parallel) {
        return Err(object.invalid("spec.podManagementPolicy", "cannot be changed"));
    }
    let Ok(earlier) = read_claims(&before.get("volumeClaimTemplates")) else { return Ok(()) };
    let (was, is) = (claim_terms(&earlier), claim_terms(&spec.claim_templates));
    let without_sizes =
        |terms: &[(_, _, Option<i128>)]| terms.iter().map(|(name, rest, _)| json!([name, rest])).collect::<Vec<_>>();
    if spec.claims.expands && without_sizes(&was) != without_sizes(&is) {
        let problem = "cannot change its names, access modes or storage classes with OnPodRollingUpdate, which only lets claims grow";
        return Err(object.invalid("spec.volumeClaimTemplates", problem));
    }
    let shrinks = was.iter().zip(&is).any(|(was, is)| is.2 < was.2);
    if was != is && (shrinks || !spec.claims.expands) {
        let why = "the change of spec.volumeClaimTemplates reaches only claims that are made from now on";
        plan.warn(Code::NewPodsOnly, format!("{}: {why}", object.name()));
    }
    Ok(())
}

/// Of each template by name: its name, what cannot change in a claim, and its size.
fn claim_terms<'t>(templates: &[(&'t str, &Value)]) -> Vec<(&'t str, Value, Option<i128>)> {
    let terms = |&(name, template): &(&'t str, &Value)| {
        let spec = &template["spec"];
        let size = Quantity::from_json(&spec["resources"]["requests"]["storage"]).ok().map(Quantity::nanos);
        (name, json!([spec["accessModes"], spec["storageClassName"]]), size)
    };
    let mut all: Vec<_> = templates.iter().map(terms).collect();
    all.sort_by_key(|(name, ..)| *name);
    all
}

fn rolling_defaults() -> [(&'static str, Value); 4] {
    [
        ("partition", json!(0)),
        ("maxUnavailable", json!(1)),
        ("minReadySeconds", json!(0)),
        ("podUpdatePolicy", json!("ReCreate")),
    ]
}

/// No manifest owns the defaults, so they are still there after one has changed the type to OnDelete.
fn drop_unused_defaults(set: &mut Value) {
    let (strategy, defaults) = (&set["spec"]["updateStrategy"], rolling_defaults());
    let is_default =
        |(key, value): (&String, &Value)| defaults.iter().any(|(known, default)| known == key && default == value);
    if strategy["type"] == "OnDelete"
        && strategy["rollingUpdate"].as_object().is_some_and(|given| given.iter().all(is_default))
    {
        remove_at(set, &["spec", "updateStrategy", "rollingUpdate"]);
    }
}

fn fill_defaults(object: &Object<'_>, set: &mut Value, plan: &Planning<'_>) -> Result<()> {
    if let Some(template) = set.pointer_mut("/spec/template").filter(|_| plan.options.template_defaults) {
        default_clone_set_template(template);
    }
    for (key, default) in
        [("replicas", json!(1)), ("revisionHistoryLimit", json!(10)), ("podManagementPolicy", json!("OrderedReady"))]
    {
        fill_at(set, &["spec", key], default);
    }
    fill_at(set, &["spec", "updateStrategy", "type"], "RollingUpdate");
    drop_unused_defaults(set);
    if set["spec"]["updateStrategy"]["type"] == "RollingUpdate" {
        for (key, default) in rolling_defaults() {
            fill_at(set, &["spec", "updateStrategy", "rollingUpdate", key], default);
        }
    }
    for key in ["whenDeleted", "whenScaled"].into_iter().filter(|_| object.is_beta() == Ok(true)) {
        fill_at(set, &["spec", "persistentVolumeClaimRetentionPolicy", key], "Retain");
    }
    Ok(())
}
