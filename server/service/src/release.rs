//! Releases and measurements, to and from the contract's messages.

use podplan_api::v1;
use podplan_kubernetes::plan::{Outline, Query};
use podplan_planner::{
    Event, as_count, printable,
    steps::{State, Step},
    trial::{Check, Measurement, Trial},
};

use crate::{
    InvalidRequest, Result,
    answer::{object_ref, reason},
    request::time,
};

const MOST_MEASUREMENTS: usize = 100;

pub fn measurements(given: &[v1::Measurement]) -> Result<Vec<Measurement>> {
    if given.len() > MOST_MEASUREMENTS {
        return Err(InvalidRequest::field("measurements", format!("is above the limit of {MOST_MEASUREMENTS}")));
    }
    let read = |(index, given): (usize, &v1::Measurement)| {
        let required = |field: &str| InvalidRequest::field(format!("measurements[{index}].{field}"), "is required");
        let taken_at = given.taken_at.map(time).ok_or_else(|| required("takenAt"))?;
        let value = match &given.result {
            _ if given.id.is_empty() => return Err(required("id")),
            Some(v1::measurement::Result::Value(value)) => Ok(*value),
            Some(v1::measurement::Result::Error(error)) if !error.is_empty() => Err(error.clone()),
            _ => Err("its query matches no series".to_owned()),
        };
        Ok(Measurement { id: given.id.clone(), taken_at, value })
    };
    given.iter().enumerate().map(read).collect()
}

pub fn query(Query { id, check, promql, range }: Query) -> v1::Query {
    v1::Query { id, check, promql, min: range.min, max: range.max }
}

pub fn event(Event { reason: why, gate, value }: Event) -> v1::Event {
    v1::Event { reason: Some(reason(why)), gate: printable(gate).into_owned(), value }
}

pub fn outline(outline: Outline) -> v1::Release {
    let Outline {
        workload, rollout, revision, stable, progress, trial, checks, steps, position, splits, traffic, ..
    } = outline;
    let step = |(step, traffic): (Step, String)| v1::Step {
        replicas: step.size.to_string(),
        pause_seconds: step.pause_seconds,
        traffic,
    };
    let state = position.map(|position| match position.state {
        State::Upgrading => v1::StepState::Upgrading,
        State::Pausing => v1::StepState::Paused,
        State::Approved => v1::StepState::Approved,
        State::Completed => v1::StepState::Completed,
    });
    v1::Release {
        workload: workload.map(object_ref),
        rollout: rollout.map(object_ref),
        revision: printable(revision).into_owned(),
        stable_revision: printable(stable).into_owned(),
        abort_reason: printable(trial.as_ref().and_then(Trial::abort_reason).unwrap_or_default()).into_owned(),
        replicas: progress.replicas,
        updated: progress.updated,
        updated_available: progress.updated_available,
        steps: steps.into_iter().zip(splits.into_iter().chain(std::iter::repeat(String::new()))).map(step).collect(),
        traffic,
        step: position.map_or(0, |position| as_count(position.index + 1)),
        step_state: state.unwrap_or_default().into(),
        checks: checks.iter().map(|check| check_state(check, trial.as_ref())).collect(),
    }
}

fn check_state(check: &Check, trial: Option<&Trial>) -> v1::CheckState {
    let tally = trial.and_then(|trial| trial.tally(check)).cloned().unwrap_or_default();
    v1::CheckState {
        name: printable(&*check.name).into_owned(),
        passed: tally.passed,
        count: check.count,
        failed: tally.failed,
        failure_limit: check.failure_limit,
        last: printable(tally.last).into_owned(),
    }
}
