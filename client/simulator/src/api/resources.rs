//! What the API server does to a pod's resources: defaults at its creation, and the rules of a resize.

use serde_json::{Value, json};

use crate::object::{items, text};

/// A limit without a request is the request too.
pub(super) fn default_requests(pod: &mut Value) {
    for container in pod.pointer_mut("/spec/containers").and_then(Value::as_array_mut).into_iter().flatten() {
        let mut requests = container["resources"]["limits"].clone();
        if requests.is_object() {
            json_patch::merge(&mut requests, container["resources"].get("requests").unwrap_or(&json!({})));
            json_patch::merge(container, &json!({"resources": {"requests": requests}}));
        }
    }
}

pub(super) fn check_resize(old: &Value, new: &Value) -> Result<(), String> {
    if !old["spec"]["resources"].is_null() {
        return Err("pods with pod-level resources cannot be resized".into());
    }
    if amounts(new).any(|(request, limit)| request.zip(limit).is_some_and(|(request, limit)| request > limit)) {
        return Err("a request must not exceed its limit".into());
    }
    let is_guaranteed = |pod: &Value| amounts(pod).all(|(request, limit)| limit.is_some() && request == limit);
    if is_guaranteed(old) == is_guaranteed(new) { Ok(()) } else { Err("a resize must not change the QoS class".into()) }
}

/// The request and the limit, of CPU and of memory, of each container.
fn amounts(pod: &Value) -> impl Iterator<Item = (Option<f64>, Option<f64>)> {
    items(&pod["spec"]["containers"]).iter().flat_map(|container| {
        let amount = |side: &str, name: &str| quantity(&container["resources"][side][name]);
        ["cpu", "memory"].map(|name| (amount("requests", name), amount("limits", name)))
    })
}

fn quantity(value: &Value) -> Option<f64> {
    const UNITS: [(&str, f64); 8] = [
        ("m", 1e-3),
        ("k", 1e3),
        ("M", 1e6),
        ("G", 1e9),
        ("Ki", 1024.0),
        ("Mi", 1_048_576.0),
        ("Gi", 1_073_741_824.0),
        ("", 1.0),
    ];
    let scaled = |&(unit, factor): &(&str, f64)| Some(text(value).strip_suffix(unit)?.parse::<f64>().ok()? * factor);
    value.as_f64().or_else(|| UNITS.iter().find_map(scaled))
}
