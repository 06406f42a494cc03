//! A manifest beside a dump of the cluster asks what would happen if it were applied.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::Object;
use crate::{error::Error, json::Fields, terminal};

/// Lays each manifest over the object of the same name from another file: over the stored one, or the earlier.
/// Two stored versions are left for the service to refuse, since neither says which is current.
pub fn apply(objects: Vec<Object>) -> Result<Vec<Object>, Error> {
    let mut merged: Vec<Object> = Vec::with_capacity(objects.len());
    let mut positions: BTreeMap<[String; 3], usize> = BTreeMap::new();
    for object in objects {
        let key = [&object.id.kind, &object.id.namespace, &object.id.name].map(String::clone);
        let position = *positions.entry(key).or_insert(merged.len());
        let earlier = merged.get_mut(position).filter(|earlier| earlier.file != object.file);
        match earlier {
            Some(earlier) if is_manifest(&object) => *earlier = lay(&object, earlier)?,
            Some(earlier) if is_manifest(earlier) => *earlier = lay(earlier, &object)?,
            _ => merged.push(object),
        }
    }
    Ok(merged)
}

fn is_manifest(object: &Object) -> bool {
    object.metadata().text("uid").is_none()
}

fn lay(manifest: &Object, under: &Object) -> Result<Object, Error> {
    terminal::tell(
        "note",
        &format!("{} of {} is applied over that of {}", manifest.title(), manifest.file, under.file),
    );
    let json = combine(manifest, under).map_err(|error| Error::at(&manifest.file, error))?;
    Ok(Object { json, ..manifest.clone() })
}

/// The manifest's spec, with the stored status and identity. As with `kubectl apply`, labels and annotations that it
/// does not mention stay, and so do the replicas, which an autoscaler may own.
fn combine(manifest: &Object, under: &Object) -> serde_json::Result<Box<RawValue>> {
    let (new, old) = (manifest.fields(), under.fields());
    let union = |key: &str| {
        let [old, new] = [under, manifest].map(|object| object.metadata().child(key).unwrap_or_default());
        old.with(&new.entries())
    };
    let metadata = under.metadata().with(&[("labels", &union("labels")?), ("annotations", &union("annotations")?)])?;
    let replicas = [&new, &old].into_iter().find_map(|fields| fields.child("spec")?.get("replicas"));
    let spec = new
        .child("spec")
        .zip(replicas)
        .map(|(spec, count): (Fields, _)| spec.with(&[("replicas", count)]))
        .transpose()?;

    let mut changes = vec![("metadata", &*metadata)];
    changes.extend(spec.as_deref().map(|spec| ("spec", spec)));
    changes.extend(old.get("status").map(|status| ("status", status)));
    new.with(&changes)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn object(file: &str, json: Value) -> Object {
        Object { file: file.into(), id: Default::default(), json: serde_json::value::to_raw_value(&json).unwrap() }
    }

    #[test]
    fn a_manifest_takes_the_stored_identity_in_either_order() {
        let stored = json!({"metadata": {"uid": "u", "labels": {"a": "1"}}, "spec": {"replicas": 5, "x": 1}, "status": {"n": 5}});
        let pair =
            [object("dump", stored), object("edit", json!({"metadata": {"labels": {"b": "2"}}, "spec": {"y": 2}}))];
        let metadata = json!({"uid": "u", "labels": {"a": "1", "b": "2"}, "annotations": {}});
        for objects in [pair.to_vec(), pair.iter().rev().cloned().collect()] {
            let merged: Vec<Value> =
                apply(objects).unwrap().iter().map(|o| serde_json::from_str(o.json.get()).unwrap()).collect();
            assert_eq!(merged, [json!({"metadata": metadata, "spec": {"replicas": 5, "y": 2}, "status": {"n": 5}})]);
        }
    }
}
