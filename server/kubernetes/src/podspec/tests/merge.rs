use serde_json::{Value, json};

use crate::podspec::strategic_merge;

fn merged_spec(spec: Value, patch: Value) -> Value {
    strategic_merge(&json!({"spec": spec}), &json!({"spec": patch})).unwrap()["spec"].take()
}

/// A list with one item per letter.
fn named(names: &str) -> Value {
    names.chars().map(|name| json!({"name": name})).collect()
}

#[test]
fn patched_items_take_the_order_of_the_patch_and_new_ones_go_early() {
    for (pod, patch, expected) in
        [("ab", "ba", "ba"), ("ab", "x", "xab"), ("abc", "bx", "abxc"), ("abc", "ca", "bca"), ("ab", "", "ab")]
    {
        let merged = merged_spec(json!({"volumes": named(pod)}), json!({"volumes": named(patch)}));
        assert_eq!(merged["volumes"], named(expected), "{pod} patched with {patch}");
    }
}

#[test]
fn maps_and_keyed_lists_merge_while_other_lists_are_replaced() {
    let spec = json!({
        "nodeSelector": {"a": "1", "b": "2"},
        "containers": [{"name": "web", "args": ["x"], "ports": [{"containerPort": 80, "name": "http"}]}],
    });
    let patch = json!({
        "nodeSelector": {"a": null, "c": "3"}, "os": {"name": "linux", "gone": null},
        "containers": [{"name": "web", "args": ["y"], "ports": [{"containerPort": 80, "hostPort": 8080}]}],
    });
    let expected = json!({
        "nodeSelector": {"b": "2", "c": "3"}, "os": {"name": "linux"},
        "containers": [
            {"name": "web", "args": ["y"], "ports": [{"containerPort": 80, "name": "http", "hostPort": 8080}]},
        ],
    });
    assert_eq!(merged_spec(spec, patch), expected);
}

#[test]
fn directives_act_and_leave_no_trace() {
    let spec = json!({"volumes": [{"name": "a", "emptyDir": {}}, {"name": "b"}], "nodeSelector": {"a": "1"}});
    for (patch, field, expected) in [
        (json!({"volumes": [{"name": "a", "$patch": "delete"}]}), "volumes", named("b")),
        (json!({"volumes": [{"$patch": "replace"}, {"name": "x"}]}), "volumes", named("x")),
        (json!({"volumes": [{"name": "a", "$retainKeys": ["name"]}]}), "volumes", named("ab")),
        (
            json!({"$setElementOrder/volumes": named("bxa"), "volumes": [{"name": "x", "$retainKeys": ["name"]}]}),
            "volumes",
            json!([{"name": "b"}, {"name": "x"}, {"name": "a", "emptyDir": {}}]),
        ),
        (json!({"nodeSelector": {"$patch": "replace", "b": "2"}}), "nodeSelector", json!({"b": "2"})),
        (json!({"nodeSelector": {"$patch": "delete"}}), "nodeSelector", json!({})),
        (json!({"hostAliases": [{"ip": "::1", "$patch": "delete"}]}), "hostAliases", json!([])),
    ] {
        let mut whole = spec.clone();
        whole[field] = expected;
        assert_eq!(merged_spec(spec.clone(), patch), whole);
    }
}

#[test]
fn finalizers_are_a_set() {
    let pod = json!({"metadata": {"finalizers": ["a", "b"]}});
    let patch = json!({"metadata": {"finalizers": ["c", "b"], "$deleteFromPrimitiveList/finalizers": ["a"]}});
    assert_eq!(strategic_merge(&pod, &patch).unwrap(), json!({"metadata": {"finalizers": ["c", "b"]}}));
    let directive = json!({"metadata": {"finalizers": ["c", {"$patch": "replace"}]}});
    assert_eq!(strategic_merge(&pod, &directive).unwrap_err().path, "metadata.finalizers[1]");
}

#[test]
fn a_bad_patch_is_refused_with_its_path() {
    let pod = json!({"spec": {"containers": named("ab")}});
    for (patch, path) in [
        (json!({"containers": [{"name": "a"}, {"image": "x"}]}), "spec.containers[1].name"),
        (json!({"containers": ["a"]}), "spec.containers[0]"),
        (json!({"$patch": "remove"}), "spec.$patch"),
        (json!({"$retainKeys": ["containers"], "hostname": "h"}), "spec.hostname"),
        (json!({"$setElementOrder/containers": named("ba"), "containers": named("ab")}), "spec.containers"),
    ] {
        assert_eq!(strategic_merge(&pod, &json!({"spec": patch})).unwrap_err().path, path);
    }
    assert_eq!(strategic_merge(&pod, &json!([])).unwrap_err().to_string(), "the value must be an object, not a list");
}
