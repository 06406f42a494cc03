//! The arithmetic of a disruption budget.

use crate::{Amount, Round};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    MaxUnavailable(Amount),
    MinAvailable(Amount),
}

/// A budget's pods in numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How many there should be.
    pub total: u32,
    /// Those that serve, and that no disruption is reserved for.
    pub available: u32,
    /// Those of them that their workload has marked for deletion.
    pub marked: u32,
}

impl Limit {
    /// How many of `total` pods must stay available. Never more than all, so that a workload can be scaled in.
    pub fn desired(self, total: u32) -> u32 {
        match self {
            Self::MaxUnavailable(down) => total.saturating_sub(down.of(total, Round::Up)),
            Self::MinAvailable(up) => up.of(total, Round::Up).min(total),
        }
    }

    /// How many more may be disrupted. A marked pod and the one that will replace it count as one, except that
    /// the marked one must be able to go.
    pub fn allowed(self, Tally { total, available, marked }: Tally) -> u32 {
        let (desired, lasting) = (self.desired(total), available.min(total.max(available.saturating_sub(marked))));
        lasting.saturating_sub(desired).max((available > desired).into())
    }
}
