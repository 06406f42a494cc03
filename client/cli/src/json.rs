//! Handling JSON without changing what it says.

use std::collections::BTreeMap;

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

    /// The object at a dotted path.
    pub fn at(&self, path: &str) -> Option<Self> {
        path.split('.').try_fold(self.clone(), |fields, key| fields.child(key))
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

/// The string at a JSON pointer; empty if there is none.
pub fn text_at<'v>(object: &'v Value, pointer: &str) -> &'v str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

pub fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
