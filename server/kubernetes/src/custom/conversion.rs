//! Conversion between API versions, with nothing lost on a round trip.
//!
//! Each kind's own conversion keeps an object's meaning. Where the way back would spell it otherwise, an annotation
//! notes the original spelling. A note is used only if it converts to the same object, so it never undoes an edit.

use serde_json::{Value, json};

use super::Definition;
use crate::{
    Result,
    input::{CARRIED, Object},
    plan::{remove_at, set_at, value_at},
};

const CARRIER: [&str; 3] = ["metadata", "annotations", CARRIED];
const SPELLING: [&str; 3] = ["metadata", "annotations", "podplan.state/spelling"];
/// An object's annotations may take 256 KiB together.
const LONGEST_NOTE: usize = 32 << 10;
/// Each is tried on a copy of the object. No conversion changes as many fields.
const MOST_NOTES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Alpha,
    Beta,
}

/// A path, and the value there. `null`: none.
type Note = (Vec<String>, Value);

impl Version {
    pub fn of(object: &Object<'_>) -> Result<Self> {
        Ok(if object.is_beta()? { Self::Beta } else { Self::Alpha })
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Alpha, Self::Beta].into_iter().find(|version| version.name() == name)
    }

    pub fn name(self) -> &'static str {
        if self == Self::Beta { "v1beta1" } else { "v1alpha1" }
    }
}

impl Definition {
    /// Converts an object of the other version. The caller sets its `apiVersion`.
    pub fn convert(&self, mut object: Value, to: Version) -> Value {
        let (forth, back) =
            if to == Version::Beta { (self.to_beta, self.to_alpha) } else { (self.to_alpha, self.to_beta) };
        let notes: Option<Vec<Note>> =
            remove_at(&mut object, &SPELLING).and_then(|note| serde_json::from_str(note.as_str()?).ok());
        if to == Version::Alpha {
            self.markers.iter().for_each(|path| drop(remove_at(&mut object, path)));
        }
        drop_empty_maps(&mut object);
        let plain = converted(&object, forth);
        let mut result = respelt(plain, &notes.unwrap_or_default(), back);
        let (mut notes, returned) = (Vec::new(), converted(&result, back));
        for part in ["metadata", "spec"] {
            note_differences(&mut vec![part.to_owned()], &object[part], &returned[part], &mut notes);
        }
        let note = json!(notes).to_string();
        if !notes.is_empty() && note.len() <= LONGEST_NOTE {
            set_at(&mut result, &SPELLING, note);
        }
        result
    }
}

fn converted(object: &Value, convert: fn(&mut Value)) -> Value {
    let mut copy = object.clone();
    convert(&mut copy);
    drop_empty_maps(&mut copy);
    copy
}

fn drop_empty_maps(object: &mut Value) {
    for key in ["labels", "annotations"] {
        if object["metadata"][key] == json!({}) {
            remove_at(object, &["metadata", key]);
        }
    }
}

/// Some notes hold only together, so all are tried at once before each is by itself.
fn respelt(plain: Value, notes: &[Note], back: fn(&mut Value)) -> Value {
    if notes.is_empty() || notes.len() > MOST_NOTES {
        return plain;
    }
    let meaning = converted(&plain, back);
    let attempt = |object: &Value, notes: &[Note]| {
        let mut candidate = object.clone();
        notes.iter().for_each(|note| restore(&mut candidate, note));
        drop_empty_maps(&mut candidate);
        Some(candidate).filter(|candidate| converted(candidate, back) == meaning)
    };
    attempt(&plain, notes).unwrap_or_else(|| {
        notes.iter().fold(plain, |object, note| attempt(&object, std::slice::from_ref(note)).unwrap_or(object))
    })
}

fn restore(object: &mut Value, (path, value): &Note) {
    let path: Vec<&str> = path.iter().map(String::as_str).collect();
    // Anyone can write the annotation, and the path's length is the depth of a recursion.
    match path[..] {
        _ if path.len() > MOST_NOTES => {}
        ["spec", ..] | ["metadata", "labels" | "annotations", ..] if value.is_null() => drop(remove_at(object, &path)),
        ["spec", ..] | ["metadata", "labels" | "annotations", ..] => set_at(object, &path, value.clone()),
        _ => {}
    }
}

fn note_differences(path: &mut Vec<String>, original: &Value, returned: &Value, notes: &mut Vec<Note>) {
    if original == returned {
        return;
    }
    // Labels and annotations are noted one by one, since others come and go.
    let is_map = |value: &Value| value.is_object() || (value.is_null() && path.len() == 2 && path[0] == "metadata");
    if !is_map(original) || !is_map(returned) {
        return notes.push((path.clone(), original.clone()));
    }
    let keys = [original, returned].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys());
    for key in std::collections::BTreeSet::from_iter(keys) {
        path.push(key.clone());
        note_differences(path, &original[key], &returned[key], notes);
        path.pop();
    }
}

/// Moves a value, if there is one.
pub fn move_value(object: &mut Value, from: &[&str], to: &[&str]) {
    if let Some(value) = remove_at(object, from).filter(|value| !value.is_null()) {
        set_at(object, to, value);
    }
}

/// Puts these fields of the spec in an annotation, on the way to a version that lacks them.
pub fn carry(object: &mut Value, keys: &[&str]) {
    let mut carried = Value::Null;
    for key in keys {
        if let Some(value) = remove_at(object, &["spec", key]) {
            set_at(&mut carried, &["spec", key], value);
        }
    }
    remove_at(object, &CARRIER);
    if !carried.is_null() {
        set_at(object, &CARRIER, carried.to_string());
    }
}

/// Undoes [`carry`].
pub fn deliver(object: &mut Value, keys: &[&str]) {
    let Ok(mut carried) = serde_json::from_str::<Value>(value_at(object, &CARRIER).as_str().unwrap_or_default()) else {
        return;
    };
    remove_at(object, &CARRIER);
    for key in keys {
        if let Some(value) = remove_at(&mut carried, &["spec", key]) {
            set_at(object, &["spec", key], value);
        }
    }
}
