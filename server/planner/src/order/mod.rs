//! The one ordering: pods whose update has begun, free pods, priority, scatter, and then the least settled.

mod crowding;
mod priority;
mod scatter;

use std::cmp::Reverse;

pub use crowding::Topology;
pub use priority::Priority;
pub use scatter::{Census, ScatterTerm};

use crate::{
    Time,
    pod::{Health, Phase, Pod, Revision, Standing},
};

/// The order that the user asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ordering {
    pub priority: Priority,
    pub scatter: Vec<ScatterTerm>,
}

/// What comes before the user's order. In each field, the smaller goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Urgency {
    is_not_begun: bool,
    is_serving: bool,
}

impl Urgency {
    fn of(pod: &Pod<'_>) -> Self {
        Self { is_not_begun: pod.standing != Standing::Begun, is_serving: pod.serving() != Health::Down }
    }
}

/// How much is lost with a pod. The fields decide in their order, and in each the smaller goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank<'p> {
    urgency: Urgency,
    is_scheduled: bool,
    phase: Phase,
    health: Health,
    deletion_cost: i32,
    is_stable: bool,
    crowding: Reverse<u64>,
    ready_since: Option<Reverse<Time>>,
    restarts: Reverse<u32>,
    created_at: Reverse<Time>,
    name: &'p str,
    index: usize,
}

impl<'p> Rank<'p> {
    fn of(pod: &'p Pod<'_>, index: usize, for_good: bool) -> Self {
        Self {
            urgency: Urgency::of(pod),
            is_scheduled: !pod.node.is_empty(),
            phase: pod.phase,
            health: pod.serving(),
            deletion_cost: if for_good { pod.deletion_cost } else { 0 },
            is_stable: pod.revision == Revision::Stable,
            crowding: Reverse(0),
            ready_since: pod.ready_since.map(Reverse),
            restarts: Reverse(pod.restarts),
            created_at: Reverse(pod.created_at),
            name: pod.name,
            index,
        }
    }
}

/// The pods among which candidates are ranked. A candidate is a position in `pods`.
pub(crate) struct Ranking<'r> {
    pub pods: &'r [Pod<'r>],
    pub topologies: &'r [Topology<'r>],
    /// Of each entry, the pods that are still there.
    pub untouched: &'r [u32],
}

impl<'r> Ranking<'r> {
    /// Cost and crowding matter only where pods go `for_good`; a pod that is replaced leaves no gap.
    fn ranks(&self, candidates: &[usize], for_good: bool) -> Vec<Rank<'r>> {
        let mut ranks: Vec<_> = candidates.iter().map(|&index| Rank::of(&self.pods[index], index, for_good)).collect();
        ranks.sort_unstable();
        if for_good && ranks.len() > 1 {
            crowding::rerank(self, &mut ranks);
        }
        ranks
    }

    pub fn for_removal(&self, candidates: &[usize]) -> Vec<usize> {
        self.ranks(candidates, true).into_iter().map(|rank| rank.index).collect()
    }

    /// An update `shrinks` if it ends with fewer pods than there are.
    pub fn for_update(
        &self,
        candidates: &[usize],
        order: &Ordering,
        census: Option<Census>,
        shrinks: bool,
    ) -> Vec<usize> {
        let ranked: Vec<usize> = self.ranks(candidates, shrinks).into_iter().map(|rank| rank.index).collect();
        self.by_turn(&ranked, order, census)
    }

    /// Candidates that neither urgency nor the user's order tells apart keep their order.
    pub fn by_turn(&self, candidates: &[usize], order: &Ordering, census: Option<Census>) -> Vec<usize> {
        let mut pattern = scatter::Pattern::new(order, census, self.pods, candidates);
        let turn = |&index: &usize| (Urgency::of(&self.pods[index]), pattern.next_place(index), index);
        let mut turns: Vec<_> = candidates.iter().map(turn).collect();
        turns.sort_by_key(|&(urgency, place, _)| (urgency, place));
        turns.into_iter().map(|(.., index)| index).collect()
    }
}
