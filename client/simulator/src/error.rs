//! The ways in which a run fails.

use crate::{Breach, Key, Status};

/// Why a run cannot go on.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// A manifest, a patch or a name that the caller gave is wrong.
    #[error("{0}")]
    Input(String),
    /// The API server refused the caller's own write.
    #[error("{0}")]
    Refused(#[from] Status),
    /// The planner answered with an error, or with something that the contract rules out.
    #[error("planning {subject}: {problem}")]
    Planner { subject: String, problem: String },
    /// An operation failed although nothing stood in its way, or changed nothing.
    #[error("plan {plan} for {subject}: {operation} {problem}")]
    Operation { subject: Key, plan: u64, operation: String, problem: String },
    /// A guarantee was broken, or the floor or the ceiling of the guard.
    #[error("at {}s: {}", .0.time, .0)]
    Breach(Box<Breach>),
    /// The cluster does not come to rest.
    #[error("{0}")]
    Restless(String),
}
