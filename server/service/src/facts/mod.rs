//! The Facts form: typed messages, lowered straight to the planner.

mod encoded;
mod pod;
mod pods;
mod read;
mod spread;
mod strategy;
mod update;

pub use encoded::Encoded;
pub use spread::plan_spread;
pub use update::plan_update;
