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
    let template = spec.child("template")?;
    // A UnitedDeployment's is that of a workload, and each subset makes another pod of it.
    Some(template).filter(|_| workload.id.kind != "UnitedDeployment")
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
    let (name_key, name, unknown_end) = match id.kind.as_str() {
        "StatefulSet" => ("name", format!("{}-{}", id.name, first_ordinal(workload).unwrap_or(0)), ""),
        _ => ("generateName", format!("{}-", id.name), "xxxxx"),
    };
    let template = template(workload).unwrap_or_default();
    let metadata = template.child("metadata").unwrap_or_default().with(&[
        (name_key, &to_raw_value(&name)?),
        ("namespace", &to_raw_value(&id.namespace)?),
        ("ownerReferences", &owners),
    ])?;
    let (api_version, kind) = (to_raw_value("v1")?, to_raw_value("Pod")?);
    let spec = spec_with_claims(workload, &template, &format!("{name}{unknown_end}"))?;
    let mut changes = vec![("apiVersion", &*api_version), ("kind", &*kind), ("metadata", &*metadata)];
    changes.extend(spec.as_deref().map(|spec| ("spec", spec)));
    template.with(&changes)
}

fn first_ordinal(stateful_set: &Object) -> Option<u32> {
    stateful_set.fields().child("spec")?.child("ordinals")?.get("start")?.get().parse().ok()
}

/// The template's spec with a volume for each claim template, which replaces any volume of its name. `None` if the
/// workload has no claim templates.
fn spec_with_claims(workload: &Object, template: &Fields, pod: &str) -> serde_json::Result<Option<Box<RawValue>>> {
    let claim_templates = items(&workload.fields().child("spec").unwrap_or_default(), "volumeClaimTemplates")?;
    let claims: Vec<String> =
        claim_templates.into_iter().filter_map(|claim| Fields::of(claim)?.child("metadata")?.text("name")).collect();
    let Some(spec) = template.child("spec").filter(|_| !claims.is_empty()) else { return Ok(None) };
    let volume = |name| json!({"name": name, "persistentVolumeClaim": {"claimName": format!("{name}-{pod}")}});
    let mut volumes = claims.iter().map(|name| to_raw_value(&volume(name))).collect::<serde_json::Result<Vec<_>>>()?;
    let is_replaced = |volume| Fields::of(volume).and_then(|it| it.text("name")).is_some_and(|it| claims.contains(&it));
    volumes.extend(items(&spec, "volumes")?.into_iter().filter(|volume| !is_replaced(volume)).map(RawValue::to_owned));
    spec.with(&[("volumes", &to_raw_value(&volumes)?)]).map(Some)
}

fn items<'a>(fields: &Fields<'a>, key: &str) -> serde_json::Result<Vec<&'a RawValue>> {
    let list = fields.get(key).map_or("[]", RawValue::get);
    serde_json::from_str(list).map_err(|_| serde::de::Error::custom(format!("{key} must be a list")))
}
