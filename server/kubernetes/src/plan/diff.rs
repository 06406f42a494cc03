//! The smallest patch from one document to another. `null` and absence are alike, as they are to the API server.
//!
//! General diff libraries compare lists by position, so that one container put in front rewrites all the others.

use std::fmt::Display;

use serde::Serialize;
use serde_json::{Map, Value};

/// The keys that tell a Kubernetes list's entries apart.
const IDENTITY_KEYS: [&str; 3] = ["uid", "name", "type"];

/// One operation of RFC 6902.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PatchStep {
    op: &'static str,
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Value>,
}

impl PatchStep {
    pub(crate) fn test(path: String, value: &Value) -> Self {
        Self { op: "test", path, value: Some(value.clone()) }
    }

    pub(crate) fn replace(path: String, value: &Value) -> Self {
        Self { op: "replace", path, value: Some(value.clone()) }
    }

    pub(crate) fn weight(&self) -> usize {
        // In the readable encoding each step is a map.
        const STEP_BYTES: usize = 512;
        STEP_BYTES + self.path.len() + self.value.as_ref().map_or(0, super::weight)
    }
}

/// RFC 6902, without tests: for an object being admitted, which nobody else can have changed.
pub fn json_patch(old: &Value, new: &Value) -> Vec<PatchStep> {
    let mut diff = Diff::default();
    diff.compare("", old, new);
    diff.steps
}

/// RFC 7386. `None` if there is no difference.
pub(super) fn merge_patch(old: &Value, new: &Value) -> Option<Value> {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return (old != new).then(|| new.clone()) };
    let changes: Map<String, Value> =
        differing(old, new).filter_map(|(key, old, new)| Some((key.clone(), merge_patch(old, new)?))).collect();
    (!changes.is_empty()).then_some(Value::Object(changes))
}

/// Whether there is a [`merge_patch`].
pub(super) fn differs(old: &Value, new: &Value) -> bool {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return old != new };
    differing(old, new).any(|(_, old, new)| differs(old, new))
}

/// Whether the [`merge_patch`] would hold a list.
pub(super) fn sets_a_list(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            new.iter().any(|(key, new)| sets_a_list(old.get(key).unwrap_or(&Value::Null), new))
        }
        (_, Value::Object(new)) => new.values().any(|new| sets_a_list(&Value::Null, new)),
        _ => new.is_array() && old != new,
    }
}

fn differing<'v>(
    old: &'v Map<String, Value>,
    new: &'v Map<String, Value>,
) -> impl Iterator<Item = (&'v String, &'v Value, &'v Value)> {
    let removed = old.iter().filter(|(key, _)| !new.contains_key(*key)).map(|(key, value)| (key, value, &Value::Null));
    let kept = new.iter().map(|(key, value)| (key, old.get(key).unwrap_or(&Value::Null), value));
    removed.chain(kept).filter(|(_, old, new)| old != new)
}

fn identity(entry: &Value) -> Option<(&'static str, &Value)> {
    IDENTITY_KEYS.into_iter().find_map(|key| Some((key, entry.get(key)?)))
}

/// Where in `longer` each entry of `shorter` is, if all are there in the same order.
fn positions_within(shorter: &[Value], longer: &[Value]) -> Option<Vec<usize>> {
    let find = |is_same: fn(&Value, &Value) -> bool| {
        let mut rest = longer.iter().enumerate();
        shorter.iter().map(|entry| Some(rest.find(|(_, other)| is_same(entry, other))?.0)).collect::<Option<_>>()
    };
    find(|a, b| a == b).or_else(|| find(|a, b| a == b || identity(a).is_some_and(|id| Some(id) == identity(b))))
}

pub(super) fn pointer_below(path: &str, key: &str) -> String {
    let mut pointer = String::with_capacity(path.len() + key.len() + 4) + path + "/";
    for part in key.split_inclusive(['~', '/']) {
        match (part.strip_suffix('~'), part.strip_suffix('/')) {
            (Some(plain), _) => pointer.extend([plain, "~0"]),
            (_, Some(plain)) => pointer.extend([plain, "~1"]),
            _ => pointer.push_str(part),
        }
    }
    pointer
}

/// A JSON Patch being made.
#[derive(Default)]
pub(super) struct Diff {
    pub steps: Vec<PatchStep>,
    /// Whether it tests the values that it replaces, and the identity of the list entries that it enters.
    guarded: bool,
}

impl Diff {
    /// For a stored object. Either text may be empty; without a version, the patch is guarded.
    pub fn of_stored(uid: &str, resource_version: &str) -> Self {
        let mut diff = Self { steps: Vec::with_capacity(8), guarded: resource_version.is_empty() };
        if !uid.is_empty() {
            diff.push("test", "/metadata/uid", Some(uid.into()));
        }
        // Replacing it, where testing would do, makes the API server answer Conflict.
        if !diff.guarded {
            diff.push("replace", "/metadata/resourceVersion", Some(resource_version.into()));
        }
        diff
    }

