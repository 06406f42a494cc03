//! A release's next move, for a workload that owns its pods itself.

use podplan_planner::{
    Code, Verdict,
    release::{ReleaseState, Running},
};

use super::{
    Release, Subject, hold,
    limit::{self, LIMIT},
    observe::{self, Standing},
};
use crate::{
    Result,
    input::Object,
    plan::{After, Draft, Planning, Write},
    resources::Kind,
    workload::{revisions::hash_of, trial::Minutes},
};

/// The means by which a release keeps one workload within a step.
pub trait Lever<'a> {
    fn kind(&self) -> &'static Kind;

    /// Whether the workload's strategy lets it take steps.
    fn is_movable(&self) -> bool;

    /// As [`Subject::goes_by_ordinal`].
    fn goes_by_ordinal(&self) -> bool {
        false
    }

    /// Edits the workload for the step, and says what that does.
    fn hold(&self, running: &Running, standing: &Standing<'a>, draft: &mut Draft) -> Result<String>;

    /// Does what the workload's own controller will not. `is_stored`: the hold needs no write.
    fn assist(
        &self,
        running: &Running,
        standing: &Standing<'a>,
        is_stored: bool,
        plan: &mut Planning<'a>,
    ) -> Result<()>;

    fn hand_back(&self, draft: &mut Draft);
}

/// Returns the release's state, and the write that hands the workload back.
pub fn step<'a>(
    release: &Release<'a>,
    (workload, standing): (&'a Object<'a>, &Standing<'a>),
    lever: &impl Lever<'a>,
    rollout: &mut Draft,
    plan: &mut Planning<'a>,
) -> Result<(ReleaseState, After)> {
    let secured = release.secure(rollout, plan);
    if observe::is_behind(release, workload, standing, plan)? {
        return Ok((ReleaseState::Unknown, After::Nothing));
    }
    let (observed, unavailable) = observe::observe(workload, standing, plan);
    let pods_of = |hash: &str| standing.pods.iter().copied().filter(|pod| hash_of(pod) == hash).collect();
    let (state, minutes) = if lever.is_movable() || release.strategy.is_off {
        let versions = (standing.revision, &standing.pods[..]);
        release.decide(
            Subject {
                object: workload,
                observed: observed.clone(),
                pods_of: &pods_of,
                versions,
                leaving: &[],
                goes_by_ordinal: lever.goes_by_ordinal(),
            },
            (rollout, secured),
            plan,
        )?
    } else {
        plan.wait(Code::ManualUpdate, Verdict::Held, format!("{} is OnDelete, so it takes no steps", workload.name()));
        let idle = ReleaseState::Idle { succeeded: release.status.is_running.then_some(false) };
        let is_clear = matches!(release.wind_down(rollout, plan)?, ReleaseState::Absent);
        (if is_clear { idle } else { ReleaseState::Unknown }, Minutes::default())
    };
    let (mut draft, mut handed_back) = (Draft::of(lever.kind(), workload)?, After::Nothing);
    if let Some(running) = state.holding() {
        hold::mark(&mut draft.body, release.object);
        draft.set_annotation(LIMIT, &limit::text(&running.limit));
        let effect = lever.hold(running, standing, &mut draft)?;
        let write =
            Write::new(Code::WorkloadHeld, format!("{} {effect}", super::explain::stage(&release.strategy, running)));
        let held = minutes.write(workload, &mut draft, Some(write.after([secured])), plan);
        lever.assist(running, standing, held == After::Nothing, plan)?;
        plan.waits.extend(unavailable);
    } else if observed.is_held && release.hands_back(&state, plan) {
        lever.hand_back(&mut draft);
        hold::unmark(&mut draft.body, workload);
        handed_back =
            minutes.write(workload, &mut draft, Some(Write::new(Code::WorkloadReleased, "the release is over")), plan);
    } else {
        minutes.write(workload, &mut draft, None, plan);
    }
    if !lever.kind().is_openkruise() && !release.object.meta.is_terminating() {
        observe::explain_native(workload, standing, (state.holding().is_some(), lever.is_movable()), plan)?;
    }
    super::labels::write(release, workload, &state, &pods_of, plan)?;
    Ok((state, handed_back))
}
