//! Who owns an object's fields, by its `managedFields`.

use std::time::{Duration, Instant};

use podplan_api::v1::{Operation, PatchType};
use serde_json::{Value, json};

use super::{Session, cluster::Written};
use crate::{error::Error, json::items, kinds};

const PATIENCE: Duration = Duration::from_secs(10);

/// The names under which the command writes. podplan's webhooks let the second pass.
pub const FIELD_MANAGER: &str = "podplan-cli";
pub const HAND_BACK_MANAGER: &str = "podplan-hand-back";

fn is_own(entry: &Value) -> bool {
    entry["manager"] == FIELD_MANAGER || entry["manager"] == HAND_BACK_MANAGER
}

/// The position of the entry of the tool that applies the manifest: that with most of the spec, by preference one that
/// applies on the server.
fn applier(entries: &[Value]) -> Option<usize> {
    let has_spec = |entry: &Value| entry["subresource"].is_null() && entry["fieldsV1"]["f:spec"].is_object();
    let candidates = entries.iter().enumerate().filter(|(_, it)| has_spec(it) && !is_own(it));
    let weight = |entry: &Value| {
        let spec = &entry["fieldsV1"]["f:spec"];
        (entry["operation"] == "Apply" && spec["f:selector"].is_object(), spec.to_string().len())
    };
    candidates.max_by_key(|(_, entry)| weight(entry)).map(|(position, _)| position)
}

/// An object that has the fields of the last manifest, with none of their values. Lists count as one field.
pub fn applied_fields(object: &Value) -> Option<Value> {
    fn skeleton(fields: &Value) -> Value {
        let named = fields.as_object().into_iter().flatten();
        let named = named.filter_map(|(key, below)| Some((key.strip_prefix("f:")?.to_owned(), skeleton(below))));
        Value::Object(named.collect())
    }
    let entries = items(&object["metadata"]["managedFields"]);
    let mut fields = skeleton(&entries[applier(entries)?]["fieldsV1"]);
    // Helm adds its marks as it applies, so they stay although no manifest has them.
    for marks in ["/metadata/annotations", "/metadata/labels"] {
        if let Some(marks) = fields.pointer_mut(marks).and_then(Value::as_object_mut) {
            marks.retain(|key, _| !key.starts_with("meta.helm.sh/") && key != "app.kubernetes.io/managed-by");
        }
    }
    Some(fields)
}

/// The entries with the command's fields given to the tool that applies the manifest, so that its next apply neither
/// conflicts nor leaves them behind. `None`: there is nothing to give, or nobody to give it to.
pub fn handed_over(object: &Value) -> Option<Vec<Value>> {
    let mut entries = items(&object["metadata"]["managedFields"]).to_vec();
    let own = entries
        .iter()
        .position(|it| is_own(it) && it["subresource"].is_null() && it["fieldsV1"]["f:spec"].is_object())?;
    let mut fields = entries.remove(own)["fieldsV1"].take();
    if let Some(annotations) = fields.pointer_mut("/f:metadata/f:annotations").and_then(Value::as_object_mut) {
        annotations
            .retain(|key, _| !key.starts_with("f:podplan.state/") && !key.starts_with("f:kubectl.kubernetes.io/"));
    }
    let heir = applier(&entries)?;
    json_patch::merge(&mut entries[heir], &json!({"fieldsV1": fields}));
    Some(entries)
}

/// Stores [`handed_over`] entries. `object` is the answer to `write`.
pub async fn hand_over(session: &mut Session, write: &Operation, mut object: Value) -> Result<(), Error> {
    let deadline = Instant::now() + PATIENCE;
    while let Some(entries) = handed_over(&object) {
        let patch =
            json!({"metadata": {"resourceVersion": object["metadata"]["resourceVersion"], "managedFields": entries}});
        let body = Some(podplan_simulator::encode(&patch));
        let operation =
            Operation { subresource: String::new(), patch_type: PatchType::Merge.into(), body, ..write.clone() };
        match session.cluster.perform(&operation).await? {
            Written::Done(_) => break,
            Written::Overtaken(cause) if Instant::now() > deadline => return Err(Error::Failed(cause)),
            Written::Overtaken(_) => {
                let kinds: Vec<_> = kinds::meanings(&kinds::identify(&object)).collect();
                object = session.find(&kinds, &write.namespace, &write.name).await?;
            }
        }
    }
    Ok(())
}
