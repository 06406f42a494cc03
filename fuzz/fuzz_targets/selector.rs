//! A selector means the same as text and as JSON. Input is tried as both.
#![no_main]

use podplan_kubernetes::input::Object;
use podplan_planner::{Requirement, Rule, Selector};
use serde_json::{Value, json};

fn read(selector: &Value) -> Option<Selector> {
    let object =
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "selector": selector});
    Object::parse(&object.to_string()).unwrap().root().unwrap().get("selector").selector().ok()?
}

fn write(selector: &Selector) -> Value {
    let expression = |Requirement { key, rule }: &Requirement| match rule {
        Rule::Equals(value) => json!({"key": key, "operator": "In", "values": [value]}),
        Rule::In(values) => json!({"key": key, "operator": "In", "values": values}),
        Rule::NotIn(values) => json!({"key": key, "operator": "NotIn", "values": values}),
        Rule::Exists => json!({"key": key, "operator": "Exists"}),
        Rule::DoesNotExist => json!({"key": key, "operator": "DoesNotExist"}),
    };
    json!({"matchExpressions": selector.requirements().iter().map(expression).collect::<Vec<_>>()})
}

/// Compares them on no labels, and on all the named keys with each named value in turn.
fn assert_same_meaning(a: &Selector, b: &Selector) {
    assert_eq!(a.matches(&[]), b.matches(&[]));
    let values = a.requirements().iter().flat_map(|requirement| match &requirement.rule {
        Rule::Equals(value) => std::slice::from_ref(value),
        Rule::In(values) | Rule::NotIn(values) => values,
        Rule::Exists | Rule::DoesNotExist => &[],
    });
    for value in values.map(String::as_str).chain(["other"]) {
        let labels: Vec<_> = a.requirements().iter().map(|each| (each.key.as_str().into(), value.into())).collect();
        assert_eq!(a.matches(&labels), b.matches(&labels));
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(selector) = text.parse::<Selector>() {
        assert_eq!(selector.to_string().parse().as_ref(), Ok(&selector));
        assert_same_meaning(&selector, &read(&write(&selector)).unwrap());
    }
    if let Some(selector) = serde_json::from_str(text).ok().as_ref().and_then(read) {
        // Only matchLabels can hold an empty key.
        if selector.requirements().iter().all(|requirement| !requirement.key.is_empty()) {
            assert_same_meaning(&selector, &read(&write(&selector)).unwrap());
        }
    }
});
