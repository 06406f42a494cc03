//! The Services and routes of a release. The planner orders their changes; this reads and writes them.

mod canary;
mod copy;
mod endpoints;
mod explain;
pub mod ledger;
mod moves;
mod pin;
mod reading;
mod routes;
pub mod routing;
pub mod schema;
pub mod shift;
mod wiring;

pub use copy::covers;
pub use routes::shared::{FINALIZER_PREFIX, IN_FORCE, WINDING_DOWN};
pub use wiring::{Brief, Wiring};
