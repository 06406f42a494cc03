//! The caller's deadline, from its `grpc-timeout` header.

use std::time::{Duration, Instant};

use http::{HeaderMap, HeaderName};

static GRPC_TIMEOUT: HeaderName = HeaderName::from_static("grpc-timeout");

#[derive(Clone, Copy, Debug)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    /// A header that cannot be read sets no deadline.
    pub fn of(headers: &HeaderMap, started: Instant) -> Self {
        Self(headers.get(&GRPC_TIMEOUT).and_then(|value| started.checked_add(timeout(value.to_str().ok()?)?)))
    }

    pub fn has_passed(self) -> bool {
        self.0.is_some_and(|deadline| deadline <= Instant::now())
    }

    pub fn has_passed_at(self, time: Instant) -> bool {
        self.0.is_some_and(|deadline| deadline <= time)
    }

    pub fn halfway_from(self, time: Instant) -> Self {
        Self(self.0.map(|deadline| time + deadline.saturating_duration_since(time) / 2))
    }

    /// `None` if the deadline passes first.
    pub async fn limit<T>(self, work: impl Future<Output = T>) -> Option<T> {
        match self.0 {
            Some(deadline) => tokio::time::timeout_at(deadline.into(), work).await.ok(),
            None => Some(work.await),
        }
    }
}

fn timeout(text: &str) -> Option<Duration> {
    let (digits, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(digits.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_is_read_and_nonsense_is_not() {
        for text in ["1M", "60S", "60000m", "60000000u"] {
            assert_eq!(timeout(text), Some(Duration::from_secs(60)), "{text}");
        }
        assert_eq!([timeout("2H"), timeout("5n")], [Duration::from_secs(7200), Duration::from_nanos(5)].map(Some));
        for text in ["", "S", "5", "-5S", "5s", "5é", "99999999999999999999H"] {
            assert_eq!(timeout(text), None, "{text}");
        }
    }
}
