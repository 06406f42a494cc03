//! A Rollout's spec, in either API version.

use podplan_planner::{
    Amount,
    release::Strategy,
    steps::{MOST_STEPS, Step, Steps},
};

use super::schema;
use crate::{
    Result,
    input::{Field, Object},
    kinds,
    plan::Planning,
    resources::Kind,
    workload::{
        handle::Hold,
        release::{WorkloadRef, is_off},
        trial::gates,
    },
};

pub const STYLE: &str = "rollouts.kruise.io/rolling-style";
const ROLLBACK_IN_BATCH: &str = "rollouts.kruise.io/rollback-in-batch";
pub const TRAFFIC_ROUTING: &str = "rollouts.kruise.io/trafficrouting";
/// The controller may read a Rollout in another version than its manifest's.
const PARTITION_STYLE: &str = "in v1alpha1 that takes the annotation rollouts.kruise.io/rolling-style: partition, and in \
                               v1beta1 spec.strategy.canary.enableExtraWorkloadForCanary must be false";

pub struct Spec {
    pub strategy: Strategy,
    pub workload: Driven,
}

/// The kind of the workload and the way to hold it, or what the Rollout asks for that podplan does not do.
type Driven = std::result::Result<(&'static Kind, &'static dyn Hold), String>;

impl Spec {
    pub fn read(rollout: &Object<'_>, plan: &mut Planning<'_>) -> Result<Self> {
        let (spec, is_beta) = (rollout.root()?.get("spec"), rollout.is_beta()?);
        let (strategy, canary) = (spec.get("strategy"), spec.get("strategy.canary"));
        let checked = if is_beta { schema::BETA } else { schema::ALPHA }.check_spec(&spec);
        // No slip in a Rollout may keep its workload from being handed back.
        plan.warn_all(checked.or_else(|invalid| if is_off(rollout) { Ok(Vec::new()) } else { Err(invalid) })?);
        spec.get("disabled").flag()?;

        let workload = driven(rollout, &strategy, is_beta)?;
        let has_steps = workload.is_ok() && !is_off(rollout);
        let steps = if has_steps { read_steps(&canary.get("steps"), is_beta, plan)? } else { Vec::new() };
        let ignored = [
            (spec.get("rolloutID"), "the id is the workload's label rollouts.kruise.io/rollout-id"),
            (canary.get("patchPodTemplateMetadata"), "it is for a canary Deployment"),
        ];
        if has_steps {
            gates::check_steps(rollout, steps.len())?;
            plan.warn_all(ignored.iter().filter(|(field, _)| field.is_set()).map(|(field, why)| field.ignored(why)));
        }
        let failure_threshold = canary.get("failureThreshold").amount()?.unwrap_or(Amount::ZERO);
        Ok(Self {
            strategy: Strategy {
                steps: Steps { steps, failure_threshold },
                is_paused: strategy.get("paused").flag()?,
                is_off: is_off(rollout),
                rolls_back_in_steps: rollout.meta.annotations.get(ROLLBACK_IN_BATCH) == Some("true")
                    && workload.as_ref().is_ok_and(|(_, hold)| hold.rolls_back_in_steps()),
            },
            workload,
        })
    }
}

fn driven(rollout: &Object<'_>, strategy: &Field<'_>, is_beta: bool) -> Result<Driven> {
    let (target, canary, annotations) =
        (WorkloadRef::read(rollout)?, strategy.get("canary"), &rollout.meta.annotations);
    let routes = !canary.get("trafficRoutings").items()?.is_empty()
        || !canary.get("trafficRoutingRef").text()?.is_empty()
        || annotations.get(TRAFFIC_ROUTING).is_some_and(|name| !name.is_empty());
    let is_partitioned = annotations.get(STYLE).is_some_and(|style| style.eq_ignore_ascii_case("partition"));
    let Some((kind, hold)) = kinds::held().find(|(kind, _)| target.is(kind)) else {
        return Ok(Err(format!("this one's workload is no {}", kinds::held_in_words())));
    };
    let features = [
        (strategy.get("blueGreen").is_set(), "this one has spec.strategy.blueGreen"),
        (routes, "this one routes traffic"),
        (hold.has_canary_style() && is_beta && canary.get("enableExtraWorkloadForCanary").flag()?, PARTITION_STYLE),
        (hold.has_canary_style() && !is_beta && !is_partitioned, PARTITION_STYLE),
    ];
    Ok(features
        .into_iter()
        .find(|(applies, _)| *applies)
        .map_or(Ok((kind, hold)), |(_, feature)| Err(feature.to_owned())))
}

fn read_steps(list: &Field<'_>, is_beta: bool, plan: &mut Planning<'_>) -> Result<Vec<Step>> {
    let items = list.items()?;
    if !(1..=MOST_STEPS).contains(&items.len()) {
        return Err(
            list.invalid(format!("must list steps, such as {{replicas: \"20%\"}}, up to the limit of {MOST_STEPS}"))
        );
    }
    let mut steps: Vec<Step> = Vec::new();
    for item in &items {
        let (replicas, weight) = (item.get("replicas"), item.get("weight"));
        let is_weighted = !is_beta && !replicas.is_set() && weight.is_set();
        let (field, size) =
            if is_weighted { (&weight, weight.count()?.map(Amount::percent)) } else { (&replicas, replicas.amount()?) };
        let size = Step::check_size(size, steps.last()).map_err(|rule| field.mistaken(rule))?;
        for key in ["weight", "traffic", "matches", "requestHeaderModifier"] {
            // A weight that stands for the size is converted to a share of the traffic too.
            let is_size = if key == "weight" { is_weighted } else { item.get(key).value() == replicas.value() };
            if item.get(key).is_set() && !is_size {
                plan.warn_all([item.get(key).ignored("the Rollout routes no traffic")]);
            }
        }
        steps.push(Step { size, pause_seconds: item.get("pause.duration").count()? });
    }
    Ok(steps)
}
