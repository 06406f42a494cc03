//! The Facts form: typed messages, lowered straight to the planner.

mod cost;
mod pod;
mod pods;
mod read;
mod release;
mod release_state;
mod slots;
mod spread;
mod strategy;
mod update;

pub use pod::decode_in_place;
pub use spread::plan_spread;
pub use update::plan_update;
