//! A release in steps: where it stands and goes next, whatever the kind of its workload.

mod events;
mod gated;
mod limit;

pub use events::events;
pub use gated::decide_on_trial;
pub use limit::{ReleaseLimit, Style};

use crate::{
    Amount, Time,
    steps::{Position, Progress, State, Steps},
    traffic::Split,
};

/// What the user asks of a release.
#[derive(Clone, Debug, Default)]
pub struct Strategy {
    pub steps: Steps,
    pub style: Style,
    /// What each step routes. Empty without routes.
    pub splits: Vec<Option<Split>>,
    pub is_paused: bool,
    /// Disabled, or being deleted.
    pub is_off: bool,
    pub rolls_back_in_steps: bool,
}

/// What a release has recorded of itself, with the user's approvals and jumps.
#[derive(Clone, Copy, Debug)]
pub struct Status<'a> {
    pub is_running: bool,
    pub is_cancelling: bool,
    pub has_succeeded: bool,
    pub has_ready_pods: bool,
    pub position: Position,
    /// `None`: the status does not say since when it has had its position.
    pub since: Option<Time>,
    /// The step that the user wants to go to, from 0.
    pub jump: Option<usize>,
    pub revision: &'a str,
    pub stable: &'a str,
    /// [`Steps::hash`] of the steps that `position` is about. `None`: another controller wrote the status.
    pub steps_hash: Option<&'a str>,
}

/// A workload, as much of it as a release reads.
#[derive(Clone)]
pub struct Observed<'w> {
    /// The hash of its template's revision.
    pub revision: &'w str,
    /// The revision that a release beginning now would go back to.
    pub stable: &'w str,
    pub progress: Progress,
    pub is_held: bool,
    pub has_old_pods: bool,
    /// OpenKruise's hold shows that its steps are about this revision, which its status may not say yet.
    pub is_being_stepped: bool,
    pub limit: Option<ReleaseLimit>,
}

/// The way that a revision is to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Course {
    Steps,
    /// To every pod, without steps.
    Straight,
    /// Off every pod. The release waits at its first step.
    Back,
}

pub enum ReleaseState {
    /// There is no workload to drive.
    Absent,
    /// The workload's own controller, or the routes, must act first.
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
    pub limit: ReleaseLimit,
    pub stable: String,
    pub progress: Progress,
    /// The revision is not the one that the status was about.
    pub is_fresh: bool,
    /// Every pod has the revision, so the workload is handed back.
    pub is_over: bool,
    pub course: Course,
}

impl Strategy {
    /// Whether old pods still serve after a last step that has as many new ones.
    fn pauses_last(&self) -> bool {
        let is_partial = |split: Split| split.has_matches || split.weight < 100;
        match self.style {
            Style::Partition => false,
            Style::Canary => self.splits.last().copied().flatten().is_some_and(is_partial),
            Style::BlueGreen => true,
        }
    }
}

impl Status<'_> {
    fn is_at_start(&self) -> bool {
        self.is_running && (self.position.index, self.position.state, self.jump) == (0, State::Upgrading, None)
    }

    /// Whether this revision has passed every step.
    pub fn has_released(&self, revision: &str) -> bool {
        let is_over = if self.is_running { self.position.state == State::Completed } else { self.has_succeeded };
        is_over && self.revision == revision
    }
}

impl ReleaseState {
    /// The release, while it holds its workload.
    pub fn holding(&self) -> Option<&Running> {
        match self {
            Self::Running(running) if !running.is_over => Some(running),
            _ => None,
        }
    }
}

impl Running {
    pub fn is_rollback(&self) -> bool {
        self.limit.revision == self.stable
    }

    /// Whether the step has its pods, and its traffic is yet to reach them.
    pub fn awaits_routes(&self, steps: &Steps) -> bool {
        let Self { position, progress, .. } = self;
        position.state == State::Upgrading
            && progress.is_unrouted(position.index)
            && steps.has_its_pods(*position, progress)
    }

