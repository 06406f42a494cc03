//! The walk where each pod has a slot. It takes pods as the other does, within the same budgets. What differs is which
//! pods are due, and that a new pod waits for its own slot to be free.

use std::collections::{BTreeMap, BTreeSet};

use super::Walk;
use crate::{
    Code,
    rollout::{
        Action, Creation, Health, Hold, Method, Pace, Revision, Slots, Standing, clamp,
        counts::{Gap, Targets},
        slots::Slot,
    },
};

struct Board {
    mode: Slots,
    wanted: BTreeMap<u32, Slot>,
    others: BTreeMap<u32, Slot>,
    /// The pods of the other slots, terminating ones too, from the last slot down.
    unwanted: Vec<usize>,
    /// The outdated pods that the partition does not keep by their slot, from the last slot down.
    due: Vec<usize>,
    /// How many of those are to be updated.
    quota: u32,
    /// How many of the empty slots get the stable revision, where the partition is a count.
    stable_missing: u32,
    /// How many slots have the new revision beyond what the partition allows, where that is a count.
    overshoot: u32,
}

/// What the taking of pods leaves for the creations.
#[derive(Default)]
struct Taken {
    /// How much of the quota is begun.
    updated: u32,
    /// The slots whose marked pod can go only once another serves.
    relieved: BTreeSet<u32>,
    /// The slots whose outdated pod gets a successor.
    surging: Vec<u32>,
}

impl Walk<'_, '_> {
    pub(super) fn through_slots(&mut self, mode: Slots) -> Vec<Creation> {
        let board = self.board(mode);
        self.discount_shared(&board);
        self.targets = self.targets_of(&board, 0);
        let taken = match mode {
            Slots::Ordered => Taken { updated: self.take_next(&board), ..Taken::default() },
            Slots::Parallel | Slots::Unordered => self.take_all(&board),
        };
        let mut creations = self.fill_empty(&board, &taken.relieved);
        for slot in taken.surging {
            creations.extend(self.create_in(slot, Revision::Update, Code::Surge));
        }
        self.targets = self.targets_of(&board, taken.updated);
        creations
    }

    fn board(&self, mode: Slots) -> Board {
        let (pods, replicas, partition) = (&self.rollout.pods, self.counts.replicas, self.counts.partition);
        let mut wanted = Slot::all(pods);
        let others = wanted.split_off(&replicas);
        let unwanted =
            others.values().rev().flat_map(|slot| slot.live().chain(slot.terminating.iter().copied())).collect();
        let first_due = if mode == Slots::Unordered { 0 } else { partition };
        let due: Vec<usize> = wanted.range(first_due..).rev().filter_map(|(_, slot)| slot.outdated(pods)).collect();
        let (mut quota, mut stable_missing, mut overshoot) = (count(due.len()), 0, 0);
        if mode == Slots::Unordered {
            let updated = count(wanted.values().filter(|slot| slot.keeper.is_some()).count()) - quota;
            stable_missing = partition.min(replicas - updated).saturating_sub(quota);
            overshoot = partition.saturating_sub(replicas - updated);
            quota = quota.saturating_sub(partition);
        }
        Board { mode, wanted, others, unwanted, due, quota, stable_missing, overshoot }
    }

    /// What the waits go by, once `updated` of the quota is under way.
    fn targets_of(&self, board: &Board, updated: u32) -> Targets {
        let pods = &self.rollout.pods;
        let outdated = board.wanted.values().filter_map(|slot| slot.outdated(pods));
        let untouched = |index: &usize| self.untouched[*index] > 0;
        let movable = board.due.iter().copied().filter(untouched).filter(|&index| pods[index].is_movable());
        let old = Gap {
            have: count(outdated.filter(untouched).count()).into(),
            excess: (board.quota - updated).into(),
            missing: 0,
            movable: count(movable.count()).into(),
        };
        Targets { old, ..Targets::default() }
    }

