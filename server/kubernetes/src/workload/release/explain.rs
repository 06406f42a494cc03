//! What a release waits for, in words.

use podplan_planner::{
    Amount, Code, Verdict, Wait, count_of,
    release::{ReleaseState, Running},
    steps::State,
};

use super::Release;
use crate::plan::Planning;

/// Says what the release waits for.
pub fn explain(release: &Release<'_>, state: &ReleaseState, plan: &mut Planning<'_>) {
    let running = match state {
        ReleaseState::Running(running) if !running.is_over => running,
        ReleaseState::Off if !release.object.meta.is_terminating() => {
            return plan.wait(
                Code::RolloutDisabled,
                Verdict::Held,
                "the Rollout is disabled, so updates take no steps",
            );
        }
        _ => return,
    };
    let (steps, position, progress) = (&release.strategy.steps, running.position, &running.progress);
    let (stage, wanted) = (stage(release, running), progress.wanted(running.limit.size));
    let pods = format!("{} of {} available", progress.updated_available.min(wanted), count_of(wanted, "updated pod"));
    plan.summary = format!("{stage}: {pods}");
    let wait = |code, verdict, what: &str| Wait::new(code, verdict, format!("{stage} {what}"));
    plan.waits.push(match (position.state, steps.pause_ends(position)) {
        _ if running.limit.paused_at.is_some() => {
            wait(Code::Paused, Verdict::Held, "is paused; set spec.strategy.paused to false to go on")
        }
        (State::Pausing, None) => {
            let how = "awaits approval; set status.canaryStatus.currentStepState to StepReady";
            wait(Code::StepApproval, Verdict::Held, how)
        }
        (State::Pausing, Some(end)) if end > plan.now => {
            wait(Code::StepPause, Verdict::Held, "has its pods, and pauses before the next").until(end)
        }
        _ if progress.replicas == 0 => wait(Code::StepInProgress, Verdict::Held, "goes on once there are replicas"),
        _ => wait(Code::StepInProgress, Verdict::Progressing, &format!("has {pods}")),
    });
    let last = steps.steps.last().map_or(Amount::ALL, |step| step.size);
    if progress.wanted(last) < progress.replicas && position.state != State::Completed {
        let message = format!("the last step is {last}; after it, all {} pods are updated", progress.replicas);
        plan.warn(Code::LastStepPartial, message);
    }
}

pub fn stage(release: &Release<'_>, running: &Running) -> String {
    match running.position.state {
        State::Completed if running.is_rollback() => "the rollback".to_owned(),
        State::Completed => "the end of the release".to_owned(),
        _ => format!("step {} of {}", running.position.index + 1, release.strategy.steps.steps.len()),
    }
}
