//! SidecarSet: injection at admission, and the upgrade of injected pods.

mod content;
mod expression;
mod inject;
mod marks;
mod patches;
mod reservations;
mod resources;
mod revisions;
mod scope;
mod sidecar;
mod spec;
mod upgrade;

pub use expression::Expression;
pub use inject::inject;
pub use upgrade::plan_upgrade;

use regex::{Regex, RegexBuilder};
use serde_json::Value;

const LONGEST_PATTERN: usize = 1024;
const LARGEST_COMPILED_PATTERN: usize = 1 << 20;

/// Compiles a user's regular expression. The error is the rest of a sentence that starts with its field.
fn pattern(text: &str) -> Result<Regex, String> {
    if text.len() > LONGEST_PATTERN {
        return Err(format!("must be a regular expression of at most {LONGEST_PATTERN} bytes"));
    }
    RegexBuilder::new(text).size_limit(LARGEST_COMPILED_PATTERN).build().map_err(|error| match error {
        regex::Error::CompiledTooBig(_) => "must be a simpler regular expression".to_owned(),
        _ => "must be a regular expression, such as \"^app-.*\"".to_owned(),
    })
}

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
