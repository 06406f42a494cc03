//! What a JSON tree costs to hold and to merge. A small map takes a hundred times the bytes of its text.

use serde_json::Value;

/// For the sidecars of one pod. Thousands of ordinary ones fit.
pub const MOST_COPIED_BYTES: usize = 64 << 20;
const MAP_NODE: usize = 640;

/// Roughly the bytes of memory that a copy takes.
pub fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(fields) => {
                map_nodes(fields.len()) * MAP_NODE
                    + fields.iter().map(|(key, field)| key.len() + weight(field)).sum::<usize>()
            }
            _ => 0,
        }
}

/// A B-tree's node holds 11 entries, and keeps 6 when it is split.
fn map_nodes(entries: usize) -> usize {
    if entries <= 11 { 1 } else { entries.div_ceil(6) }
}

/// The [`weight`] that this text will have once it is parsed. JSON within its strings counts too, since some is parsed.
pub fn text_weight(json: &str) -> usize {
    let count = |byte: u8| memchr::memchr_iter(byte, json.as_bytes()).count();
    let escaped_braces = if count(b'\\') == 0 { 0 } else { json.matches(r"\u007").count() };
    json.len()
        + (count(b'{') + escaped_braces) * MAP_NODE
        + (count(b',') + count(b'[') + count(b':')) * size_of::<Value>()
}

/// The entries of all its lists.
pub fn lookups(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.len() + items.iter().map(lookups).sum::<usize>(),
        Value::Object(fields) => fields.values().map(lookups).sum(),
        _ => 0,
    }
}
