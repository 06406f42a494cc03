//! The one ordering: pods whose update has begun, free pods, priority, scatter, and then the least settled.

mod crowding;
mod priority;
mod scatter;

use std::cmp::Reverse;

pub use priority::Priority;
pub use scatter::{Census, ScatterTerm};

use crate::rollout::{Fleet, Health, Maturity, Revision, Rollout, Standing};

/// The order that the user asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ordering {
    pub priority: Priority,
    pub scatter: Vec<ScatterTerm>,
}

/// How little is lost with a pod; the smaller goes first. What usually decides is one number, to be quick to sort.
#[derive(Clone, Copy)]
// Aligning the key would add a third to the largest list of a plan.
#[repr(C, packed(8))]
struct Rank {
    /// From the highest bits: not begun, serving, scheduled, phase, health, deletion cost, on the stable revision;
    /// then less crowded, and ready for longer.
    key: u128,
    index: usize,
}

impl Rank {
    const CROWDING_BITS: u32 = 48;
    const TIME_BITS: u32 = 40;

    fn of(pods: &impl Fleet, index: usize, for_good: bool) -> Self {
        let (pod, Maturity { is_scheduled, phase, ready_since }) = (pods.state(index), pods.maturity(index));
        let cost = if for_good { pods.pod(index).deletion_cost } else { 0 };
        let parts = [
            (1, u64::from(pod.standing != Standing::Begun)),
            (1, u64::from(pod.serving() != Health::Down)),
            (1, u64::from(is_scheduled)),
            (2, phase as u64),
            (2, pod.serving() as u64),
            (32, u64::from(cost.abs_diff(i32::MIN))),
            (1, u64::from(pod.revision == Revision::Stable)),
        ];
        let standing = parts.into_iter().fold(0, |packed, (bits, part)| packed << bits | part);
        // Seconds from the year -9999 to 9999 fit.
        let half = 1 << (Self::TIME_BITS - 1);
        let ready_for = ready_since.map_or(0, |since| (half - 1) - since.0.clamp(-half, half - 1));
        let key =
            u128::from(standing) << (Self::CROWDING_BITS + Self::TIME_BITS) | u128::from(ready_for.unsigned_abs());
        Self { key, index }
    }

    fn set_crowding(&mut self, score: u64) {
        let most = (1 << Self::CROWDING_BITS) - 1;
        self.key = self.key & !(most << Self::TIME_BITS) | (most - u128::from(score).min(most)) << Self::TIME_BITS;
    }

    /// Whether its update has begun and whether it serves, which come before the user's order.
    fn urgency(&self) -> u8 {
        (self.key >> (u128::BITS - 2)) as u8
    }
}

fn sort(rollout: &Rollout<'_, impl Fleet>, ranks: &mut [Rank]) {
    ranks.sort_unstable_by_key(|rank| rank.key);
    for tied in ranks.chunk_by_mut(|a, b| { a.key } == { b.key }) {
        tied.sort_by_cached_key(|rank| {
            let pod = rollout.pods.pod(rank.index);
            (Reverse(pod.restarts), Reverse(pod.created_at), pod.name, rank.index)
        });
    }
}

/// Cost and crowding matter only where pods go `for_good`; a pod that is replaced leaves no gap.
fn ranked(rollout: &Rollout<'_, impl Fleet>, candidates: Vec<usize>, untouched: &[u32], for_good: bool) -> Vec<Rank> {
    let mut ranks: Vec<_> = candidates.into_iter().map(|index| Rank::of(&rollout.pods, index, for_good)).collect();
    sort(rollout, &mut ranks);
    if for_good && ranks.len() > 1 {
        crowding::rerank(rollout, &mut ranks, untouched);
    }
    ranks
}

/// The candidates in the order of deletion. `untouched` says which of the rollout's pods are still there.
pub(crate) fn for_removal(rollout: &Rollout<'_, impl Fleet>, candidates: Vec<usize>, untouched: &[u32]) -> Vec<usize> {
    ranked(rollout, candidates, untouched, true).into_iter().map(|rank| rank.index).collect()
}

/// The candidates in the order of an update, which `shrinks` if it ends with fewer pods than there are.
pub(crate) fn for_update(
    rollout: &Rollout<'_, impl Fleet>,
    candidates: Vec<usize>,
    untouched: &[u32],
    shrinks: bool,
) -> Vec<usize> {
    let ordering = &rollout.ordering;
    if *ordering == Ordering::default() {
        return ranked(rollout, candidates, untouched, shrinks).into_iter().map(|rank| rank.index).collect();
    }
    let mut pattern = scatter::Pattern::new(ordering, rollout.census(), &rollout.pods, &candidates);
    let ranks = ranked(rollout, candidates, untouched, shrinks);
    let mut turns: Vec<_> =
        (ranks.into_iter()).map(|rank| (pattern.next_place(rank.index, rank.urgency()), rank.index)).collect();
    turns.sort_by_key(|&(place, _)| place);
    turns.into_iter().map(|(_, index)| index).collect()
}
