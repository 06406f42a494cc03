//! A run as a folder that `podplan simulate` plays.

use std::{fs, path::Path};

use podplan_simulator::{Incident, Manifests, Script};
use serde_json::{Value, json};

use super::Run;
use crate::TestResult;

const START: &str = "00-start.yaml";
const EVENTS: &str = "events.yaml";

impl Run {
    /// Writes the files, and returns the command that plays them.
    pub fn save(&self, folder: &Path) -> TestResult<String> {
        fs::create_dir_all(folder)?;
        for (name, manifests) in self.files.iter().map(|(name, it)| (name.as_str(), it)).chain([(START, &self.start)]) {
            let documents: Result<Vec<String>, _> = manifests.iter().map(serde_saphyr::to_string).collect();
            fs::write(folder.join(name), documents?.join("---\n"))?;
        }
        let script = without_defaults(json!(self.script), &json!(Script::default()));
        fs::write(folder.join(EVENTS), serde_saphyr::to_string(&script)?)?;
        Ok(format!("podplan simulate -f {} --events {}", folder.join(START).display(), folder.join(EVENTS).display()))
    }

    /// Reads what [`Run::save`] has written.
    pub fn load(folder: &Path) -> TestResult<Self> {
        let manifests =
            |name: &str| -> TestResult<Vec<Value>> { Ok(fs::read_to_string(folder.join(name))?.into_objects()?) };
        let script: Value = serde_saphyr::from_str(&fs::read_to_string(folder.join(EVENTS))?)?;
        let mut run =
            Self { start: manifests(START)?, script: serde_json::from_value(script)?, files: Default::default() };
        for event in &run.script.events {
            if let Incident::Apply(file) = event {
                run.files.insert(file.clone(), manifests(file)?);
            }
        }
        Ok(run)
    }
}

fn without_defaults(value: Value, default: &Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let changed = fields.into_iter().filter(|(key, field)| *field != default[key]);
    changed.map(|(key, field)| (key.clone(), without_defaults(field, &default[key]))).collect()
}
