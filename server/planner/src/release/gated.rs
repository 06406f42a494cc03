//! A release together with the trial of its revision.

use super::{Course, Observed, ReleaseState, Running, Status, Strategy, decide};
use crate::{
    Time,
    steps::{Progress, State},
    trial::{Evidence, Gates, Judgement, Ruling, Stage, Trial},
};

/// Finds the step, judges the revision at that step, and goes as far as the judgement allows.
pub fn decide_on_trial(
    (strategy, status): (&Strategy, &Status<'_>),
    workload: &Observed<'_>,
    (gates, stored): (&Gates, Option<&Trial>),
    evidence: &Evidence<'_>,
    now: Time,
) -> (ReleaseState, Judgement) {
    let under = |trial: &Trial| {
        let (unchecked, is_approved) = (trial.unchecked_steps(gates), trial.ruling == Some(Ruling::Approved));
        let progress = Progress { unchecked, is_approved, ..workload.progress };
        let (course, stable) = match trial.stand_in_for(workload.revision) {
            Some(stable) => (Course::Back, stable),
            None if trial.ruling == Some(Ruling::Undone) => (Course::Straight, workload.stable),
            None => (Course::Steps, workload.stable),
        };
        decide(strategy, status, &Observed { progress, stable, ..workload.clone() }, course, now)
    };
    // Whatever its stable revision turns out to be, a new trial has passed no check.
    let unproved = Trial { revision: workload.revision.to_owned(), ..Trial::default() };
    let own = stored.filter(|stored| stored.revision == workload.revision);
    let found = under(own.unwrap_or(&unproved));
    let Some(running) = found.holding() else {
        return (found, Trial::open(stored, workload.revision, workload.revision, now).conclude());
    };
    // An approval that is still in the status is not for the new attempt.
    let (trial, retried) = if status.is_at_start() && status.revision == workload.revision {
        Trial::resume(stored, workload.revision, &running.stable, now)
    } else {
        (Trial::open(stored, workload.revision, &running.stable, now), None)
    };
    let stage = if retried.is_some() { Stage::default() } else { stage(strategy, running) };
    let mut judgement = trial.judge(gates, evidence, stage, now);
    judgement.events.splice(..0, retried);
    (under(&judgement.trial), judgement)
}

fn stage(strategy: &Strategy, running: &Running) -> Stage {
    let Running { position, progress, limit, .. } = running;
    let is_past_the_steps = position.state == State::Completed;
    Stage {
        step: if is_past_the_steps { strategy.steps.steps.len() } else { position.index },
        is_settled: !is_past_the_steps && strategy.steps.has_its_pods(*position, progress),
        is_paused: limit.paused_at.is_some() || progress.replicas == 0,
        is_last: false,
        is_past_the_steps,
    }
}
