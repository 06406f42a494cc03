//! What the table says of a custom kind, and the CustomResourceDefinition that follows from it.

use serde_json::{Value, json};

use super::{Property, Schema, Version, property};
use crate::{
    Result,
    input::{Field, Object},
    plan::{Planning, set_at},
    resources::Kind,
};

/// An object that is being created or changed.
#[derive(Clone, Copy)]
pub struct Review<'a> {
    pub object: &'a Object<'a>,
    pub stored: Option<&'a Object<'a>>,
}

pub struct Definition {
    pub description: &'static str,
    pub short_names: &'static [&'static str],
    pub alpha: Schema,
    pub beta: Schema,
    /// The fields that people read. Any other is kept too.
    pub status: &'static [Property],
    /// Those before the verdict.
    pub columns: &'static [Column],
    /// Adds what a schema cannot say to one entry of `versions`.
    pub refine: fn(&mut Value),
    /// Fails with what a plan would refuse, with a change that is not allowed, or with a conflict.
    pub check: for<'a> fn(Review<'a>, &mut Planning<'a>) -> Result<()>,
    /// Fills in OpenKruise's defaults, in a copy of a valid object.
    pub fill_defaults: fn(&Object<'_>, &mut Value, &Planning<'_>) -> Result<()>,
    /// Each keeps the object's meaning, mistakes included.
    pub to_beta: fn(&mut Value),
    pub to_alpha: fn(&mut Value),
    /// The paths in `v1beta1` at which plans repeat something for other tools. A conversion drops them.
    pub markers: &'static [&'static [&'static str]],
}

/// A heading, a type and a JSONPath, for `kubectl get`.
pub type Column = [&'static str; 3];

const LAST_COLUMNS: [Column; 2] = [
    ["Planned", "string", r#".status.conditions[?(@.type=="Planned")].reason"#],
    ["Age", "date", ".metadata.creationTimestamp"],
];
const WHY: &str = r#".status.conditions[?(@.type=="Planned")].message"#;
const OBSERVED: Property = property("observedGeneration", Schema::Integer, "The generation that this status is about.");

impl Definition {
    pub fn schema(&self, version: Version) -> &Schema {
        if version == Version::Beta { &self.beta } else { &self.alpha }
    }

    /// Whether the chosen fields of a spec are free of unknown ones.
    pub fn is_sound(&self, object: &Object<'_>, is_chosen: impl Fn(&str) -> bool) -> Result<bool> {
        let all = object.value()?["spec"].as_object().into_iter().flatten();
        let chosen = all.filter(|(key, _)| is_chosen(key)).map(|(key, value)| (key.clone(), value.clone())).collect();
        Ok(self.schema(Version::of(object)?).check_spec(&Field::root(&object.name(), &chosen)).is_ok())
    }

    /// It serves the kind's versions and stores the latest, which is the one that Kubernetes' own controllers ask for. The
    /// caller adds the way to a conversion webhook.
    pub fn custom_resource_definition(&self, kind: &Kind) -> Value {
        let mut names = json!({
            "kind": kind.kind, "listKind": format!("{}List", kind.kind), "plural": kind.resource,
            "singular": kind.kind.to_lowercase(), "categories": ["podplan"],
        });
        if !self.short_names.is_empty() {
            set_at(&mut names, &["shortNames"], self.short_names);
        }
        let served = [Version::Alpha, Version::Beta].into_iter().filter(|it| kind.versions().contains(&it.name()));
        let mut versions: Vec<Value> = served.map(|version| self.version(version)).collect();
        versions.last_mut().into_iter().for_each(|last| set_at(last, &["storage"], true));
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{}.{}", kind.resource, kind.group())},
            "spec": {
                "group": kind.group(),
                "scope": if kind.is_namespaced { "Namespaced" } else { "Cluster" },
                "names": names,
                "versions": versions,
            },
        })
    }

    fn version(&self, version: Version) -> Value {
        let column = |[name, kind, path]: &Column| json!({"name": name, "type": kind, "jsonPath": path});
        let why = json!({"name": "Why", "type": "string", "jsonPath": WHY, "priority": 1});
        let mut spec = self.schema(version).openapi();
        set_at(&mut spec, &["description"], "What is wanted.");
        let mut entry = json!({
            "name": version.name(), "served": true, "storage": false,
            "subresources": {"status": {}},
            "additionalPrinterColumns": Value::from_iter(self.columns.iter().chain(&LAST_COLUMNS).map(column).chain([why])),
            "schema": {"openAPIV3Schema": {
                "description": self.description, "type": "object", "required": ["spec"],
                "properties": {"spec": spec, "status": self.status_schema()},
            }},
        });
        (self.refine)(&mut entry);
        entry
    }

    fn status_schema(&self) -> Value {
        let mut status = Schema::Fields(&[&[OBSERVED]]).openapi();
        for known in self.status {
            set_at(&mut status, &["properties", known.name()], known.openapi());
        }
        let conditions = json!({
            "description": "Planned gives the verdict and what it waits for. Ready is true once the spec is met.",
            "type": "array", "items": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        });
        set_at(&mut status, &["properties", "conditions"], conditions);
        set_at(&mut status, &["description"], "What the controller last saw.");
        set_at(&mut status, &["x-kubernetes-preserve-unknown-fields"], true);
        // Tools that wait for an object take one without a status for ready.
        set_at(&mut status, &["default", "observedGeneration"], 0);
        status
    }
}

/// Gives one entry of `versions` the scale subresource.
pub fn make_scalable(version: &mut Value) {
    let scale = json!({
        "specReplicasPath": ".spec.replicas",
        "statusReplicasPath": ".status.replicas",
        "labelSelectorPath": ".status.labelSelector",
    });
    set_at(version, &["subresources", "scale"], scale);
}

/// Adds to the schema of one field of the spec, in one entry of `versions`.
pub fn refine_field(version: &mut Value, field: &str, key: &str, value: impl Into<Value>) {
    set_at(version, &["schema", "openAPIV3Schema", "properties", "spec", "properties", field, key], value);
}

/// Has the API server itself refuse a change of the selector.
pub fn fix_selector(version: &mut Value, message: &str) {
    refine_field(version, "selector", "x-kubernetes-map-type", "atomic");
    refine_field(
        version,
        "selector",
        "x-kubernetes-validations",
        json!([{"rule": "self == oldSelf", "message": message}]),
    );
}
