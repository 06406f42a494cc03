//! The way back from a revision whose pods do not come up.

use serde_json::{Value, json};

use super::{kubectl::Kubectl, snapshot::Snapshot, text_at};

const REVISION: &str = "/metadata/annotations/deployment.kubernetes.io~1revision";

pub fn advice(snapshot: &Snapshot, workload: &Value, kubectl: &Kubectl) -> Option<(&'static str, String)> {
    let revisions = || snapshot.of_kind("ControllerRevision");
    let (spec, earlier) = match text_at(workload, "/kind") {
        "Deployment" => {
            let set = serving_old_set(snapshot, workload)?;
            // kubectl refuses to undo a paused Deployment, and a Rollout keeps its own paused.
            if workload["spec"]["paused"] != true {
                let revision = format!("--to-revision={}", text_at(set, REVISION));
                let command = kubectl.on(workload, &["rollout", "undo"], &[&revision]);
                return Some(("Go back to the revision that still serves", command));
            }
            ("/spec/template/spec", set)
        }
        "CloneSet" => {
            let stable = text_at(workload, "/status/currentRevision");
            ("/spec/template/spec", &revisions().find(|it| text_at(it, "/metadata/name") == stable)?["data"])
        }
        "SidecarSet" => {
            let differing = revisions().filter(|it| !image_patch(workload, &it["data"], "/spec").is_empty());
            ("/spec", &differing.max_by_key(|it| it["revision"].as_i64())?["data"])
        }
        _ => return None,
    };
    let patch = Some(image_patch(workload, earlier, spec)).filter(|patch| !patch.is_empty())?;
    let command = kubectl.on(workload, &["patch"], &["--type=json", "-p", &Value::from(patch).to_string()]);
    Some(("Go back to the earlier images", command))
}

/// Of the ReplicaSets before the newest, the one with the most available pods.
fn serving_old_set<'s>(snapshot: &'s Snapshot, deployment: &Value) -> Option<&'s Value> {
    let number = |set: &Value| text_at(set, REVISION).parse::<u64>().ok();
    let available = |set: &Value| set["status"]["availableReplicas"].as_u64().unwrap_or(0);
    let is_owned = |set: &&Value| set["metadata"]["ownerReferences"][0]["uid"] == deployment["metadata"]["uid"];
    let sets = || snapshot.of_kind("ReplicaSet").filter(is_owned);
    let newest = sets().filter_map(number).max()?;
    let old = sets().filter(|set| number(set).is_some_and(|number| number < newest) && available(set) > 0);
    old.max_by_key(|set| available(set))
}

/// Only images are put back, so that no env value is printed. The patch fails if the image has changed since.
fn image_patch(workload: &Value, earlier: &Value, spec: &str) -> Vec<Value> {
    let mut patch = Vec::new();
    for list in ["initContainers", "containers"].map(|list| format!("{spec}/{list}")) {
        let [now, before] = [workload, earlier].map(|it| it.pointer(&list).and_then(Value::as_array));
        for (index, container) in now.into_iter().flatten().enumerate() {
            let twin = before.into_iter().flatten().find(|old| old["name"] == container["name"]);
            if let Some(old) = twin.filter(|old| old["image"] != container["image"]) {
                let path = format!("{list}/{index}/image");
                patch.push(json!({"op": "test", "path": path, "value": container["image"]}));
                patch.push(json!({"op": "replace", "path": path, "value": old["image"]}));
            }
        }
    }
    patch
}
