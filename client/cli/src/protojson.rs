//! Messages as protobuf JSON, the form that grpcurl reads and prints.

use base64::{Engine, engine::general_purpose::STANDARD};
use podplan_api::v1;
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor};
use serde_json::{Map, Value};

use crate::{
    error::Error,
    json::{self, Fields},
};

/// Protobuf parsers stop at 100 nested messages, and each level of a `Value` takes three.
const MAX_VALUE_DEPTH: usize = 30;

/// Decoding the descriptors is slow enough to notice, so only the paths that need them come here.
fn descriptor(name: &str) -> Result<MessageDescriptor, Error> {
    let pool = DescriptorPool::decode(podplan_api::FILE_DESCRIPTOR_SET)
        .map_err(|error| Error::failed("cannot load the API's description", error))?;
    pool.get_message_by_name(&format!("podplan.v1.{name}")).ok_or_else(|| Error::failed(name, "not in the API"))
}

/// Whether a document is a request rather than a Kubernetes object.
pub fn is_request(document: &Fields) -> bool {
    document.get("kind").is_none() && ["objects", "facts", "pods"].iter().any(|key| document.get(key).is_some())
}

/// Prints the request `name`, with each document readable unless that would change it.
pub fn print(name: &str, request: &impl Message) -> Result<String, Error> {
    let failed = |error: &dyn std::error::Error| Error::failed("cannot print the request", error);
    let message =
        DynamicMessage::decode(descriptor(name)?, &*request.encode_to_vec()).map_err(|error| failed(&error))?;
    let mut request = serde_json::to_value(&message).map_err(|error| failed(&error))?;
    for slot in documents(&mut request) {
        let raw = slot.get("raw").and_then(Value::as_str).and_then(|encoded| STANDARD.decode(encoded).ok());
        let value = raw.and_then(|raw| serde_json::from_slice(&raw).ok());
        if let Some(mut value) = value.filter(|value| doubles_hold(value, MAX_VALUE_DEPTH)) {
            json::make_whole(&mut value);
            *slot = Map::from_iter([("value".to_owned(), value)]);
        }
    }
    Ok(format!("{request:#}"))
}

/// Reads the request `name` from `file`. Its documents come out raw, so no 64-bit integer passes through a double.
pub fn parse<M: Message + Default>(name: &str, file: &str, text: &str) -> Result<M, Error> {
    let invalid = |error: &dyn std::error::Error| Error::at(file, format!("not a valid {name}: {error}"));
    let mut request = serde_json::from_str(text).map_err(|error| invalid(&error))?;
    for slot in documents(&mut request).filter(|slot| !slot.contains_key("raw")) {
        if let Some(mut value) = slot.remove("value") {
            json::make_whole(&mut value);
            slot.insert("raw".to_owned(), STANDARD.encode(value.to_string()).into());
        }
    }
    let mut track = serde_path_to_error::Track::new();
    let message =
        DynamicMessage::deserialize(descriptor(name)?, serde_path_to_error::Deserializer::new(request, &mut track));
    let message = message.map_err(|error| invalid(&serde_path_to_error::Error::new(track.path(), error)))?;
    message.transcode_to().map_err(|error| invalid(&error))
}

/// Every `podplan.v1.Json` of a request.
fn documents(request: &mut Value) -> impl Iterator<Item = &mut Map<String, Value>> {
    fn elements(list: &mut Value) -> impl Iterator<Item = &mut Value> {
        list.as_array_mut().into_iter().flatten()
    }
    let mut found = Vec::new();
    for (key, value) in request.as_object_mut().into_iter().flatten() {
        match key.as_str() {
            "objects" => found.extend(value.get_mut("items").into_iter().flat_map(elements)),
            "pods" => found.extend(elements(value).filter_map(|admission| admission.get_mut("pod"))),
            "edit" => found.extend(value.as_object_mut().into_iter().flat_map(Map::values_mut)),
            _ => {}
        }
    }
    found.into_iter().filter_map(Value::as_object_mut)
}

fn doubles_hold(value: &Value, depth: usize) -> bool {
    match value {
        Value::Number(number) => number.as_f64().is_some_and(|number| number.abs() <= json::EXACT_DOUBLES),
        Value::Array(items) => depth > 0 && items.iter().all(|item| doubles_hold(item, depth - 1)),
        Value::Object(fields) => depth > 0 && fields.values().all(|field| doubles_hold(field, depth - 1)),
        _ => true,
    }
}

pub fn raw(json: &serde_json::value::RawValue) -> v1::Json {
    v1::Json { form: Some(v1::json::Form::Raw(json.get().to_owned().into())) }
}

/// The text of a document. The command sends and asks for the raw form only.
pub fn text(json: &v1::Json) -> Result<&str, Error> {
    match &json.form {
        Some(v1::json::Form::Raw(bytes)) => str::from_utf8(bytes).ok(),
        _ => None,
    }
    .ok_or_else(|| Error::failed("cannot read the answer", "a document is not raw JSON"))
}
