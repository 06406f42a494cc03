//! A release whose steps all await approval, under scaling, a pause, a further template and plans that are cut short.

use podplan_planner::{
    Amount, Time,
    release::{self, Observed, ReleaseLimit, ReleaseState, Status, Strategy},
    steps::{Position, Progress, State as StepState, Step, Steps},
};

use super::{Findings, reach};

const REVISIONS: [&str; 3] = ["stable", "second", "third"];
const STEP_STATES: [StepState; 4] =
    [StepState::Upgrading, StepState::Pausing, StepState::Approved, StepState::Completed];
const PLANS: [&[Amount]; 3] =
    [&[Amount::Pods(1), Amount::Pods(2)], &[Amount::Pods(1), Amount::percent(50), Amount::ALL], &[Amount::percent(50)]];

/// The Rollout's status. Revisions and states are positions in the tables above.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Recorded {
    is_running: bool,
    has_succeeded: bool,
    index: usize,
    state: usize,
    revision: usize,
}

/// The limit on the workload. A `step` past the last stands for all pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Stored {
    revision: usize,
    step: usize,
    most_replicas: u32,
    paused_at: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct State {
    plan: usize,
    replicas: u32,
    template: usize,
    /// The pods that have the template, and those that do not.
    updated: u32,
    old: u32,
    is_held: bool,
    is_paused: bool,
    status: Recorded,
    limit: Option<Stored>,
    /// What the planner is not told: the steps that the user has approved, and the most replicas, for this template.
    approved: usize,
    most_replicas: u32,
}

impl State {
    fn size(self, step: usize) -> Amount {
        PLANS[self.plan].get(step).copied().unwrap_or(Amount::ALL)
    }

    fn limit(self) -> Option<ReleaseLimit> {
        let Stored { revision, step, most_replicas, paused_at } = self.limit?;
        let (revision, size) = (REVISIONS[revision].to_owned(), self.size(step));
        Some(ReleaseLimit { revision, size, most_replicas, paused_at, ..ReleaseLimit::default() })
    }

