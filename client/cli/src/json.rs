//! Handling JSON without changing what it says.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, value::RawValue};

/// Every whole number up to this is exact as a double.
pub const EXACT_DOUBLES: f64 = 9_007_199_254_740_991.0;

/// One level of a JSON object. What is below stays text, which is quick and loses nothing.
#[derive(Clone, Default, serde::Serialize)]
pub struct Fields<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    /// `None` unless `json` is an object.
    pub fn of(json: &'a RawValue) -> Option<Self> {
        serde_json::from_str(json.get()).ok().map(Self)
    }

    /// A field that is present and not null.
    pub fn get(&self, key: &str) -> Option<&'a RawValue> {
        self.0.get(key).copied().filter(|value| value.get() != "null")
    }

    /// A field that is a string, and not empty.
    pub fn text(&self, key: &str) -> Option<String> {
        serde_json::from_str(self.get(key)?.get()).ok().filter(|text: &String| !text.is_empty())
    }

    /// A field that is an object.
    pub fn child(&self, key: &str) -> Option<Self> {
        Self::of(self.get(key)?)
    }

    pub fn entries(&self) -> Vec<(&str, &'a RawValue)> {
        self.0.iter().map(|(key, value)| (key.as_str(), *value)).collect()
    }

    /// The object with some fields set.
    pub fn with(&self, changes: &[(&str, &RawValue)]) -> serde_json::Result<Box<RawValue>> {
        let mut fields: BTreeMap<&str, &RawValue> = self.0.iter().map(|(key, value)| (key.as_str(), *value)).collect();
        fields.extend(changes.iter().copied());
        serde_json::value::to_raw_value(&fields)
    }
}

/// Carries integers beyond 64 bits through a `Value`, which would round them, as strings that start with a mark.
pub struct Shield {
    mark: String,
}

impl Shield {
    /// A shield whose mark occurs in none of `documents`.
    pub fn new(documents: &[&str]) -> Self {
        const PREFIX: &str = "exact-integer-";
        let after_prefix = documents.iter().flat_map(|document| document.split(PREFIX).skip(1));
        let taken: BTreeSet<usize> = after_prefix.filter_map(|rest| rest.split_once('_')?.0.parse().ok()).collect();
        let free = (0..taken.len()).find(|number| !taken.contains(number)).unwrap_or(taken.len());
        Self { mark: format!("{PREFIX}{free}_") }
    }

    pub fn parse(&self, json: &str) -> serde_json::Result<Value> {
        let mut shielded = String::with_capacity(json.len());
        for token in tokens(json) {
            if is_integer(token) && token.parse::<i64>().is_err() && token.parse::<u64>().is_err() {
                shielded.extend(["\"", &self.mark, token, "\""]);
            } else {
                shielded.push_str(token);
            }
        }
        serde_json::from_str(&shielded)
    }

    /// JSON printed from a parsed value, with its integers back.
    pub fn restore_json(&self, json: &str) -> String {
        let digits = |token| str::strip_prefix(token, '"')?.strip_prefix(self.mark.as_str())?.strip_suffix('"');
        tokens(json).map(|token| digits(token).unwrap_or(token)).collect()
    }

    /// The same for YAML, where the marked strings are not quoted.
    pub fn restore_yaml(&self, yaml: &str) -> String {
        yaml.replace(&self.mark, "")
    }
}

fn is_integer(token: &str) -> bool {
    let digits = token.strip_prefix('-').unwrap_or(token);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// Cuts JSON text into strings, numbers and single other characters.
fn tokens(json: &str) -> impl Iterator<Item = &str> {
    let mut rest = json;
    std::iter::from_fn(move || {
        let length = match rest.chars().next()? {
            '"' => string_length(rest),
            '-' | '0'..='9' => {
                rest.find(|c| !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')).unwrap_or(rest.len())
            }
            other => other.len_utf8(),
        };
        let (token, after) = rest.split_at_checked(length)?;
        rest = after;
        Some(token)
    })
}

fn string_length(text: &str) -> usize {
    let mut escaped = false;
    for (position, byte) in text.bytes().enumerate().skip(1) {
        if byte == b'"' && !escaped {
            return position + 1;
        }
        escaped = byte == b'\\' && !escaped;
    }
    text.len()
}

/// `8080.0` as `8080`, where a double says exactly which integer is meant.
pub fn whole(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() <= EXACT_DOUBLES).then_some(number as i64)
}

/// Drops the ".0" of every whole number in `value`.
pub fn make_whole(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            if let Some(integer) = number.as_f64().and_then(whole) {
                *number = integer.into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(make_whole),
        Value::Object(fields) => fields.values_mut().for_each(make_whole),
        _ => {}
    }
}
