//! Kubernetes resource quantities such as `500m` and `2Gi`, in exact integer arithmetic.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde_json::Value;

const NANO_DIGITS: i64 = 9;
const NANOS_PER_UNIT: u128 = 1_000_000_000;
const NANOS_PER_MILLI: i128 = 1_000_000;
/// 1000E, where the suffixes run out. It leaves room to add up a hundred million parsed quantities.
const NANOS_LIMIT: u128 = 10_u128.pow(30);
/// Kubernetes caps a binary quantity here instead of refusing it.
const BINARY_NANOS_CAP: u128 = i64::MAX as u128 * NANOS_PER_UNIT;
/// Each is 1000 times the one before.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// Each is 1024 times the one before.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// The family of suffixes that a quantity is printed with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// `500m`, `2G`
    #[default]
    Decimal,
    /// `2Gi`
    Binary,
    /// `2e9`
    Exponent,
}

/// An amount of a resource. Quantities compare by value, whatever their format.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    nanos: i128,
    format: Format,
}

/// Reads as the rest of a sentence that starts with the field's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    #[error("must be a quantity such as 500m, 1.5 or 2Gi")]
    Syntax,
    #[error("is too large; a quantity must be below 1000E")]
    TooLarge,
}

impl Quantity {
    /// Reads a JSON string or number.
    pub fn from_json(value: &Value) -> Result<Self, QuantityError> {
        json_text(value)?.parse()
    }

    pub fn from_nanos(nanos: i128, format: Format) -> Self {
        Self { nanos, format }
    }

    /// The amount in billionths of a unit.
    pub fn nanos(self) -> i128 {
        self.nanos
    }

    pub fn format(self) -> Format {
        self.format
    }

    /// Rounds away from zero to whole thousandths, as the API server does to a container's resources.
    #[must_use]
    pub fn round_up_to_milli(self) -> Self {
        let excess = self.nanos % NANOS_PER_MILLI;
        Self { nanos: (self.nanos - excess).saturating_add(excess.signum() * NANOS_PER_MILLI), ..self }
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        Spelling::read(text)?.quantity()
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.nanos < 0 { "-" } else { "" };
        let nanos = self.nanos.unsigned_abs();
        let units = nanos / NANOS_PER_UNIT;
        if nanos == 0 {
            return f.write_str("0");
        }
        if self.format == Format::Binary && units >= 1024 && nanos.is_multiple_of(NANOS_PER_UNIT) {
            let (digits, steps) = reduce(units, 1024, BINARY_SUFFIXES.len() - 1);
            return write!(f, "{sign}{digits}{}", BINARY_SUFFIXES[steps]);
        }
        let (digits, steps) = reduce(nanos, 1000, DECIMAL_SUFFIXES.len() - 1);
        match (self.format, power_of_ten(steps)) {
            (Format::Exponent, power) if power != 0 => write!(f, "{sign}{digits}e{power}"),
            _ => write!(f, "{sign}{digits}{}", DECIMAL_SUFFIXES[steps]),
        }
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

/// The text that Kubernetes stores for a JSON quantity.
pub(super) fn stored_text(value: &Value) -> Result<String, QuantityError> {
    let text = json_text(value)?;
    let spelling = Spelling::read(&text)?;
    let quantity = spelling.quantity()?;
    Ok(if spelling.is_stored_as_written() { text.into_owned() } else { quantity.to_string() })
}

fn json_text(value: &Value) -> Result<Cow<'_, str>, QuantityError> {
    match value {
        Value::String(text) => Ok(text.trim().into()),
        // Written without `.0` or an exponent, as kubectl would send it.
        Value::Number(number) => Ok(match number.as_f64() {
            Some(float) if number.is_f64() => float.to_string().into(),
            _ => number.to_string().into(),
        }),
        _ => Err(QuantityError::Syntax),
    }
}

/// Divides by `base` while that is exact, and says how often.
fn reduce(mut digits: u128, base: u128, max_steps: usize) -> (u128, usize) {
    let mut steps = 0;
    while steps < max_steps && digits.is_multiple_of(base) {
        digits /= base;
        steps += 1;
    }
    (digits, steps)
}

fn power_of_ten(decimal_suffix: usize) -> i64 {
    3 * decimal_suffix as i64 - NANO_DIGITS
}

/// A quantity as written: `whole.fraction` × 10^`tens` × 1024^`kibis`.
struct Spelling<'a> {
    negative: bool,
    /// Without leading zeros.
    whole: &'a str,
    fraction: &'a str,
    tens: i64,
    kibis: usize,
    format: Format,
}

