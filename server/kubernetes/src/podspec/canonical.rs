//! The JSON that a value becomes on its way through Kubernetes' Go types.

use serde_json::{Map, Value};

use super::schema::Kind;
use super::{Malformed, Shape, quantity};

/// Decodes and encodes `value` as the Kubernetes 1.32 libraries would, except that unknown fields are kept.
pub fn canonical(shape: Shape, value: &Value) -> Result<Value, Malformed> {
    round_trip(shape.kind(), value)
}

fn round_trip(kind: &Kind, value: &Value) -> Result<Value, Malformed> {
    match (kind, value) {
        (_, Value::Null) => Ok(zero(kind)),
        (Kind::Ptr(inner) | Kind::Always(inner), _) => round_trip(inner, value),
        (Kind::Opaque, _) | (Kind::Text | Kind::IntOrString, Value::String(_)) | (Kind::Flag, Value::Bool(_)) => {
            Ok(value.clone())
        }
        (Kind::Int32 | Kind::IntOrString, Value::Number(_)) => whole_number(value, i32::MIN.into(), i32::MAX.into()),
        (Kind::Int64, Value::Number(_)) => whole_number(value, i64::MIN, i64::MAX),
        (Kind::Quantity, Value::String(_) | Value::Number(_)) => {
            quantity::stored_text(value).map(Value::String).map_err(|error| Malformed::new(error.to_string()))
        }
        (Kind::Time, Value::String(text)) => time(text),
        (Kind::List(_) | Kind::Keyed(..) | Kind::TextSet, Value::Array(items)) => items
            .iter()
            .enumerate()
            .map(|(index, item)| round_trip(kind.item(), item).map_err(|error| error.in_item(index)))
            .collect(),
        (Kind::Map(inner), Value::Object(entries)) => entries
            .iter()
            .map(|(key, entry)| Ok((key.as_str(), round_trip(inner, entry).map_err(|error| error.in_field(key))?)))
            .collect(),
        (Kind::Struct(_) | Kind::Extended(..), Value::Object(given)) => structure(kind, given),
        _ => Err(mismatch(kind, value)),
    }
}

fn structure(kind: &Kind, given: &Map<String, Value>) -> Result<Value, Malformed> {
    let mut written = Map::new();
    for (name, value) in given {
        let field = kind.member(name);
        let value = round_trip(field, value).map_err(|error| error.in_field(name))?;
        if !is_omitted(field, &value) {
            written.insert(name.clone(), value);
        }
    }
    Ok(with_permanent_fields(kind, written))
}

fn with_permanent_fields(kind: &Kind, mut written: Map<String, Value>) -> Value {
    for (name, field) in kind.fields().filter(|(_, field)| is_permanent(field)) {
        written.entry(*name).or_insert_with(|| zero(field));
    }
    Value::Object(written)
}

/// `omitempty` has no effect on a Go struct, and quantities, ports and times are structs too.
fn is_permanent(field: &Kind) -> bool {
    matches!(
        field,
        Kind::Always(_) | Kind::Struct(_) | Kind::Extended(..) | Kind::Quantity | Kind::IntOrString | Kind::Time
    )
}

fn is_omitted(field: &Kind, value: &Value) -> bool {
    match (field, value) {
        _ if is_permanent(field) => false,
        (Kind::Opaque, _) => false,
        (_, Value::Null) => true,
        (Kind::Ptr(_), _) => false,
        (_, Value::Bool(flag)) => !flag,
        (_, Value::Number(number)) => number.as_i64() == Some(0),
        (_, Value::String(text)) => text.is_empty(),
        (_, Value::Array(items)) => items.is_empty(),
        (_, Value::Object(entries)) => entries.is_empty(),
    }
}

fn zero(kind: &Kind) -> Value {
    match kind {
        Kind::Always(inner) => zero(inner),
        Kind::Text => "".into(),
        Kind::Flag => false.into(),
        Kind::Int32 | Kind::Int64 | Kind::IntOrString => 0.into(),
        Kind::Quantity => "0".into(),
        Kind::Struct(_) | Kind::Extended(..) => with_permanent_fields(kind, Map::new()),
        Kind::Time | Kind::Opaque | Kind::Ptr(_) | Kind::Map(_) => Value::Null,
        Kind::List(_) | Kind::Keyed(..) | Kind::TextSet => Value::Null,
    }
}

/// Accepts `80.0` too, which is how encoders without an integer type write 80.
fn whole_number(value: &Value, min: i64, max: i64) -> Result<Value, Malformed> {
    const EXACT_FLOATS: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let from_float = || value.as_f64().filter(|n| n.fract() == 0.0 && n.abs() <= EXACT_FLOATS).map(|n| n as i64);
    match value.as_i64().or_else(from_float) {
        Some(number) if (min..=max).contains(&number) => Ok(number.into()),
        _ => Err(Malformed::new(format!("must be a whole number from {min} to {max}"))),
    }
}

fn time(text: &str) -> Result<Value, Malformed> {
    let time: jiff::Timestamp =
        text.parse().map_err(|_| Malformed::new("must be a time such as 2026-01-02T03:04:05Z"))?;
    Ok(format!("{time:.0}").into())
}

fn mismatch(kind: &Kind, found: &Value) -> Malformed {
    let expected = match kind {
        Kind::Text | Kind::Time => "a string",
        Kind::Flag => "true or false",
        Kind::Int32 | Kind::Int64 => "a whole number",
        Kind::Quantity => "a quantity such as 500m or 2Gi",
        Kind::IntOrString => "a whole number or a string",
        Kind::List(_) | Kind::Keyed(..) | Kind::TextSet => "a list",
        _ => "an object",
    };
    let mut error = Malformed::wrong_type(expected, found);
    match (kind, found) {
        (Kind::Text, Value::Number(_) | Value::Bool(_)) => error.problem.push_str("; put it in quotes"),
        (Kind::Flag | Kind::Int32 | Kind::Int64, Value::String(_)) => error.problem.push_str("; leave out the quotes"),
        _ => {}
    }
    error
}