    /// Two pods in one slot serve it no better than one.
    fn discount_shared(&mut self, board: &Board) {
        for slot in board.wanted.values().chain(board.others.values()) {
            let serving = slot.serving(&self.rollout.pods);
            slot.live().filter(|&index| Some(index) != serving).for_each(|index| self.discount(index));
        }
    }

    fn discount(&mut self, index: usize) {
        if self.untouched[index] > 0 && self.uncounted.insert(index) {
            self.budget.discount(&self.rollout.pods[index], 1);
        }
    }

    fn take_all(&mut self, board: &Board) -> Taken {
        for &index in &board.unwanted {
            self.delete(index, Code::SlotRemoved);
        }
        // A pod that is to go must not hold the floor up for those that stay.
        board.unwanted.iter().for_each(|&index| self.discount(index));
        self.clear_slots(board, |_| true);
        let extra_pods = board.wanted.values().map(|slot| self.occupants(slot).saturating_sub(1)).sum();
        let surge = self.rollout.limits.max_surge.saturating_sub(count(extra_pods));
        let relieved: BTreeSet<u32> = self.held_by_marked(board).take(surge as usize).collect();
        if self.rollout.pace != Pace::Rolling {
            return Taken { relieved, ..Taken::default() };
        }
        self.settle_successors(board);
        let (updated, surging) = self.update_due(board, surge - count(relieved.len()));
        Taken { updated, relieved, surging }
    }

    /// The slots whose only pod is marked, and kept by a limit.
    fn held_by_marked(&self, board: &Board) -> impl Iterator<Item = u32> {
        let is_kept = |&index: &usize| {
            let pod = &self.rollout.pods[index];
            pod.standing == Standing::Marked && pod.hold != Hold::ForNow && self.untouched[index] > 0
        };
        let is_held = move |slot: &Slot| self.occupants(slot) == 1 && slot.leaving.iter().any(is_kept);
        board.wanted.iter().rev().filter(move |(_, slot)| is_held(slot)).map(|(&number, _)| number)
    }

    /// A successor replaces its keeper, unless the partition has since been raised to keep that slot.
    fn settle_successors(&mut self, board: &Board) {
        let pairs = board.wanted.iter().filter_map(|(&number, slot)| Some((number, slot.keeper?, slot.successor?)));
        let pairs: Vec<_> = pairs.collect();
        for (position, &(number, keeper, successor)) in pairs.iter().enumerate().rev() {
            let is_kept = match board.mode {
                Slots::Unordered => count(position) < board.overshoot,
                Slots::Ordered | Slots::Parallel => number < self.counts.partition,
            };
            if is_kept && self.rollout.stable.is_some() {
                self.delete(successor, Code::SlotShared);
            } else {
                self.delete(keeper, Code::Outdated);
            }
        }
    }

    /// Deletes the pods of wanted slots that are marked, or more than their slot needs.
    fn clear_slots(&mut self, board: &Board, is_chosen: impl Fn(Health) -> bool) {
        let pods = &self.rollout.pods;
        for slot in board.wanted.values().rev() {
            for &index in &slot.extras {
                self.delete(index, Code::SlotShared);
            }
            for &index in slot.leaving.iter().filter(|&&index| is_chosen(pods[index].serving())) {
                self.delete(index, Code::MarkedForDeletion);
            }
        }
    }

    fn update_due(&mut self, board: &Board, mut surge: u32) -> (u32, Vec<u32>) {
        let pods = &self.rollout.pods;
        let (mut updated, mut surging) = (0, Vec::new());
        // Ordering notes obstacles, and there are none where nothing is due.
        let ordered = if board.quota > 0 { self.in_order_of_update(board) } else { Vec::new() };
        for index in ordered {
            let slot = pods[index].slot;
            if updated == board.quota {
                break;
            } else if self.update_pod(index) {
                updated += 1;
            } else if surge > 0 && board.wanted.get(&slot).is_some_and(|slot| self.occupants(slot) == 1) {
                (updated, surge) = (updated + 1, surge - 1);
                surging.push(slot);
            }
        }
        (updated, surging)
    }

