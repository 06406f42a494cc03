//! Health gates as users write them: settings by name, which on an object are `podplan/` annotations.

use std::collections::BTreeMap;

use podplan_planner::{
    Amount,
    steps::MOST_STEPS,
    trial::{Check, Gates, Range},
};

use super::query;
use crate::{
    Result,
    input::{Object, suggestion},
    options::ANNOTATION_PREFIX,
    resources::ROLLOUT,
};

const DEADLINE: &str = "abort-on-deadline";
const FAILING_PODS: &str = "abort-after-failing-pods";
const RESTARTS: &str = "abort-after-restarts";
const WATCH: &str = "watch-pods-for";
pub const WITHOUT_METRICS: [&str; 4] = [DEADLINE, FAILING_PODS, RESTARTS, WATCH];
const CHECK: &str = "check.";
pub const CHECK_FIELDS: [&str; 7] = ["query", "min", "max", "interval", "count", "failure-limit", "steps"];
pub const DEFAULT_DEADLINE_SECONDS: u32 = 600;
const DEFAULT_INTERVAL_SECONDS: u32 = 60;
const MOST_CHECKS: usize = 20;

/// The name of a setting, and the rest of a sentence that starts with it.
pub type Fault = (String, String);
type Parsed<T> = std::result::Result<T, String>;

pub fn is_gate(name: &str) -> bool {
    WITHOUT_METRICS.contains(&name) || name.starts_with(CHECK)
}

fn settings<'o>(object: &'o Object<'_>) -> impl Iterator<Item = (&'o str, &'o str)> {
    let annotations = &object.meta.annotations;
    let setting =
        |key: &'o str| Some((key.strip_prefix(ANNOTATION_PREFIX).filter(|name| is_gate(name))?, annotations.get(key)?));
    annotations.keys().filter_map(setting)
}

pub fn has_any(object: &Object<'_>) -> bool {
    settings(object).next().is_some()
}

/// The gates that an object's annotations set. `workload` gives the deadline its default.
pub fn of(object: &Object<'_>, workload: &Object<'_>) -> Result<Gates> {
    if !has_any(object) {
        return Ok(Gates::default());
    }
    let stated = workload.root()?.get("spec.progressDeadlineSeconds").count().ok().flatten();
    let steps = if object.is(&ROLLOUT) { MOST_STEPS } else { 0 };
    parse(settings(object), stated.unwrap_or(DEFAULT_DEADLINE_SECONDS), steps).map_err(|fault| invalid(object, fault))
}

/// Refuses a check of a step that the Rollout does not have, which would never run.
pub fn check_steps(rollout: &Object<'_>, steps: usize) -> Result<()> {
    parse(settings(rollout), 0, steps).map(drop).map_err(|fault| invalid(rollout, fault))
}

/// For a kind that has no revisions to try.
pub fn refuse_any(object: &Object<'_>) -> Result<()> {
    let problem = "belongs on a Rollout, a workload or a SidecarSet";
    settings(object).next().map_or(Ok(()), |(name, _)| Err(invalid(object, (name.to_owned(), problem.to_owned()))))
}

fn invalid(object: &Object<'_>, (name, problem): Fault) -> crate::Invalid {
    object.invalid(format!("metadata.annotations[{:?}]", format!("{ANNOTATION_PREFIX}{name}")), problem)
}

/// `steps` is how many there are for a check to name.
pub fn parse<'s>(
    settings: impl Iterator<Item = (&'s str, &'s str)>,
    usual_deadline: u32,
    steps: usize,
) -> std::result::Result<Gates, Fault> {
    let (mut gates, mut checks) = (Gates::default(), BTreeMap::<&str, Check>::new());
    for (name, value) in settings {
        let outcome = match (name, name.strip_prefix(CHECK).and_then(|rest| rest.rsplit_once('.'))) {
            (DEADLINE, _) => deadline(value, usual_deadline)
                .map(|seconds| (gates.deadline_seconds, gates.waives_deadline) = (seconds, seconds.is_none())),
            (FAILING_PODS, _) => pods(value).map(|amount| gates.failing_pods = Some(amount)),
            (RESTARTS, _) => count(value, 1).map(|restarts| gates.restarts = Some(restarts)),
            (WATCH, _) => seconds(value).map(|seconds| gates.watch_seconds = Some(seconds)),
            (_, Some(_)) if checks.len() > MOST_CHECKS => Err(format!("is above the limit of {MOST_CHECKS} checks")),
            (_, Some((check, field))) if !check.is_empty() => {
                set(checks.entry(check).or_insert_with(|| blank(check)), field, value, steps)
            }
            _ if name.starts_with(CHECK) => {
                Err("must be written check.NAME.FIELD, such as check.errors.query".to_owned())
            }
            _ => Err(format!("is not a gate; {}", suggestion(name, &WITHOUT_METRICS))),
        };
        outcome.map_err(|problem| (name.to_owned(), problem))?;
    }
    gates.checks = checks.into_values().collect();
    gates.checks.iter().enumerate().try_for_each(|(position, check)| check_whole(check, position))?;
    Ok(gates)
}

