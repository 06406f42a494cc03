//! Where a release stands, for people and for the commands that steer it.

use podplan_planner::{
    release::{ReleaseState, Strategy},
    steps::{Position, Progress, Step},
    trial::{Check, Range, Trial},
};

use crate::Name;

#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// `None` in the Facts form.
    pub workload: Option<Name>,
    pub rollout: Option<Name>,
    /// The template's.
    pub revision: String,
    /// The one to go back to. Without a release under way, that is `revision`.
    pub stable: String,
    pub progress: Progress,
    /// That of `revision`, if it has one.
    pub trial: Option<Trial>,
    pub checks: Vec<Check>,
    pub steps: Vec<Step>,
    /// `None`: no release in steps is under way.
    pub position: Option<Position>,
    /// Whether the step has its pods and its traffic.
    pub is_settled: bool,
    /// What each step routes, in words. Empty without routes.
    pub splits: Vec<String>,
    /// The new version's weight, while routes are open.
    pub traffic: Option<u32>,
}

/// A measurement that a plan asks for.
#[derive(Clone, Debug)]
pub struct Query {
    pub id: String,
    pub check: String,
    pub promql: String,
    pub range: Range,
}

impl Outline {
    #[must_use]
    pub fn in_steps(self, strategy: &Strategy, state: &ReleaseState) -> Self {
        let running = state.holding();
        Self {
            stable: running.map_or(&self.revision, |running| &running.stable).clone(),
            steps: strategy.steps.steps.clone(),
            position: running.map(|running| running.position),
            is_settled: running.is_some_and(|running| running.is_settled(&strategy.steps)),
            splits: strategy
                .splits
                .iter()
                .map(|split| split.map(|split| split.to_string()).unwrap_or_default())
                .collect(),
            progress: running.map_or(self.progress, |running| running.progress),
            ..self
        }
    }

    pub fn is_aborted(&self) -> bool {
        self.trial.as_ref().is_some_and(Trial::is_aborted)
    }

    pub fn is_under_way(&self) -> bool {
        self.stable != self.revision
    }
}
