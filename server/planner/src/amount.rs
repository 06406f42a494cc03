//! A number of pods, given outright or as a percentage.

use std::{fmt, str::FromStr};

/// Percentages keep four decimal places, so that "12.5%" is exact.
const PER_PERCENT: u64 = 10_000;
const WHOLE: u64 = 100 * PER_PERCENT;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Pods(u32),
    /// In millionths of the total.
    Share(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Round {
    Up,
    Down,
    /// Halves go up.
    Nearest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("must be a whole number that is not negative, such as 3, or a percentage, such as \"25%\"")]
pub struct NotAnAmount;

impl Default for Amount {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Amount {
    pub const ZERO: Self = Self::Pods(0);
    pub const ALL: Self = Self::Share(WHOLE);

    pub const fn percent(percent: u32) -> Self {
        Self::Share(percent as u64 * PER_PERCENT)
    }

    pub fn is_zero(self) -> bool {
        matches!(self, Self::Pods(0) | Self::Share(0))
    }

    /// False for a number and a percentage, which cannot be compared.
    pub fn exceeds(self, other: Self) -> bool {
        match (self, other) {
            (Self::Pods(own), Self::Pods(other)) => own > other,
            (Self::Share(own), Self::Share(other)) => own > other,
            _ => false,
        }
    }

    /// The number of pods that this is, out of `total`. It may exceed `total`.
    pub fn of(self, total: u32, round: Round) -> u32 {
        match self {
            Self::Pods(pods) => pods,
            Self::Share(share) => {
                let scaled = u128::from(share) * u128::from(total);
                let pods = match round {
                    Round::Up => scaled.div_ceil(WHOLE.into()),
                    Round::Down => scaled / u128::from(WHOLE),
                    Round::Nearest => (scaled + u128::from(WHOLE / 2)) / u128::from(WHOLE),
                };
                u32::try_from(pods).unwrap_or(u32::MAX)
            }
        }
    }

    /// As a partition or a step: rounded up, at most `total`, and never all of several pods for a share below 100%.
    pub fn part_of(self, total: u32) -> u32 {
        let pods = self.of(total, Round::Up).min(total);
        let is_partial_share = matches!(self, Self::Share(share) if share < WHOLE);
        if is_partial_share && total > 1 && pods == total { total - 1 } else { pods }
    }
}

impl FromStr for Amount {
    type Err = NotAnAmount;

    fn from_str(text: &str) -> Result<Self, NotAnAmount> {
        let Some(number) = text.strip_suffix('%') else { return digits(text).map(Self::Pods) };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
        digits(fraction)?;
        let places: String = fraction.chars().chain(std::iter::repeat('0')).take(4).collect();
        Ok(Self::Share(u64::from(digits(whole)?) * PER_PERCENT + u64::from(digits(&places)?)))
    }
}

fn digits(text: &str) -> Result<u32, NotAnAmount> {
    if text.starts_with('+') { Err(NotAnAmount) } else { text.parse().map_err(|_| NotAnAmount) }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Pods(pods) => write!(f, "{pods}"),
            Self::Share(share) => {
                let text = format!("{}.{:04}", share / PER_PERCENT, share % PER_PERCENT);
                write!(f, "{}%", text.trim_end_matches('0').trim_end_matches('.'))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_resolve_exactly() {
        for (text, total, up, down, part) in [
            ("3", 10, 3, 3, 3),
            ("30", 10, 30, 30, 10),
            ("25%", 10, 3, 2, 3),
            ("12.5%", 16, 2, 2, 2),
            ("99%", 10, 10, 9, 9),
            ("99%", 1, 1, 0, 1),
            ("100%", 10, 10, 10, 10),
            ("0%", 10, 0, 0, 0),
        ] {
            let amount: Amount = text.parse().unwrap();
            assert_eq!(amount.to_string(), text);
            assert_eq!((amount.of(total, Round::Up), amount.of(total, Round::Down)), (up, down), "{text}");
            assert_eq!(amount.part_of(total), part, "{text}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "three", "-1", "+1", "1.5", "%", "-5%", "5.%", "1e3%", "99999999999"] {
            assert_eq!(text.parse::<Amount>(), Err(NotAnAmount), "{text}");
        }
    }
}
