//! What a release allows its workload. It is stored on the workload, in the same write as the partition.

use podplan_planner::{Amount, steps::Progress};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::input::Object;

pub const ORDER: &str = "podplan.state/release";

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Order {
    /// The hash of the revision that this is meant for.
    pub revision: String,
    /// The step's size, as text.
    pub size: String,
    /// See [`Progress::head_start`].
    pub head_start: u32,
    /// See [`Progress::most_replicas`].
    pub most_replicas: u32,
    /// The updated pods when the Rollout was paused.
    pub paused_at: Option<u32>,
    /// The release has been sent back to a smaller step.
    pub steps_back: bool,
    /// Kubernetes' controller is replacing all of a `Recreate` Deployment's pods, so it is not paused.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_recreating: bool,
}

impl Order {
    /// A damaged one is as good as none: the Rollout's status gives it again.
    pub fn of(workload: &Object<'_>) -> Option<Self> {
        Self::parse(workload.meta.annotations.get(ORDER)?)
    }

    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    pub fn text(&self) -> String {
        json!(self).to_string()
    }

    pub fn size(&self) -> Amount {
        self.size.parse().unwrap_or(Amount::ZERO)
    }

    /// The size as Kubernetes writes a number or a percentage.
    pub fn size_value(&self) -> Value {
        match self.size() {
            Amount::Pods(pods) => pods.into(),
            share => share.to_string().into(),
        }
    }

    /// How many of these replicas are to be updated.
    pub fn wanted(&self, replicas: u32) -> u32 {
        let progress = Progress { replicas, head_start: self.head_start, ..Progress::default() };
        progress.wanted(self.size()).min(self.paused_at.unwrap_or(u32::MAX))
    }
}
