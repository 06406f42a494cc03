//! Making a failing run as small as it can be while it fails in the same way.

use std::collections::BTreeSet;

use podplan_simulator::{Incident, Key, Script};
use serde_json::{Value, json};

use super::Run;

/// Without these a manifest is another object, or none.
const KEPT: [&str; 8] = ["apiVersion", "kind", "name", "namespace", "selector", "image", "app", "workloadRef"];

/// One way to make a run smaller.
enum Cut {
    Event(usize),
    Object(Key),
    /// The field at this JSON pointer, from every version of the object.
    Field(Key, String),
    /// The setting at this JSON pointer in the script, so that it has its default.
    Setting(String),
    /// One replica, from every version of the workload that has several.
    Replica(Key),
}

impl Run {
    #[must_use]
    pub fn shrink(mut self, still_fails: impl Fn(&Self) -> bool) -> Self {
        loop {
            let before = self.clone();
            for cut in self.cuts() {
                if let Some(smaller) = self.without(&cut).filter(|smaller| *smaller != self && still_fails(smaller)) {
                    self = smaller;
                }
            }
            if self == before {
                return self;
            }
        }
    }

    /// Events come last to first, so that a cut leaves the positions of the next ones as they are.
    fn cuts(&self) -> Vec<Cut> {
        let mut cuts: Vec<Cut> = (0..self.script.events.len()).rev().map(Cut::Event).collect();
        cuts.extend(self.start.iter().rev().map(|object| Cut::Object(Key::of(object))));
        let settings = pointers(&json!(self.script), "").into_iter().filter(|it| !it.starts_with("/events"));
        // Hooks must go on being answered, or every run with one would end badly.
        cuts.extend(
            settings.filter(|it| !["/controller", "/controller/hookSeconds"].contains(&it.as_str())).map(Cut::Setting),
        );
        let manifests = self.start.iter().chain(self.files.values().flatten()).filter(|it| it["kind"] != "Node");
        let fields = manifests.flat_map(|it| pointers(it, "").into_iter().map(|pointer| (Key::of(it), pointer)));
        cuts.extend(fields.collect::<BTreeSet<_>>().into_iter().map(|(key, pointer)| Cut::Field(key, pointer)));
        cuts.extend(self.start.iter().map(|object| Cut::Replica(Key::of(object))));
        cuts
    }

    fn without(&self, cut: &Cut) -> Option<Self> {
        let mut run = self.clone();
        match cut {
            Cut::Event(position) => drop(run.script.events.remove(*position)),
            Cut::Object(key) => {
                run.start.retain(|object| Key::of(object) != *key);
                run.files.retain(|_, objects| objects.iter().all(|object| Key::of(object) != *key));
            }
            Cut::Field(key, pointer) => run.versions_of(key).for_each(|object| remove(object, pointer)),
            Cut::Setting(pointer) => {
                let mut script = json!(run.script);
                remove(&mut script, pointer);
                run.script = serde_json::from_value::<Script>(script).ok()?;
            }
            Cut::Replica(key) => {
                let counts = run.versions_of(key).filter_map(|object| object.pointer_mut("/spec/replicas"));
                counts.for_each(|count| *count = count.as_u64().map_or(0, |pods| pods - u64::from(pods > 1)).into());
            }
        }
        run.script.events.retain(|event| !matches!(event, Incident::Apply(file) if !run.files.contains_key(file)));
        run.files.retain(|file, _| run.script.events.contains(&Incident::Apply(file.clone())));
        // `podplan simulate` would make up nodes of its own.
        run.start.iter().any(|object| object["kind"] == "Node").then_some(run)
    }

    fn versions_of(&mut self, key: &Key) -> impl Iterator<Item = &mut Value> {
        self.start.iter_mut().chain(self.files.values_mut().flatten()).filter(move |object| Key::of(object) == *key)
    }
}

/// The pointers to all the fields below `value` that may go, parents first.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(n, item)| pointers(item, &format!("{at}/{n}"))).collect()
        }
        Value::Object(fields) => {
            Vec::from_iter(fields.iter().filter(|(key, _)| !KEPT.contains(&key.as_str())).flat_map(|(key, field)| {
                let pointer = format!("{at}/{}", key.replace('/', "~1"));
                pointers(field, &pointer).into_iter().rev().chain([pointer]).rev()
            }))
        }
        _ => Vec::new(),
    }
}

fn remove(value: &mut Value, pointer: &str) {
    if let Some((parent, key)) = pointer.rsplit_once('/') {
        value.pointer_mut(parent).and_then(|map| map.as_object_mut()?.remove(&key.replace("~1", "/")));
    }
}
