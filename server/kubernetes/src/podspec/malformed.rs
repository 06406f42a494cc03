//! What is wrong with a value, and where.

use std::fmt;

use serde_json::Value;

/// A value that Kubernetes could not decode. It never quotes a string value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed {
    /// Relative to the value given, such as `spec.containers[0].image`; empty for the value itself.
    pub path: String,
    /// The rest of a sentence that starts with the path, such as `must be a list, not a string`.
    pub problem: String,
}

impl Malformed {
    pub(super) fn new(problem: impl Into<String>) -> Self {
        Self { path: String::new(), problem: problem.into() }
    }

    pub(super) fn wrong_type(expected: &str, found: &Value) -> Self {
        let found = match found {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(_) => "a string",
            Value::Array(_) => "a list",
            Value::Object(_) => "an object",
        };
        Self::new(format!("must be {expected}, not {found}"))
    }

    /// The path grows as the error travels outwards, so that valid input pays nothing for it.
    pub(super) fn in_field(self, name: &str) -> Self {
        let plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_$".contains(c));
        self.inside(&if plain { name.to_owned() } else { format!("[{name:?}]") })
    }

    pub(super) fn in_item(self, index: usize) -> Self {
        self.inside(&format!("[{index}]"))
    }

    fn inside(self, step: &str) -> Self {
        let dot = if self.path.is_empty() || self.path.starts_with('[') { "" } else { "." };
        Self { path: format!("{step}{dot}{}", self.path), ..self }
    }
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = if self.path.is_empty() { "the value" } else { &self.path };
        write!(f, "{subject} {}", self.problem)
    }
}

impl std::error::Error for Malformed {}
