//! A routed release in each style, under an abort, a revert, a further template and a disabled Rollout at any moment.
//!
//! Each write of a plan may be its last, and gateways follow a Service or a route at any time after its write.

use podplan_planner::{
    Amount, Time,
    release::{self, Course, Observed, ReleaseLimit, ReleaseState, Status, Strategy, Style},
    steps::{Position, Progress, State as StepState, Step, Steps},
    traffic::{Endpoints, Move, Network, Pool, Settled, Split, steer_release, unrouted_steps},
};

use super::{Findings, reach};

const REVISIONS: [&str; 3] = ["stable", "second", "third"];
const STEP_STATES: [StepState; 4] =
    [StepState::Upgrading, StepState::Pausing, StepState::Approved, StepState::Completed];
/// The pods and the weight of each step.
const PLANS: [&[(Amount, Option<u32>)]; 3] = [
    &[(Amount::Pods(1), Some(10)), (Amount::Pods(2), Some(60))],
    &[(Amount::Pods(1), None), (Amount::Pods(2), Some(30))],
    &[(Amount::Pods(1), Some(20)), (Amount::ALL, None)],
];

type Tamper = fn(&mut Network<'_>);

/// Revisions are positions in [`REVISIONS`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Wires {
    pin: Option<usize>,
    canary: Option<usize>,
    route: Option<Split>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Recorded {
    is_running: bool,
    index: usize,
    state: usize,
    revision: usize,
    stable: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Stored {
    revision: usize,
    stable: usize,
    /// `None`: all.
    pods: Option<u32>,
    capped_at: Option<u32>,
    flags: [bool; 4],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct State {
    style: Style,
    plan: usize,
    replicas: u32,
    template: usize,
    ready: [u32; 3],
    starting: [u32; 3],
    is_held: bool,
    is_aborted: bool,
    is_off: bool,
    status: Recorded,
    limit: Option<Stored>,
    written: Wires,
    in_force: Wires,
    /// What the planner is not told: the steps that the user has approved of each revision.
    approved: [usize; 3],
}

fn position_of(revision: &str) -> usize {
    REVISIONS.iter().position(|known| *known == revision).unwrap()
}

impl State {
    fn live(self, revision: usize) -> u32 {
        self.ready[revision] + self.starting[revision]
    }

    fn limit(self) -> Option<ReleaseLimit> {
        let Stored { revision, stable, pods, capped_at, flags: [steps_back, keeps_old, is_routed, is_still] } =
            self.limit?;
        let ([revision, stable], size) =
            ([revision, stable].map(|it| REVISIONS[it].to_owned()), pods.map_or(Amount::ALL, Amount::Pods));
        let (style, most_replicas) = (self.style, self.replicas);
        Some(ReleaseLimit {
            revision,
            stable,
            size,
            capped_at,
            steps_back,
            keeps_old,
            is_routed,
            is_still,
            style,
            most_replicas,
            ..ReleaseLimit::default()
        })
    }

    fn strategy(self) -> Strategy {
        let steps = PLANS[self.plan].iter().map(|&(size, _)| Step { size, pause_seconds: None }).collect();
        let split = |(step, &(_, weight)): (usize, &(Amount, Option<u32>))| {
            Some(Split { step, weight: weight?, has_matches: false })
        };
        let splits = PLANS[self.plan].iter().enumerate().map(split).collect();
        Strategy {
            steps: Steps { steps, ..Steps::default() },
            splits,
            style: self.style,
            is_off: self.is_off,
            ..Strategy::default()
        }
    }

    fn decide(self, tamper: Tamper) -> (ReleaseState, Vec<Move>) {
        let (strategy, Recorded { is_running, index, state, revision, stable }) = (self.strategy(), self.status);
        let (hash, position) = (strategy.steps.hash(), Position { index, state: STEP_STATES[state], since: Time(0) });
        let status = Status {
            is_running,
            is_cancelling: false,
            has_succeeded: false,
            has_ready_pods: self.ready[revision] > 0,
            position,
            since: Some(Time(0)),
            jump: None,
            revision: REVISIONS[revision],
            stable: REVISIONS[stable],
            steps_hash: Some(&hash),
        };
        let (Self { replicas, template, written, in_force, .. }, carries) =
            (self, |split| self.written.route == Some(split));
        let mut network = Network {
            pins: true,
            has_canary: true,
            pin: written.pin.map(|it| REVISIONS[it]),
            canary: written.canary.map(|it| REVISIONS[it]),
            is_canary_stale: false,
            open: written.route.map(|split| split.weight),
            carries: &carries,
            settled: Settled {
                pin: written.pin == in_force.pin,
                canary: written.canary == in_force.canary,
                routes: written.route == in_force.route,
            },
            is_blocked: false,
        };
        tamper(&mut network);
        let pools = (0..3).map(|it| (REVISIONS[it], Pool { live: self.live(it), ready: self.ready[it] }));
        let endpoints = Endpoints {
            before_last_stable: None,
            replicas,
            new: REVISIONS[template],
            new_ready: self.ready[template],
            revisions: pools.collect(),
        };
        let mut progress = Progress {
            replicas,
            updated: self.live(template),
            updated_available: self.ready[template],
            ..Progress::default()
        };
        progress.unrouted = unrouted_steps(&strategy, &progress, &network, &endpoints);
        let observed = Observed {
            revision: REVISIONS[template],
            stable: REVISIONS[stable],
            progress,
            is_held: self.is_held,
            has_old_pods: (0..3).any(|it| it != template && self.live(it) > 0),
            is_being_stepped: false,
            limit: self.limit(),
        };
        let mut state = release::decide(
            &strategy,
            &status,
            &observed,
            if self.is_aborted { Course::Back } else { Course::Steps },
            Time(0),
        );
        let moves =
            steer_release((&strategy, &status, &mut state), observed.limit.as_ref(), &network, &endpoints).moves;
        (state, moves)
    }

    /// After each write of the plan, with and without those before it that it does not depend on.
    fn planned(self, tamper: Tamper) -> Vec<Self> {
        let (decided, moves) = self.decide(tamper);
        let mut all = vec![self];
        for next in moves {
            let mut state = all[all.len() - 1];
            match next {
                Move::Pin(revision) => state.written.pin = Some(position_of(&revision)),
                Move::Unpin => state.written.pin = None,
                Move::Select => state.written.canary = Some(self.template),
                Move::DropCanary => state.written.canary = None,
                Move::Route(split) => state.written.route = Some(split),
                Move::Close => state.written.route = None,
            }
            all.push(state);
        }
        let held = all.iter().map(|state| state.with_limit(&decided)).collect::<Vec<_>>();
        let recorded = held.iter().map(|state| state.with_status(&decided)).collect::<Vec<_>>();
        [all, held, recorded].concat()
    }

    fn with_limit(self, decided: &ReleaseState) -> Self {
        let Some(running) = decided.holding() else {
            return if matches!(decided, ReleaseState::Unknown) {
                self
            } else {
                Self { is_held: false, limit: None, ..self }
            };
        };
        let ReleaseLimit { size, capped_at, steps_back, keeps_old, is_routed, is_still, .. } = running.limit;
        let pods = (size != Amount::ALL).then(|| size.part_of(u32::MAX));
        let stored = Stored {
            revision: self.template,
            stable: position_of(&running.stable),
            pods,
            capped_at,
            flags: [steps_back, keeps_old, is_routed, is_still],
        };
        Self { is_held: true, limit: Some(stored), ..self }
    }

    fn with_status(self, decided: &ReleaseState) -> Self {
        let status = match decided {
            ReleaseState::Running(running) => {
                let state = STEP_STATES.iter().position(|known| *known == running.position.state).unwrap();
                Recorded {
                    is_running: true,
                    index: running.position.index,
                    state,
                    revision: self.template,
                    stable: position_of(&running.stable),
                }
            }
            ReleaseState::Unknown => self.status,
            _ => Recorded { is_running: false, ..self.status },
        };
        Self { status, ..self }
    }

    /// The new pods and the old ones that the workload's controller aims for. `None`: it leaves the pods alone.
    fn targets(self) -> Option<(u32, u32)> {
        let Some(limit) = self.limit().filter(|_| self.is_held) else {
            return (!self.is_held).then_some((self.replicas, 0));
        };
        match limit.revision == REVISIONS[self.template] {
            true if self.is_aborted => (!limit.is_routed && !limit.keeps_old).then_some((0, self.replicas)),
            true => (!limit.is_still).then(|| (limit.wanted(self.replicas), limit.kept(self.replicas))),
            false => None,
        }
    }

    /// A pod turns ready, comes, or goes. Abandoned ones go before stable ones, and one may be down.
    fn pods_moved(self) -> Vec<Self> {
        let changed = |revision: usize, ready: i32, starting: i32| {
            let mut state = self;
            state.ready[revision] = state.ready[revision].checked_add_signed(ready)?;
            state.starting[revision] = state.starting[revision].checked_add_signed(starting)?;
            Some(state)
        };
        let mut next: Vec<Self> = (0..3).filter_map(|it| changed(it, 1, -1)).collect();
        let Some((new, old)) = self.targets() else { return next };
        let (stable, template) = (self.limit.map_or(0, |limit| limit.stable), self.template);
        let removed =
            |it| changed(it, 0, -1).or(changed(it, -1, 0).filter(|_| self.ready.iter().sum::<u32>() >= self.replicas));
        let mut others = [2, 1, 0]
            .into_iter()
            .filter(|&it| it != stable)
            .chain([stable])
            .filter(|&it| it != template && self.live(it) > 0);
        let have = others.clone().map(|it| self.live(it)).sum::<u32>();
        next.extend(others.next().filter(|_| have > old).and_then(removed));
        next.extend(changed(stable, 0, 1).filter(|_| have < old && stable != template));
        next.extend(changed(template, 0, 1).filter(|_| self.live(template) < new));
        next.extend(removed(template).filter(|_| self.live(template) > new));
        next
    }

    fn calm_moves(self, tamper: Tamper) -> Vec<Self> {
        let Self { written, in_force, status, .. } = self;
        let followed = [
            Wires { pin: written.pin, ..in_force },
            Wires { canary: written.canary, ..in_force },
            Wires { route: written.route, ..in_force },
        ];
        let mut next =
            [self.planned(tamper), self.pods_moved(), followed.map(|in_force| Self { in_force, ..self }).into()]
                .concat();
        if status.is_running && STEP_STATES[status.state] == StepState::Pausing {
            let mut approved = self.approved;
            approved[status.revision] = approved[status.revision].max(status.index + 1);
            next.push(Self { approved, status: Recorded { state: status.state + 1, ..status }, ..self });
        }
        next.retain(|state| *state != self);
        next
    }

    /// A run has one of these, while the second template is under way.
    fn ways_out(self) -> Vec<Self> {
        let is_under_way =
            self.template == 1 && self.is_held && self.status.is_running && !self.is_aborted && !self.is_off;
        let all = [
            Self { is_aborted: true, ..self },
            Self { is_off: true, ..self },
            Self { template: 0, ..self },
            Self { template: 2, ..self },
        ];
        all.into_iter().filter(|_| is_under_way).collect()
    }

    fn check_requests(self) -> Result<(), &'static str> {
        let (Wires { pin, canary, route }, steps) = (self.in_force, PLANS[self.plan]);
        let weight = route.map_or(0, |split| split.weight);
        let granted = |revision: usize| steps.get(..=self.approved[revision]);
        let is_routed = |&(size, weight): &(Amount, Option<u32>)| {
            weight.is_some() && (self.style != Style::Partition || size.part_of(self.replicas) < self.replicas)
        };
        let is_guarded = self.template == 1
            && !self.is_off
            && !self.is_aborted
            && granted(1).is_some_and(|steps| steps.iter().all(is_routed));
        let most =
            |revision| granted(revision).map_or(100, |steps| steps.iter().filter_map(|step| step.1).max().unwrap_or(0));
        if weight > 0 && canary.is_none_or(|it| self.ready[it] == 0) {
            Err("Traffic: a route leads to a canary without ready pods")
        } else if weight < 100 && pin.is_some_and(|it| self.ready[it] == 0) {
            Err("Traffic: the stable Service is pinned to no ready pod")
        } else if self.written.route.zip(self.written.canary).is_some_and(|(split, it)| split.weight > most(it)) {
            Err("Traffic: a route gives more than the approved step")
        } else if is_guarded && self.ready[1] > 0 && pin != Some(0) {
            Err("Traffic: the stable Service reaches the new version")
        } else {
            Ok(())
        }
    }

    fn successors(self, tamper: Tamper) -> Result<Vec<Self>, &'static str> {
        self.check_requests()?;
        let next = self.calm_moves(tamper);
        let end = if self.is_aborted { self.status.stable } else { self.template };
        // The one wait that is left to the user: the stable revision is a minority among abandoned pods.
        let lacks_stable =
            self.template == 2 && self.limit.is_some_and(|it| self.ready[it.stable] < self.ready[1 - it.stable.min(1)]);
        let is_at_end = self.written == Wires::default()
            && (lacks_stable || (self.ready[end] == self.replicas && self.is_held == self.is_aborted));
        if next.is_empty() && !is_at_end {
            return Err("Convergence: it rests before its end, or leaves a route behind");
        }
        Ok([next, self.ways_out()].concat())
    }
}

/// `tamper` changes what the planner is shown.
pub fn check(most_replicas: u32, tamper: Tamper) -> Findings {
    let mut starts = Vec::new();
    for style in [Style::Partition, Style::Canary, Style::BlueGreen] {
        for (plan, replicas) in
            (0..PLANS.len()).flat_map(|plan| (1..=most_replicas).map(move |replicas| (plan, replicas)))
        {
            starts.push(State {
                style,
                plan,
                replicas,
                template: 1,
                ready: [replicas, 0, 0],
                is_held: true,
                ..State::default()
            });
        }
    }
    reach(starts, |state| state.successors(tamper))
}

#[test]
fn a_release_that_waits_for_no_change_to_take_effect_is_caught() {
    let caught = |tamper| check(2, tamper).faults.contains_key("Traffic");
    assert!(caught(|network| network.settled.pin = true));
    assert!(caught(|network| network.settled.canary = true));
    assert!(caught(|network| network.settled.routes = true));
}
