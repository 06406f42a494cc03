//! No directive of a patch reaches the pod, and a patch without directives changes only what it names.
#![no_main]

use podplan_kubernetes::podspec::strategic_merge;
use serde_json::{Value, json};

fn is_directive(key: &str) -> bool {
    matches!(key, "$patch" | "$retainKeys")
        || key.starts_with("$setElementOrder/")
        || key.starts_with("$deleteFromPrimitiveList/")
}

fn has_directive(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.iter().any(|(key, value)| is_directive(key) || has_directive(value)),
        Value::Array(items) => items.iter().any(has_directive),
        _ => false,
    }
}

fn assert_follows(pod: &Value, patch: &Value, merged: &Value) {
    let (Some(members), Some(changes)) = (pod.as_object(), patch.as_object()) else { return };
    for (key, before) in members {
        match changes.get(key) {
            None => assert_eq!(merged.get(key), Some(before)),
            Some(Value::Null) => assert_eq!(merged.get(key), None),
            Some(change @ Value::Object(_)) => assert_follows(before, change, &merged[key]),
            Some(Value::Array(_)) => assert!(merged[key].is_array()),
            Some(scalar) => assert_eq!(&merged[key], scalar),
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(patch) = serde_json::from_slice::<Value>(bytes) else { return };
    let pod = json!({
        "metadata": {"labels": {"app": "web"}, "finalizers": ["a", "b"]},
        "spec": {
            "containers": [{"name": "a", "env": [{"name": "a", "value": "1"}]}, {"name": "b", "args": ["x"]}],
            "volumes": [{"name": "a", "emptyDir": {}}],
        },
    });
    let Ok(merged) = strategic_merge(&pod, &patch) else { return };
    assert!(!has_directive(&merged), "{merged}");
    if !has_directive(&patch) {
        assert_follows(&pod, &patch, &merged);
    }
});
