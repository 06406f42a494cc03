//! Taking env values out of objects without changing their plan.
//!
//! Values are numbered as they are met, so a mask tells which values are equal and nothing else.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{Allowance, Cost, Invalid, Result, kinds::sidecar_hashes, plan::text_weight};

const SIDECAR_HASH_LENGTH: usize = 64;
const SIDECAR_HASH_DIGITS: &str = "2456789bcdfvwxz";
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
        mask_env(&mut object, &mut values);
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
