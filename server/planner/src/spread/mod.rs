//! Spreading pods over subsets: how many each should hold, where a new pod goes, and which pods go first.
//!
//! Subsets are named by their position, which is also the order they fill in.

mod allocation;
mod costs;
mod placer;
mod reschedule;

pub use allocation::{allocate, limits};
pub use costs::{Costs, misplaced};
pub use placer::{Occupancy, Placement, Placer, place_by_rank};
pub use reschedule::{Rescheduling, Unscheduled, closed_seconds, reschedule};

use crate::Amount;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Subset {
    /// `None`: unlimited.
    pub cap: Option<Amount>,
    /// It takes no new pods, and keeps those it has.
    pub is_closed: bool,
}
