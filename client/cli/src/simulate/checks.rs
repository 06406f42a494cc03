//! Input with which a run would pass without having tried what the user meant it to.

use podplan_simulator::{Cluster, Error as Halt, Key, Object, holds};
use serde_json::Value;

use super::{items, text_of};
use crate::terminal;

const UPDATED: [&str; 6] = ["CloneSet", "Deployment", "SidecarSet", "StatefulSet", "DaemonSet", "UnitedDeployment"];
const NEVER_UPDATED: [&str; 2] = ["Job", "ReplicaSet"];

/// Warns of a start that the stages after it could be misread against.
pub fn start(cluster: &Cluster) {
    let (pods, objects) = (cluster.pods(), cluster.uids());
    let mut owners = pods.iter().flat_map(|pod| items(&pod["metadata"]["ownerReferences"]));
    if let Some(owner) = owners.find(|owner| !objects.contains(text_of(&owner["uid"]))) {
        let (kind, name) = (text_of(&owner["kind"]), text_of(&owner["name"]));
        terminal::tell(
            "warning",
            &format!("pods belong to {kind}/{name}, which is not among the files; nothing replaces them"),
        );
    }
    let unready = pods.iter().filter(|pod| pod.serving_since().is_none()).count();
    if unready > 0 {
        terminal::tell(
            "warning",
            &format!("{unready} of {} pods are not ready at the start, so they may all go at once", pods.len()),
        );
    }
}

/// Refuses edits that are not simulated, or that Kubernetes would refuse.
pub fn stage(cluster: &Cluster, manifests: &[Value]) -> Result<(), Halt> {
    for manifest in manifests {
        let (kind, name) = (text_of(&manifest["kind"]), text_of(&manifest["metadata"]["name"]));
        if !UPDATED.contains(&kind) && !NEVER_UPDATED.contains(&kind) {
            continue;
        }
        let namespace = manifest["metadata"]["namespace"].as_str().unwrap_or("default");
        let is_same =
            |object: &Object| object.name() == name && (kind == "SidecarSet" || *object.key.namespace == *namespace);
        let (mut others, group) = (cluster.list(kind), Key::of(manifest).group);
        others.retain(|other| other.key.group == group);
        let Some(stored) = others.iter().find(|object| is_same(object)) else {
            if let Some(other) = others.first() {
                let note = format!(
                    "{kind} {namespace}/{name} is created beside {}/{}, not applied over it",
                    other.key.namespace,
                    other.name()
                );
                terminal::tell("warning", &note);
            }
            continue;
        };
        let changes = |field: &str| {
            !manifest["spec"][field].is_null() && !holds(&stored["spec"][field], &manifest["spec"][field])
        };
        if kind != "SidecarSet" && changes("selector") {
            return Err(Halt::Input(format!("{kind}/{name}: spec.selector cannot be changed")));
        }
        // The manifest is applied over what is stored, so it may leave fields out.
        let mut applied = stored.json.clone();
        json_patch::merge(&mut applied, &serde_json::json!({"spec": manifest["spec"]}));
        if applied["apiVersion"] == manifest["apiVersion"] && stored.key.entry().is_some() {
            cluster.review(Some(stored), &applied).map_err(|mistake| Halt::Input(mistake.to_string()))?;
        }
        if NEVER_UPDATED.contains(&kind) && changes("template") {
            return Err(Halt::Input(format!(
                "{kind}/{name}: spec.template changes, and updates of this kind are not simulated"
            )));
        }
    }
    Ok(())
}
