//! A plan copies templates, so a small request could ask for a huge answer. These bound it.

use serde_json::Value;

/// For the new pods of one plan, and for the sidecars of one pod. Thousands of ordinary pods fit.
pub const MOST_COPIED_BYTES: usize = 64 << 20;

/// Roughly the bytes of memory that a copy takes.
pub fn weight(value: &Value) -> usize {
    const MAP_NODE: usize = 640;
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(fields) => {
                MAP_NODE + fields.iter().map(|(key, field)| key.len() + weight(field)).sum::<usize>()
            }
            _ => 0,
        }
}