fn blank(name: &str) -> Check {
    Check {
        name: name.to_owned(),
        query: String::new(),
        range: Range::default(),
        interval_seconds: DEFAULT_INTERVAL_SECONDS,
        count: 1,
        failure_limit: 0,
        steps: Vec::new(),
    }
}

fn set(check: &mut Check, field: &str, value: &str, steps: usize) -> Parsed<()> {
    match field {
        "query" => check.query = query::check(value.trim())?.to_owned(),
        "min" => check.range.min = Some(number(value)?),
        "max" => check.range.max = Some(number(value)?),
        "interval" => check.interval_seconds = seconds(value)?,
        "count" => check.count = count(value, 1)?,
        "failure-limit" => check.failure_limit = count(value, 0)?,
        "steps" => check.steps = value.split(',').take(MOST_STEPS).map(|it| step(it, steps)).collect::<Parsed<_>>()?,
        _ => return Err(format!("is not a field of a check; {}", suggestion(field, &CHECK_FIELDS))),
    }
    Ok(())
}

fn check_whole(check: &Check, position: usize) -> std::result::Result<(), Fault> {
    let (field, problem) = match check.range {
        _ if position == MOST_CHECKS => ("query", format!("is above the limit of {MOST_CHECKS} checks")),
        _ if check.query.is_empty() => ("query", "is required".to_owned()),
        Range { min: None, max: None } => ("max", "or min is required, or the check could never fail".to_owned()),
        Range { min: Some(min), max: Some(max) } if min > max => ("min", format!("must be at most the max, {max}")),
        _ => return Ok(()),
    };
    Err((format!("{CHECK}{}.{field}", check.name), problem))
}

fn mistaken(rule: &str, value: &str) -> String {
    format!("must be {rule}; it is {value:.40?}")
}

fn deadline(value: &str, usual: u32) -> Parsed<Option<u32>> {
    match value.to_lowercase().parse::<bool>() {
        Ok(is_on) => Ok(is_on.then_some(usual)),
        Err(_) => seconds(value).map(Some).map_err(|_| mistaken("\"true\", or a time such as \"10m\"", value)),
    }
}

fn seconds(value: &str) -> Parsed<u32> {
    let duration = || value.parse::<jiff::SignedDuration>().ok()?.as_secs().try_into().ok();
    let seconds = value.parse().ok().or_else(duration).filter(|&seconds| seconds > 0);
    seconds.ok_or_else(|| mistaken("a time of at least a second, such as \"30s\" or \"5m\"", value))
}

fn pods(value: &str) -> Parsed<Amount> {
    let is_reachable = |amount: &Amount| !amount.is_zero() && !amount.exceeds(Amount::ALL);
    value
        .parse()
        .ok()
        .filter(is_reachable)
        .ok_or_else(|| mistaken("a number above 0, or a percentage of the new pods", value))
}

fn count(value: &str, least: u32) -> Parsed<u32> {
    value
        .parse()
        .ok()
        .filter(|&count| count >= least)
        .ok_or_else(|| mistaken(&format!("a whole number from {least} up"), value))
}

fn number(value: &str) -> Parsed<f64> {
    value
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .ok_or_else(|| mistaken("a number, such as \"0.01\"", value))
}

fn step(value: &str, steps: usize) -> Parsed<usize> {
    if steps == 0 {
        return Err("needs steps, so it belongs on a Rollout".to_owned());
    }
    let number = value.trim().parse::<usize>().ok().filter(|number| (1..=steps).contains(number));
    number.map(|number| number - 1).ok_or_else(|| mistaken(&format!("steps from 1 to {steps}, such as \"1,2\""), value))
}
