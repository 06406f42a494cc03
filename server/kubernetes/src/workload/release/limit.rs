//! How a [`ReleaseLimit`] is stored on its workload, in the same write as the partition.

use podplan_planner::{
    Amount,
    release::{ReleaseLimit, Style},
};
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
    #[serde(skip_serializing_if = "String::is_empty")]
    style: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    keeps_old: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    stable: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_routed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    capped_at: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_still: bool,
}

const STYLES: [(&str, Style); 3] = [("", Style::Partition), ("canary", Style::Canary), ("blueGreen", Style::BlueGreen)];

/// A damaged one is as good as none: the Rollout's status gives it again.
pub fn of(workload: &Object<'_>) -> Option<ReleaseLimit> {
    parse(workload.meta.annotations.get(LIMIT)?)
}

pub fn parse(text: &str) -> Option<ReleaseLimit> {
    let Record {
        revision,
        size,
        head_start,
        most_replicas,
        paused_at,
        steps_back,
        is_recreating,
        style,
        keeps_old,
        stable,
        is_routed,
        capped_at,
        is_still,
    } = serde_json::from_str(text).ok()?;
    let size = size.parse().unwrap_or(Amount::ZERO);
    let style = STYLES.into_iter().find(|(name, _)| *name == style).map(|(_, style)| style)?;
    Some(ReleaseLimit {
        revision,
        size,
        head_start,
        most_replicas,
        paused_at,
        steps_back,
        is_recreating,
        style,
        keeps_old,
        stable,
        is_routed,
        capped_at,
        is_still,
    })
}

pub fn text(limit: &ReleaseLimit) -> String {
    let ReleaseLimit {
        revision,
        size,
        head_start,
        most_replicas,
        paused_at,
        steps_back,
        is_recreating,
        style,
        keeps_old,
        stable,
        is_routed,
        capped_at,
        is_still,
    } = limit.clone();
    let size = size.to_string();
    let style = STYLES.into_iter().find(|(_, known)| *known == style).map_or("", |(name, _)| name).to_owned();
    json!(Record {
        revision,
        size,
        head_start,
        most_replicas,
        paused_at,
        steps_back,
        is_recreating,
        style,
        keeps_old,
        stable,
        is_routed,
        capped_at,
        is_still
    })
    .to_string()
}

/// As Kubernetes writes a number or a percentage.
pub fn size_value(size: Amount) -> Value {
    match size {
        Amount::Pods(pods) => pods.into(),
        share => share.to_string().into(),
    }
}
