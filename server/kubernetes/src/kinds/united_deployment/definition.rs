//! UnitedDeployment as a custom kind: what is refused and what is filled in when one is applied.

use std::collections::BTreeMap;

use podplan_planner::{Amount, Round};
use serde_json::Value;

use super::{
    conversion,
    form::Form,
    render, revisions, schema,
    spec::{Spec, form_of},
};
use crate::{
    Result, cost,
    custom::{Definition, Review, fix_selector, make_scalable},
    input::{Field, Object},
    plan::{Planning, fill_at, items, set_at},
    podspec::{Shape, Unknown, canonical},
    review::check_made,
    workload::{
        fleet::spec::{IMMUTABLE_SELECTOR, check_selector_is_kept, read_claims},
        pod_rules,
    },
};

pub static DEFINITION: Definition = Definition {
    description: "One workload for each subset of the nodes, with the replicas shared out among them.",
    short_names: &["ud"],
    alpha: schema::SPEC,
    beta: schema::SPEC,
    status: schema::STATUS,
    columns: &[
        ["Desired", "integer", ".spec.replicas"],
        ["Current", "integer", ".status.replicas"],
        ["Updated", "integer", ".status.updatedReplicas"],
        ["Ready", "integer", ".status.readyReplicas"],
    ],
    refine: |version| {
        make_scalable(version);
        fix_selector(version, IMMUTABLE_SELECTOR);
    },
    check,
    fill_defaults,
    to_beta: conversion::to_beta,
    to_alpha: conversion::to_alpha,
    markers: &[],
};

/// With a hash, it is the value of a label.
const LONGEST_NAME: usize = 52;

fn check<'a>(review: Review<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let (object, spec) = (review.object, Spec::read(review.object, plan)?);
    if object.meta.name.len() > LONGEST_NAME {
        return Err(object.invalid(
            "metadata.name",
            format!("must be at most {LONGEST_NAME} characters, to fit in its pods' revision label"),
        ));
    }
    check_selector_is_kept(review)?;
    check_template(&spec, plan)?;
    check_sizes(object, &spec)?;
    render::check(object, &spec, |workload, plan| check_workload(object, spec.form, workload, plan), plan)?;
    review.stored.map_or(Ok(()), |stored| check_edit(&spec, stored))
}

fn check_template(spec: &Spec<'_>, plan: &Planning<'_>) -> Result<()> {
    let (labels, replicas) = (spec.given.get("metadata.labels"), spec.given.get("spec.replicas"));
    let partition = spec.given.get("spec.updateStrategy.rollingUpdate.partition");
    if let Some(unmet) =
        cost::unmet_by_template(&spec.selector, &labels, plan.allowance)?.filter(|_| spec.form != Form::CloneSet)
    {
        return Err(labels.invalid(format!("must match spec.selector, which requires {unmet}")));
    }
    if replicas.is_set() && spec.form != Form::CloneSet {
        return Err(replicas.invalid("must be left out; the UnitedDeployment gives each workload its size"));
    }
    if partition.is_set() && spec.form.has_ordinals() {
        return Err(partition.invalid("must be left out; give spec.updateStrategy.manualUpdate.partitions"));
    }
    Ok(())
}

/// Plans make the best of sizes that do not add up, since scaling is not reviewed.
fn check_sizes(object: &Object<'_>, spec: &Spec<'_>) -> Result<()> {
    let (list, replicas) = (object.root()?.get("spec.topology.subsets"), spec.replicas);
    let total =
        |round| spec.subsets.iter().filter_map(|it| it.exact).map(|it| u64::from(it.of(replicas, round))).sum::<u64>();
    let (least, most) = (total(Round::Down), total(Round::Up));
    if least > replicas.into() || (most < replicas.into() && spec.subsets.iter().all(|subset| subset.exact.is_some())) {
        return Err(list.invalid(format!(
            "ask for {} replicas, and spec.replicas is {replicas}",
            least.max(most.min(replicas.into()))
        )));
    }
    if spec.subsets.iter().all(|subset| subset.max.is_some()) {
        return Err(list.invalid("must have one subset without maxReplicas, for the pods that the others do not take"));
    }
    let is_inverted = |min: Amount, max: Amount| min.of(replicas, Round::Nearest) > max.of(replicas, Round::Nearest);
    let inverted = spec.subsets.iter().find(|it| it.min.zip(it.max).is_some_and(|(min, max)| is_inverted(min, max)));
    inverted.map_or(Ok(()), |subset| Err(subset.field.get("minReplicas").mistaken("must not be above maxReplicas")))
}

