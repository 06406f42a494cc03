//! The objects that a release makes as copies of the user's.

use serde_json::{Map, Value, json};

use super::routing::canary_name;
use crate::{
    Result,
    input::Object,
    plan::{After, Draft, Planning, Write, set_at},
    resources::Kind,
};

/// What says where a DestinationRule applies.
pub const RULE_FIELDS: [&str; 3] = ["host", "exportTo", "workloadSelector"];

/// With these, a tool would take the copy for its own, or get it a second certificate or DNS record.
const NOT_COPIED: [&str; 11] = [
    "app.kubernetes.io/managed-by",
    "argocd.argoproj.io/",
    "cert-manager.io/",
    "external-dns.",
    "helm.sh/",
    "helm.toolkit.fluxcd.io/",
    "kubectl.kubernetes.io/",
    "kubernetes.io/tls-acme",
    "kustomize.toolkit.fluxcd.io/",
    "meta.helm.sh/",
    "podplan.state/",
];

/// The canary's counterpart of `original`, controlled by `owner`.
pub fn of(original: &Object<'_>, owner: &Object<'_>, spec: Value) -> Result<Value> {
    let metadata = &original.value()?["metadata"];
    let copied = |map: &str| -> Map<String, Value> {
        let entries = metadata[map].as_object().into_iter().flatten();
        let kept = entries.filter(|(key, _)| !NOT_COPIED.iter().any(|prefix| key.starts_with(prefix)));
        kept.map(|(key, value)| (key.clone(), value.clone())).collect()
    };
    Ok(json!({
        "apiVersion": &*original.api_version,
        "metadata": {
            "name": canary_name(&original.meta.name), "namespace": &*original.meta.namespace,
            "labels": copied("labels"), "annotations": copied("annotations"),
            "ownerReferences": [owner.controller_reference()],
        },
        "spec": spec,
    }))
}

/// Creates `wanted`, or gives the stored copy these fields of its spec.
pub fn keep(
    kind: &Kind,
    (stored, wanted): (Option<&Object<'_>>, Value),
    fields: &[&str],
    write: Write,
    plan: &mut Planning<'_>,
) -> Result<After> {
    let Some(stored) = stored else { return Ok(plan.create_in_version(kind, wanted, write)) };
    let mut draft = Draft::of(kind, stored)?;
    for field in fields {
        set_field(&mut draft.body, field, &wanted["spec"][field]);
    }
    Ok(plan.patch(&mut draft, write))
}

pub fn set_field(object: &mut Value, field: &str, value: &Value) {
    if value.is_null() {
        crate::plan::remove_at(object, &["spec", field]);
    } else {
        set_at(object, &["spec", field], value.clone());
    }
}

/// Whether `stored` is `wanted`, but for fields that the API server or a webhook has added.
pub fn covers(stored: &Value, wanted: &Value) -> bool {
    match (stored, wanted) {
        (Value::Object(_), Value::Object(wanted)) => wanted.iter().all(|(key, value)| covers(&stored[key], value)),
        (Value::Array(stored), Value::Array(wanted)) => {
            stored.len() == wanted.len() && stored.iter().zip(wanted).all(|(stored, wanted)| covers(stored, wanted))
        }
        _ => stored == wanted,
    }
}

/// `null` without the object.
pub fn spec_of<'o>(object: Option<&'o Object<'_>>) -> &'o Value {
    object.and_then(|object| object.value().ok()).map_or(&Value::Null, |object| &object["spec"])
}

/// Gives `spec` those of these fields that the original's has.
pub fn inherit(mut spec: Value, original: &Value, fields: &[&str]) -> Value {
    for field in fields.iter().filter(|field| !original[field].is_null()) {
        set_at(&mut spec, &[field], original[field].clone());
    }
    spec
}
