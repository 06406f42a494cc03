//! A Rollout in its other API version. What only one version of OpenKruise's has is carried along under its own name.

use serde_json::{Value, json};

use super::spec::{STYLE, TRAFFIC_ROUTING};
use crate::{
    custom::move_value,
    plan::{fill_at, remove_at, set_at, value_at},
    workload::release::status::CANARY,
};

const ALPHA_WORKLOAD: [&str; 3] = ["spec", "objectRef", "workloadRef"];
const BETA_WORKLOAD: [&str; 2] = ["spec", "workloadRef"];
const STYLE_ANNOTATION: [&str; 3] = ["metadata", "annotations", STYLE];
const EXTRA_WORKLOAD: [&str; 4] = ["spec", "strategy", "canary", "enableExtraWorkloadForCanary"];
const ROUTING_ANNOTATION: [&str; 3] = ["metadata", "annotations", TRAFFIC_ROUTING];
const ROUTING_FIELD: [&str; 4] = ["spec", "strategy", "canary", "trafficRoutingRef"];
/// `v1beta1` repeats these of `canaryStatus` in the status itself.
const REPEATED: [&str; 2] = ["currentStepIndex", "currentStepState"];

pub fn to_beta(rollout: &mut Value) {
    move_value(rollout, &ALPHA_WORKLOAD, &BETA_WORKLOAD);
    if rollout["spec"]["objectRef"] == json!({}) {
        remove_at(rollout, &["spec", "objectRef"]);
    }
    if rollout["spec"]["strategy"]["canary"].is_object() {
        let style = remove_at(rollout, &STYLE_ANNOTATION).unwrap_or_default();
        set_at(rollout, &EXTRA_WORKLOAD, !style.as_str().is_some_and(|style| style.eq_ignore_ascii_case("partition")));
        move_value(rollout, &ROUTING_ANNOTATION, &ROUTING_FIELD);
    }
    for step in steps(rollout) {
        if let Some(weight) = step["weight"].as_u64() {
            remove_at(step, &["weight"]);
            set_at(step, &["traffic"], format!("{weight}%"));
            fill_at(step, &["replicas"], format!("{weight}%"));
        }
    }
    for key in REPEATED {
        if let Some(value) = rollout["status"][CANARY].get(key).cloned() {
            set_at(rollout, &["status", key], value);
        }
    }
}

pub fn to_alpha(rollout: &mut Value) {
    move_value(rollout, &BETA_WORKLOAD, &ALPHA_WORKLOAD);
    if rollout["spec"]["strategy"]["canary"].is_object() {
        let has_extra = remove_at(rollout, &EXTRA_WORKLOAD).is_some_and(|flag| flag != false && !flag.is_null());
        set_at(rollout, &STYLE_ANNOTATION, if has_extra { "canary" } else { "partition" });
        if value_at(rollout, &ROUTING_FIELD).is_string() {
            move_value(rollout, &ROUTING_FIELD, &ROUTING_ANNOTATION);
        }
    }
    // Without replicas, a weight would give a step the size that it lacks.
    for step in steps(rollout).filter(|step| !step["replicas"].is_null()) {
        if let Some(weight) = step["traffic"].as_str().and_then(|share| share.strip_suffix('%')?.parse::<u32>().ok()) {
            remove_at(step, &["traffic"]);
            set_at(step, &["weight"], weight);
        }
    }
    for key in REPEATED {
        if rollout["status"][key] == rollout["status"][CANARY][key] {
            remove_at(rollout, &["status", key]);
        }
    }
}

fn steps(rollout: &mut Value) -> impl Iterator<Item = &mut Value> {
    rollout.pointer_mut("/spec/strategy/canary/steps").and_then(Value::as_array_mut).into_iter().flatten()
}
