//! Manifests as a caller has them, and what applying one again changes.

use serde_json::Value;

use crate::Error;
use crate::object::{items, text};

/// One or more objects: YAML or JSON text, a JSON value, or several values. Lists are opened.
pub trait Manifests {
    fn into_objects(self) -> Result<Vec<Value>, Error>;
}

impl Manifests for Value {
    fn into_objects(self) -> Result<Vec<Value>, Error> {
        match self {
            Value::Null => Ok(Vec::new()),
            Value::Array(values) => values.into_objects(),
            list if text(&list["kind"]).ends_with("List") => items(&list["items"]).to_vec().into_objects(),
            object if object["kind"].is_string() && object["metadata"].is_object() => Ok(vec![object]),
            _ => Err(Error::Input("a manifest must be an object with a kind and metadata".into())),
        }
    }
}

impl Manifests for Vec<Value> {
    fn into_objects(self) -> Result<Vec<Value>, Error> {
        let opened: Result<Vec<_>, _> = self.into_iter().map(Value::into_objects).collect();
        Ok(opened?.into_iter().flatten().collect())
    }
}

impl<const N: usize> Manifests for [Value; N] {
    fn into_objects(self) -> Result<Vec<Value>, Error> {
        Vec::from(self).into_objects()
    }
}

impl Manifests for &str {
    fn into_objects(self) -> Result<Vec<Value>, Error> {
        let options = serde_saphyr::options! { legacy_octal_numbers: true };
        let documents: Vec<Value> = serde_saphyr::from_str_multiple_with_options(self, options)
            .map_err(|error| Error::Input(format!("the manifests are not YAML or JSON: {error}")))?;
        documents.into_objects()
    }
}

impl Manifests for String {
    fn into_objects(self) -> Result<Vec<Value>, Error> {
        self.as_str().into_objects()
    }
}

/// The merge patch that sets all of `new`, and removes what only the manifest applied before it had.
pub(crate) fn apply_patch(before: &Value, new: &Value) -> Value {
    let (Some(before_fields), Some(fields)) = (before.as_object(), new.as_object()) else { return new.clone() };
    let removed = before_fields.iter().filter(|(name, _)| !fields.contains_key(*name)).map(|(name, old)| {
        // Controllers keep their own entries in these two maps.
        let shared = matches!(name.as_str(), "labels" | "annotations");
        (name.clone(), if shared { apply_patch(old, &serde_json::json!({})) } else { Value::Null })
    });
    removed.chain(fields.iter().map(|(name, value)| (name.clone(), apply_patch(&before[name], value)))).collect()
}
