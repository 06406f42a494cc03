//! Fields that Kubernetes' types do not have.

use serde_json::Value;

use super::{Malformed, Shape, schema::Kind};
use crate::input::{is_misspelt, suggestion};

/// Which unknown fields are mistakes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    /// Those that resemble a known one. The others may belong to a later version.
    Misspelt,
    All,
}

/// Wrong types are left to [`super::canonical`].
pub fn check_fields(shape: Shape, value: &Value, refused: Unknown) -> Result<(), Malformed> {
    check(shape.kind(), value, refused)
}

fn check(kind: &Kind, value: &Value, refused: Unknown) -> Result<(), Malformed> {
    match (kind.bare(), value) {
        (Kind::List(item) | Kind::Keyed(_, item), Value::Array(items)) => (items.iter().enumerate())
            .try_for_each(|(index, entry)| check(item, entry, refused).map_err(|fault| fault.in_item(index))),
        (Kind::Struct(_) | Kind::Extended(..), Value::Object(given)) => given
            .iter()
            .try_for_each(|(key, entry)| check_field(kind, key, entry, refused).map_err(|fault| fault.in_field(key))),
        _ => Ok(()),
    }
}

fn check_field(parent: &Kind, key: &str, value: &Value, refused: Unknown) -> Result<(), Malformed> {
    if let Some((_, kind)) = parent.fields().find(|(name, _)| *name == key) {
        return check(kind, value, refused);
    }
    let known: Vec<&str> = parent.fields().map(|(name, _)| *name).collect();
    // A strategic merge patch has directives, such as $patch.
    if !key.starts_with('$') && (refused == Unknown::All || is_misspelt(key, &known)) {
        return Err(Malformed::new(format!("is not a known field; {}", suggestion(key, &known))));
    }
    Ok(())
}
