//! How many more pods one plan may take out of service.

use super::{Counts, Fleet, Guards, Health, Rollout, State, clamp};

/// Invariant: spending what [`Budget::affords`] allows never takes the ready or the available pods below the floor,
/// nor a guard below zero. Not `Clone`, because a copy could be spent a second time.
#[derive(Debug)]
pub(super) struct Budget {
    ready: i64,
    available: i64,
    guards: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    Floor,
    Guard(usize),
}

impl Budget {
    pub fn new(rollout: &Rollout<'_, impl Fleet>, counts: &Counts) -> Self {
        Self {
            ready: i64::from(counts.ready) - i64::from(counts.floor),
            available: i64::from(counts.available) - i64::from(counts.floor),
            guards: rollout.guards.iter().map(|guard| guard.disruptions_allowed).collect(),
        }
    }

    /// How many pods in this state the floor lets go.
    #[inline]
    pub fn above_floor(&self, pod: &State) -> u32 {
        match pod.serving() {
            Health::Down => u32::MAX,
            Health::Ready => clamp(self.ready),
            Health::Available => clamp(self.ready.min(self.available)),
        }
    }

    /// How many pods like this one can be taken: at least 1, or why none.
    pub fn affords(&self, pod: &State, guards: &Guards) -> Result<u32, Refusal> {
        let mut affordable = self.above_floor(pod);
        if pod.serving() == Health::Down {
            return Ok(affordable);
        }
        if affordable == 0 {
            return Err(Refusal::Floor);
        }
        for guard in guards.iter() {
            affordable = affordable.min(self.guards.get(guard).copied().unwrap_or(u32::MAX));
            if affordable == 0 {
                return Err(Refusal::Guard(guard));
            }
        }
        Ok(affordable)
    }

    pub fn spend(&mut self, pod: &State, guards: &Guards, count: u32) {
        if pod.serving() == Health::Down {
            return;
        }
        self.ready -= i64::from(count);
        if pod.serving() == Health::Available {
            self.available -= i64::from(count);
        }
        for guard in guards.iter() {
            if let Some(allowed) = self.guards.get_mut(guard) {
                *allowed = allowed.saturating_sub(count);
            }
        }
    }
}
