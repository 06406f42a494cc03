//! Taking what may be secret out of objects without changing their plan.
//!
//! Values are numbered as they are met, so a mask tells which values are equal and nothing else.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{Allowance, Cost, Invalid, Result, kinds::sidecar_hashes, plan::text_weight};

const SIDECAR_HASH_LENGTH: usize = 64;
const SIDECAR_HASH_DIGITS: &str = "2456789bcdfvwxz";
/// The annotations whose values plans read have one of these in their keys.
const READ_ANNOTATIONS: [&str; 12] = [
    "kruise.io/",
    "podplan/",
    "podplan.state/",
    "inplace-update-",
    "deployment.kubernetes.io/",
    "controller.kubernetes.io/",
    "deprecated.",
    "kubectl.kubernetes.io/last-applied-configuration",
    "ingress.kubernetes.io/canary",
    "ingress.kubernetes.io/order",
    "ingress.kubernetes.io/service-subset",
    "ingress.kubernetes.io/request-header-control-",
];
/// Their messages may quote a field of a manifest, or the API server's answer to a write.
const QUOTING_CONDITIONS: [&str; 7] =
    ["Planned", "Ready", "Reconciling", "Stalled", "FailedScale", "FailedUpdate", "ReplicaFailure"];
const PURPOSE: &str = "objects to mask";

/// The objects as JSON text, in their order.
pub fn mask(objects: &[impl AsRef<[u8]>], allowance: &Allowance<'_>) -> Result<Vec<String>> {
    let parse = |item: usize, json: &[u8]| {
        let invalid = || Invalid { item: Some(item), ..Invalid::request("", "must be UTF-8 JSON") };
        let json = str::from_utf8(json).map_err(|_| invalid())?;
        allowance.go_on()?;
        allowance.borrow(2 * text_weight(json), PURPOSE)?;
        serde_json::from_str::<Value>(json).map_err(|_| invalid())
    };
    // A pod is matched to its sidecars by hashes that cover their env, and that a guess could be checked against.
    let (mut values, mut hashes, mut masked) = (Masks::default(), Masks::default(), Vec::new());
    for (item, json) in objects.iter().enumerate() {
        let mut object = parse(item, json.as_ref())?;
        let before = sidecar_hashes(&object);
        mask_values(&mut object, &mut values);
        hashes.0.extend(before.into_iter().flatten().zip(sidecar_hashes(&object).into_iter().flatten()));
        let text = object.to_string();
        allowance.charge(Cost::Answer, &[text.len()], PURPOSE)?;
        masked.push(text);
    }
    for (item, text) in masked.iter_mut().enumerate() {
        let mut object = parse(item, text.as_bytes())?;
        replace_hashes(&mut object, &mut hashes);
        *text = object.to_string();
    }
    Ok(masked)
}

#[derive(Default)]
struct Masks(BTreeMap<String, String>);

impl Masks {
    fn of(&mut self, secret: String) -> &str {
        let number = self.0.len() + 1;
        self.0.entry(secret).or_insert_with(|| format!("masked-{number}"))
    }
}

/// Also within strings that hold JSON, such as the last applied configuration.
fn mask_values(value: &mut Value, masks: &mut Masks) {
    match value {
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, field)| mask_field(key, field, masks));
            fields.values_mut().for_each(|field| mask_values(field, masks));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask_values(item, masks)),
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
            let Ok(document) = serde_json::from_str::<Value>(text) else { return };
            let mut changed = document.clone();
            mask_values(&mut changed, masks);
            if changed != document {
                *text = changed.to_string();
            }
        }
        _ => {}
    }
}

fn mask_field(key: &str, field: &mut Value, masks: &mut Masks) {
    let is_quoting = |condition: &&mut Value| QUOTING_CONDITIONS.iter().any(|kind| condition["type"] == *kind);
    match (key, field) {
        ("env" | "httpHeaders", Value::Array(list)) => list.iter_mut().for_each(|it| mask_variable(it, masks)),
        ("args" | "command", Value::Array(words)) => {
            words.iter_mut().for_each(|word| *word = masks.of(word.to_string()).into());
        }
        ("annotations", Value::Object(annotations)) => {
            let unread = annotations.iter_mut().filter(|(key, _)| !READ_ANNOTATIONS.iter().any(|it| key.contains(it)));
            unread.for_each(|(_, value)| mask_annotation(value, masks));
        }
        ("volumeAttributes" | "options", Value::Object(options)) => {
            options.values_mut().for_each(|option| mask_texts(option, masks));
        }
        ("repository", url) => mask_texts(url, masks),
        ("path", path) if path.as_str().is_some_and(|path| path.contains('?')) => mask_texts(path, masks),
        ("conditions", Value::Array(list)) => list.iter_mut().filter(is_quoting).for_each(|it| mask_message(it, masks)),
        // Such a message is the container's own, the end of its log, or may quote its command.
        ("terminated" | "waiting", state) => mask_message(state, masks),
        _ => {}
    }
}

/// One that holds JSON keeps its shape, since a SidecarSet may merge into it.
fn mask_annotation(value: &mut Value, masks: &mut Masks) {
    match value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok()) {
        Some(mut document) => {
            mask_texts(&mut document, masks);
            *value = document.to_string().into();
        }
        None => mask_texts(value, masks),
    }
}

fn mask_message(holder: &mut Value, masks: &mut Masks) {
    holder.get_mut("message").into_iter().for_each(|message| mask_texts(message, masks));
}

fn mask_texts(value: &mut Value, masks: &mut Masks) {
    match value {
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                mask_texts(&mut field, masks);
                fields.insert(masks.of(Value::String(key).to_string()).into(), field);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask_texts(item, masks)),
        Value::String(text) if text.is_empty() => {}
        Value::String(_) | Value::Number(_) => *value = masks.of(value.to_string()).into(),
        Value::Bool(_) | Value::Null => {}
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
