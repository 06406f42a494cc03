//! Decoding with prost, within the call's allowance. An empty message is two bytes, and up to 200 once decoded.

use prost::Message;

use crate::{
    InvalidRequest, Result,
    wire::{Fields, Value, malformed},
};

/// What a message or a string is charged, beside its own bytes.
const FIELD_BYTES: usize = 160;
/// prost goes no deeper.
const DEEPEST: u32 = 100;

/// Roughly the memory that the message takes once decoded, whatever its type.
pub fn decoded_bytes(message: &[u8]) -> usize {
    message.len() + nested_fields(message, DEEPEST) * FIELD_BYTES
}

/// A string cannot be told from a message, so it is searched too. Text soon stops making sense as one.
fn nested_fields(message: &[u8], depth: u32) -> usize {
    let (mut fields, mut count) = (Fields(message), 0);
    while let Some((_, value)) = fields.read() {
        if let Value::Bytes(inner) = value {
            count += 1 + depth.checked_sub(1).map_or(0, |depth| nested_fields(inner, depth));
        }
    }
    count
}

pub fn decode<M: Message + Default>(bytes: &[u8], field: &str) -> Result<M> {
    M::decode(bytes).map_err(|error| {
        if error.to_string().contains("recursion limit") {
            InvalidRequest::field(field, "nests a value deeper than protobuf's limit of about 30 levels; send it raw")
        } else {
            malformed(field)
        }
    })
}
