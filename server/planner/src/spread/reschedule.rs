//! Closing a subset whose pods find no node, and opening it again.

use crate::Time;

const SHORTEST_CLOSURE_SECONDS: u32 = 300;
const REOPENING_MARGIN_SECONDS: u32 = 5;

/// How long a subset stays closed. A pod must have time to try every later subset, or it would return to the first
/// and never reach the last.
pub fn closed_seconds(patience: Option<u32>, subsets: usize) -> u32 {
    let moves = u32::try_from(subsets.saturating_sub(1)).unwrap_or(u32::MAX);
    let to_try_all = patience.unwrap_or(0).saturating_mul(moves).saturating_add(REOPENING_MARGIN_SECONDS);
    to_try_all.max(SHORTEST_CLOSURE_SECONDS)
}

/// A pod for which the scheduler has found no node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unscheduled {
    /// The caller's number for it.
    pub pod: usize,
    pub subset: usize,
    pub created_at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rescheduling {
    /// For each subset. Store it before deleting any pod, or the replacement returns to the same subset.
    pub closed_since: Vec<Option<Time>>,
    /// Pods to delete.
    pub overdue: Vec<Unscheduled>,
    /// When the next pod becomes overdue.
    pub next_deadline: Option<Time>,
}

/// Without `patience`, in seconds, every subset is open. So is the last, since its pods have nowhere else to go.
pub fn reschedule(
    patience: Option<u32>,
    closed_since: &[Option<Time>],
    pods: &[Unscheduled],
    now: Time,
) -> Rescheduling {
    let mut outcome = Rescheduling { closed_since: vec![None; closed_since.len()], ..Rescheduling::default() };
    let closure = closed_seconds(patience, closed_since.len());
    let Some(patience) = patience else { return outcome };
    let last = closed_since.len().saturating_sub(1);
    let still_closed = |subset: usize| closed_since[subset].filter(|since| now < since.plus(closure));
    for subset in 0..last {
        outcome.closed_since[subset] = still_closed(subset);
    }
    for pod in pods.iter().filter(|pod| pod.subset < last) {
        let deadline = pod.created_at.plus(patience);
        if deadline <= now {
            outcome.closed_since[pod.subset].get_or_insert(now);
            outcome.overdue.push(*pod);
        } else {
            outcome.next_deadline = Some(outcome.next_deadline.map_or(deadline, |next| next.min(deadline)));
        }
    }
    outcome
}
