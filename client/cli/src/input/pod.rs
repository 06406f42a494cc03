//! The pod that `--pod` names: a Pod, or the one that a workload would create.

use std::path::Path;

use serde_json::{
    json,
    value::{RawValue, to_raw_value},
};

use super::Object;
use crate::{error::Error, json::Fields};

/// The one Pod or workload in a file. What often sits beside it, such as a Service, is passed over.
pub fn read(path: &Path) -> Result<Object, Error> {
    let mut found = super::objects(&super::read(&[path.to_owned()])?)?;
    found.retain(|object| is_pod(object) || template(object).is_some());
    <[Object; 1]>::try_from(found).map(|[only]| only).map_err(|found| {
        let problem = match found.as_slice() {
            [first, second, ..] => format!("has {}, among them {} and {}", found.len(), first.title(), second.title()),
            _ => "has none".to_owned(),
        };
        Error::at(
            path.display(),
            format!("--pod takes one Pod, or one workload with spec.template, and this {problem}"),
        )
    })
}

pub fn is_pod(object: &Object) -> bool {
    object.id.kind == "Pod"
}

fn template(workload: &Object) -> Option<Fields<'_>> {
    let spec = workload.fields().child("spec")?;
    let spec = spec.child("jobTemplate").and_then(|job| job.child("spec")).unwrap_or(spec);
    spec.child("template")
}

/// The pod that `workload` would create. `stored` is the same workload among the objects, which may know its uid.
pub fn from_template(workload: &Object, stored: Option<&Object>) -> serde_json::Result<Box<RawValue>> {
    let id = &workload.id;
    let uid = stored.unwrap_or(workload).metadata().text("uid");
    let api_version = workload.fields().text("apiVersion");
    let owners = to_raw_value(&json!([{
        "apiVersion": api_version.unwrap_or_default(),
        "kind": id.kind,
        "name": id.name,
        "uid": uid.unwrap_or_default(),
        "controller": true,
    }]))?;
    // A StatefulSet's pods are placed by the ordinal in their names.
    let (name_key, name) = match id.kind.as_str() {
        "StatefulSet" => ("name", format!("{}-0", id.name)),
        _ => ("generateName", format!("{}-", id.name)),
    };
    let template = template(workload).unwrap_or_default();
    let metadata = template.child("metadata").unwrap_or_default().with(&[
        (name_key, &to_raw_value(&name)?),
        ("namespace", &to_raw_value(&id.namespace)?),
        ("ownerReferences", &owners),
    ])?;
    template.with(&[("apiVersion", &to_raw_value("v1")?), ("kind", &to_raw_value("Pod")?), ("metadata", &metadata)])
}
