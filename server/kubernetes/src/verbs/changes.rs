//! The fields in which two specs differ, for people. A value is shown only where it cannot be a secret.

use std::{collections::BTreeSet, fmt};

use serde_json::Value;

use crate::workload::revisions::Defaults;
pub use crate::workload::traffic::covers;

/// Fields whose values are shown, and maps all of whose values are.
const SHOWN: [&str; 6] = ["image", "replicas", "partition", "maxSurge", "maxUnavailable", "customVersion"];
const SHOWN_MAPS: [&str; 4] = ["labels", "limits", "requests", "nodeSelector"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Entries of a list go by their names, as in `template.spec.containers[app].image`.
    pub field: String,
    pub effect: Effect,
    pub from: Option<String>,
    pub to: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Added,
    Removed,
    Changed,
}

impl Effect {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed => "changed",
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.from, &self.to) {
            (Some(from), Some(to)) => write!(f, "{}: {from} -> {to}", self.field),
            (Some(value), None) | (None, Some(value)) => write!(f, "{} {}: {value}", self.field, self.effect.as_str()),
            (None, None) => write!(f, "{} {}", self.field, self.effect.as_str()),
        }
    }
}

/// A pod template as the API server stores it for a workload of Kubernetes' own.
pub fn as_stored(template: &Value) -> Value {
    Value::clone(&Defaults::Kubernetes.comparable(template))
}

pub fn between(old: &Value, new: &Value) -> Vec<Change> {
    let mut changes = Vec::new();
    compare("", [old, new], false, &mut changes);
    changes
}

fn compare(field: &str, [old, new]: [&Value; 2], is_shown: bool, changes: &mut Vec<Change>) {
    let is_whole_entry = field.ends_with(']') && (old.is_null() || new.is_null());
    let before = changes.len();
    if old == new {
        return;
    } else if [old, new].iter().all(|it| it.is_object() || it.is_null()) && !is_whole_entry {
        let keys: BTreeSet<&String> =
            [old, new].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()).collect();
        let shows_all = SHOWN_MAPS.contains(&field.rsplit('.').next().unwrap_or_default());
        for key in keys {
            let below = if field.is_empty() { key.clone() } else { format!("{field}.{key}") };
            let is_shown = shows_all || (SHOWN.contains(&key.as_str()) && !field.ends_with("annotations"));
            compare(&below, [&old[key], &new[key]], is_shown, changes);
        }
        return;
    } else if let Some([old, new]) = named(old).zip(named(new)).map(<[_; 2]>::from) {
        let names: BTreeSet<&str> = old.iter().chain(&new).map(|(name, _)| *name).collect();
        for name in names {
            let entries =
                [&old, &new].map(|list| list.iter().find(|(own, _)| *own == name).map_or(&Value::Null, |it| it.1));
            compare(&format!("{field}[{name}]"), entries, false, changes);
        }
        // Otherwise only the order differs, or entries that share a name.
        if changes.len() > before || old.iter().eq(&new) {
            return;
        }
    }
    let effect = match (old, new) {
        (Value::Null, _) => Effect::Added,
        (_, Value::Null) => Effect::Removed,
        _ => Effect::Changed,
    };
    let [from, to] = [old, new].map(|value| match value {
        Value::String(text) if is_shown => Some(text.clone()),
        Value::Number(number) if is_shown => Some(number.to_string()),
        _ => None,
    });
    changes.push(Change { field: field.to_owned(), effect, from, to });
}

/// The entries of a list in which each has a name. An absent list has none.
fn named(list: &Value) -> Option<Vec<(&str, &Value)>> {
    let entries = if list.is_null() { &[][..] } else { list.as_array()? };
    entries.iter().map(|entry| Some((entry["name"].as_str()?, entry))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fields_are_named_and_only_harmless_values_are_shown() {
        let app = |image, secret, more| json!({"containers": [{"name": "app", "image": image, "args": [secret], "env": [{"name": "KEY", "value": secret}, more]}]});
        let (old, new) =
            (app("a:1", "s3", json!({"name": "A"})), app("a:2", "cr3t", json!({"name": "B", "value": "x"})));
        assert_eq!(
            between(&old, &new).iter().map(Change::to_string).collect::<Vec<_>>(),
            [
                "containers[app].args changed",
                "containers[app].env[A] removed",
                "containers[app].env[B] added",
                "containers[app].env[KEY].value changed",
                "containers[app].image: a:1 -> a:2"
            ]
        );
    }
}