    fn occupants(&self, slot: &Slot) -> usize {
        slot.live().count() + self.blockers(slot).len()
    }

    /// The terminating pods that still take up a slot.
    fn blockers<'s>(&self, slot: &'s Slot) -> &'s [usize] {
        let may_overlap = self.rollout.limits.max_surge > 0 && self.rollout.slots != Some(Slots::Ordered);
        if may_overlap && !self.rollout.counts_terminating { &[] } else { &slot.terminating }
    }

    fn in_order_of_update(&mut self, board: &Board) -> Vec<usize> {
        let (rollout, pods) = (self.rollout, &self.rollout.pods);
        let mut candidates = board.due.clone();
        candidates.retain(|&index| pods[index].hold == Hold::None && pods[index].is_movable());
        let (plain, ranking) = (crate::order::Ordering::default(), rollout.ranking(&self.untouched));
        let mut ordered = match board.mode {
            Slots::Unordered => ranking.by_turn(&candidates, &rollout.ordering, rollout.census()),
            _ => ranking.by_turn(&candidates, &plain, None),
        };
        self.keep_to_one_domain(&mut ordered);
        self.keep_from_a_new_domain(board, &mut ordered);
        ordered
    }

    /// A slot without a pod is in no known domain, so it may be that the last one is not finished.
    fn keep_from_a_new_domain(&mut self, board: &Board, ordered: &mut Vec<usize>) {
        let (Some(topology), pods) = (&self.rollout.one_domain_at_a_time, &self.rollout.pods) else { return };
        let Some(&next) = ordered.iter().find(|&&index| pods[index].serving() != Health::Down) else { return };
        let domain = topology.domain_of(&pods[next]);
        let is_begun = pods.iter().any(|pod| pod.is_updated() && pod.is_staying() && topology.domain_of(pod) == domain);
        let filled = board.wanted.values().filter(|slot| slot.keeper.is_some()).count();
        if !is_begun && count(filled) < self.counts.replicas {
            ordered.retain(|&index| pods[index].serving() == Health::Down);
            self.obstacles.slot_order = true;
        }
    }

    /// Takes at most one pod that serves, and that only while every wanted slot is available. Returns whether it has
    /// begun an update, as a count.
    fn take_next(&mut self, board: &Board) -> u32 {
        let pods = &self.rollout.pods;
        self.clear_slots(board, |health| health == Health::Down);
        let unsettled = self.first_unsettled(board);
        let mut unwanted = board.unwanted.iter().copied().filter(|&index| pods[index].hold != Hold::LeftAlone);
        let removed = unwanted.next();
        if let Some(last) = removed {
            self.obstacles.lingering.extend(board.unwanted.iter().filter(|&&index| !pods[index].is_live()));
            let may_go = unsettled.is_none() || pods[last].serving() == Health::Down;
            let is_taken = may_go && self.obstacles.lingering.is_empty() && self.delete(last, Code::SlotRemoved);
            self.obstacles.slot_order |= unwanted.next().is_some() || (!is_taken && pods[last].is_live());
        }
        let mut due =
            board.due.iter().copied().filter(|&index| pods[index].is_movable() && self.rollout.pace == Pace::Rolling);
        let marked = board
            .wanted
            .values()
            .rev()
            .flat_map(|slot| &slot.leaving)
            .copied()
            .find(|&index| self.untouched[index] > 0);
        let is_updated = match (unsettled, marked) {
            // Without this, a broken pod would keep even its own replacement from coming.
            (Some(slot), _) => due.find(|&index| pods[index].slot == slot && pods[index].serving() == Health::Down),
            _ if removed.is_some() => None,
            (None, Some(index)) => {
                self.delete(index, Code::MarkedForDeletion);
                None
            }
            (None, None) => due.next(),
        }
        .is_some_and(|index| self.update_pod(index));
        let is_left = |&index: &usize| self.untouched[index] > 0 && pods[index].is_movable();
        self.obstacles.slot_order |= (self.rollout.pace == Pace::Rolling && board.due.iter().any(is_left))
            || marked.is_some_and(|index| self.untouched[index] > 0);
        is_updated.into()
    }

    fn first_unsettled(&self, board: &Board) -> Option<u32> {
        let is_settled =
            |number: &u32| board.wanted.get(number).is_some_and(|slot| slot.is_available(&self.rollout.pods));
        (0..self.counts.replicas).find(|number| !is_settled(number))
    }

    fn next_to_fill(&self, board: &Board) -> Option<u32> {
        let pods = &self.rollout.pods;
        let is_passed = |slot: &Slot| slot.is_available(pods) || slot.live().any(|index| pods[index].lets_next_start);
        (0..self.counts.replicas).find(|number| !board.wanted.get(number).is_some_and(is_passed))
    }

    /// False if a hold or a limit keeps it, or it is on its way out already.
    fn delete(&mut self, index: usize, code: Code) -> bool {
        let pod = &self.rollout.pods[index];
        let is_free_to_go = match pod.standing {
            Standing::Active | Standing::Begun => pod.hold == Hold::None,
            Standing::Marked => pod.hold != Hold::ForNow,
            Standing::Draining | Standing::Terminating => false,
        };
        is_free_to_go && self.take(index, 1, Action::Delete, code)
    }

    fn update_pod(&mut self, index: usize) -> bool {
        let pod = &self.rollout.pods[index];
        if pod.method == Method::Recreate {
            return self.delete(index, Code::Outdated);
        }
        pod.hold == Hold::None && self.take(index, 1, Action::UpdateInPlace(Revision::Update), Code::UpdateInPlace)
    }

    fn fill_empty(&mut self, board: &Board, relieved: &BTreeSet<u32>) -> Vec<Creation> {
        let turn = (board.mode == Slots::Ordered).then(|| self.next_to_fill(board));
        let (mut creations, mut stable_missing) = (Vec::new(), board.stable_missing);
        for number in 0..self.counts.replicas {
            let slot = board.wanted.get(&number);
            let is_filled = slot.is_some_and(|slot| slot.live().next().is_some());
            if (is_filled && !relieved.contains(&number)) || self.rollout.refused_slots.contains(&number) {
                continue;
            }
            let blockers = slot.map_or(&[][..], |slot| self.blockers(slot));
            if !blockers.is_empty() {
                self.obstacles.lingering.extend(blockers);
                continue;
            }
            if turn.is_some_and(|turn| turn != Some(number)) {
                self.obstacles.slot_order = true;
                break;
            }
            let is_kept =
                if board.mode == Slots::Unordered { stable_missing > 0 } else { number < self.counts.partition };
            stable_missing = stable_missing.saturating_sub(1);
            let code = if is_filled { Code::Surge } else { Code::SlotEmpty };
            let Some(creation) = self.create_in(number, self.revision_for(number, is_kept), code) else { break };
            creations.push(creation);
        }
        creations
    }

    fn revision_for(&self, slot: u32, is_kept: bool) -> Revision {
        let is_stable = match self.rollout.pace {
            Pace::Rolling => is_kept,
            Pace::Paused => is_kept || !self.rollout.updated_slots.contains(&slot),
            Pace::Manual => false,
        };
        if is_stable && self.rollout.stable.is_some() { Revision::Stable } else { Revision::Update }
    }

    fn create_in(&mut self, slot: u32, revision: Revision, code: Code) -> Option<Creation> {
        if self.throttle() <= 0 || self.steps_left == 0 {
            self.obstacles.throttle |= self.steps_left > 0;
            self.obstacles.step_limit |= self.steps_left == 0;
            return None;
        }
        self.steps_left -= 1;
        self.unavailable += 1;
        Some(Creation { revision, count: 1, code, slot: Some(slot) })
    }
}

fn count(items: usize) -> u32 {
    clamp(items.try_into().unwrap_or(i64::MAX))
}