    fn push(&mut self, op: &'static str, path: impl Into<String>, value: Option<Value>) {
        self.steps.push(PatchStep { op, path: path.into(), value });
    }

    pub fn test(&mut self, path: impl Display, value: impl FnOnce() -> Value) {
        if self.guarded {
            self.push("test", path.to_string(), Some(value()));
        }
    }

    /// Puts `new` in the place of `old`, or where nothing is.
    pub fn put(&mut self, path: String, old: Option<impl FnOnce() -> Value>, new: Value) {
        let op = if old.is_some() { "replace" } else { "add" };
        if let Some(old) = old {
            self.test(&path, old);
        }
        self.push(op, path, Some(new));
    }

    pub fn compare(&mut self, path: &str, old: &Value, new: &Value) {
        match (old, new) {
            (Value::Object(old), Value::Object(new)) => {
                for (key, old, new) in differing(old, new) {
                    self.compare(&pointer_below(path, key), old, new);
                }
            }
            (Value::Array(before), Value::Array(after)) if self.compare_lists(path, before, after) => {}
            (_, Value::Null) => {
                self.test(path, || old.clone());
                self.push("remove", path, None);
            }
            _ => self.put(path.to_owned(), (!old.is_null()).then_some(|| old.clone()), new.clone()),
        }
    }

    /// False if the lists differ by more than entries added, entries removed, or entries edited where they stand.
    fn compare_lists(&mut self, path: &str, old: &[Value], new: &[Value]) -> bool {
        if old.iter().chain(new).any(Value::is_null) {
            return false;
        }
        if old.len() == new.len() {
            old.iter().zip(new).enumerate().for_each(|(index, (old, new))| self.compare_entry(path, index, old, new));
        } else if let Some(kept) = positions_within(old, new) {
            let mut kept = kept.into_iter().zip(old).peekable();
            for (index, entry) in new.iter().enumerate() {
                match kept.next_if(|(position, _)| *position == index) {
                    Some((_, old)) => self.compare_entry(path, index, old, entry),
                    None => self.push("add", format!("{path}/{index}"), Some(entry.clone())),
                }
            }
        } else if let Some(kept) = positions_within(new, old) {
            let mut kept = kept.into_iter().zip(new).rev().peekable();
            for (index, entry) in old.iter().enumerate().rev() {
                match kept.next_if(|(position, _)| *position == index) {
                    Some((_, new)) => self.compare_entry(path, index, entry, new),
                    None => {
                        self.test_identity(path, index, entry);
                        self.push("remove", format!("{path}/{index}"), None);
                    }
                }
            }
        } else {
            return false;
        }
        true
    }

    fn compare_entry(&mut self, list: &str, index: usize, old: &Value, new: &Value) {
        if old != new {
            self.test_identity(list, index, old);
            self.compare(&format!("{list}/{index}"), old, new);
        }
    }

    fn test_identity(&mut self, list: &str, index: usize, entry: &Value) {
        match identity(entry) {
            Some((key, value)) => self.test(format_args!("{list}/{index}/{key}"), || value.clone()),
            None => self.test(format_args!("{list}/{index}"), || entry.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn documents() -> impl Strategy<Value = Value> {
        let leaves = prop_oneof![(0..3).prop_map(Value::from), "[ab]".prop_map(Value::from)];
        let nested = leaves.prop_recursive(3, 24, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::btree_map("name|a/b|~", inner, 0..3).prop_map(|map| json!(map)),
            ]
        });
        nested.prop_map(|value| json!({"spec": value}))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn both_patches_turn_the_old_document_into_the_new(old in documents(), new in documents()) {
            let (mut stepped, mut merged) = (old.clone(), old.clone());
            let mut diff = Diff::of_stored("", "");
            diff.compare("", &old, &new);
            let patch: ::json_patch::Patch = serde_json::from_value(json!(diff.steps)).unwrap();
            ::json_patch::patch(&mut stepped, &patch).unwrap();
            ::json_patch::merge(&mut merged, &merge_patch(&old, &new).unwrap_or(json!({})));
            prop_assert_eq!((&stepped, &merged), (&new, &new));
            prop_assert_eq!(differs(&old, &new), merge_patch(&old, &new).is_some());
        }
    }

    #[test]
    fn an_entry_put_in_front_leaves_the_others_alone() {
        let patch = json_patch(&json!({"c": [{"name": "app"}]}), &json!({"c": [{"name": "log"}, {"name": "app"}]}));
        assert_eq!(json!(patch), json!([{"op": "add", "path": "/c/0", "value": {"name": "log"}}]));
    }
}
