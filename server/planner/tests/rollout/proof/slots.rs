//! Rollouts whose pods have slots, under edits, lost and crashing pods, and plans that stop after any operation.

use std::{cell::RefCell, collections::BTreeMap};

use podplan_planner::{
    Blocker, Code, Time, Verdict,
    rollout::{
        Action, Decision, Diagnose, Health, Limits, Method, Pace, Pod, Revision, RollingUpdate, Slots, Stable, Standing,
    },
};

use super::{Findings, reach};

const SLOTS: usize = 3;
/// A third template during a surge can leave this many in one slot.
const DEPTH: usize = 3;
const NAMES: [[&str; DEPTH]; SLOTS] = [["a", "b", "c"], ["d", "e", "f"], ["g", "h", "i"]];

/// A pod's template and health. Template 0 is the stable one. Terminating pods are left out where there is a surge,
/// since they then play no part.
type Live = (u8, Health);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    pods: [Option<Live>; DEPTH],
    has_terminating: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct State {
    mode: Slots,
    in_place: bool,
    surge: u8,
    unavailable: u8,
    replicas: u8,
    partition: u8,
    is_paused: bool,
    template: u8,
    slots: [Slot; SLOTS],
    disturbances_left: u8,
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    Delete(usize, usize),
    Update(usize, usize),
    Create(usize, u8),
}

impl Slot {
    fn live(&self) -> impl Iterator<Item = Live> + '_ {
        self.pods.iter().flatten().copied()
    }

    fn health(&self) -> Health {
        self.live().map(|(_, health)| health).max().unwrap_or(Health::Down)
    }

    fn has(&self, template: u8) -> bool {
        self.live().any(|(own, _)| own == template)
    }
}

impl State {
    fn wanted(&self) -> &[Slot] {
        &self.slots[..self.replicas.into()]
    }

