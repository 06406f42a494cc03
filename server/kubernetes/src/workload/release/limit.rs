//! How a [`ReleaseLimit`] is stored on its workload, in the same write as the partition.

use podplan_planner::{Amount, release::ReleaseLimit};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::input::Object;

pub const LIMIT: &str = "podplan.state/release";

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    revision: String,
    size: String,
    head_start: u32,
    most_replicas: u32,
    paused_at: Option<u32>,
    steps_back: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_recreating: bool,
}

/// A damaged one is as good as none: the Rollout's status gives it again.
pub fn of(workload: &Object<'_>) -> Option<ReleaseLimit> {
    parse(workload.meta.annotations.get(LIMIT)?)
}

pub fn parse(text: &str) -> Option<ReleaseLimit> {
    let Record { revision, size, head_start, most_replicas, paused_at, steps_back, is_recreating } =
        serde_json::from_str(text).ok()?;
    let size = size.parse().unwrap_or(Amount::ZERO);
    Some(ReleaseLimit { revision, size, head_start, most_replicas, paused_at, steps_back, is_recreating })
}

pub fn text(limit: &ReleaseLimit) -> String {
    let ReleaseLimit { revision, size, head_start, most_replicas, paused_at, steps_back, is_recreating } =
        limit.clone();
    let size = size.to_string();
    json!(Record { revision, size, head_start, most_replicas, paused_at, steps_back, is_recreating }).to_string()
}

/// As Kubernetes writes a number or a percentage.
pub fn size_value(size: Amount) -> Value {
    match size {
        Amount::Pods(pods) => pods.into(),
        share => share.to_string().into(),
    }
}
