//! Taking env values out of a snapshot without changing its plan.
//!
//! Values are numbered as they are met, so a mask tells which values are equal and nothing else.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{snapshot::Snapshot, text_at};
use crate::protojson;

const SIDECAR_HASHES: [&str; 2] = ["kruise.io/sidecarset-hash", "kruise.io/sidecarset-hash-without-image"];
const SIDECAR_HASH_LENGTH: usize = 64;
const SIDECAR_HASH_DIGITS: &str = "2456789bcdfvwxz";

pub fn masked(snapshot: &Snapshot) -> Snapshot {
    let (mut masked, mut values) = (snapshot.clone(), Masks::default());
    masked.objects.values_mut().for_each(|object| mask_env(object, &mut values));

    // A pod is matched to its sidecars by hashes that cover their env, and that a guess could be checked against.
    let mut hashes = Masks::default();
    for (before, after) in snapshot.objects.values().zip(masked.objects.values()) {
        if let Some(old) = sidecar_hashes(before)
            && let Some(new) = sidecar_hashes(after)
        {
            hashes.0.extend(old.into_iter().zip(new));
        }
    }
    masked.objects.values_mut().for_each(|object| replace_hashes(object, &mut hashes));
    masked
}

#[derive(Default)]
struct Masks(BTreeMap<String, String>);

impl Masks {
    fn of(&mut self, secret: String) -> &str {
        let number = self.0.len() + 1;
        self.0.entry(secret).or_insert_with(|| format!("masked-{number}"))
    }
}

/// Masks env values, commands, arguments and header values, also within strings that hold JSON, such as the last applied configuration.
fn mask_env(value: &mut Value, masks: &mut Masks) {
    match value {
        Value::Object(fields) => {
            for (key, list) in fields.iter_mut() {
                let entries = list.as_array_mut().into_iter().flatten();
                match key.as_str() {
                    "env" | "httpHeaders" => entries.for_each(|variable| mask_variable(variable, masks)),
                    "args" | "command" => entries.for_each(|word| *word = masks.of(word.to_string()).into()),
                    _ => {}
                }
            }
            fields.values_mut().for_each(|field| mask_env(field, masks));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask_env(item, masks)),
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
            let Ok(document) = serde_json::from_str::<Value>(text) else { return };
            let mut changed = document.clone();
            mask_env(&mut changed, masks);
            if changed != document {
                *text = changed.to_string();
            }
        }
        _ => {}
    }
}

fn mask_variable(variable: &mut Value, masks: &mut Masks) {
    // This is how an injected sidecar is recognised.
    if variable["name"] == "IS_INJECTED" && variable["value"] == "true" {
        return;
    }
    // An empty value equals an absent one, and must go on doing so.
    if let Some(value) = variable.get_mut("value").filter(|value| !value.is_null() && value.as_str() != Some("")) {
        *value = masks.of(value.to_string()).into();
    }
}

/// The hashes of a SidecarSet or of a revision of one: those that the planner would record for a set like it.
fn sidecar_hashes(object: &Value) -> Option<[String; 2]> {
    let spec = match text_at(object, "/kind") {
        "SidecarSet" => &object["spec"],
        "ControllerRevision" if object.pointer("/data/spec/template").is_none() => &object["data"]["spec"],
        _ => return None,
    };
    let set = json!({
        "apiVersion": "apps.kruise.io/v1alpha1",
        "kind": "SidecarSet",
        "metadata": {"name": "sidecars"},
        "spec": {
            "selector": {"matchLabels": {"app": "any"}},
            "containers": spec["containers"],
            "initContainers": spec["initContainers"],
        },
    });
    let plan = Snapshot::of_only(set).replan().ok()?;
    let body = plan.operations.iter().find(|operation| operation.kind == "ControllerRevision")?.body.as_ref()?;
    let revision: Value = serde_json::from_str(protojson::text(body).ok()?).ok()?;
    let [full, without_image] = SIDECAR_HASHES.map(|key| revision["metadata"]["annotations"][key].as_str());
    Some([full?.to_owned(), without_image?.to_owned()])
}

/// A hash whose content is gone gets a mask like any value.
fn replace_hashes(value: &mut Value, hashes: &mut Masks) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| replace_hashes(field, hashes)),
        Value::Array(items) => items.iter_mut().for_each(|item| replace_hashes(item, hashes)),
        Value::String(text) if text.len() >= SIDECAR_HASH_LENGTH => {
            let is_hash =
                |word: &str| word.len() == SIDECAR_HASH_LENGTH && word.chars().all(|c| SIDECAR_HASH_DIGITS.contains(c));
            let replace = |word: &str| if is_hash(word) { hashes.of(word.to_owned()).to_owned() } else { word.into() };
            *text = text.split('"').map(replace).collect::<Vec<String>>().join("\"");
        }
        _ => {}
    }
}
