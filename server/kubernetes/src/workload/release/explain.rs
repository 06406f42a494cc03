//! What a release waits for, in words.

use podplan_planner::{
    Amount, Code, Verdict, Wait, count_of,
    release::{Course, ReleaseState, Running, Strategy, Style},
    steps::State,
};

use crate::plan::Planning;

/// Says what the release waits for.
pub fn explain(strategy: &Strategy, state: &ReleaseState, plan: &mut Planning<'_>) {
    let Some(running) = state.holding().filter(|running| running.course != Course::Back) else { return };
    let (steps, position, progress) = (&strategy.steps, running.position, &running.progress);
    let (stage, wanted) = (stage(strategy, running), progress.wanted(running.limit.size));
    let pods = format!("{} of {} available", progress.updated_available.min(wanted), count_of(wanted, "updated pod"));
    plan.summary = format!("{stage}: {pods}");
    let has_its_pods = steps.has_its_pods(position, progress);
    let wait = |code, verdict, what: &str| Wait::new(code, verdict, format!("{stage} {what}"));
    plan.waits.push(match (position.state, steps.pause_ends(position)) {
        _ if running.limit.paused_at.is_some() => wait(Code::Paused, Verdict::Held, "is paused"),
        (State::Pausing, None) if has_its_pods => wait(Code::StepApproval, Verdict::Held, "awaits approval"),
        _ if running.awaits_routes(steps) => {
            wait(Code::StepInProgress, Verdict::Progressing, "has its pods, and waits for its routes")
        }
        // The checks' own waits say more.
        (State::Upgrading | State::Approved, _) if has_its_pods && progress.is_unchecked(position.index) => {
            wait(Code::StepInProgress, Verdict::Progressing, "has its pods, and waits for its checks")
        }
        (State::Pausing, Some(end)) if end > plan.now => {
            wait(Code::StepPause, Verdict::Held, "has its pods, and pauses before the next").until(end)
        }
        _ if progress.replicas == 0 => wait(Code::StepInProgress, Verdict::Held, "goes on once there are replicas"),
        _ => wait(Code::StepInProgress, Verdict::Progressing, &format!("has {pods}")),
    });
    let last = steps.steps.last().map_or(Amount::ALL, |step| step.size);
    let is_routed = strategy
        .splits
        .get(position.index)
        .is_some_and(|split| split.is_some_and(|it| it.has_matches || it.weight < 100));
    if is_routed
        && strategy.style == Style::Partition
        && wanted >= progress.replicas
        && position.state != State::Completed
    {
        plan.warn(Code::FieldIgnored, format!("{stage} leaves no old pod, so the new version gets all the traffic"));
    }
    if strategy.style != Style::Canary
        && progress.wanted(last) < progress.replicas
        && position.state != State::Completed
    {
        let message = format!("the last step is {last}; after it, all {} pods are updated", progress.replicas);
        plan.warn(Code::LastStepPartial, message);
    }
}

pub fn stage(strategy: &Strategy, running: &Running) -> String {
    match running.position.state {
        _ if running.course == Course::Back => "the abort".to_owned(),
        State::Completed if running.is_rollback() || running.course == Course::Straight => "the rollback".to_owned(),
        State::Completed => "the end of the release".to_owned(),
        _ => format!("step {} of {}", running.position.index + 1, strategy.steps.steps.len()),
    }
}
