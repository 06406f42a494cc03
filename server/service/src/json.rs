//! The two forms of a `Json` message.

use std::borrow::Cow;

use podplan_api::v1::{self, json::Form};
use prost_types::{ListValue, Struct, value::Kind};
use serde::Serialize;
use serde_json::Value;

use crate::{InvalidRequest, Result};

/// Doubles hold every integer up to this one.
const LARGEST_EXACT: u64 = 1 << 53;
/// Protobuf decoders stop at 100 nested messages, and a level of JSON takes three.
const DEEPEST_VALUE: usize = 28;
const USUAL_PATCH_BYTES: usize = 1024;

/// The document as JSON text. The raw form is borrowed.
pub fn text(json: Option<&v1::Json>, field: impl Fn() -> String) -> Result<Cow<'_, str>> {
    let text = match bytes(json, &field)? {
        Cow::Borrowed(raw) => std::str::from_utf8(raw).ok().map(Cow::Borrowed),
        Cow::Owned(written) => String::from_utf8(written).ok().map(Cow::Owned),
    };
    text.ok_or_else(|| InvalidRequest::field(field(), "must be UTF-8 JSON"))
}

/// As [`text`], not yet known to be UTF-8.
pub fn bytes(json: Option<&v1::Json>, field: impl FnOnce() -> String) -> Result<Cow<'_, [u8]>> {
    match json.and_then(|json| json.form.as_ref()) {
        Some(Form::Raw(raw)) => Ok(Cow::Borrowed(raw)),
        Some(Form::Value(value)) => Ok(Cow::Owned(from_protobuf(value).to_string().into())),
        None => Err(InvalidRequest::field(field(), "is empty; set its raw or its value")),
    }
}

fn from_protobuf(value: &prost_types::Value) -> Value {
    match &value.kind {
        None | Some(Kind::NullValue(_)) => Value::Null,
        Some(Kind::BoolValue(flag)) => (*flag).into(),
        Some(Kind::StringValue(text)) => text.as_str().into(),
        // Hashes and patches need 8080, not 8080.0.
        Some(Kind::NumberValue(number)) if number.fract() == 0.0 && number.abs() <= LARGEST_EXACT as f64 => {
            (*number as i64).into()
        }
        Some(Kind::NumberValue(number)) => (*number).into(),
        Some(Kind::ListValue(list)) => list.values.iter().map(from_protobuf).collect(),
        Some(Kind::StructValue(map)) => {
            map.fields.iter().map(|(key, value)| (key.clone(), from_protobuf(value))).collect()
        }
    }
}

pub fn encode(document: &impl Serialize, encoding: v1::Encoding) -> v1::Json {
    let readable = || to_protobuf(&serde_json::to_value(document).ok()?, DEEPEST_VALUE);
    let value = if encoding == v1::Encoding::Raw { None } else { readable() };
    let raw = || {
        let mut text = Vec::with_capacity(USUAL_PATCH_BYTES);
        // Neither a plan's documents nor a `Vec` can fail.
        let _ = serde_json::to_writer(&mut text, document);
        Form::Raw(text.into())
    };
    v1::Json { form: Some(value.map_or_else(raw, Form::Value)) }
}

/// `None` if the document cannot be held exactly.
fn to_protobuf(value: &Value, depth: usize) -> Option<prost_types::Value> {
    let inner = |value| to_protobuf(value, depth.checked_sub(1)?);
    let kind = match value {
        Value::Null => Kind::NullValue(0),
        Value::Bool(flag) => Kind::BoolValue(*flag),
        Value::String(text) => Kind::StringValue(text.clone()),
        Value::Number(number) if number.as_i128().is_some_and(|whole| whole.unsigned_abs() > LARGEST_EXACT.into()) => {
            return None;
        }
        Value::Number(number) => Kind::NumberValue(number.as_f64()?),
        Value::Array(list) => Kind::ListValue(ListValue { values: list.iter().map(inner).collect::<Option<_>>()? }),
        Value::Object(map) => {
            let fields = map.iter().map(|(key, value)| Some((key.clone(), inner(value)?)));
            Kind::StructValue(Struct { fields: fields.collect::<Option<_>>()? })
        }
    };
    Some(prost_types::Value { kind: Some(kind) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn documents_survive_the_readable_encoding() {
        let deep = (0..40).fold(json!(1), |inner, _| json!({"a": inner}));
        for (document, stays_readable) in
            [(json!({"port": 8080, "share": 0.5}), true), (json!([9_007_199_254_740_993_u64]), false), (deep, false)]
        {
            let encoded = encode(&document, v1::Encoding::Unspecified);
            assert_eq!(matches!(encoded.form, Some(Form::Value(_))), stays_readable);
            assert_eq!(text(Some(&encoded), String::new).unwrap(), document.to_string());
        }
    }
}
