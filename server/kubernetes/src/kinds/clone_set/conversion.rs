//! A CloneSet in its other API version.

use serde_json::{Value, json};

use super::spec::EXCLUDE_DRAINING_LABEL;
use crate::{
    custom::move_value,
    plan::{remove_at, set_at, value_at},
};

const STRATEGY: [&str; 2] = ["spec", "updateStrategy"];
const DISABLE_REUSE: [&str; 3] = ["spec", "scaleStrategy", "disablePVCReuse"];
const ENABLE_REUSE: [&str; 3] = ["spec", "scaleStrategy", "enablePVCReuse"];
const EXCLUDE_FIELD: [&str; 3] = ["spec", "scaleStrategy", "excludePreparingDelete"];
const EXCLUDE_LABEL: [&str; 3] = ["metadata", "labels", EXCLUDE_DRAINING_LABEL];
/// Fields of `v1beta1`, and the annotations that `v1alpha1` has for them.
const PRE_DOWNLOADS: [(&str, &str); 3] = [
    ("imagePreDownloadParallelism", "apps.kruise.io/image-predownload-parallelism"),
    ("imagePreDownloadTimeoutSeconds", "apps.kruise.io/image-predownload-timeout-seconds"),
    ("imagePreDownloadMinUpdatedReadyPods", "apps.kruise.io/image-predownload-min-updated-ready-pods"),
];

pub fn to_beta(set: &mut Value) {
    if is_map_or_absent(&set["spec"]["scaleStrategy"]) && set["spec"].is_object() {
        if let Some(is_disabled) = flag(set, &DISABLE_REUSE) {
            remove_at(set, &DISABLE_REUSE);
            set_at(set, &ENABLE_REUSE, !is_disabled);
        }
        if value_at(set, &EXCLUDE_LABEL) == "true" {
            remove_at(set, &EXCLUDE_LABEL);
            set_at(set, &EXCLUDE_FIELD, true);
        }
    }
    if !value_at(set, &STRATEGY).is_object() {
        return;
    }
    let mut rolling = remove_at(set, &STRATEGY).unwrap_or_default();
    for (field, annotation) in PRE_DOWNLOADS {
        let text = set["metadata"]["annotations"][annotation].as_str().unwrap_or_default();
        if let Ok(number) = text.parse::<u16>() {
            remove_at(set, &["metadata", "annotations", annotation]);
            set_at(&mut rolling, &["inPlaceUpdateStrategy", field], number);
        }
    }
    let is_manual = rolling["type"] == "OnDelete";
    if is_manual {
        remove_at(&mut rolling, &["type"]);
    }
    move_value(&mut rolling, &["type"], &["podUpdatePolicy"]);
    set_at(set, &["spec", "updateStrategy", "type"], if is_manual { "OnDelete" } else { "RollingUpdate" });
    if rolling != json!({}) {
        set_at(set, &["spec", "updateStrategy", "rollingUpdate"], rolling);
    }
}

pub fn to_alpha(set: &mut Value) {
    if is_map_or_absent(&set["spec"]["scaleStrategy"]) && set["spec"].is_object() {
        if let Some(is_enabled) = flag(set, &ENABLE_REUSE) {
            remove_at(set, &ENABLE_REUSE);
            if !is_enabled {
                set_at(set, &DISABLE_REUSE, true);
            }
        }
        if *value_at(set, &EXCLUDE_FIELD) == true {
            remove_at(set, &EXCLUDE_FIELD);
            set_at(set, &EXCLUDE_LABEL, "true");
        }
        if set["spec"]["scaleStrategy"] == json!({}) {
            remove_at(set, &["spec", "scaleStrategy"]);
        }
    }
    if value_at(set, &STRATEGY).is_object() && is_map_or_absent(&value_at(set, &STRATEGY)["rollingUpdate"]) {
        flatten_strategy(set);
    }
}

fn flatten_strategy(set: &mut Value) {
    let mut strategy = remove_at(set, &STRATEGY).unwrap_or_default();
    let mut rolling = remove_at(&mut strategy, &["rollingUpdate"]).unwrap_or_default();
    if strategy["type"] == "RollingUpdate" {
        remove_at(&mut strategy, &["type"]);
    }
    if let Some(policy) = remove_at(&mut rolling, &["podUpdatePolicy"]).filter(|_| strategy["type"].is_null()) {
        set_at(&mut strategy, &["type"], policy);
    }
    for (field, annotation) in PRE_DOWNLOADS {
        if let Some(number) = rolling["inPlaceUpdateStrategy"][field].as_u64().and_then(|it| u16::try_from(it).ok()) {
            remove_at(&mut rolling, &["inPlaceUpdateStrategy", field]);
            set_at(set, &["metadata", "annotations", annotation], number.to_string());
        }
    }
    for (key, value) in rolling.as_object().into_iter().flatten() {
        set_at(&mut strategy, &[key], value.clone());
    }
    set_at(set, &STRATEGY, strategy);
}

/// Absent is false. `None` for anything but a flag.
fn flag(set: &Value, path: &[&str]) -> Option<bool> {
    let value = value_at(set, path);
    value.as_bool().or(value.is_null().then_some(false))
}

fn is_map_or_absent(value: &Value) -> bool {
    value.is_object() || value.is_null()
}
