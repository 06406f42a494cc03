//! Documents to single objects, each knowing its file.

use std::rc::Rc;

use podplan_api::v1::ObjectRef;
use podplan_service::{
    resources::{self, group_of},
    spelling,
};
use serde_json::value::{RawValue, to_raw_value};

use super::Document;
use crate::{error::Error, json::Fields, kinds, terminal};

/// More than anyone writes, and little enough for the stack.
const MAX_LIST_DEPTH: usize = 16;

#[derive(Clone)]
pub struct Object {
    pub file: Rc<str>,
    /// What is missing or not a string is empty here.
    pub id: ObjectRef,
    pub json: Box<RawValue>,
}

impl Object {
    pub fn fields(&self) -> Fields<'_> {
        Fields::of(&self.json).unwrap_or_default()
    }

    pub fn metadata(&self) -> Fields<'_> {
        self.fields().child("metadata").unwrap_or_default()
    }

    /// `KIND/NAME`, as `--for` takes it.
    pub fn title(&self) -> String {
        format!("{}/{}", self.id.kind, self.id.name)
    }
}

/// What the items of a typed list, such as a PodList, leave out.
#[derive(Clone, Copy, Default)]
struct Inherited<'a> {
    kind: Option<&'a str>,
    api_version: Option<&'a RawValue>,
    depth: usize,
}

pub fn collect(document: &Document, objects: &mut Vec<Object>) -> Result<(), Error> {
    Collector { file: &document.file, objects }.add(&document.json, &document.place, Inherited::default())
}

struct Collector<'a> {
    file: &'a Rc<str>,
    objects: &'a mut Vec<Object>,
}

impl Collector<'_> {
    fn add(&mut self, json: &RawValue, place: &str, from: Inherited) -> Result<(), Error> {
        if json.get().starts_with('[') {
            return self.add_items(json, place, from);
        }
        let fields = Fields::of(json)
            .ok_or_else(|| Error::at(place, "expected a Kubernetes object, as `kubectl get -o yaml` prints it"))?;
        let own_kind = fields.text("kind");
        let listed_kind = own_kind.as_deref().and_then(|kind| kind.strip_suffix("List"));
        match (fields.get("items"), listed_kind) {
            (Some(items), _) if listed_kind.is_some() || own_kind.is_none() => {
                if fields.child("metadata").and_then(|metadata| metadata.text("continue")).is_some() {
                    terminal::tell("warning", &format!("{place} is one page of a longer list; give all the pages"));
                }
                let kind = listed_kind.filter(|kind| !kind.is_empty());
                self.add_items(
                    items,
                    place,
                    Inherited { kind, api_version: kind.and(fields.get("apiVersion")), ..from },
                )
            }
            (None, Some(_)) if fields.child("metadata").and_then(|metadata| metadata.text("name")).is_none() => Ok(()),
            _ => self.add_object(json, &fields, place, from),
        }
    }

    fn add_items(&mut self, items: &RawValue, place: &str, from: Inherited) -> Result<(), Error> {
        if from.depth >= MAX_LIST_DEPTH {
            return Err(Error::at(self.file, format!("lists are nested more than {MAX_LIST_DEPTH} deep")));
        }
        let items: Vec<&RawValue> =
            serde_json::from_str(items.get()).map_err(|_| Error::at(place, "items must be a list of objects"))?;
        let from = Inherited { depth: from.depth + 1, ..from };
        for (index, item) in items.into_iter().enumerate().filter(|(_, item)| item.get() != "null") {
            self.add(item, &format!("{place}, items[{index}]"), from)?;
        }
        Ok(())
    }

    fn add_object(&mut self, json: &RawValue, fields: &Fields, place: &str, from: Inherited) -> Result<(), Error> {
        let (kind, json) = match (fields.text("kind"), from.kind) {
            (Some(kind), _) => (kind, json.to_owned()),
            (None, Some(kind)) => {
                let typed = with_type(fields, kind, from.api_version).map_err(|error| Error::at(place, error))?;
                (kind.to_owned(), typed)
            }
            // Skipping it would make a pod look absent.
            (None, None) => {
                return Err(Error::at(place, "kind is missing; every object needs one, such as `kind: Pod`"));
            }
        };
        let metadata = fields.child("metadata").unwrap_or_default();
        let text = |key| metadata.text(key).unwrap_or_default();
        let api_version = fields.text("apiVersion").or_else(|| serde_json::from_str(from.api_version?.get()).ok());
        let api_version = api_version.unwrap_or_default();
        // A manifest without an apiVersion is the same object as one with it.
        let group = resources::find(&api_version, &kind).map_or(group_of(&api_version), |known| known.group());
        let id = ObjectRef { group: group.to_owned(), kind, namespace: text("namespace"), name: text("name") };
        check(&id)
            .and_then(|()| check_type(&api_version, &id.kind))
            .and_then(|()| check_workload_reference(&id, fields))
            .map_err(|problem| Error::at(place, format!("{} {}: {problem}", id.kind, id.name)))?;
        self.objects.push(Object { file: self.file.clone(), id, json });
        Ok(())
    }
}

/// The service passes over objects of other kinds and namespaces, so a slip in either would make an object look absent.
fn check(id: &ObjectRef) -> Result<(), String> {
    if let Some(meant) = kinds::miscased(&id.kind) {
        return Err(format!("kind must be written {meant}"));
    }
    if !id.kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        return Err(format!("kind must be ASCII letters and digits, such as Pod, not {:?}", id.kind));
    }
    if !id.namespace.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-')) {
        return Err(format!("metadata.namespace must be lower-case letters, digits and '-', not {:?}", id.namespace));
    }
    Ok(())
}

fn check_type(api_version: &str, kind: &str) -> Result<(), String> {
    if let Some(meant) = spelling::intended_kind(api_version, kind) {
        return Err(format!("kind is {kind:?}; did you mean {meant}?"));
    }
    spelling::api_version_problem(api_version, kind).map_or(Ok(()), |problem| Err(format!("apiVersion {problem}")))
}

/// With a slip here, the workload would be planned as if it had no Rollout or WorkloadSpread.
fn check_workload_reference(id: &ObjectRef, object: &Fields) -> Result<(), String> {
    for path in kinds::entry(id).map_or(&[][..], |entry| entry.reach.targets) {
        let Some(reference) = object.at(path) else { continue };
        let (api_version, kind) = (reference.text("apiVersion"), reference.text("kind"));
        let (api_version, kind) = (api_version.unwrap_or_default(), kind.unwrap_or_default());
        // A reference matches its workload in any version.
        if let Some(problem) = spelling::group_problem(&api_version, &kind) {
            return Err(format!("{path}.apiVersion {problem}"));
        }
        if let Some(meant) = spelling::intended_kind(&api_version, &kind) {
            return Err(format!("{path}.kind is {kind:?}; did you mean {meant}?"));
        }
    }
    Ok(())
}

fn with_type(fields: &Fields, kind: &str, api_version: Option<&RawValue>) -> serde_json::Result<Box<RawValue>> {
    let kind = to_raw_value(kind)?;
    let mut changes = vec![("kind", &*kind)];
    changes.extend(fields.get("apiVersion").or(api_version).map(|version| ("apiVersion", version)));
    fields.with(&changes)
}
