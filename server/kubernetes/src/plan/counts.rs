//! Telling a status with news from one that only counts anew.

use serde_json::{Map, Value, json};

use super::items;

/// Numbers that later plans go by.
const RECORDS: [&str; 2] = ["observedGeneration", "collisionCount"];

pub(super) fn are_all_that_differs(stored: &Value, status: &Value) -> bool {
    news_in(stored) == news_in(status)
}

fn news_in(status: &Value) -> Map<String, Value> {
    let news = |(key, value): (&String, &Value)| {
        let essence: fn(&Value) -> Value = match key.as_str() {
            "conditions" => |it| json!([it["type"], it["status"], it["reason"]]),
            "volumeClaims" => |it| it["volumeClaimName"].clone(),
            _ if value.is_number() && !RECORDS.contains(&key.as_str()) => return None,
            _ => return Some((key.clone(), value.clone())),
        };
        Some((key.clone(), items(value).iter().map(essence).collect()))
    };
    status.as_object().into_iter().flatten().filter_map(news).collect()
}
