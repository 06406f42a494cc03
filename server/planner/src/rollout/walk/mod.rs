//! The walk: marked pods, then the surplus of scaling in, then the update, then creations.

mod slotted;

use std::collections::BTreeSet;

use super::{
    Action, Counts, Creation, Decision, Health, Hold, Method, Pace, Pod, Revision, RollingUpdate, Standing, Step,
    budget::{Budget, Refusal},
    clamp,
    counts::Targets,
    decision::Obstacles,
    fill::Fill,
};
use crate::Code;

pub(super) fn decide(rollout: &RollingUpdate<'_>) -> Decision {
    let mut walk = Walk::new(rollout);
    let (room, creations) = match rollout.slots {
        // No pod makes room for another, since each waits for its own slot.
        Some(slots) => (i64::MAX, walk.through_slots(slots)),
        None => (walk.room, walk.through_pods()),
    };
    let Walk { steps, counts, targets: left, untouched, obstacles, .. } = walk;
    Decision { steps, creations, counts, room, left, untouched, obstacles }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// Delete pods until this many stay.
    ScaleIn {
        down_to: i64,
    },
    Update,
}

struct Walk<'r, 'a> {
    rollout: &'r RollingUpdate<'a>,
    counts: Counts,
    targets: Targets,
    budget: Budget,
    fill: Option<Fill>,
    /// Of each entry, the pods that no step has taken.
    untouched: Vec<u32>,
    /// The pods that the floor does not count, because another serves in their slot or it is not wanted.
    uncounted: BTreeSet<usize>,
    room: i64,
    unavailable: i64,
    steps_left: u32,
    /// Steps set aside for creations, so that a bounded plan still pairs them with its deletions.
    steps_saved: u32,
    steps: Vec<Step>,
    obstacles: Obstacles,
}

