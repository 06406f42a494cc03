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
        let mut state = decide(strategy, status, &Observed { progress, stable, ..workload.clone() }, course, now);
        if let ReleaseState::Running(running) = &mut state {
            heed_gates(strategy, running, (gates, trial), workload, trial.watch(gates, now).is_some());
        }
        state
    };
    // Whatever its stable revision turns out to be, a new trial has passed no check.
    let unproved = Trial { revision: workload.revision.to_owned(), is_gated: true, ..Trial::default() };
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
    let state = under(&judgement.trial);
    let is_ending = |running: &Running| running.position.state == State::Completed && !running.is_rollback();
    if stage.is_settled && state.holding().is_some_and(is_ending) {
        judgement.waits.extend(judgement.trial.watch(gates, now));
    }
    (state, judgement)
}

/// A check without data keeps more pods from the revision. The release ends only once the last ones have passed too.
fn heed_gates(
    strategy: &Strategy,
    running: &mut Running,
    (gates, trial): (&Gates, &Trial),
    workload: &Observed<'_>,
    is_watched: bool,
) {
    if gates.is_empty() || running.course != Course::Steps || running.is_rollback() || trial.is_passed() {
        return;
    }
    let lacks_data = trial.lacks_data();
    if lacks_data {
        let earlier = workload.limit.as_ref().filter(|it| it.revision == workload.revision).and_then(|it| it.capped_at);
        running.limit.capped_at = Some(earlier.unwrap_or(0).max(running.progress.updated));
    }
    let is_proved = running.progress.replicas == 0 || (running.is_settled(&strategy.steps) && !is_watched);
    running.is_over &= is_proved && !lacks_data;
}

fn stage(strategy: &Strategy, running: &Running) -> Stage {
    let Running { position, progress, limit, .. } = running;
    let is_past_the_steps = position.state == State::Completed;
    Stage {
        step: if is_past_the_steps { strategy.steps.steps.len() } else { position.index },
        is_settled: running.is_settled(&strategy.steps),
        is_paused: limit.paused_at.is_some() || progress.replicas == 0,
        is_last: false,
    }
}
