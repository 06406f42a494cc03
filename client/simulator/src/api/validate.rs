//! What the API server refuses as invalid.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    Key,
    object::{holds, items, text},
};

pub(super) fn object(key: &Key, object: &Value) -> Result<(), String> {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '-' | '.');
    if key.name.is_empty() || key.name.len() > 253 || !key.name.chars().all(plain) {
        return Err("metadata.name must be a DNS subdomain of at most 253 characters".into());
    }
    for (label, value) in object["metadata"]["labels"].as_object().into_iter().flatten() {
        if !value.as_str().is_some_and(is_label_value) {
            return Err(format!("metadata.labels[{label}] must be at most 63 letters, digits, '-', '_' or '.'"));
        }
    }
    let mut annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
    if let Some((name, _)) = annotations.find(|(_, value)| !value.is_string()) {
        return Err(format!("metadata.annotations[{name}] must be a string"));
    }
    if object["spec"]["replicas"].as_i64().is_some_and(|replicas| replicas < 0) {
        return Err("spec.replicas must not be negative".into());
    }
    if crate::native::is_native(key) {
        containers(&object["spec"]["template"]["spec"])?;
        let labels = &object["spec"]["selector"]["matchLabels"];
        if labels.is_object() && !holds(&object["spec"]["template"]["metadata"]["labels"], labels) {
            return Err("spec.selector must match the template's labels".into());
        }
    }
    if key.is("Pod") { containers(&object["spec"]) } else { Ok(()) }
}

fn is_label_value(value: &str) -> bool {
    let signs = ['-', '_', '.'];
    value.len() <= 63
        && value.trim_matches(signs) == value
        && value.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(&c))
}

fn containers(spec: &Value) -> Result<(), String> {
    if items(&spec["containers"]).is_empty() {
        return Err("spec.containers must not be empty".into());
    }
    let mut names = BTreeSet::new();
    for container in items(&spec["containers"]).iter().chain(items(&spec["initContainers"])) {
        let name = text(&container["name"]);
        if name.is_empty() || text(&container["image"]).is_empty() || !names.insert(name) {
            return Err(format!("container {name:?} must have an image, and a name of its own"));
        }
    }
    Ok(())
}

/// A pod's spec is fixed but for a few fields, and its resources change only through `resize`.
pub(super) fn pod_update(old: &Value, new: &Value, subresource: &str) -> Result<(), String> {
    if subresource == "resize" {
        super::resources::check_resize(old, new)?;
    }
    let (of_pod, of_container) = match subresource {
        "resize" => (json!({}), json!({"resources": null, "resizePolicy": null})),
        _ => (json!({"tolerations": null, "activeDeadlineSeconds": null}), json!({"image": null})),
    };
    let fixed_part = |pod: &Value| {
        let mut spec = pod["spec"].clone();
        json_patch::merge(&mut spec, &of_pod);
        for list in ["containers", "initContainers"] {
            for container in spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
                json_patch::merge(container, &of_container);
            }
        }
        spec
    };
    if old["spec"] == new["spec"] || fixed_part(old) == fixed_part(new) {
        return Ok(());
    }
    Err("spec may change only in images, tolerations and activeDeadlineSeconds, or in resources through resize".into())
}