    fn places(&self) -> impl Iterator<Item = (usize, usize, Live)> + '_ {
        let of_slot = move |slot: usize| (0..DEPTH).filter_map(move |at| Some((slot, at, self.slots[slot].pods[at]?)));
        (0..SLOTS).flat_map(of_slot)
    }

    fn with(mut self, slot: usize, at: usize, pod: Option<Live>) -> Self {
        self.slots[slot].pods[at] = pod;
        self
    }

    /// Pods in a slot have no order.
    fn canonical(mut self) -> Self {
        self.slots.iter_mut().for_each(|slot| slot.pods.sort_unstable());
        self
    }

    fn rollout(&self) -> RollingUpdate<'static> {
        let pod = |(slot, at, (template, health)): (usize, usize, Live)| {
            let revision = match template {
                _ if template == self.template => Revision::Update,
                0 => Revision::Stable,
                _ => Revision::Other,
            };
            let method = if self.in_place { Method::InPlace } else { Method::Recreate };
            Pod { slot: slot as u32, method, ..Pod::new(NAMES[slot][at], revision, health) }
        };
        let terminating = (0..SLOTS).filter(|&slot| self.slots[slot].has_terminating).map(|slot| Pod {
            slot: slot as u32,
            standing: Standing::Terminating,
            ..Pod::new(["x", "y", "z"][slot], Revision::Other, Health::Down)
        });
        let [replicas, partition, max_surge, max_unavailable] =
            [self.replicas, self.partition, self.surge, self.unavailable].map(u32::from);
        RollingUpdate {
            limits: Limits { replicas, partition, max_surge, max_unavailable },
            pace: if self.is_paused { Pace::Paused } else { Pace::Rolling },
            stable: (self.template != 0).then(Stable::default),
            slots: Some(self.mode),
            pods: self.places().map(pod).chain(terminating).collect(),
            ..RollingUpdate::default()
        }
    }

    fn operations(&self, decision: &Decision) -> Vec<Operation> {
        let places: Vec<_> = self.places().collect();
        let steps = decision.steps.iter().map(|step| match (step.action, places[step.pod]) {
            (Action::Delete, (slot, at, _)) => Operation::Delete(slot, at),
            (Action::UpdateInPlace(_), (slot, at, _)) => Operation::Update(slot, at),
        });
        let creations = decision.creations.iter().map(|creation| {
            let template = if creation.revision == Revision::Update { self.template } else { 0 };
            Operation::Create(creation.slot.unwrap() as usize, template)
        });
        steps.chain(creations).collect()
    }

    fn after(mut self, operation: Operation) -> Result<Self, &'static str> {
        Ok(match operation {
            Operation::Delete(slot, at) => {
                self.slots[slot].has_terminating = self.surge == 0;
                self.with(slot, at, None)
            }
            Operation::Update(slot, at) => self.with(slot, at, Some((self.template, Health::Down))),
            Operation::Create(slot, template) => {
                let free = self.slots[slot].pods.iter().position(Option::is_none).ok_or("Ceiling: a slot overflows")?;
                self.with(slot, free, Some((template, Health::Down)))
            }
        })
    }

    fn serving(slots: &[Slot], health: Health) -> usize {
        slots.iter().filter(|slot| slot.health() >= health).count()
    }

    fn check_floor(&self, next: &Self) -> Result<(), &'static str> {
        let floor = usize::from(self.replicas.saturating_sub(self.unavailable));
        for health in [Health::Ready, Health::Available] {
            // A pod that is not wanted may go only while all together are enough.
            for [before, after] in [[self.wanted(), next.wanted()], [&self.slots[..], &next.slots[..]]] {
                let [before, after] = [before, after].map(|slots| Self::serving(slots, health));
                if after < before && after < floor {
                    return Err("Floor: fewer slots are served than it allows");
                }
            }
        }
        Ok(())
    }

    fn check_creation(&self, next: &Self, slot: usize) -> Result<(), &'static str> {
        let shared = |state: &Self| state.wanted().iter().filter(|slot| slot.live().count() > 1).count();
        if slot >= self.replicas.into() || self.slots[slot].has_terminating {
            Err("Ceiling: a pod is created in a slot that is not wanted, or not free")
        } else if shared(next) > shared(self) && shared(next) > self.surge.into() {
            Err("Ceiling: more slots have two pods than the surge allows")
        } else if self.mode == Slots::Ordered
            && self.slots[..slot].iter().any(|earlier| earlier.health() != Health::Available)
        {
            Err("Order: a pod is created before an earlier one is available")
        } else {
            Ok(())
        }
    }

    fn check_consent(&self, next: &Self, slot: usize) -> Result<(), &'static str> {
        if self.template == 0 || self.slots[slot].has(self.template) || !next.slots[slot].has(self.template) {
            return Ok(());
        }
        let updated = next.wanted().iter().filter(|slot| slot.has(self.template)).count();
        let is_kept = match self.mode {
            Slots::Unordered => updated > self.replicas.saturating_sub(self.partition).into(),
            _ => slot < self.partition.into(),
        };
        if is_kept || self.is_paused { Err("Consent: a slot that is kept gets the new revision") } else { Ok(()) }
    }

    fn check_taking(&self, slot: usize, at: usize) -> Result<(), &'static str> {
        let (own, replicas) = (&self.slots[slot], usize::from(self.replicas));
        let (template, health) = own.pods[at].ok_or("Interruption: a pod is taken twice")?;
        let is_alone = slot < replicas && own.live().count() == 1;
        let is_later_due = (slot + 1..SLOTS).any(|later| {
            self.slots[later].live().any(|(other, health)| {
                let is_like = health == Health::Available && self.slots[later].live().count() == 1;
                is_like && if later < replicas { other != self.template } else { self.mode == Slots::Ordered }
            })
        });
        if is_alone
            && (template == self.template
                || self.is_paused
                || (self.mode != Slots::Unordered && slot < self.partition.into()))
        {
            Err("Consent: a pod is taken that is up to date, paused or kept")
        } else if self.mode == Slots::Parallel
            && self.template != 0
            && slot < replicas.min(self.partition.into())
            && own.live().filter(|&(_, other)| other >= health).count() == 1
        {
            Err("Consent: a slot that is kept loses its best pod")
        } else if health == Health::Available
            && self.mode != Slots::Unordered
            && is_later_due
            && (is_alone || slot >= replicas)
        {
            Err("Order: a pod is taken before one of a later slot")
        } else if self.mode == Slots::Ordered
            && health != Health::Down
            && Self::serving(self.wanted(), Health::Available) < replicas
        {
            Err("Order: a pod that serves is taken while a slot is not available")
        } else {
            Ok(())
        }
    }

    fn checked(self, operation: Operation) -> Result<Self, &'static str> {
        let next = self.after(operation)?;
        let slot = match operation {
            Operation::Create(slot, _) => self.check_creation(&next, slot).map(|()| slot)?,
            Operation::Delete(slot, at) | Operation::Update(slot, at) => self.check_taking(slot, at).map(|()| slot)?,
        };
        self.check_floor(&next).and(self.check_consent(&next, slot)).map(|()| next)
    }

    /// What happens without anybody's doing: pods turn ready, then available, and terminating ones go.
    fn settling(self) -> Vec<Self> {
        let healthier = self.places().filter(|(.., (_, health))| *health != Health::Available).map(
            |(slot, at, (template, health))| {
                self.with(
                    slot,
                    at,
                    Some((template, if health == Health::Down { Health::Ready } else { Health::Available })),
                )
            },
        );
        let gone = (0..SLOTS).filter(|&slot| self.slots[slot].has_terminating).map(|slot| {
            let mut next = self;
            next.slots[slot].has_terminating = false;
            next
        });
        healthier.chain(gone).collect()
    }

    fn disturbed(self, most_replicas: u8) -> Vec<Self> {
        let Some(disturbances_left) = self.disturbances_left.checked_sub(1) else { return Vec::new() };
        let base = Self { disturbances_left, ..self };
        let hit =
            |(slot, at, (template, _))| [None, Some((template, Health::Down))].map(|pod| base.with(slot, at, pod));
        let mut sizes = Vec::new();
        for size in 0..=most_replicas {
            sizes.extend([Self { replicas: size, ..base }, Self { partition: size, ..base }]);
        }
        let edits =
            [Self { template: 0, ..base }, Self { template: 2, ..base }, Self { is_paused: !base.is_paused, ..base }];
        self.places().flat_map(hit).chain(sizes).chain(edits).collect()
    }

    /// With nothing left to do or to wait for.
    fn check_end(&self) -> Result<(), &'static str> {
        let is_tidy = self
            .slots
            .iter()
            .enumerate()
            .all(|(at, slot)| slot.live().count() == usize::from(at < self.replicas.into()));
        let old: Vec<usize> = (0..self.replicas.into()).filter(|&slot| !self.slots[slot].has(self.template)).collect();
        let partition = usize::from(self.partition);
        let is_met = if self.mode == Slots::Unordered {
            old.len() <= partition
        } else {
            old.iter().all(|&slot| slot < partition)
        };
        if is_tidy && (is_met || self.is_paused) { Ok(()) } else { Err("Convergence: it rests before the spec is met") }
    }

    /// Where the plan is empty, although limits that are not ordered would let it do more.
    fn check_speed(&self) -> Result<(), &'static str> {
        let is_empty = |slot: &Slot| slot.live().count() == 0 && !slot.has_terminating;
        let spare =
            Self::serving(self.wanted(), Health::Available) > self.replicas.saturating_sub(self.unavailable).into();
        let due = self
            .wanted()
            .iter()
            .skip(self.partition.into())
            .filter(|slot| slot.live().count() == 1 && !slot.has(self.template));
        let may_take = !self.is_paused
            && self.mode == Slots::Parallel
            && due.into_iter().any(|slot| spare || slot.health() == Health::Down);
        let may_fill = self.mode != Slots::Ordered && self.wanted().iter().any(is_empty);
        if may_take || may_fill { Err("Full speed: a pod could be taken or created") } else { Ok(()) }
    }

    /// The states that follow without a disturbance.
    fn successors(self, tamper: fn(&mut RollingUpdate<'_>)) -> Result<Vec<Self>, &'static str> {
        let mut rollout = self.rollout();
        tamper(&mut rollout);
        let (decision, mut next, mut state) = (rollout.decide(), self.settling(), self);
        let verdict = Verdict::of(false, &decision.waits(&rollout, &Recovering));
        if decision.is_empty() {
            self.check_speed()?;
            let is_done = self.wanted().iter().all(|slot| slot.has(self.template)) && self.check_end().is_ok();
            match (next.is_empty(), verdict) {
                (true, _) => self.check_end()?,
                (false, Verdict::Progressing) => {}
                (false, _)
                    if self.places().all(|(.., (_, health))| health == Health::Available)
                        && self.check_end().is_ok() => {}
                (false, _) => return Err("Explanation: it waits for pods, and is not said to be progressing"),
            }
            if (verdict == Verdict::Done) != is_done && next.is_empty() {
                return Err("Explanation: it is said to be done and is not, or the reverse");
            }
        }
        for operation in self.operations(&decision) {
            state = state.checked(operation)?;
            next.push(state);
        }
        Ok(next.into_iter().map(Self::canonical).collect())
    }
}

struct Recovering;

impl Diagnose for Recovering {
    fn describe(&self, _: usize, _: Code) -> Blocker {
        Blocker::default()
    }

    fn is_stuck(&self, _: usize) -> bool {
        false
    }

    fn turns_stuck(&self, _: usize) -> Option<Time> {
        None
    }
}

fn starts(most_replicas: u8, disturbances_left: u8) -> Vec<State> {
    let mut all = Vec::new();
    let limits = (0..=2).flat_map(|surge| (u8::from(surge == 0)..=2).map(move |unavailable| (surge, unavailable)));
    for (surge, unavailable) in limits {
        for mode in [Slots::Ordered, Slots::Parallel, Slots::Unordered]
            .into_iter()
            .filter(|&mode| mode != Slots::Ordered || surge == 0)
        {
            for (replicas, in_place) in (0..=most_replicas).flat_map(|replicas| [(replicas, false), (replicas, true)]) {
                let healthy = Slot { pods: [None, None, Some((0, Health::Available))], has_terminating: false };
                let slots = std::array::from_fn(|slot| if slot < replicas.into() { healthy } else { Slot::default() });
                let (is_paused, template) = (false, 1);
                let start = |partition| State {
                    mode,
                    in_place,
                    surge,
                    unavailable,
                    replicas,
                    partition,
                    is_paused,
                    template,
                    slots,
                    disturbances_left,
                };
                all.extend((0..=replicas).map(start));
            }
        }
    }
    all
}

/// Whether some run from this state goes on for ever without a disturbance. `false` marks the states of the run so far.
fn loops(state: State, graph: &BTreeMap<State, Vec<State>>, is_finite: &mut BTreeMap<State, bool>) -> bool {
    if let Some(&known) = is_finite.get(&state) {
        return !known;
    }
    is_finite.insert(state, false);
    let found = graph.get(&state).into_iter().flatten().any(|&next| loops(next, graph, is_finite));
    is_finite.insert(state, !found);
    found
}

/// `tamper` changes what the planner is shown.
pub fn check(most_replicas: usize, disturbances: u8, tamper: fn(&mut RollingUpdate<'_>)) -> Findings {
    let (most_replicas, graph) = (most_replicas.min(SLOTS) as u8, RefCell::new(BTreeMap::new()));
    let mut findings = reach(starts(most_replicas, disturbances), |state: State| {
        let next = state.successors(tamper)?;
        graph.borrow_mut().insert(state, next.clone());
        Ok(next.into_iter().chain(state.disturbed(most_replicas).into_iter().map(State::canonical)).collect())
    });
    let (graph, mut is_finite) = (graph.into_inner(), BTreeMap::new());
    if let Some(state) = graph.keys().find(|&&state| loops(state, &graph, &mut is_finite)) {
        findings.note("Convergence: a run never ends", || format!("{state:?}"));
    }
    findings
}

#[test]
fn a_planner_that_is_misled_about_slots_is_caught() {
    let caught = |guarantee: &str, tamper| check(2, 1, tamper).faults.contains_key(guarantee);
    assert!(caught("Floor", |rollout| rollout.limits.max_unavailable += 1));
    assert!(caught("Ceiling", |rollout| rollout.pods.retain(Pod::is_live)));
    assert!(caught("Consent", |rollout| rollout.limits.partition = 0));
    assert!(caught("Order", |rollout| rollout.slots = Some(Slots::Parallel)));
    assert!(caught("Full speed", |rollout| rollout.slots = Some(Slots::Ordered)));
    assert!(caught("Convergence", |rollout| rollout.limits.max_surge = 0));
}
