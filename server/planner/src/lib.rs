//! The algorithms of podplan: plain Rust types in and out, with no I/O, clock or randomness.
//!
//! Every kind of workload is lowered to one [`rollout::Rollout`], whose candidates are ranked by one
//! [`order::Ordering`].

mod amount;
mod code;
pub mod disruption;
mod explain;
mod labels;
pub mod names;
pub mod order;
pub mod pin;
mod pod;
pub mod release;
pub mod replica_sets;
pub mod retry;
pub mod rollout;
pub mod shares;
pub mod spread;
pub mod steps;
mod text;
mod time;
pub mod traffic;
pub mod trial;

pub use amount::{Amount, NotAnAmount, Round};
pub use code::Code;
pub use explain::{Blocker, Event, Reason, Verdict, Wait, as_count, count_of};
pub use labels::{Label, NotASelector, Requirement, Rule, Selector, label};
pub use text::printable;
pub use time::Time;
