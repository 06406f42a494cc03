//! What is news about a release, compared with its recorded status.

use super::{Course, ReleaseState, Running, Status, Strategy};
use crate::{Code, Event, count_of, steps::State};

/// They hold once the status has been written.
pub fn events(strategy: &Strategy, status: &Status<'_>, state: &ReleaseState) -> Vec<Event> {
    match state {
        ReleaseState::Idle { succeeded: Some(succeeded) } => {
            let outcome = if *succeeded { "is complete" } else { "was cancelled" };
            vec![Event::new(Code::ReleaseEnded, format!("the release {outcome}"))]
        }
        ReleaseState::Running(running) if running.course == Course::Steps && running.limit.paused_at.is_none() => {
            of_step(strategy, status, running)
        }
        _ => Vec::new(),
    }
}

fn of_step(strategy: &Strategy, status: &Status<'_>, running: &Running) -> Vec<Event> {
    let Running { position, limit, progress, .. } = running;
    let step = format!("step {} of {} of revision {}", position.index + 1, strategy.steps.steps.len(), limit.revision);
    let event = |code, what: String| Event {
        value: Some((position.index + 1) as f64),
        ..Event::new(code, format!("{step} {what}"))
    };
    let is_new = running.is_fresh || status.position.index != position.index;
    let mut events = Vec::new();
    if is_new && position.state != State::Completed {
        let pods = count_of(progress.wanted(limit.size), "pod");
        let split = strategy.splits.get(position.index).copied().flatten();
        let traffic = split.map(|split| format!(" (traffic: {split})")).unwrap_or_default();
        events.push(event(Code::StepStarted, format!("begins, and updates {pods} of {}{traffic}", progress.replicas)));
    }
    if position.state == State::Pausing && (is_new || status.position.state != State::Pausing) {
        let pause = if strategy.steps.pause_ends(*position).is_some() { "pauses" } else { "awaits approval" };
        events.push(event(
            Code::StepReached,
            format!("has {} available, and {pause}", count_of(progress.updated_available, "pod")),
        ));
    }
    events
}
