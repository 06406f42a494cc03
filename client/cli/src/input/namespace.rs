//! Namespaces for manifests that have none yet.

use serde_json::value::to_raw_value;

use super::Object;
use crate::{error::Error, kinds};

/// The namespace that all objects with one share, else "default".
pub fn shared<'a>(objects: impl Iterator<Item = &'a Object>) -> String {
    let mut named = objects
        .filter(|object| kinds::is_namespaced(&object.id.kind) && !object.id.namespace.is_empty())
        .filter(|object| !lives_with_the_controller(object))
        .map(|object| object.id.namespace.as_str());
    named.next().filter(|first| named.all(|other| other == *first)).unwrap_or("default").to_owned()
}

/// A SidecarSet's history and OpenKruise's settings say nothing about where the user's workload is.
fn lives_with_the_controller(object: &Object) -> bool {
    match object.id.kind.as_str() {
        "ControllerRevision" => {
            object.metadata().child("labels").is_some_and(|labels| labels.get("kruise.io/sidecarset-name").is_some())
        }
        "ConfigMap" => object.id.name == "kruise-configuration",
        _ => false,
    }
}

/// Gives `namespace` to the object, if it should have one and has none.
pub fn fill(object: &mut Object, namespace: &str) -> Result<(), Error> {
    if !object.id.namespace.is_empty() || !kinds::is_namespaced(&object.id.kind) {
        return Ok(());
    }
    let fields = object.fields();
    // Metadata or a namespace of the wrong type stays as it is, for the service to report.
    let Some(metadata) = fields.child("metadata") else { return Ok(()) };
    if metadata.get("namespace").is_some_and(|wrong| wrong.get() != "\"\"") {
        return Ok(());
    }
    let filled = to_raw_value(namespace)
        .and_then(|namespace| metadata.with(&[("namespace", &namespace)]))
        .and_then(|metadata| fields.with(&[("metadata", &metadata)]));
    object.json = filled.map_err(|error| Error::at(&object.file, error))?;
    namespace.clone_into(&mut object.id.namespace);
    Ok(())
}
