//! Where a release stands and goes next, whatever the kind of its workload.

use podplan_planner::{
    Amount, Code, Time, Verdict, Wait, count_of,
    steps::{Position, Progress, State},
};

use super::{Release, order::Order, spec::OWN_HASH};
use crate::plan::Planning;

/// A workload, as much of it as a release reads.
pub struct Workload<'w> {
    /// The hash of its template's revision.
    pub revision: &'w str,
    /// The revision that a release beginning now would go back to.
    pub stable: &'w str,
    pub progress: Progress,
    pub is_held: bool,
    pub has_old_pods: bool,
    /// OpenKruise's hold shows that its steps are about this revision, which its status may not say yet.
    pub is_being_stepped: bool,
    pub order: Option<Order>,
}

pub enum Course {
    /// There is no workload for this Rollout to drive.
    Absent,
    /// The workload's own controller must act first.
    Unknown,
    Off,
    /// No release is under way. `succeeded` is set if one has just ended.
    Idle {
        succeeded: Option<bool>,
    },
    Running(Running),
}

pub struct Running {
    pub position: Position,
    pub order: Order,
    pub stable: String,
    pub progress: Progress,
    /// The revision is not the one that the status was about.
    pub is_fresh: bool,
    /// Every pod has the revision, so the workload is handed back.
    pub is_over: bool,
}

impl Course {
    /// What the workload is held to, if it is to be held.
    pub fn order(&self) -> Option<&Order> {
        match self {
            Self::Running(running) if !running.is_over => Some(&running.order),
            _ => None,
        }
    }
}

impl Running {
    pub fn is_rollback(&self) -> bool {
        self.order.revision == self.stable
    }
}

pub fn decide(release: &Release<'_>, workload: &Workload<'_>, now: Time) -> Course {
    let Release { spec, stored, .. } = release;
    if spec.is_off {
        return Course::Off;
    }
    let is_foreign = !stored.steps_hash.starts_with(OWN_HASH);
    let is_same =
        stored.revision == workload.revision || (is_foreign && stored.is_running && workload.is_being_stepped);
    // Scaling can take away the old pods before the Rollout has seen the hold.
    let is_held = workload.is_held && (stored.is_running || workload.stable != workload.revision);
    if !workload.has_old_pods && !is_held {
        let is_success = !stored.is_cancelling && stored.stable != workload.revision;
        return Course::Idle { succeeded: stored.is_running.then_some(is_success) };
    }

    let stable = match stored.position.state {
        _ if !stored.is_running || stored.stable.is_empty() => workload.stable,
        // A revision that has passed every step, and runs, is the one to fall back on.
        State::Completed if !is_same && stored.has_ready_pods && stored.stable != workload.revision => stored.revision,
        _ => stored.stable,
    };
    let is_rollback = stable == workload.revision;
    let earlier = workload.order.as_ref().filter(|order| order.revision == workload.revision);
    let head_start = if is_rollback && spec.rolls_back_in_steps { workload.progress.updated } else { 0 };
    let recorded = workload.order.as_ref().map(|order| order.most_replicas);
    let progress = Progress {
        head_start: earlier.map_or(head_start, |order| order.head_start),
        most_replicas: recorded.unwrap_or(workload.progress.most_replicas).max(workload.progress.replicas),
        ..workload.progress
    };
    let released = earlier.map_or(Amount::Pods(progress.updated), Order::size);

    let is_cancelled = is_rollback && !spec.rolls_back_in_steps;
    let was_approved =
        is_same && !stored.is_running && stored.has_succeeded && progress.updated > 0 && !workload.is_held;
    let is_paused = spec.is_paused && !is_cancelled;
    let goes_on = is_same && stored.is_running;
    let position = match stored.position {
        done @ Position { state: State::Completed, .. } if goes_on => done,
        position if is_cancelled || was_approved => Position { state: State::Completed, since: now, ..position },
        position if goes_on && is_paused => position,
        _ if is_paused => Position::start_of(0, now),
        _ if goes_on => spec.steps.advance(redirected(release, released, &progress, now), &progress, now),
        _ => spec.steps.advance(Position::start_of(0, now), &progress, now),
    };

    // Steps that are edited during a pause take effect after it.
    let size = earlier.filter(|_| is_paused).map_or_else(|| spec.steps.size_at(position), Order::size);
    let went_back = goes_on && stored.jump.is_some() && progress.wanted(size) < progress.wanted(released);
    let order = Order {
        revision: workload.revision.to_owned(),
        size: size.to_string(),
        head_start: progress.head_start,
        most_replicas: progress.most_replicas,
        paused_at: is_paused.then(|| earlier.and_then(|order| order.paused_at).unwrap_or(progress.updated)),
        steps_back: went_back || earlier.is_some_and(|order| order.steps_back),
        is_recreating: false,
    };
    // The status says so first, since only it tells a CloneSet that has been handed back from one not yet held.
    let is_over = goes_on && stored.position.state == State::Completed && !workload.has_old_pods;
    Course::Running(Running { position, order, stable: stable.to_owned(), progress, is_fresh: !goes_on, is_over })
}

/// The stored position, after a jump or an edit of the steps.
fn redirected(release: &Release<'_>, released: Amount, progress: &Progress, now: Time) -> Position {
    let (steps, stored) = (&release.spec.steps, &release.stored);
    if let Some(index) = stored.jump.filter(|&index| index <= steps.last()) {
        return Position::start_of(index, now);
    }
    let is_edited = stored.steps_hash.starts_with(OWN_HASH) && stored.steps_hash != release.spec.hash();
    if !is_edited && stored.position.index <= steps.last() {
        return Position { since: stored.since.unwrap_or(now), ..stored.position };
    }
    let (index, full) = (stored.position.index, progress.at_full_size());
    // An edit of the current step's size alone asks for that many pods.
    let is_resized = release.spec.hash_with(index, released) == stored.steps_hash;
    let start =
        Position::start_of(if is_resized { index } else { steps.after_edit(index, full.wanted(released), &full) }, now);
    // More may be released than the last step asks for, if that has ended and the status is yet to say so.
    let is_unchanged = start.index == index && full.wanted(steps.size_at(start)) <= full.wanted(released);
    if is_unchanged { stored.position } else { start }
}

/// Says what the release waits for.
pub fn explain(release: &Release<'_>, course: &Course, plan: &mut Planning<'_>) {
    let running = match course {
        Course::Running(running) if !running.is_over => running,
        Course::Off if !release.object.meta.is_terminating() => {
            return plan.wait(
                Code::RolloutDisabled,
                Verdict::Held,
                "the Rollout is disabled, so updates take no steps",
            );
        }
        _ => return,
    };
    let (steps, position, progress) = (&release.spec.steps, running.position, &running.progress);
    let (stage, wanted) = (stage(release, running), progress.wanted(running.order.size()));
    let pods = format!("{} of {} available", progress.updated_available.min(wanted), count_of(wanted, "updated pod"));
    plan.summary = format!("{stage}: {pods}");
    let wait = |code, verdict, what: &str| Wait::new(code, verdict, format!("{stage} {what}"));
    plan.waits.push(match (position.state, steps.pause_ends(position)) {
        _ if running.order.paused_at.is_some() => {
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
        _ => format!("step {} of {}", running.position.index + 1, release.spec.steps.steps.len()),
    }
}
