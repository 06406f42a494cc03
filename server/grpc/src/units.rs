//! Sizes, counts and durations, as flags take them.

use std::time::Duration;

/// The most that a connection holds of what no call has taken yet.
pub const CONNECTION_WINDOW: u32 = 16 << 20;
/// Largest first. `Mi` is how Kubernetes writes `MiB`.
const BINARY: [(&str, usize); 3] = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
const DECIMAL: [(&str, usize); 4] = [("GB", 1_000_000_000), ("MB", 1_000_000), ("kB", 1000), ("B", 1)];
/// Far beyond any use, and small enough for every semaphore and HTTP/2 setting.
const MAX_COUNT: usize = 100_000_000;
/// Keeps sums of instants and durations from overflowing.
const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 3600);

pub fn size(text: &str) -> Result<usize, &'static str> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim_start();
    let is_unit = |name: &str| name.eq_ignore_ascii_case(unit) || name.strip_suffix('B') == Some(unit);
    let factor = BINARY.iter().chain(&DECIMAL).find(|(name, _)| is_unit(name));
    let bytes = factor.and_then(|(_, factor)| digits.parse::<usize>().ok()?.checked_mul(*factor));
    bytes.filter(|&bytes| bytes > 0).ok_or("expected a whole size above zero, such as 256MiB, 2GiB, 100MB or 4096")
}

/// From what a client may send before it has heard from the server, to the window of a whole connection.
pub fn window(text: &str) -> Result<u32, &'static str> {
    let bytes = u32::try_from(size(text)?).ok().filter(|bytes| (64 << 10..=CONNECTION_WINDOW).contains(bytes));
    bytes.ok_or("expected a size from 64KiB to 16MiB")
}

/// The inverse of [`size`].
pub fn size_text(bytes: usize) -> String {
    match BINARY.iter().find(|(_, factor)| bytes.is_multiple_of(*factor)) {
        Some((name, factor)) => format!("{}{name}", bytes / factor),
        None => format!("{bytes}B"),
    }
}

pub fn count(text: &str) -> Result<usize, String> {
    let count = text.parse().ok().filter(|count| (1..=MAX_COUNT).contains(count));
    count.ok_or_else(|| format!("expected a number from 1 to {MAX_COUNT}"))
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let duration = text.parse::<jiff::SignedDuration>().ok().and_then(|signed| signed.try_into().ok());
    duration.filter(|&duration| duration <= MAX_DURATION).ok_or("expected a duration such as 500ms, 30s, 5m or 1h")
}

pub fn positive_duration(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|duration| !duration.is_zero()).ok_or("expected a duration above zero, such as 30s")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_units() {
        let good = [("4096", 4096), ("256MiB", 256 << 20), ("1Gi", 1 << 30), ("2 kB", 2000), ("5mb", 5_000_000)];
        for (text, bytes) in good {
            assert_eq!(size(text), Ok(bytes), "{text}");
            assert_eq!(size(&size_text(bytes)), Ok(bytes), "{text}");
        }
        for text in ["", "0", "MiB", "-1", "1.5GiB", "100m", "1TiBs", "99999999999999GiB", "1é"] {
            assert!(size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn durations_need_units() {
        for (text, milliseconds) in [("0", 0), ("0s", 0), ("250ms", 250), ("1m30s", 90_000), ("1.5h", 5_400_000)] {
            assert_eq!(duration(text), Ok(Duration::from_millis(milliseconds)), "{text}");
        }
        for text in ["", "30", "-1s", "soon", "99999999999h"] {
            assert!(duration(text).is_err(), "{text}");
        }
        assert!(positive_duration("0s").is_err());
    }
}
