//! Rollout as a custom kind: what is refused when one is applied.

use podplan_planner::Code;
use serde_json::{Value, json};

use super::{conversion, schema, spec::Spec};
use crate::{
    Result,
    custom::{Definition, Review},
    input::Object,
    plan::{Listing, Planning, set_at},
    resources::ROLLOUT,
    workload::release::{
        WorkloadRef,
        status::{self, CANARY},
    },
};

pub static DEFINITION: Definition = Definition {
    description: "The steps in which a workload is released.",
    short_names: &["kro"],
    alpha: schema::ALPHA,
    beta: schema::BETA,
    status: schema::STATUS,
    columns: &[
        ["Phase", "string", ".status.phase"],
        ["Step", "integer", ".status.canaryStatus.currentStepIndex"],
        ["State", "string", ".status.canaryStatus.currentStepState"],
    ],
    refine,
    check,
    fill_defaults: |_, _, _| Ok(()),
    to_beta: conversion::to_beta,
    to_alpha: conversion::to_alpha,
    markers: &[],
};

/// Argo CD's health check fails on a Rollout without a `canaryStatus`.
fn refine(version: &mut Value) {
    let canary = json!({
        "description": "The step and its state. Setting currentStepState to StepReady approves a step.",
        "type": "object", "x-kubernetes-preserve-unknown-fields": true, "default": {},
    });
    set_at(version, &["schema", "openAPIV3Schema", "properties", "status", "properties", CANARY], canary);
}

fn check<'a>(Review { object, stored }: Review<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let (target, strategy) = (WorkloadRef::read(object)?, object.root()?.get("spec.strategy"));
    if strategy.get("canary").is_set() == strategy.get("blueGreen").is_set() {
        return Err(strategy.invalid("must have one of canary and blueGreen"));
    }
    if let Err(feature) = Spec::read(object, plan)?.workload {
        plan.warn(Code::Unsupported, format!("{}: {}", object.name(), super::unsupported(&feature)));
    }
    let field = if object.is_beta()? { "spec.workloadRef" } else { "spec.objectRef.workloadRef" };
    let has_same_target = |other: &Object<'_>| WorkloadRef::read(other).map(|theirs| theirs.is_same(&target));
    let is_running = |stored: &&Object<'_>| status::read(stored).is_ok_and(|status| status.is_running);
    if stored.filter(is_running).is_some_and(|stored| has_same_target(stored) == Ok(false)) {
        return Err(object.invalid(field, "cannot be changed during a release, because its workload would stay held"));
    }
    plan.require_leniently(Listing::of(&ROLLOUT, &object.meta.namespace));
    let mut others = plan.objects.in_namespace(&ROLLOUT, &object.meta.namespace);
    let is_another = |other: &Object<'_>| other.meta.name != object.meta.name && !other.meta.is_terminating();
    others.find(|other| is_another(other) && has_same_target(other) == Ok(true)).map_or(Ok(()), |rival| {
        Err(object.invalid(field, format!("names the workload of {}; a workload can have only one", rival.name())))
    })
}