    /// Whether the step has its pods and its traffic.
    pub fn is_settled(&self, steps: &Steps) -> bool {
        steps.has_its_pods(self.position, &self.progress) && !self.awaits_routes(steps)
    }
}

pub fn decide(
    strategy: &Strategy,
    status: &Status<'_>,
    workload: &Observed<'_>,
    course: Course,
    now: Time,
) -> ReleaseState {
    if strategy.is_off {
        return ReleaseState::Off;
    }
    // Scaling can take away the old pods before the release has seen the hold.
    let is_held = workload.is_held && (status.is_running || workload.stable != workload.revision);
    if !workload.has_old_pods && !is_held && course != Course::Back {
        let is_success = !status.is_cancelling && status.stable != workload.revision;
        return ReleaseState::Idle { succeeded: status.is_running.then_some(is_success) };
    }
    let release = Release { strategy, status, workload, course, now };
    ReleaseState::Running(if course == Course::Back { release.go_back() } else { release.run() })
}

struct Release<'r> {
    strategy: &'r Strategy,
    status: &'r Status<'r>,
    workload: &'r Observed<'r>,
    course: Course,
    now: Time,
}

impl Release<'_> {
    fn run(&self) -> Running {
        let Self { strategy, status, workload, .. } = self;
        let (earlier, progress, goes_on) = (self.earlier_limit(), self.progress(), self.goes_on());
        let released = earlier.map_or(Amount::Pods(progress.updated), |limit| limit.size);
        let position = self.position(released, &progress);
        // Steps that are edited during a pause take effect after it.
        let paused_size = earlier.filter(|_| self.is_paused()).map(|limit| limit.size);
        let size = paused_size.unwrap_or_else(|| strategy.steps.size_at(position));
        let went_back = goes_on && status.jump.is_some() && progress.wanted(size) < progress.wanted(released);
        let limit = ReleaseLimit {
            revision: workload.revision.to_owned(),
            size,
            head_start: progress.head_start,
            most_replicas: progress.most_replicas,
            paused_at: self.is_paused().then(|| earlier.and_then(|limit| limit.paused_at).unwrap_or(progress.updated)),
            steps_back: went_back || earlier.is_some_and(|limit| limit.steps_back),
            style: strategy.style,
            keeps_old: self.keeps_old(position, &progress),
            stable: if strategy.style == Style::Partition { String::new() } else { self.stable().to_owned() },
            ..ReleaseLimit::default()
        };
        // The end is recorded before the hand-back: without that, a workload that has been handed back would look like
        // one that is yet to be held.
        let is_over = goes_on && status.position.state == State::Completed && !workload.has_old_pods;
        Running {
            position,
            limit,
            stable: self.stable().to_owned(),
            progress,
            is_fresh: !goes_on,
            is_over,
            course: self.course,
        }
    }

    fn go_back(&self) -> Running {
        let (progress, is_fresh) = (Progress { head_start: 0, ..self.progress() }, !self.goes_on());
        let limit = ReleaseLimit {
            revision: self.workload.revision.to_owned(),
            most_replicas: progress.most_replicas,
            steps_back: true,
            style: self.strategy.style,
            ..ReleaseLimit::default()
        };
        let since = self.status.since.filter(|_| self.status.is_at_start() && !is_fresh).unwrap_or(self.now);
        let (position, stable) = (Position::start_of(0, since), self.workload.stable.to_owned());
        Running { position, limit, stable, progress, is_fresh, is_over: false, course: self.course }
    }

    /// In blue-green style the old pods stay after the last step too, until the new ones can take their place.
    fn keeps_old(&self, position: Position, progress: &Progress) -> bool {
        let Self { strategy, workload, .. } = self;
        let is_promoted = workload.limit.is_none()
            || self.earlier_limit().is_some_and(ReleaseLimit::is_promoted)
            || !workload.has_old_pods
            || strategy.steps.has_its_pods(position, progress);
        match strategy.style {
            Style::Partition => false,
            _ if position.state != State::Completed => true,
            Style::Canary => false,
            Style::BlueGreen => !self.is_cancelled() && !is_promoted,
        }
    }

    /// Whether the status is about the workload's revision.
    fn is_same(&self) -> bool {
        let Self { status, workload, .. } = self;
        status.revision == workload.revision
            || (status.steps_hash.is_none() && status.is_running && workload.is_being_stepped)
    }

    fn goes_on(&self) -> bool {
        self.is_same() && self.status.is_running
    }

    fn stable(&self) -> &str {
        let Self { status, workload, .. } = self;
        match status.position.state {
            _ if !status.is_running || status.stable.is_empty() => workload.stable,
            // A revision that has passed every step, and runs, is the one to fall back on.
            State::Completed if !self.is_same() && status.has_ready_pods && status.stable != workload.revision => {
                status.revision
            }
            _ => status.stable,
        }
    }

    fn is_rollback(&self) -> bool {
        self.stable() == self.workload.revision
    }

    fn is_cancelled(&self) -> bool {
        if self.is_rollback() { !self.strategy.rolls_back_in_steps } else { self.course == Course::Straight }
    }

    fn is_paused(&self) -> bool {
        self.strategy.is_paused && !self.is_cancelled()
    }

    fn earlier_limit(&self) -> Option<&ReleaseLimit> {
        self.workload.limit.as_ref().filter(|limit| limit.revision == self.workload.revision)
    }

    fn progress(&self) -> Progress {
        let seen = self.workload.progress;
        let head_start = if self.is_rollback() && self.strategy.rolls_back_in_steps { seen.updated } else { 0 };
        let recorded = self.workload.limit.as_ref().map(|limit| limit.most_replicas);
        Progress {
            head_start: self.earlier_limit().map_or(head_start, |limit| limit.head_start),
            most_replicas: recorded.unwrap_or(seen.most_replicas).max(seen.replicas),
            pauses_last: self.strategy.pauses_last(),
            ..seen
        }
    }

    fn position(&self, released: Amount, progress: &Progress) -> Position {
        let &Self { strategy, status, workload, now, .. } = self;
        let has_ended = self.is_same() && !status.is_running && status.has_succeeded;
        let was_approved = has_ended && progress.updated > 0 && !workload.is_held;
        // The end is stored on the workload first, and the last step's own pods no longer count after that.
        // A first step of all pods that waits for its routes looks the same, but for its cap.
        let was_approved = was_approved || self.earlier_limit().is_some_and(|it| it.is_promoted() && it.allows_all());
        let goes_on = self.goes_on();
        match status.position {
            done @ Position { state: State::Completed, .. } if goes_on => done,
            position if self.is_cancelled() || was_approved => {
                Position { state: State::Completed, since: now, ..position }
            }
            position if goes_on && self.is_paused() => position,
            _ if self.is_paused() => Position::start_of(0, now),
            _ if goes_on => strategy.steps.advance(self.redirected(released, progress), progress, now),
            _ => strategy.steps.advance(Position::start_of(0, now), progress, now),
        }
    }

    /// The recorded position, after a jump or an edit of the steps.
    fn redirected(&self, released: Amount, progress: &Progress) -> Position {
        let (steps, status, now) = (&self.strategy.steps, self.status, self.now);
        if let Some(index) = status.jump.filter(|&index| index <= steps.last()) {
            return Position::start_of(index, now);
        }
        let is_edited = status.steps_hash.is_some_and(|hash| hash != steps.hash());
        if !is_edited && status.position.index <= steps.last() {
            return Position { since: status.since.unwrap_or(now), ..status.position };
        }
        let (index, full) = (status.position.index, progress.at_full_size());
        // An edit of the current step's size alone asks for that many pods.
        let is_resized = status.steps_hash == Some(&steps.hash_with(index, released));
        let start = Position::start_of(
            if is_resized { index } else { steps.after_edit(index, full.wanted(released), &full) },
            now,
        );
        // More may be released than the last step asks for, if that has ended and the status is yet to say so.
        let is_unchanged = start.index == index && full.wanted(steps.size_at(start)) <= full.wanted(released);
        if is_unchanged { status.position } else { start }
    }
}
