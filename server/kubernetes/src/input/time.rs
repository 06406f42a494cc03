//! Times as objects write them.

use jiff::{civil::DateTime, tz::Offset};
use podplan_planner::Time;
use serde::{Deserialize, Deserializer, de::Error};

use super::{
    Text,
    stencil::{DATE, starts_with_date},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(pub Option<Time>);

pub fn parse_time(text: &str) -> Option<Time> {
    whole_utc_seconds(text).or_else(|| text.parse().ok().map(jiff::Timestamp::as_second)).map(Time)
}

/// The one spelling that Kubernetes writes, of which a pod has several.
#[inline]
fn whole_utc_seconds(text: &str) -> Option<i64> {
    let text = <&[u8; DATE.len()]>::try_from(text.as_bytes()).ok().filter(|text| starts_with_date(*text))?;
    let two = |at: usize| ((text[at] - b'0') * 10 + (text[at + 1] - b'0')).cast_signed();
    let year = i16::from(two(0)) * 100 + i16::from(two(2));
    let time = DateTime::new(year, two(5), two(8), two(11), two(14), two(17), 0).ok()?;
    Offset::UTC.to_timestamp(time).ok().map(jiff::Timestamp::as_second)
}

/// Whether text that has the digits of a date where they belong is one. Most are, by a test that costs less than parsing.
#[inline]
pub(super) fn is_real_date(text: &[u8]) -> bool {
    text.first_chunk().is_some_and(is_plain_date) || str::from_utf8(text).is_ok_and(|text| parse_time(text).is_some())
}

/// A date that needs no calendar to be known valid.
#[inline(always)]
fn is_plain_date(digits: &[u8; DATE.len()]) -> bool {
    let is_within = |at: usize, least: &[u8; 2], most: &[u8; 2]| {
        let [found, least, most] = [[digits[at], digits[at + 1]], *least, *most].map(u16::from_be_bytes);
        (least..=most).contains(&found)
    };
    let last_day = if is_within(5, b"02", b"02") { b"28" } else { b"30" };
    let is_day = is_within(0, b"19", b"89") & is_within(5, b"01", b"12") & is_within(8, b"01", last_day);
    is_day & is_within(11, b"00", b"23") & is_within(14, b"00", b"59") & is_within(17, b"00", b"59")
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

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_usual_spelling_of_a_time_means_what_it_does_to_jiff(
            text in "[0-9]{4}-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-6][0-9]:[0-6][0-9a]Z",
        ) {
            prop_assert_eq!(parse_time(&text), text.parse().ok().map(|time: jiff::Timestamp| Time(time.as_second())));
            prop_assert!(text.contains('a') || is_real_date(text.as_bytes()) == parse_time(&text).is_some());
        }
    }
}
