//! How a [`ReleaseLimit`] is stored on its workload, in the same write as the partition.

use podplan_planner::{
    Amount,
    release::{ReleaseLimit, Style},
};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use crate::input::Object;

pub const LIMIT: &str = "podplan.state/release";

#[derive(Deserialize, Serialize)]
#[serde(remote = "ReleaseLimit", default = "ReleaseLimit::default", rename_all = "camelCase")]
struct Record {
    revision: String,
    #[serde(deserialize_with = "read_size", serialize_with = "write_size")]
    size: Amount,
    head_start: u32,
    most_replicas: u32,
    paused_at: Option<u32>,
    steps_back: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_recreating: bool,
    #[serde(with = "StyleName", skip_serializing_if = "is_partition")]
    style: Style,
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
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    restores: bool,
}

#[derive(Deserialize, Serialize)]
#[serde(remote = "Style", rename_all = "camelCase")]
enum StyleName {
    #[serde(rename = "")]
    Partition,
    Canary,
    BlueGreen,
}

fn is_partition(style: &Style) -> bool {
    *style == Style::Partition
}

fn read_size<'d, D: Deserializer<'d>>(text: D) -> Result<Amount, D::Error> {
    Ok(String::deserialize(text)?.parse().unwrap_or(Amount::ZERO))
}

fn write_size<S: Serializer>(size: &Amount, text: S) -> Result<S::Ok, S::Error> {
    text.collect_str(size)
}

#[derive(Deserialize, Serialize)]
struct Stored(#[serde(with = "Record")] ReleaseLimit);

/// A damaged one is as good as none: the Rollout's status gives it again.
pub fn of(workload: &Object<'_>) -> Option<ReleaseLimit> {
    parse(workload.meta.annotations.get(LIMIT)?)
}

pub fn parse(text: &str) -> Option<ReleaseLimit> {
    serde_json::from_str(text).ok().map(|Stored(limit)| limit)
}

pub fn text(limit: &ReleaseLimit) -> String {
    json!(Stored(limit.clone())).to_string()
}

/// As Kubernetes writes a number or a percentage.
pub fn size_value(size: Amount) -> Value {
    match size {
        Amount::Pods(pods) => pods.into(),
        share => share.to_string().into(),
    }
}
