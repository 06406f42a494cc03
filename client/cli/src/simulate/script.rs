//! The file of `--events`, and the manifests that it names.

use std::{collections::BTreeMap, path::Path};

use podplan_simulator::{Incident, Script};
use serde_json::Value;

use crate::{error::Error, input};

pub struct Events {
    pub script: Script,
    /// By the name that the script gives.
    pub files: BTreeMap<String, Vec<Value>>,
}

impl Events {
    /// `read_stage` reads a file of manifests. Those are named relative to the script.
    pub fn read(path: &Path, read_stage: impl Fn(&Path) -> Result<Vec<Value>, Error>) -> Result<Self, Error> {
        let wrong = |problem: String| Error::at(path.display(), problem);
        let [document] = &input::read(&[path.to_owned()])?[..] else {
            return Err(wrong("must hold one document, with a list of events".into()));
        };
        let script: Script =
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(document.json.get()))
                .map_err(|error| wrong(error.to_string()))?;
        let mut files = BTreeMap::new();
        for incident in &script.events {
            if let Incident::Apply(name) = incident {
                files.insert(name.clone(), read_stage(&path.with_file_name("").join(name))?);
            }
        }
        Ok(Self { script, files })
    }
}
