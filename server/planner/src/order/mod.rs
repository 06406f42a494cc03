//! The one ordering: pods whose update has begun, free pods, priority, scatter, and then the least settled.

mod crowding;
mod priority;
mod scatter;

use std::cmp::Reverse;

pub use priority::Priority;
pub use scatter::{Census, ScatterTerm};

use crate::{
    Time,
    rollout::{Health, Phase, Pod, Revision, Rollout, Standing},
};

/// The order that the user asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ordering {
    pub priority: Priority,
    pub scatter: Vec<ScatterTerm>,
}

/// How little is lost with a pod. Fields compare in order, and the smaller goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank<'a> {
    is_not_begun: bool,
    is_serving: bool,
    is_scheduled: bool,
    phase: Phase,
    health: Health,
    deletion_cost: i32,
    is_stable: bool,
    crowding: Reverse<u64>,
    ready_since: Reverse<Time>,
    restarts: Reverse<u32>,
    created_at: Reverse<Time>,
    name: &'a str,
    index: usize,
}

impl<'a> Rank<'a> {
    fn of(pod: &Pod<'a>, index: usize, for_good: bool) -> Self {
        Self {
            is_not_begun: pod.standing != Standing::Begun,
            is_serving: pod.serving() != Health::Down,
            is_scheduled: !pod.node.is_empty(),
            phase: pod.phase,
            health: pod.serving(),
            deletion_cost: if for_good { pod.deletion_cost } else { 0 },
            is_stable: pod.revision == Revision::Stable,
            crowding: Reverse(0),
            ready_since: Reverse(pod.ready_since.unwrap_or(Time(i64::MAX))),
            restarts: Reverse(pod.restarts),
            created_at: Reverse(pod.created_at),
            name: pod.name,
            index,
        }
    }
}

/// Cost and crowding matter only where pods go `for_good`; a pod that is replaced leaves no gap.
fn ranked<'a>(rollout: &Rollout<'a>, candidates: Vec<usize>, untouched: &[u32], for_good: bool) -> Vec<Rank<'a>> {
    let mut ranks: Vec<_> =
        candidates.into_iter().map(|index| Rank::of(&rollout.pods[index], index, for_good)).collect();
    ranks.sort_unstable();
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
        .map(|(position, rank)| (rank.is_not_begun, rank.is_serving, pattern.next_place(position), position))
        .collect();
    keys.sort_unstable();
    keys.into_iter().map(|(.., position)| ranks[position].index).collect()
}
