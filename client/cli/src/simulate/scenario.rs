//! The files of a run, read before it starts.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{MOST_PODS, Simulate, script::Events};
use crate::{error::Error, input};

pub struct Scenario {
    /// Objects from a cluster, which have a uid.
    pub stored: Vec<Value>,
    pub manifests: Vec<Value>,
    /// Each `--then`, with its name.
    pub stages: Vec<(String, Vec<Value>)>,
    pub events: Option<Events>,
}

impl Scenario {
    pub fn read(args: &Simulate) -> Result<Self, Error> {
        if args.files.iter().chain(&args.then).chain(&args.events).filter(|path| input::is_stdin(path)).count() > 1 {
            return Err(Error::Input("standard input can be read only once".into()));
        }
        let read = |paths: &[PathBuf]| input::objects(&input::read(paths)?);
        let start = read(&args.files)?;
        if start.is_empty() {
            return Err(Error::Input("-f holds no objects, so there is nothing to simulate".into()));
        }
        let namespace = args.namespace.clone().unwrap_or_else(|| input::namespace::shared(start.iter()));
        let (stored, manifests) =
            parse(start, &namespace)?.into_iter().partition(|object| object["metadata"]["uid"].is_string());
        let read_stage = |path: &Path| {
            let objects = parse(read(&[path.to_owned()])?, &namespace)?;
            if objects.is_empty() {
                return Err(Error::at(path.display(), "there is no object to apply"));
            }
            Ok(objects.into_iter().map(as_manifest).collect())
        };
        let stages = args.then.iter().map(|path| Ok((path.display().to_string(), read_stage(path)?)));
        let events = args.events.as_deref().map(|path| Events::read(path, read_stage)).transpose()?;
        Ok(Self { stored, manifests, stages: stages.collect::<Result<_, Error>>()?, events })
    }

    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        let scripted = self.events.iter().flat_map(|events| events.files.values());
        let later = self.stages.iter().map(|(_, objects)| objects).chain(scripted);
        self.stored.iter().chain(&self.manifests).chain(later.flatten())
    }
}

pub fn parse(objects: Vec<input::Object>, namespace: &str) -> Result<Vec<Value>, Error> {
    let parse_one = |mut object: input::Object| {
        input::namespace::fill(&mut object, namespace)?;
        let wrong = |problem: String| Error::at(&object.file, format!("{}: {problem}", object.title()));
        let value: Value = serde_json::from_str(object.json.get()).map_err(|error| wrong(error.to_string()))?;
        if object.id.name.is_empty() && !value["metadata"]["generateName"].is_string() {
            return Err(wrong("metadata.name is missing".into()));
        }
        for field in ["replicas", "parallelism"] {
            if value["spec"][field].as_u64().is_some_and(|pods| pods > MOST_PODS.into()) {
                return Err(wrong(format!("spec.{field} must be at most {MOST_PODS}")));
            }
        }
        Ok(value)
    };
    objects.into_iter().map(parse_one).collect()
}

/// An edited dump may be applied too. What the API server wrote in it says nothing about this cluster.
pub fn as_manifest(mut object: Value) -> Value {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|field, _| !["uid", "resourceVersion", "managedFields"].contains(&field.as_str()));
    }
    object
}
