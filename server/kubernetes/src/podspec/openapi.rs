//! Kubernetes' types as the schema of a CustomResourceDefinition has them.

use serde_json::{Map, Value, json};

use super::{Shape, descriptions, schema::Kind};
use crate::plan::set_at;

pub fn openapi(shape: Shape) -> Value {
    schema_of(shape.kind())
}

/// Lets server-side apply own the fields of each entry. As one value, a list with defaults in it would differ from every
/// manifest. Variables and ports stay whole, because Kubernetes lets them repeat.
pub fn merge_by_name(list: &mut Value) {
    set_at(list, &["x-kubernetes-list-type"], "map");
    set_at(list, &["x-kubernetes-list-map-keys"], ["name"].as_slice());
    set_at(list, &["items", "required"], ["name"].as_slice());
}

fn schema_of(kind: &Kind) -> Value {
    match kind {
        Kind::Ptr(inner) | Kind::Always(inner) => schema_of(inner),
        Kind::Text | Kind::Time => json!({"type": "string"}),
        Kind::Flag => json!({"type": "boolean"}),
        Kind::Int32 | Kind::Int64 => json!({"type": "integer"}),
        Kind::IntOrString => json!({"x-kubernetes-int-or-string": true}),
        // No type of a schema takes both "500m" and 0.5.
        Kind::Quantity | Kind::Opaque => json!({"x-kubernetes-preserve-unknown-fields": true}),
        Kind::List(_) | Kind::Keyed(..) | Kind::TextSet => json!({"type": "array", "items": schema_of(kind.item())}),
        Kind::Map(value) => json!({"type": "object", "additionalProperties": schema_of(value)}),
        Kind::Struct(_) | Kind::Extended(..) => json!({"type": "object", "properties": properties(kind)}),
    }
}

fn properties(parent: &Kind) -> Map<String, Value> {
    let property = |(name, kind): &(&str, Kind)| {
        let mut schema = schema_of(kind);
        if matches!(kind.bare(), Kind::Keyed(..)) && ["containers", "initContainers", "volumes"].contains(name) {
            merge_by_name(&mut schema);
        }
        if let Some(description) = descriptions::of(parent, name) {
            set_at(&mut schema, &["description"], description);
        }
        ((*name).to_owned(), schema)
    };
    parent.fields().map(property).collect()
}
