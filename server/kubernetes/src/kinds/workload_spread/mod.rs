//! WorkloadSpread: placing pods at admission, and the upkeep of a layout.

mod admission;
mod adoption;
mod charges;
mod costs;
mod definition;
mod entry;
mod futile;
mod mutation;
mod ownership;
mod rebalance;
mod roster;
mod status;
mod target;
mod upkeep;

pub use admission::admit;
pub use entry::ENTRY;
