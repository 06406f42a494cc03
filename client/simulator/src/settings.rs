//! The settings of the simulated controller.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Seconds;

/// How the controller behaves.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    /// The `options` of every request.
    pub options: BTreeMap<String, String>,
    /// The `max_operations` of every request; 0 leaves it out.
    pub max_operations: u32,
    /// Performs only this many operations of each plan, as if interrupted, and then plans again.
    pub perform_first: Option<usize>,
    /// For how long after a status the controller leaves out those that are deferrable. 0: never.
    pub defer_counts_seconds: u16,
    /// How late the controller sees the writes of others.
    #[serde(rename = "viewLagSeconds")]
    pub view_lag: Seconds,
    /// Whether a user's edit of a workload that has a Rollout goes through PlanUpdate's `edit`. On by default.
    pub admit_edits: bool,
    /// Whether what users apply goes through Review, which fills in defaults and refuses mistakes. Off by default.
    pub review_objects: bool,
    /// How long other controllers take to answer a lifecycle hook. `None`: they never do.
    pub hook_seconds: Option<u16>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            options: BTreeMap::new(),
            max_operations: 0,
            perform_first: None,
            defer_counts_seconds: 0,
            view_lag: 0,
            admit_edits: true,
            review_objects: false,
            hook_seconds: None,
        }
    }
}
