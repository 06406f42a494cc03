//! A plan, and the builder through which every kind makes one.

mod counts;
mod cure;
mod diff;
mod draft;
mod failures;
mod listing;
mod outline;
mod planning;
mod pod_edit;
mod trim;
mod weight;
mod writes;

use podplan_planner::{
    Event, Reason, Time, Verdict, Wait,
    retry::{Failure, Verb},
    rollout::Counts,
    trial::Measurement,
};
use serde::Serialize;
use serde_json::Value;

pub use cure::{Cure, CureAction};
pub use diff::{PatchStep, json_patch};
pub use draft::{Draft, fill_at, items, map_at, remove_at, set_at, value_at};
pub use failures::Failures;
pub use listing::Listing;
pub use outline::{Outline, Query};
pub use planning::Planning;
pub use pod_edit::PodEdit;
pub use trim::Trim;
pub use weight::{MOST_COPIED_BYTES, lookups, text_weight, weight};
pub use writes::{After, Write};

use crate::{Allowance, Name, Options, input::Objects};

/// Everything that a plan depends on.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    pub now: Time,
    pub objects: &'a Objects<'a>,
    pub listed: &'a [Listing],
    pub trimmed: &'a [Trim],
    pub options: &'a Options,
    pub failures: &'a [Failure],
    pub measurements: &'a [Measurement],
    pub max_operations: u32,
    pub allowance: &'a Allowance<'a>,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub subject: Option<Name>,
    pub verdict: Verdict,
    pub summary: String,
    pub operations: Vec<Operation>,
    /// The main obstacle first.
    pub waits: Vec<(Wait, Option<Cure>)>,
    pub warnings: Vec<Reason>,
    pub requeue_at: Option<Time>,
    pub needs: Vec<Listing>,
    pub reads: Vec<Listing>,
    pub failures: Vec<Failure>,
    pub counts: Option<Counts>,
    pub outline: Option<Outline>,
    pub queries: Vec<Query>,
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub verb: Verb,
    pub target: Target,
    pub subresource: &'static str,
    pub body: Body,
    pub reason: Reason,
    pub depends_on: Vec<usize>,
    pub is_housekeeping: bool,
    /// It only brings the counts of a status up to date.
    pub is_deferrable: bool,
    pub failed_attempts: u32,
    /// What has happened once it has succeeded.
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Body {
    /// An object, the options of a deletion, or a merge patch.
    Document(Value),
    JsonPatch(Vec<PatchStep>),
}

impl Body {
    fn weight(&self) -> usize {
        match self {
            Self::Document(document) => weight(document),
            Self::JsonPatch(steps) => steps.iter().map(PatchStep::weight).sum(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub api_version: String,
    pub resource: &'static str,
    pub name: Name,
}
