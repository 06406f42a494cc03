//! How many more pods one plan may take out of service.

use super::{Counts, Health, Pod, RollingUpdate, clamp};

/// Invariant: spending what [`Budget::affords`] allows never takes the ready or the available pods below the floor,
/// nor a disruption budget below zero. Not `Clone`, because a copy could be spent a second time.
#[derive(Debug)]
pub(super) struct Budget {
    ready: i64,
    available: i64,
    disruptions: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    Floor,
    DisruptionBudget(usize),
}

impl Budget {
    pub fn new(rollout: &RollingUpdate<'_>, counts: &Counts) -> Self {
        Self {
            ready: i64::from(counts.ready) - i64::from(counts.floor),
            available: i64::from(counts.available) - i64::from(counts.floor),
            disruptions: rollout.budgets.iter().map(|budget| budget.disruptions_allowed).collect(),
        }
    }

    /// How many pods in this state the floor lets go.
    pub fn above_floor(&self, pod: &Pod<'_>) -> u32 {
        match pod.serving() {
            Health::Down => u32::MAX,
            Health::Ready => clamp(self.ready),
            Health::Available => clamp(self.ready.min(self.available)),
        }
    }

    /// How many pods like this one can be taken: at least 1, or why none. The floor may not count them.
    pub fn affords(&self, pod: &Pod<'_>, holds_floor: bool) -> Result<u32, Refusal> {
        if pod.serving() == Health::Down {
            return Ok(u32::MAX);
        }
        let mut affordable = if holds_floor { self.above_floor(pod) } else { u32::MAX };
        if affordable == 0 {
            return Err(Refusal::Floor);
        }
        for &budget in &pod.budgets {
            affordable = affordable.min(self.disruptions.get(budget).copied().unwrap_or(u32::MAX));
            if affordable == 0 {
                return Err(Refusal::DisruptionBudget(budget));
            }
        }
        Ok(affordable)
    }

    pub fn spend(&mut self, pod: &Pod<'_>, count: u32, holds_floor: bool) {
        if holds_floor {
            self.discount(pod, count);
        }
        for &budget in pod.budgets.iter().filter(|_| pod.serving() != Health::Down) {
            if let Some(allowed) = self.disruptions.get_mut(budget) {
                *allowed = allowed.saturating_sub(count);
            }
        }
    }

    /// The floor no longer counts these pods.
    pub fn discount(&mut self, pod: &Pod<'_>, count: u32) {
        self.ready -= i64::from(count) * i64::from(pod.serving() >= Health::Ready);
        self.available -= i64::from(count) * i64::from(pod.serving() == Health::Available);
    }
}
