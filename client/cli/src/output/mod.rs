//! Printing an answer.

pub mod json;
pub mod pod;
pub mod release;
mod steps;
#[cfg(test)]
mod tests;
pub mod text;

use podplan_api::v1;

/// An enum's value without its prefix. One that a newer server added is shown as its number.
fn enum_name<E: TryFrom<i32>>(number: i32, name: fn(&E) -> &'static str, prefix: &str) -> String {
    E::try_from(number).map_or_else(|_| number.to_string(), |known| name(&known).trim_start_matches(prefix).to_owned())
}

pub fn code(number: i32) -> String {
    enum_name(number, v1::ReasonCode::as_str_name, "REASON_CODE_")
}

pub fn verdict(number: i32) -> String {
    enum_name(number, v1::Verdict::as_str_name, "VERDICT_").to_lowercase()
}

fn verb(number: i32) -> String {
    enum_name(number, v1::Verb::as_str_name, "VERB_").to_lowercase()
}

/// RFC 3339, or nothing for a time that is absent or out of range.
pub fn time(time: Option<prost_types::Timestamp>) -> Option<String> {
    time.and_then(|time| jiff::Timestamp::new(time.seconds, time.nanos).ok()).map(|time| time.to_string())
}

/// Rounded up, since planning again too early would find nothing new.
fn requeue_seconds(plan: &v1::Plan) -> Option<i64> {
    plan.requeue_after.map(|after| after.seconds.saturating_add(i64::from(after.nanos > 0)).max(1))
}
