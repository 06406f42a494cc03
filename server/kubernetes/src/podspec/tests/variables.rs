use proptest::prelude::*;
use serde_json::{Value, json};

use crate::podspec::{order_variables, references};

/// A container with variables written as `NAME=value`, separated by spaces.
fn container(variables: &str) -> Value {
    let pairs = variables.split_whitespace().map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    json!({"env": pairs.map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>()})
}

#[test]
fn references_are_read_as_the_kubelet_reads_them() {
    for (text, wanted) in [
        ("$(A)/$(B)", &["A", "B"][..]),
        ("$$(A)", &[]),
        ("$$$(A)", &["A"]),
        ("$A $é ${B} $(C", &[]),
        ("$(A$(B))", &["A$(B"]),
        ("$", &[]),
    ] {
        assert_eq!(references(text).collect::<Vec<_>>(), wanted, "{text}");
    }
}

#[test]
fn a_variable_moves_only_where_a_reference_needs_it() {
    for (case, written, given, wanted) in [
        ("no reference", "", "C B A", "C B A"),
        ("a chain", "", "A=$(B) B=$(C) X C Y", "X C B=$(C) A=$(B) Y"),
        ("an escape", "", "A=$$(B) B", "A=$$(B) B"),
        ("an unknown name, and its own", "", "A=$(NONE)$(A) B", "A=$(NONE)$(A) B"),
        ("a cycle", "", "A=$(B) B=$(A)", "A=$(B) B=$(A)"),
        ("a reference into a cycle", "", "X=$(B) A=$(B) B=$(A)", "A=$(B) B=$(A) X=$(B)"),
        ("written that way", "A=$(B) B", "N=$(B) A=$(B) B", "A=$(B) B N=$(B)"),
        ("the last of a name stays last", "", "A=$(B) A=2 B", "B A=$(B) A=2"),
    ] {
        let mut ordered = container(given);
        order_variables(&mut ordered, &container(written));
        assert_eq!(ordered, container(wanted), "{case}");
    }
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let mut chain = container(&(0..50_000).map(|n| format!("V{n}=$(V{})", n + 1)).collect::<Vec<_>>().join(" "));
    order_variables(&mut chain, &Value::Null);
    assert_eq!(chain["env"][0]["name"], "V49999");
}

proptest! {
    #[test]
    fn no_variable_is_lost_and_no_working_reference_breaks(targets in prop::collection::vec((0..9_usize, 0..9_usize), 1..8)) {
        let variables: Vec<_> = targets.iter().enumerate().map(|(n, (a, b))| format!("V{n}=$(V{a})$(V{b})")).collect();
        let mut ordered = container(&variables.join(" "));
        order_variables(&mut ordered, &Value::Null);
        let position = |n: usize| ordered["env"].as_array()?.iter().position(|it| it["name"] == format!("V{n}"));
        for (n, &(a, b)) in targets.iter().enumerate() {
            prop_assert!(position(n).is_some());
            prop_assert!([a, b].into_iter().filter(|&target| target < n).all(|target| position(target) < position(n)));
        }
    }
}
