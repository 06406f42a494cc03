//! The one ordering: pods whose update has begun, free pods, priority, scatter, and then the least settled.

mod crowding;
mod priority;
mod scatter;

use std::cmp::Reverse;

pub use priority::Priority;
pub use scatter::{Census, ScatterTerm};

use crate::{
    Time,
    rollout::{Health, Pod, Revision, Rollout, Standing},
};

/// The order that the user asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ordering {
    pub priority: Priority,
    pub scatter: Vec<ScatterTerm>,
}

/// How little is lost with a pod; the smaller goes first. It holds only what usually decides, to be quick to sort.
#[derive(Clone, Copy)]
struct Rank {
    /// From the highest bits: not begun, serving, scheduled, phase, health, deletion cost, on the stable revision.
    standing: u64,
    crowding: Reverse<u64>,
    ready_since: Reverse<Time>,
    index: usize,
}

impl Rank {
    const BITS_BELOW_SERVING: u32 = 1 + 2 + 2 + 32 + 1;

    fn of(pod: &Pod<'_>, index: usize, for_good: bool) -> Self {
        let cost = if for_good { pod.deletion_cost } else { 0 };
        let parts = [
            (1, u64::from(pod.standing != Standing::Begun)),
            (1, u64::from(pod.serving() != Health::Down)),
            (1, u64::from(!pod.node.is_empty())),
            (2, pod.phase as u64),
            (2, pod.serving() as u64),
            (32, u64::from(cost.abs_diff(i32::MIN))),
            (1, u64::from(pod.revision == Revision::Stable)),
        ];
        Self {
            standing: parts.into_iter().fold(0, |packed, (bits, part)| packed << bits | part),
            crowding: Reverse(0),
            ready_since: Reverse(pod.ready_since.unwrap_or(Time(i64::MAX))),
            index,
        }
    }

    /// Whether its update has begun and whether it serves, which come before the user's order.
    fn urgency(&self) -> u8 {
        (self.standing >> Self::BITS_BELOW_SERVING) as u8
    }
}

fn sort(rollout: &Rollout<'_>, ranks: &mut [Rank]) {
    let usual = |rank: &Rank| (rank.standing, rank.crowding, rank.ready_since);
    let on_a_tie = |rank: &Rank| {
        let pod = &rollout.pods[rank.index];
        (Reverse(pod.restarts), Reverse(pod.created_at), pod.name, rank.index)
    };
    ranks.sort_unstable_by(|a, b| usual(a).cmp(&usual(b)).then_with(|| on_a_tie(a).cmp(&on_a_tie(b))));
}

/// Cost and crowding matter only where pods go `for_good`; a pod that is replaced leaves no gap.
fn ranked(rollout: &Rollout<'_>, candidates: Vec<usize>, untouched: &[u32], for_good: bool) -> Vec<Rank> {
    let mut ranks: Vec<_> =
        candidates.into_iter().map(|index| Rank::of(&rollout.pods[index], index, for_good)).collect();
    sort(rollout, &mut ranks);
    if for_good && ranks.len() > 1 {
        crowding::rerank(rollout, &mut ranks, untouched);
    }
    ranks
}

/// The candidates in the order of deletion. `untouched` says which of the rollout's pods are still there.
pub(crate) fn for_removal(rollout: &Rollout<'_>, candidates: Vec<usize>, untouched: &[u32]) -> Vec<usize> {
    ranked(rollout, candidates, untouched, true).iter().map(|rank| rank.index).collect()
}

/// The candidates in the order of an update, which `shrinks` if it ends with fewer pods than there are.
pub(crate) fn for_update(
    rollout: &Rollout<'_>,
    candidates: Vec<usize>,
    untouched: &[u32],
    shrinks: bool,
) -> Vec<usize> {
    let ranks = ranked(rollout, candidates, untouched, shrinks);
    let ordering = &rollout.ordering;
    if *ordering == Ordering::default() {
        return ranks.iter().map(|rank| rank.index).collect();
    }
    let mut pattern =
        scatter::Pattern::new(ordering, rollout.census(), ranks.iter().map(|rank| &rollout.pods[rank.index]));
    let mut keys: Vec<_> = (ranks.iter().enumerate())
        .map(|(position, rank)| (rank.urgency(), pattern.next_place(position), position))
        .collect();
    keys.sort_unstable();
    keys.into_iter().map(|(.., position)| ranks[position].index).collect()
}