fn check_workload(united: &Object<'_>, form: Form, workload: &Value, plan: &mut Planning<'_>) -> Result<()> {
    if form.definition().is_some() {
        let mut named = workload.clone();
        set_at(&mut named, &["metadata", "name"], "workload");
        return check_made(&named, plan);
    }
    let name = united.name();
    let spec = Field::root(&name, workload).get("spec");
    form.schema().check(&spec, Unknown::All)?;
    pod_rules::check_claims(&spec.get("volumeClaimTemplates"))?;
    pod_rules::check_complete(
        &spec.get("template"),
        read_claims(&spec.get("volumeClaimTemplates"))?.into_iter().map(|(name, _)| name),
    )
}

fn check_edit(spec: &Spec<'_>, stored: &Object<'_>) -> Result<()> {
    let Ok(before) = stored.value().map(|stored| &stored["spec"]) else { return Ok(()) };
    let earlier: BTreeMap<_, _> =
        items(&before["topology"]["subsets"]).iter().map(|it| (it["name"].as_str(), it)).collect();
    let nodes = |subset: &Value| {
        let tolerations: Vec<_> =
            items(&subset["tolerations"]).iter().map(|it| canonical(Shape::Toleration, it)).collect();
        (canonical(Shape::NodeSelectorTerm, &subset["nodeSelectorTerm"]), tolerations)
    };
    for subset in &spec.subsets {
        if earlier.get(&Some(subset.name)).zip(subset.field.value()).is_some_and(|(old, new)| nodes(old) != nodes(new))
        {
            return Err(subset.field.invalid("cannot change its nodeSelectorTerm or tolerations; give it another name, and it takes over from the old one"));
        }
    }
    let fixed: &[&str] = match spec.form {
        Form::StatefulSet => &["serviceName", "podManagementPolicy", "volumeClaimTemplates"],
        Form::AdvancedStatefulSet => &["serviceName", "podManagementPolicy"],
        Form::CloneSet | Form::Deployment => &[],
    };
    let Some(earlier) = before["template"].get(spec.form.key()) else { return Ok(()) };
    let [old, new] = [earlier, &spec.template].map(|template| {
        let mut written = revisions::as_go_writes(spec.form, template);
        fill_at(&mut written, &["spec", "podManagementPolicy"], "OrderedReady");
        written
    });
    let changed = fixed.iter().find(|&key| old["spec"][key] != new["spec"][key]);
    changed.map_or(Ok(()), |key| Err(spec.given.get("spec").get(key).invalid("cannot be changed in a StatefulSet")))
}

fn fill_defaults(object: &Object<'_>, united: &mut Value, _: &Planning<'_>) -> Result<()> {
    let form = form_of(&object.root()?.get("spec.template"))?;
    united
        .pointer_mut(&format!("/spec/template/{}", form.key()))
        .into_iter()
        .for_each(|it| revisions::fill_defaults(form, it));
    fill_at(united, &["spec", "revisionHistoryLimit"], 10);
    fill_at(united, &["spec", "updateStrategy", "type"], "Manual");
    // The scale subresource needs the field, and where the subsets give the total it must go on following them.
    if items(&united["spec"]["topology"]["subsets"]).iter().all(|subset| subset["replicas"].is_null()) {
        fill_at(united, &["spec", "replicas"], 1);
    }
    Ok(())
}
