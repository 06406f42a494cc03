//! SidecarSet: injection at admission, and the upgrade of injected pods.

mod conflicts;
mod content;
mod cost;
mod cures;
mod definition;
mod entry;
mod expression;
mod inject;
mod marks;
mod past;
mod patches;
mod pattern;
mod reservations;
mod resources;
mod revisions;
mod schema;
mod scope;
mod sidecar;
mod spec;
mod upgrade;

pub use content::hashes_in;
pub use entry::ENTRY;
pub use expression::Expression;
pub use inject::inject;

use serde_json::Value;

/// The entries of a list; none of anything else.
fn entries(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn name_of(entry: &Value) -> &str {
    entry["name"].as_str().unwrap_or_default()
}

fn find_named<'v>(list: &'v Value, name: &str) -> Option<&'v Value> {
    entries(list).iter().find(|entry| name_of(entry) == name)
}

/// Appends to the list under `key`, which is made where it is missing.
fn append(parent: &mut Value, key: &str, entry: Value) {
    match parent.get_mut(key).and_then(Value::as_array_mut) {
        Some(list) => list.push(entry),
        None => crate::plan::set_at(parent, &[key], vec![entry]),
    }
}