    fn decide(self, tamper: fn(&mut Observed<'_>)) -> ReleaseState {
        let steps = PLANS[self.plan].iter().map(|&size| Step { size, pause_seconds: None }).collect();
        let steps = Steps { steps, failure_threshold: Amount::ZERO };
        let (hash, Recorded { is_running, has_succeeded, index, state, revision }) = (steps.hash(), self.status);
        let status = Status {
            is_running,
            is_cancelling: false,
            has_succeeded,
            has_ready_pods: true,
            position: Position { index, state: STEP_STATES[state], since: Time(0) },
            since: Some(Time(0)),
            jump: None,
            revision: REVISIONS[revision],
            stable: REVISIONS[0],
            steps_hash: Some(&hash),
        };
        let Self { replicas, updated, old, is_held, is_paused, .. } = self;
        let mut workload = Observed {
            revision: REVISIONS[self.template],
            stable: REVISIONS[0],
            progress: Progress {
                replicas,
                most_replicas: old,
                updated,
                updated_available: updated,
                ..Progress::default()
            },
            is_held,
            has_old_pods: old > 0,
            is_being_stepped: false,
            limit: self.limit(),
        };
        tamper(&mut workload);
        let strategy = Strategy { steps, is_paused, ..Strategy::default() };
        release::decide(&strategy, &status, &workload, release::Course::Steps, Time(0))
    }

    /// After the write to the workload, and after that to the status too.
    fn planned(self, tamper: fn(&mut Observed<'_>)) -> [Self; 2] {
        let (decided, mut held) = (self.decide(tamper), Self { is_held: false, limit: None, ..self });
        if let Some(running) = decided.holding() {
            let ReleaseLimit { size, most_replicas, paused_at, .. } = running.limit;
            let step = (0..).find(|&step| self.size(step) == size).unwrap();
            (held.is_held, held.limit) =
                (true, Some(Stored { revision: self.template, step, most_replicas, paused_at }));
        }
        let status = match decided {
            ReleaseState::Running(running) if running.limit.paused_at.is_some() && self.status.is_running => {
                self.status
            }
            ReleaseState::Running(running) => {
                let Position { index, state, .. } = running.position;
                let state = STEP_STATES.iter().position(|known| *known == state).unwrap();
                Recorded { is_running: true, has_succeeded: false, index, state, revision: self.template }
            }
            ReleaseState::Idle { succeeded: Some(has_succeeded) } => {
                Recorded { is_running: false, has_succeeded, ..self.status }
            }
            _ => self.status,
        };
        [held, Self { status, ..held }]
    }

    /// The updated pods that the workload's controller aims for.
    fn allowed(self) -> u32 {
        let limit = self.limit().filter(|limit| limit.revision == REVISIONS[self.template]);
        if self.is_held { limit.map_or(0, |limit| limit.wanted(self.replicas)) } else { self.replicas }
    }

    /// Those that the user has agreed to. A last step that covers all the replicas needs no approval at its end.
    fn agreed(self) -> u32 {
        let is_last = self.approved + 1 >= PLANS[self.plan].len();
        let covers_all = self.size(self.approved).part_of(self.most_replicas) == self.most_replicas;
        if is_last && covers_all { self.replicas } else { self.size(self.approved).part_of(self.replicas) }
    }

    fn pod_moved(self) -> Option<Self> {
        let Self { updated, old, replicas, .. } = self;
        let (updated, old) = match (updated + old).cmp(&replicas) {
            std::cmp::Ordering::Less if updated < self.allowed() => (updated + 1, old),
            std::cmp::Ordering::Less => (updated, old + 1),
            std::cmp::Ordering::Greater if updated > self.allowed() || old == 0 => (updated - 1, old),
            std::cmp::Ordering::Greater => (updated, old - 1),
            std::cmp::Ordering::Equal if updated < self.allowed() => (updated + 1, old - 1),
            std::cmp::Ordering::Equal => return None,
        };
        Some(Self { updated, old, ..self })
    }

    fn approval(self) -> Option<Self> {
        let Recorded { is_running, index, state, revision, .. } = self.status;
        let approved = if revision == self.template { index + 1 } else { self.approved };
        let awaits = is_running && STEP_STATES[state] == StepState::Pausing;
        awaits.then_some(Self { approved, status: Recorded { state: state + 1, ..self.status }, ..self })
    }

    fn edits(self) -> Vec<Self> {
        let scaled = (0..=self.most_replicas).map(|replicas| Self { replicas, ..self });
        let (updated, old, is_held) = (0, self.updated + self.old, true);
        let edited = Self { template: 2, updated, old, is_held, approved: 0, ..self };
        let may_edit = self.template == 1 && self.replicas == self.most_replicas && old == self.replicas;
        // The first plan after an edit records the replicas; scaling before that is the admission's to note.
        let may_scale = !self.is_held || self.limit.is_some();
        let paused = Self { is_paused: !self.is_paused, ..self };
        scaled.filter(|_| may_scale).chain([paused]).chain(may_edit.then_some(edited)).collect()
    }

    fn successors(self, tamper: fn(&mut Observed<'_>)) -> Result<Vec<Self>, &'static str> {
        let mut next: Vec<Self> =
            self.planned(tamper).into_iter().chain(self.pod_moved()).chain(self.approval()).collect();
        next.retain(|state| *state != self);
        if self.allowed() > self.agreed() {
            return Err("Consent: more pods are allowed than the approved steps have");
        } else if next.is_empty() && !self.is_paused && self.replicas > 0 && (self.is_held || self.old > 0) {
            return Err("Convergence: it rests before its end, with nothing to approve");
        }
        next.extend(self.edits());
        Ok(next)
    }
}

/// `tamper` changes what the planner is shown.
pub fn check(most_replicas: u32, tamper: fn(&mut Observed<'_>)) -> Findings {
    let start = |plan, replicas| State {
        plan,
        replicas,
        template: 1,
        old: replicas,
        is_held: true,
        most_replicas: replicas,
        ..State::default()
    };
    let starts = (0..PLANS.len()).flat_map(|plan| (1..=most_replicas).map(move |replicas| start(plan, replicas)));
    reach(starts.collect(), |state| state.successors(tamper))
}

#[test]
fn a_release_that_forgets_its_hold_or_its_replicas_is_caught() {
    let caught = |tamper| check(3, tamper).faults.contains_key("Consent");
    assert!(caught(|workload| workload.is_held = false));
    assert!(caught(|workload| workload.limit.iter_mut().for_each(|limit| limit.most_replicas = 0)));
}