impl<'a> Spelling<'a> {
    fn read(text: &'a str) -> Result<Self, QuantityError> {
        let split_digits = |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return Err(QuantityError::Syntax);
        }
        let (tens, kibis, format) = if let Some(index) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
            (power_of_ten(index), 0, Format::Decimal)
        } else if let Some(index) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
            (0, index, Format::Binary)
        } else {
            let exponent = suffix.strip_prefix(['e', 'E']).and_then(|digits| digits.parse().ok());
            (exponent.ok_or(QuantityError::Syntax)?, 0, Format::Exponent)
        };
        Ok(Self {
            negative: text.starts_with('-'),
            whole: whole.trim_start_matches('0'),
            fraction,
            tens,
            kibis,
            format,
        })
    }

    /// The power of ten that the last digit stands for.
    fn last_place(&self) -> i64 {
        self.tens.saturating_sub(self.fraction.len() as i64)
    }

    fn quantity(&self) -> Result<Quantity, QuantityError> {
        let (nanos, format) = match (self.saturating_nanos(), self.format) {
            (nanos @ 1..NANOS_PER_UNIT, Format::Binary) => (nanos, Format::Decimal),
            (nanos, Format::Binary) => (nanos.min(BINARY_NANOS_CAP), Format::Binary),
            (NANOS_LIMIT.., _) => return Err(QuantityError::TooLarge),
            other => other,
        };
        let nanos = nanos as i128;
        Ok(Quantity { nanos: if self.negative { -nanos } else { nanos }, format })
    }

    /// The magnitude, rounded up. One pass of long multiplication, so its cost does not depend on the exponent.
    fn saturating_nanos(&self) -> u128 {
        let factor = 1_u128 << (10 * self.kibis);
        let mut place = self.last_place().saturating_add(NANO_DIGITS);
        let (mut nanos, mut carry, mut inexact) = (0_u128, 0_u128, false);
        for digit in self.whole.bytes().chain(self.fraction.bytes()).rev() {
            let product = u128::from(digit - b'0') * factor;
            if place < 0 {
                inexact |= !(product + carry).is_multiple_of(10);
                carry = (product + carry) / 10;
            } else {
                let weight = 10_u128.saturating_pow(u32::try_from(place).unwrap_or(u32::MAX));
                nanos = nanos.saturating_add(product.saturating_mul(weight));
            }
            place = place.saturating_add(1);
        }
        nanos.saturating_add(carry + u128::from(inexact))
    }

    /// Kubernetes keeps a short text that merely looks canonical, such as `1.250` or `+1`, and hashes it that way.
    fn is_stored_as_written(&self) -> bool {
        const MAX_DECIMAL_DIGITS: usize = 18;
        const MAX_BINARY_DIGITS: usize = 14;
        if self.format == Format::Binary {
            let short = self.fraction.is_empty() && self.whole.len() + 3 * self.kibis <= MAX_BINARY_DIGITS;
            return short && self.whole.parse::<u64>().is_ok_and(|whole| !whole.is_multiple_of(8));
        }
        !self.whole.is_empty()
            && self.whole.len() + self.fraction.len() <= MAX_DECIMAL_DIGITS
            && self.last_place() >= -NANO_DIGITS
            && self.last_place() % 3 == 0
            && ![self.whole, self.fraction].concat().ends_with("000")
    }
}
