//! What a user asks of a new revision before it may become the stable one.

use std::fmt;

use crate::{Amount, Time, names::digest};

/// All are off by default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gates {
    /// Abort after this long without one more available new pod.
    pub deadline_seconds: Option<u32>,
    /// The deadline is turned off in so many words, so that no default brings one.
    pub waives_deadline: bool,
    /// Abort once this many of the new pods crash or cannot start.
    pub failing_pods: Option<Amount>,
    /// Abort once a container of a new pod has restarted this often.
    pub restarts: Option<u32>,
    /// For those two: how long the revision must run before it passes.
    pub watch_seconds: Option<u32>,
    pub checks: Vec<Check>,
}

/// A metric that must stay within a range.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub name: String,
    /// PromQL with variables.
    pub query: String,
    pub range: Range,
    pub interval_seconds: u32,
    /// The passes that a step needs once it has its pods.
    pub count: u32,
    /// The failures that are tolerated. One more aborts.
    pub failure_limit: u32,
    /// From 0. Empty: it runs all through the release, and every step needs its passes.
    pub steps: Vec<usize>,
}

/// Both ends are included.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Range {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

/// The answer to a query that a plan has asked for.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    pub id: String,
    pub taken_at: Time,
    /// The error says why there is no value.
    pub value: Result<f64, String>,
}

/// What is the matter with a new pod.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trouble {
    pub pod: String,
    /// Why it crashes or cannot start.
    pub failure: Option<String>,
    /// The most restarts that one of its containers has had on the new revision.
    pub restarts: u32,
}

impl Gates {
    pub fn is_empty(&self) -> bool {
        !self.watches_pods() && self.deadline_seconds.is_none() && self.checks.is_empty()
    }

    pub fn watches_pods(&self) -> bool {
        self.failing_pods.is_some() || self.restarts.is_some()
    }

    /// These, and those of `defaults` that they do not set.
    #[must_use]
    pub fn or(mut self, defaults: Self) -> Self {
        let is_unset = |check: &Check| self.checks.iter().all(|own| own.name != check.name);
        let inherited: Vec<Check> = defaults.checks.into_iter().filter(is_unset).collect();
        self.checks.extend(inherited);
        Self {
            deadline_seconds: self.deadline_seconds.or(defaults.deadline_seconds.filter(|_| !self.waives_deadline)),
            waives_deadline: self.waives_deadline,
            failing_pods: self.failing_pods.or(defaults.failing_pods),
            restarts: self.restarts.or(defaults.restarts),
            watch_seconds: self.watch_seconds.or(defaults.watch_seconds),
            checks: self.checks,
        }
    }
}

impl Check {
    pub fn applies_to(&self, step: usize) -> bool {
        self.steps.is_empty() || self.steps.contains(&step)
    }

    /// Changes with what is measured or accepted, since earlier results then say nothing.
    pub(super) fn key(&self) -> String {
        format!("{}/{:08x}", self.name, digest(&[&self.query, &self.range.to_string()]) >> 32)
    }
}

impl Range {
    pub fn contains(self, value: f64) -> bool {
        self.min.is_none_or(|min| min <= value) && self.max.is_none_or(|max| value <= max)
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.min, self.max) {
            (Some(min), Some(max)) => write!(f, "from {min} to {max}"),
            (Some(min), None) => write!(f, "at least {min}"),
            (None, Some(max)) => write!(f, "at most {max}"),
            (None, None) => f.write_str("any value"),
        }
    }
}