impl<'r, 'a> Walk<'r, 'a> {
    fn new(rollout: &'r RollingUpdate<'a>) -> Self {
        let counts = Counts::of(rollout);
        let takes_room = |pod: &Pod<'_>| match pod.standing {
            Standing::Terminating => rollout.counts_terminating,
            Standing::Draining => !rollout.replaces_draining,
            _ => true,
        };
        let occupied: i64 = rollout.pods.iter().filter(|pod| takes_room(pod)).map(|pod| i64::from(pod.count)).sum();
        Self {
            rollout,
            counts,
            targets: Targets::of(rollout),
            budget: Budget::new(rollout, &counts),
            fill: rollout.layout.as_ref().map(|layout| Fill::new(layout, counts.replicas, &rollout.pods)),
            untouched: rollout.pods.iter().map(|pod| pod.count).collect(),
            uncounted: BTreeSet::new(),
            room: i64::from(counts.ceiling) - occupied,
            unavailable: i64::from(counts.live) - i64::from(counts.available),
            steps_left: rollout.max_steps.unwrap_or(u32::MAX),
            steps_saved: 0,
            steps: Vec::new(),
            obstacles: Obstacles::default(),
        }
    }

    fn through_pods(&mut self) -> Vec<Creation> {
        let staying = self.targets.staying();
        self.delete_marked();
        self.scale_in();
        if self.rollout.pace == Pace::Rolling {
            self.update();
        }
        self.get_under_ceiling();
        self.create(staying)
    }

    fn pods_where(&self, wanted: impl Fn(&Pod<'_>) -> bool) -> Vec<usize> {
        self.rollout.untouched_where(&self.untouched, wanted)
    }

    fn in_order_of_removal(&self, wanted: impl Fn(&Pod<'_>) -> bool) -> Vec<usize> {
        self.rollout.ranking(&self.untouched).for_removal(&self.pods_where(wanted))
    }

    fn delete_marked(&mut self) {
        let marked = self.in_order_of_removal(|pod| pod.standing == Standing::Marked && pod.hold != Hold::ForNow);
        for index in marked {
            self.take(index, u32::MAX, Action::Delete, Code::MarkedForDeletion);
        }
    }

    fn scale_in(&mut self) {
        let down_to = i64::from(self.counts.replicas) + self.targets.surge_in_use;
        if self.targets.staying() > down_to {
            let ordered = self.in_order_of_removal(|pod| self.targets.may_remove(pod));
            self.walk(&ordered, Purpose::ScaleIn { down_to });
        }
    }

    fn update(&mut self) {
        let candidates = self.pods_where(|pod| self.targets.may_update(pod));
        // Most calls come while the budget is spent. Nothing needs ordering then.
        if candidates.iter().all(|&index| self.is_kept_by_floor(&self.rollout.pods[index])) {
            self.obstacles.floor |= !candidates.is_empty();
            return;
        }
        let shrinks = self.targets.staying() > i64::from(self.counts.replicas);
        let (ranking, census) = (self.rollout.ranking(&self.untouched), self.rollout.census());
        let mut ordered = ranking.for_update(&candidates, &self.rollout.ordering, census, shrinks);
        self.keep_to_one_domain(&mut ordered);
        self.walk(&ordered, Purpose::Update);
    }

    fn is_kept_by_floor(&self, pod: &Pod<'_>) -> bool {
        pod.method != Method::Harmless && self.budget.above_floor(pod) == 0
    }

    /// Keeps the free pods, and those of the first domain by name, once the moved pods elsewhere are available.
    fn keep_to_one_domain(&mut self, ordered: &mut Vec<usize>) {
        let (Some(topology), pods) = (&self.rollout.one_domain_at_a_time, &self.rollout.pods) else { return };
        let turn_of = |index: usize| topology.domain_of(&pods[index]).map_or((true, ""), |domain| (false, domain));
        let Some(turn) = ordered.iter().map(|&index| turn_of(index)).min() else { return };
        let moves_forward = self.targets.old.excess > 0;
        let is_starting =
            |pod: &Pod<'_>| pod.is_updated() == moves_forward && pod.is_staying() && pod.health != Health::Available;
        let starting = (0..pods.len()).filter(|&index| is_starting(&pods[index]));
        let unsettled = starting.map(turn_of).filter(|&domain| domain != turn).min();
        let before = ordered.len();
        let is_due = |index: usize| unsettled.is_none() && turn_of(index) == turn;
        ordered.retain(|&index| pods[index].serving() == Health::Down || is_due(index));
        if ordered.len() < before {
            self.obstacles.domain = Some(unsettled.unwrap_or(turn).1.to_owned());
        }
    }

    fn walk(&mut self, ordered: &[usize], purpose: Purpose) {
        let (mut passed_over, mut overfull_is_blocked) = (Vec::new(), false);
        for &index in ordered {
            let pod = &self.rollout.pods[index];
            let is_overfull = self.fill.as_ref().is_some_and(|fill| fill.is_overfull(pod));
            if !is_overfull && self.would_leave_a_vacancy(pod, purpose) {
                passed_over.push(index);
            } else if !self.visit(index, purpose) {
                overfull_is_blocked |= is_overfull;
            }
        }
        // Waiting is right only for an overfull subset that has a pod to give.
        if overfull_is_blocked {
            self.obstacles.layout |= !passed_over.is_empty();
        } else {
            for index in passed_over {
                self.visit(index, purpose);
            }
        }
    }

    fn would_leave_a_vacancy(&self, pod: &Pod<'_>, purpose: Purpose) -> bool {
        let shrinks = self.targets.staying() > i64::from(self.counts.replicas);
        let stays_in_place = purpose == Purpose::Update && pod.method != Method::Recreate && !shrinks;
        let is_tight = self.fill.as_ref().is_some_and(|fill| fill.is_tight(self.targets.excess()));
        is_tight && !stays_in_place && pod.serving() != Health::Down
    }

    /// Takes the pod if it is still wanted. False if it was, and a limit refused.
    fn visit(&mut self, index: usize, purpose: Purpose) -> bool {
        let pod = &self.rollout.pods[index];
        while self.untouched[index] > 0 {
            let excess = self.targets.own(pod).excess;
            let (wanted, action, code) = match purpose {
                Purpose::ScaleIn { down_to } => {
                    (excess.min(self.targets.staying() - down_to), Action::Delete, Code::ScaleIn)
                }
                Purpose::Update => self.how_to_update(pod, excess),
            };
            if wanted <= 0 {
                break;
            }
            if !self.take(index, clamp(wanted), action, code) {
                return false;
            }
        }
        true
    }

    fn how_to_update(&mut self, pod: &Pod<'_>, excess: i64) -> (i64, Action, Code) {
        // Enough pods must be left to delete, or the surge would stay for good.
        let surplus = (self.targets.staying() - i64::from(self.counts.replicas)).max(0);
        let spare = self.targets.own(pod).movable - surplus;
        let missing = self.targets.other_mut(pod).missing.min(spare);
        let drains = |fill: &Fill| fill.needs_deleted(pod) || fill.is_tight(self.targets.excess());
        let may_move = pod.method != Method::Recreate && (self.rollout.rolls_back() || !pod.is_updated());
        let in_place = may_move && missing > 0 && !(surplus > 0 && self.fill.as_ref().is_some_and(drains));
        match (in_place, pod.is_updated()) {
            (true, false) => (excess.min(missing), Action::UpdateInPlace(Revision::Update), Code::UpdateInPlace),
            (true, true) => (excess.min(missing), Action::UpdateInPlace(Revision::Stable), Code::RollBack),
            (false, false) => (excess, Action::Delete, Code::Outdated),
            (false, true) => {
                (excess, Action::Delete, if self.rollout.rolls_back() { Code::RollBack } else { Code::ScaleIn })
            }
        }
    }

    /// Above the ceiling, health counts for more than revision: a sick pod goes where a healthy outdated one cannot.
    fn get_under_ceiling(&mut self) {
        let ceiling = i64::from(self.counts.ceiling);
        if self.targets.staying() <= ceiling {
            return;
        }
        let sick = self.in_order_of_removal(|pod| {
            pod.is_staying() && pod.hold == Hold::None && pod.serving() != Health::Available
        });
        for index in sick {
            let over = clamp(self.targets.staying() - ceiling);
            if over > 0 {
                self.take(index, over, Action::Delete, Code::ScaleIn);
            }
        }
    }

    /// Takes up to `wanted` of the entry's pods. False if a limit allows fewer.
    fn take(&mut self, index: usize, wanted: u32, action: Action, code: Code) -> bool {
        let to_leave = self.untouched[index].saturating_sub(wanted);
        while self.untouched[index] > to_leave {
            if !self.take_some(index, self.untouched[index] - to_leave, action, code) {
                return false;
            }
        }
        true
    }

    /// False if a limit allows none.
    fn take_some(&mut self, index: usize, wanted: u32, action: Action, code: Code) -> bool {
        let pod = &self.rollout.pods[index];
        let is_harmless = action != Action::Delete && pod.method == Method::Harmless;
        let holds_floor = !self.uncounted.contains(&index);
        let affordable = if is_harmless { Ok(u32::MAX) } else { self.budget.affords(pod, holds_floor) };
        let count = match affordable {
            // Half of the steps at a time, since each deletion may set one aside for its replacement.
            Ok(affordable) => affordable.min(wanted).min(self.steps_left.div_ceil(2)),
            Err(Refusal::Floor) => {
                self.obstacles.floor = true;
                return false;
            }
            Err(Refusal::DisruptionBudget(budget)) => {
                self.obstacles.disruption_budget =
                    Some(self.obstacles.disruption_budget.map_or(budget, |other| other.min(budget)));
                return false;
            }
        };
        if count == 0 {
            self.obstacles.step_limit = true;
            return false;
        }
        if !is_harmless {
            self.budget.spend(pod, count, holds_floor);
        }
        let frees_room = action == Action::Delete
            && self.rollout.slots.is_none()
            && if pod.lingers { self.rollout.replaces_draining } else { !self.rollout.counts_terminating };
        let is_free = is_harmless || pod.serving() == Health::Down || !holds_floor;
        self.record(Step { pod: index, count, action, code, is_free, frees_room });
        true
    }

    fn record(&mut self, step: Step) {
        let (pod, count) = (&self.rollout.pods[step.pod], i64::from(step.count));
        let was_available = pod.serving() == Health::Available;
        self.untouched[step.pod] -= step.count;
        self.steps_left -= step.count;
        if pod.is_staying() {
            let own = self.targets.own_mut(pod);
            own.missing += (count - own.excess).max(0);
            own.excess = (own.excess - count).max(0);
            own.have -= count;
            own.movable -= if pod.is_movable() { count } else { 0 };
        }
        if step.action == Action::Delete {
            self.unavailable += count * (i64::from(pod.lingers) - i64::from(!was_available));
            if let Some(fill) = self.fill.as_mut().filter(|_| pod.is_staying()) {
                fill.note_deletion(pod, step.count);
            }
        } else {
            self.unavailable += if was_available && !step.is_free { count } else { 0 };
            let other = self.targets.other_mut(pod);
            other.have += count;
            other.missing -= count;
            if let Some(fill) = &mut self.fill {
                fill.note_update(pod, step.count);
            }
        }
        if step.frees_room {
            self.room += count;
            let fillable =
                clamp(self.room.min(self.throttle()).min(self.targets.old.missing + self.targets.new.missing));
            let saved = fillable.saturating_sub(self.steps_saved).min(step.count).min(self.steps_left);
            self.steps_saved += saved;
            self.steps_left -= saved;
        }
        match self.steps.last_mut() {
            Some(last) if (last.pod, last.action, last.code) == (step.pod, step.action, step.code) => {
                last.count += step.count
            }
            _ => self.steps.push(step),
        }
    }

    /// How many more pods may be starting.
    fn throttle(&self) -> i64 {
        self.rollout.max_starting.map_or(i64::MAX, |limit| i64::from(limit) - self.unavailable)
    }

    fn create(&mut self, staying_before: i64) -> Vec<Creation> {
        let (targets, replicas) = (self.targets, i64::from(self.counts.replicas));
        let wanted = (targets.old.missing + targets.new.missing).min(replicas - targets.staying() + self.replaceable());
        let throttle = self.throttle();
        let steps = i64::from(self.steps_left) + i64::from(self.steps_saved);
        let total = wanted.min(self.room).min(throttle).min(steps).max(0);
        if total < wanted {
            self.obstacles.ceiling = self.room <= total;
            self.obstacles.throttle = throttle <= total && !self.obstacles.ceiling;
            self.obstacles.step_limit |= !self.obstacles.ceiling && !self.obstacles.throttle;
        }

        // The pods are numbered from 0, stable ones first, and cut into runs of one revision and one reason.
        let is_paused = self.rollout.pace == Pace::Paused && self.rollout.stable.is_some();
        let stable = if is_paused { total } else { targets.old.missing.min(total) };
        self.targets.old.excess += (stable - targets.old.missing).max(0);
        let deleted: i64 =
            self.steps.iter().filter(|step| step.action == Action::Delete).map(|s| i64::from(s.count)).sum();
        let scale_out = (replicas - i64::from(self.counts.live).max(staying_before)).clamp(0, total);
        let replacing = (replicas - i64::from(self.counts.live) + deleted).clamp(scale_out, total);
        let mut cuts = [0, stable, scale_out, replacing, total];
        cuts.sort_unstable();
        let runs = cuts.windows(2).filter(|run| run[0] < run[1]).map(|run| {
            let code = match run[0] {
                first if first < stable && self.rollout.stable_floor() > self.counts.partition => Code::StableGrows,
                first if first < scale_out => Code::ScaleOut,
                first if first < replacing => Code::Replacement,
                _ => Code::Surge,
            };
            let revision = if run[0] < stable { Revision::Stable } else { Revision::Update };
            Creation { revision, count: clamp(run[1] - run[0]), code, slot: None }
        });
        runs.collect()
    }

    /// The pods that a surge may be created ahead of. One for a pod that can never go would stay for good.
    fn replaceable(&self) -> i64 {
        if self.rollout.pace != Pace::Rolling {
            return 0;
        }
        let pods = self.rollout.pods.iter().zip(&self.untouched);
        let candidates: i64 =
            pods.filter(|(pod, _)| self.targets.may_update(pod)).map(|(_, &left)| i64::from(left)).sum();
        // A stable revision that grows past a broken one needs the surge too.
        let growing =
            if self.rollout.stable_floor() > 0 { self.targets.old.missing.min(self.targets.new.have) } else { 0 };
        candidates.min(self.targets.excess().into()).max(growing)
    }
}
