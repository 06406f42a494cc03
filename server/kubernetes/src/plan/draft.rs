//! A copy of an object to edit. The plan turns the edits into the smallest patch, or into none.

use serde_json::{Map, Value};

use super::{After, Target};
use crate::{
    Result,
    input::{Meta, Object, Pod},
    resources::{Kind, POD},
};

/// Use one draft for all of a plan's writes to an object, and let each write change either the status or the rest.
#[derive(Clone, Debug)]
pub struct Draft {
    pub body: Value,
    pub(super) stored: Value,
    pub(super) target: Target,
    pub(super) uid: String,
    pub(super) resource_version: String,
    pub(super) last_write: After,
    /// The annotation that a write without a version tests.
    pub(super) witness: Option<&'static str>,
}

impl Draft {
    pub fn of(kind: &Kind, object: &Object<'_>) -> Result<Self> {
        Ok(Self::new(Target::of_object(kind, object), &object.meta, object.value()?.clone()))
    }

    pub fn of_pod(pod: &Pod<'_>) -> Result<Self> {
        Ok(Self::new(Target::of(&POD, pod.name()), &pod.meta, pod.value()?))
    }

    fn new(target: Target, meta: &Meta<'_>, body: Value) -> Self {
        let (uid, resource_version) = (meta.uid.to_string(), meta.resource_version.to_string());
        Self { stored: body.clone(), body, target, uid, resource_version, last_write: After::Nothing, witness: None }
    }

    /// Its next write to a list tests the values that it replaces, and not the object's version.
    pub fn unpin(&mut self) {
        self.resource_version.clear();
    }

    /// As [`Draft::unpin`], and the write fails if this annotation has changed. Without it, the version is still tested.
    pub fn pin_to_annotation(&mut self, key: &'static str) {
        if self.stored["metadata"]["annotations"][key].is_string() {
            self.witness = Some(key);
            self.unpin();
        }
    }

    /// Whether it has changes that no write has yet.
    pub fn is_changed(&self) -> bool {
        super::diff::differs(&self.stored, &self.body)
    }

    pub fn set(&mut self, path: &[&str], value: impl Into<Value>) {
        set_at(&mut self.body, path, value);
    }

    pub fn remove(&mut self, path: &[&str]) {
        remove_at(&mut self.body, path);
    }

    /// `null` removes it.
    pub fn set_or_remove(&mut self, path: &[&str], value: &Value) {
        if value.is_null() { self.remove(path) } else { self.set(path, value.clone()) }
    }

    pub fn set_label(&mut self, key: &str, value: &str) {
        self.set(&["metadata", "labels", key], value);
    }

    pub fn set_annotation(&mut self, key: &str, value: &str) {
        self.set(&["metadata", "annotations", key], value);
    }

    pub fn remove_annotation(&mut self, key: &str) {
        self.remove(&["metadata", "annotations", key]);
    }

    pub fn set_finalizer(&mut self, finalizer: &str, is_wanted: bool) {
        let mut all = self.body["metadata"]["finalizers"].as_array().cloned().unwrap_or_default();
        if all.iter().any(|known| known == finalizer) != is_wanted {
            all.retain(|known| known != finalizer);
            all.extend(is_wanted.then(|| finalizer.into()));
            self.set(&["metadata", "finalizers"], all);
        }
    }

    /// Makes `owner` its controller.
    pub fn adopt(&mut self, owner: &Object<'_>) {
        let mut references = self.body["metadata"]["ownerReferences"].as_array().cloned().unwrap_or_default();
        references.push(owner.controller_reference());
        self.set(&["metadata", "ownerReferences"], references);
    }

    /// A pod's container.
    pub fn container(&mut self, name: &str) -> Option<&mut Value> {
        let containers = self.body.get_mut("spec")?.get_mut("containers")?.as_array_mut()?;
        containers.iter_mut().find(|container| container["name"] == name)
    }

    pub fn set_image(&mut self, container: &str, image: &str) {
        if let Some(container) = self.container(container) {
            set_at(container, &["image"], image);
        }
    }
}

/// The map at `path`, made where it is missing or is no map.
pub fn map_at<'v>(root: &'v mut Value, path: &[&str]) -> &'v mut Map<String, Value> {
    match root {
        Value::Object(map) => match path.split_first() {
            Some((key, rest)) => map_at(map.entry(*key).or_insert(Value::Null), rest),
            None => map,
        },
        other => {
            *other = Value::Object(Map::new());
            map_at(other, path)
        }
    }
}

/// Unlike `root[key] = value`, this cannot panic.
pub fn set_at(root: &mut Value, path: &[&str], value: impl Into<Value>) {
    if let Some((key, parents)) = path.split_last() {
        map_at(root, parents).insert((*key).to_owned(), value.into());
    }
}

/// As [`set_at`], unless there is a value.
pub fn fill_at(root: &mut Value, path: &[&str], default: impl Into<Value>) {
    if value_at(root, path).is_null() {
        set_at(root, path, default);
    }
}

/// `null` if there is none.
pub fn value_at<'v>(root: &'v Value, path: &[&str]) -> &'v Value {
    path.iter().fold(root, |value, key| &value[key])
}

/// Empty unless it is a list.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn remove_at(root: &mut Value, path: &[&str]) -> Option<Value> {
    let (key, parents) = path.split_last()?;
    parents.iter().try_fold(root, |value, parent| value.get_mut(parent))?.as_object_mut()?.remove(*key)
}
