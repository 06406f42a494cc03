//! Rollout as a custom kind: what is refused when one is applied.

use podplan_planner::Code;
use serde_json::{Value, json};

use super::{
    conversion, schema,
    spec::{Spec, Unsupported},
};
use crate::{
    Result,
    custom::{Definition, Review},
    input::Object,
    plan::{Listing, Planning, set_at},
    resources::ROLLOUT,
    workload::{
        conditions,
        release::{
            WorkloadRef,
            status::{self, CANARY},
        },
        traffic::{ledger, routing::Routing},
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
    let spec = Spec::read(object, plan)?;
    match &spec.workload {
        Err(Unsupported::Field(invalid)) => return Err(invalid.clone()),
        Err(unsupported) => plan.warn(Code::Unsupported, format!("{}: {unsupported}", object.name())),
        Ok(_) => spec.warn_of_provider(object, plan),
    }
    stored.map_or(Ok(()), |stored| check_change(object, &spec, stored, plan))?;
    let field = if object.is_beta()? { "spec.workloadRef" } else { "spec.objectRef.workloadRef" };
    let has_same_target = |other: &Object<'_>| WorkloadRef::read(other).map(|theirs| theirs.is_same(&target));
    let is_running = |stored: &&Object<'_>| status::read(stored).is_ok_and(|status| status.is_running);
    if stored.filter(is_running).is_some_and(|stored| has_same_target(stored) == Ok(false)) {
        return Err(object.invalid(field, "cannot be changed during a release, because its workload would stay held"));
    }
    plan.require_leniently(Listing::of(&ROLLOUT, &object.meta.namespace));
    let mut others = Vec::from_iter(plan.objects.in_namespace(&ROLLOUT, &object.meta.namespace)).into_iter();
    let is_another = |other: &Object<'_>| other.meta.name != object.meta.name && !other.meta.is_terminating();
    if let Some(rival) = others.clone().find(|other| is_another(other) && has_same_target(other) == Ok(true)) {
        return Err(
            object.invalid(field, format!("names the workload of {}; a workload can have only one", rival.name()))
        );
    }
    let Some(own) = spec.routing.as_ref().filter(|own| own.shared.is_empty() && !spec.strategy.is_off) else {
        return Ok(());
    };
    let clashes = |theirs: Routing| theirs.service == own.service || own.shares_a_route(&theirs);
    let routing_of =
        |other: &Object<'_>| Spec::read(other, &mut plan.aside()).ok().filter(|it| !it.strategy.is_off)?.routing;
    let is_new = stored.and_then(routing_of).is_none_or(|before| !before.has_same_objects(own));
    others.find(|other| is_new && is_another(other) && routing_of(other).is_some_and(clashes)).map_or(Ok(()), |rival| {
        Err(object.invalid(
            "spec.strategy",
            format!("names a Service or a route of {}; each can have only one", rival.name()),
        ))
    })
}

/// A release keeps its style and its routes, so an edit of them would only seem to work.
fn check_change(object: &Object<'_>, spec: &Spec, stored: &Object<'_>, plan: &Planning<'_>) -> Result<()> {
    let Some(before) =
        Spec::read(stored, &mut plan.aside()).ok().filter(|it| it.workload.is_ok() && !spec.strategy.is_off)
    else {
        return Ok(());
    };
    let is_stepping = conditions::find(&stored.status(), status::PROGRESSING)
        .is_some_and(|it| it["status"] == "True" && it["reason"] != super::status::ABORTED);
    let is_rerouted = ledger::read(stored).iter().any(|entry| {
        let is_same =
            |routing: &Option<Routing>| routing.as_ref().is_some_and(|it| it.has_same_objects(&entry.routing));
        is_same(&before.routing) && !is_same(&spec.routing)
    });
    match (is_stepping && before.strategy.style != spec.strategy.style, is_rerouted) {
        (true, _) => {
            Err(object.invalid("spec.strategy", "cannot change its style during a release; finish or abort that first"))
        }
        (_, true) => Err(object.invalid(
            "spec.strategy",
            "cannot name other routes while a release uses them; finish or abort that first",
        )),
        _ => Ok(()),
    }
}
