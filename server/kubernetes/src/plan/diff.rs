//! The smallest patch from one document to another. `null` and absence are alike, as they are to the API server.
//!
//! General diff libraries compare lists by position, so that one container put in front rewrites all the others.

use serde_json::{Map, Value};

/// The keys that tell a Kubernetes list's entries apart.
const IDENTITY_KEYS: [&str; 3] = ["uid", "name", "type"];

/// RFC 6902, without tests: for an object being admitted, which nobody else can have changed.
pub fn json_patch(old: &Value, new: &Value) -> Vec<Value> {
    steps(old, new, false)
}

/// RFC 6902. If `guarded`, it tests the values that it replaces, and the identity of the list entries that it enters.
pub(super) fn steps(old: &Value, new: &Value, guarded: bool) -> Vec<Value> {
    let mut diff = Diff { steps: Vec::new(), guarded };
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

/// One operation of RFC 6902.
pub(super) fn step(op: &str, path: impl Into<String>, value: Option<&Value>) -> Value {
    let mut step = Map::new();
    step.insert("op".to_owned(), op.into());
    step.insert("path".to_owned(), path.into().into());
    step.extend(value.map(|value| ("value".to_owned(), value.clone())));
    step.into()
}

fn pointer_below(path: &str, key: &str) -> String {
    let mut pointer = String::with_capacity(path.len() + key.len() + 4) + path + "/";
    for character in key.chars() {
        match character {
            '~' => pointer.push_str("~0"),
            '/' => pointer.push_str("~1"),
            other => pointer.push(other),
        }
    }
    pointer
}

struct Diff {
    steps: Vec<Value>,
    guarded: bool,
}

impl Diff {
    fn test(&mut self, path: &str, value: &Value) {
        if self.guarded {
            self.steps.push(step("test", path, Some(value)));
        }
    }

    fn compare(&mut self, path: &str, old: &Value, new: &Value) {
        match (old, new) {
            (Value::Object(old), Value::Object(new)) => {
                for (key, old, new) in differing(old, new) {
                    self.compare(&pointer_below(path, key), old, new);
                }
            }
            (Value::Array(before), Value::Array(after)) if self.compare_lists(path, before, after) => {}
            (Value::Null, _) => self.steps.push(step("add", path, Some(new))),
            (_, Value::Null) => {
                self.test(path, old);
                self.steps.push(step("remove", path, None));
            }
            _ => {
                self.test(path, old);
                self.steps.push(step("replace", path, Some(new)));
            }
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
                    None => self.steps.push(step("add", format!("{path}/{index}"), Some(entry))),
                }
            }
        } else if let Some(kept) = positions_within(new, old) {
            let mut kept = kept.into_iter().zip(new).rev().peekable();
            for (index, entry) in old.iter().enumerate().rev() {
                match kept.next_if(|(position, _)| *position == index) {
                    Some((_, new)) => self.compare_entry(path, index, entry, new),
                    None => {
                        self.test_identity(path, index, entry);
                        self.steps.push(step("remove", format!("{path}/{index}"), None));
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
            Some((key, value)) => self.test(&format!("{list}/{index}/{key}"), value),
            None => self.test(&format!("{list}/{index}"), entry),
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
            let patch: ::json_patch::Patch = serde_json::from_value(steps(&old, &new, true).into()).unwrap();
            ::json_patch::patch(&mut stepped, &patch).unwrap();
            ::json_patch::merge(&mut merged, &merge_patch(&old, &new).unwrap_or(json!({})));
            prop_assert_eq!((&stepped, &merged), (&new, &new));
        }
    }

    #[test]
    fn an_entry_put_in_front_leaves_the_others_alone() {
        let patch = json_patch(&json!({"c": [{"name": "app"}]}), &json!({"c": [{"name": "log"}, {"name": "app"}]}));
        assert_eq!(patch, [json!({"op": "add", "path": "/c/0", "value": {"name": "log"}})]);
    }
}
