//! Templates in a form in which equal values are equal JSON.

use serde_json::Value;

use crate::{
    Result,
    input::Field,
    plan::remove_at,
    podspec::{Quantity, Shape, canonical, default_kubernetes_template},
    workload::{keys::TEMPLATE_HASH_LABEL, revisions::Defaults},
};

/// The fields of a pod spec that hold a quantity, or a map of them.
const QUANTITIES: [&str; 5] = ["limits", "requests", "overhead", "sizeLimit", "divisor"];

/// Maps whose keys are the user's own words.
const TEXT_MAPS: [&str; 5] = ["metadata", "nodeSelector", "matchLabels", "volumeAttributes", "options"];

pub fn comparable(template: &Field<'_>) -> Result<Value> {
    let mut value = template.value().cloned().unwrap_or_default();
    remove_at(&mut value, &["metadata", "labels", TEMPLATE_HASH_LABEL]);
    default_kubernetes_template(&mut value);
    let mut value = canonical(Shape::PodTemplate, &value).map_err(|fault| template.malformed(fault))?;
    if let Some(spec) = value.get_mut("spec") {
        unify_quantities(spec, false);
    }
    Ok(value)
}

/// As [`comparable`], for a kind whose templates get OpenKruise's defaults.
pub fn with_kruise_defaults(template: &Field<'_>) -> Result<Value> {
    let valid = comparable(template)?;
    Ok(template.value().map_or(valid, |template| Value::clone(&Defaults::OpenKruise.comparable(template))))
}

/// `1Ki` and `1024` are stored as written, and mean the same.
fn unify_quantities(value: &mut Value, is_quantity: bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| unify_quantities(item, false)),
        Value::Object(fields) => {
            for (key, field) in fields.iter_mut().filter(|(key, _)| !TEXT_MAPS.contains(&key.as_str())) {
                unify_quantities(field, is_quantity || QUANTITIES.contains(&key.as_str()));
            }
        }
        _ if is_quantity => {
            if let Ok(quantity) = Quantity::from_json(value) {
                *value = quantity.nanos().to_string().into();
            }
        }
        _ => {}
    }
}
