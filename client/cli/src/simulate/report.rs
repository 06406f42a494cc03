//! What a run amounts to. `-o json` prints it as it is. Times are seconds from the first `--then`.

use std::collections::BTreeMap;

use podplan_simulator::Seconds;
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    #[default]
    Done,
    Held,
    /// And every pod is back on the stable revision.
    Aborted,
    Stalled,
    LimitBroken,
}

impl Outcome {
    pub fn words(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Held => "held",
            Self::Aborted => "aborted",
            Self::Stalled => "stalled",
            Self::LimitBroken => "limit broken",
        }
    }
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub outcome: Outcome,
    pub reason: String,
    pub duration_seconds: Seconds,
    pub lowest_available: usize,
    pub peak_pods: usize,
    pub workloads: Vec<Workload>,
    pub layout: Layout,
    pub warnings: Vec<String>,
    pub stages: Vec<Stage>,
    pub samples: Vec<Sample>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub traffic: Vec<Traffic>,
    pub pods: Vec<Lane>,
    pub steps: Vec<Step>,
}

/// The extremes of one workload, with its lowest floor and its highest ceiling.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Workload {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub lowest_available: usize,
    pub floor: usize,
    pub peak_pods: usize,
    pub ceiling: usize,
}

#[derive(Default, Serialize)]
pub struct Layout {
    pub zones: BTreeMap<String, usize>,
    pub images: BTreeMap<String, usize>,
}

#[derive(Serialize)]
pub struct Stage {
    pub at: Seconds,
    pub title: String,
    /// How many steps came before it, which orders the two within a second.
    #[serde(skip)]
    pub steps_before: usize,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Sample {
    pub at: Seconds,
    pub live: usize,
    pub available: usize,
    pub floor: usize,
    pub ceiling: usize,
}

/// Where the requests of a Rollout's routes go from then on, in percent.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Traffic {
    pub at: Seconds,
    pub rollout: String,
    pub to_new: f64,
    /// Whether a step's matches send requests to the new version besides.
    pub matches: bool,
    pub lost: f64,
}

#[derive(Serialize)]
pub struct Lane {
    pub name: String,
    pub namespace: String,
    pub zone: String,
    pub spans: Vec<Span>,
    #[serde(skip)]
    pub gone: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Starting,
    Ready,
    Terminating,
}

#[derive(Serialize)]
pub struct Span {
    pub from: Seconds,
    pub to: Seconds,
    pub state: State,
    pub version: String,
    pub reason: String,
}

/// The pods to which the same thing was done in one second, for the same kind of reason.
#[derive(Serialize)]
pub struct Step {
    pub at: Seconds,
    pub action: &'static str,
    pub count: usize,
    pub pods: Vec<String>,
    pub version: String,
    pub code: String,
    pub reason: String,
}
