//! Virtual time, and what is due when.

use serde_json::Value;

/// Seconds since the start of the run, or a span of them.
pub type Seconds = i64;

/// When every run starts, as Unix time: 2026-01-01T00:00:00Z.
pub const START: i64 = 1_767_225_600;

/// A time of the run as Kubernetes writes it.
pub fn rfc3339(time: Seconds) -> String {
    jiff::Timestamp::from_second(START.saturating_add(time)).unwrap_or(jiff::Timestamp::MAX).to_string()
}

/// A time of the run as a request carries it.
pub fn timestamp(time: Seconds) -> prost_types::Timestamp {
    prost_types::Timestamp { seconds: START.saturating_add(time), nanos: 0 }
}

pub(crate) fn parse_time(text: &Value) -> Option<Seconds> {
    Some(text.as_str()?.parse::<jiff::Timestamp>().ok()?.as_second() - START)
}
