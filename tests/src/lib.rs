//! Support for the tests across podplan's crates: manifests, a simulated cluster, and single plans.

pub mod explore;
mod loopback;
mod manifests;
mod plans;
pub mod routes;
mod summarizing;

pub use loopback::Loopback;
pub use manifests::*;
pub use plans::*;
pub use podplan_api::v1::{Operation, Plan, ReasonCode, Verb, Verdict};
pub use podplan_simulator::{Action, Actor, Cluster, Error, EventKind, Object};
pub use serde_json::{Value, json};
pub use summarizing::Summarizing;

use podplan_simulator::{InProcess, Manifests, Planner};

/// What a test returns, so that a broken limit or a failed operation ends it through `?`.
pub type TestResult<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// A cluster with [`nodes`] that plans in this process, and in which these manifests have settled. Its event log is
/// empty.
pub fn settled(manifests: impl Manifests) -> Result<Cluster, Error> {
    let mut cluster = cluster()?;
    cluster.apply(manifests)?.settle()?.clear_events();
    Ok(cluster)
}

/// A cluster with [`nodes`] that plans in this process.
pub fn cluster() -> Result<Cluster, Error> {
    cluster_with(InProcess)
}

/// A cluster with [`nodes`] that asks this planner.
pub fn cluster_with(planner: impl Planner + 'static) -> Result<Cluster, Error> {
    let mut cluster = Cluster::new(planner);
    cluster.apply(nodes())?;
    Ok(cluster)
}
