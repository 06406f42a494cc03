//! Times as objects write them.

use podplan_planner::Time;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::Text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(pub Option<Time>);

pub fn parse_time(text: &str) -> Option<Time> {
    text.parse().ok().map(jiff::Timestamp::as_second).map(Time)
}

/// RFC 3339 in whole seconds.
pub fn format_time(time: Time) -> String {
    jiff::Timestamp::from_second(time.0).unwrap_or(jiff::Timestamp::MAX).to_string()
}

impl<'de> Deserialize<'de> for Stamp {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = Text::deserialize(input)?;
        match parse_time(&text) {
            None if !text.is_empty() => Err(D::Error::custom("expected a time such as 2026-01-02T03:04:05Z")),
            time => Ok(Self(time)),
        }
    }
}

impl Serialize for Stamp {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        self.0.map(format_time).serialize(output)
    }
}
