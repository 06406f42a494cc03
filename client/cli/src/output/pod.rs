//! A pod before and after its admission.

use podplan_api::v1;
use serde_json::Value;

use super::code;
use crate::{call::Answer, error::Error, protojson, terminal};

pub struct Change {
    before: Value,
    after: Value,
}

impl Change {
    pub fn new(admission: &v1::Admission, result: &v1::AdmissionResult) -> Result<Self, Error> {
        let failed = |error: &dyn std::error::Error| Error::failed("cannot apply the patch to the pod", error);
        let pod = admission.pod.as_ref().map_or(Ok("{}"), protojson::text)?;
        let patch = result.patch.as_ref().map_or(Ok("[]"), protojson::text)?;
        let before: Value = serde_json::from_str(pod).map_err(|error| failed(&error))?;
        let patch: json_patch::Patch = serde_json::from_str(patch).map_err(|error| failed(&error))?;
        let mut after = before.clone();
        json_patch::patch(&mut after, &patch).map_err(|error| failed(&error))?;
        Ok(Self { before, after })
    }

    /// The pod's name or, if it has none yet, how it will start.
    pub fn name(&self) -> String {
        let text = |pointer| self.before.pointer(pointer).and_then(Value::as_str).filter(|text| !text.is_empty());
        let generated = || format!("{}*", text("/metadata/generateName").unwrap_or_default());
        text("/metadata/name").map_or_else(generated, str::to_owned)
    }

    /// A unified diff of the pod in YAML. Empty if nothing changes.
    pub fn diff(&self) -> Result<String, Error> {
        let yaml = |pod| {
            serde_saphyr::to_string_with_options(pod, serde_saphyr::ser_options! { prefer_block_scalars: false })
                .map_err(|error| Error::failed("cannot print the pod", error))
        };
        let (before, after) = (yaml(&self.before)?, yaml(&self.after)?);
        Ok(similar::TextDiff::from_lines(&before, &after).unified_diff().header("submitted", "admitted").to_string())
    }
}

/// `-o pod`: each admitted pod. Refusals and warnings go to standard error, so that the rest can be piped to kubectl.
pub fn render(answer: &Answer, pods: &[v1::Admission]) -> Result<String, Error> {
    if answer.pods.len() != pods.len() {
        return Err(Error::Input(format!("no pod was admitted: {}", answer.plan.summary)));
    }
    for warning in &answer.plan.warnings {
        terminal::tell("warning", &warning.message);
    }
    let mut printed = String::new();
    for (admission, result) in pods.iter().zip(&answer.pods) {
        if let Some(refusal) = &result.refusal {
            terminal::tell("refused", &format!("{} [{}]", refusal.message, code(refusal.code)));
            continue;
        }
        let change = Change::new(admission, result)?;
        printed += &terminal::json(&format!("{:#}", change.after));
    }
    Ok(printed)
}
