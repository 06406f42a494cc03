//! Objects that a snapshot lacks, although its pods and workloads bear their marks.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::json::text_of;

const WITHOUT_IT: &str = "which is not among the files, so the run goes as if there were none";

/// One warning for each.
pub fn missing(objects: &[&Value]) -> BTreeSet<String> {
    let named = |kind: &'static str| objects.iter().filter(move |object| object["kind"] == kind);
    let has = |kind, name: &str| named(kind).any(|object| object["metadata"]["name"] == name);
    let mut warnings = BTreeSet::new();
    for object in objects {
        let metadata = &object["metadata"];
        let annotation = |key: &str| text_of(&metadata["annotations"][key]);
        let field = |key: &str, field: &str| {
            serde_json::from_str::<Value>(annotation(key)).map(|it| text_of(&it[field]).to_owned()).unwrap_or_default()
        };
        let sets =
            annotation("kruise.io/sidecarset-injected-list").split(',').map(|name| ("SidecarSet", name.to_owned()));
        let guides = [
            ("WorkloadSpread", field("apps.kruise.io/matched-workloadspread", "name")),
            ("Rollout", field("rollouts.kruise.io/in-progressing", "rolloutName")),
        ];
        for (kind, name) in sets.chain(guides).filter(|(kind, name)| !name.is_empty() && !has(kind, name)) {
            warnings.insert(format!("the snapshot shows traces of {kind}/{name}, {WITHOUT_IT}"));
        }
        if metadata["labels"]["rollouts.kruise.io/rollout-batch-id"].is_string()
            && named("Rollout").all(|rollout| rollout["metadata"]["namespace"] != metadata["namespace"])
        {
            warnings.insert(format!("pods of the snapshot were released by a Rollout, {WITHOUT_IT}"));
        }
    }
    warnings
}
