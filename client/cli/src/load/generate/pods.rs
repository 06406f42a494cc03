//! The fleet's pods, trimmed as docs/sdk.md describes.

use std::collections::BTreeMap;

use podplan_api::v1;
use serde_json::{Value, json};

use super::{
    fleet::{Member, NAMESPACE, SamplePods, Stage, ZONES, deletion_cost, revision_name},
    manifests::{image, merged, owners, pod_labels, readiness_gates},
    raw,
    sidecars::{LOG, Upgrade},
};

/// What the rollout changes.
pub enum Rolling<'a> {
    App,
    /// The same, in pods that a WorkloadSpread has placed.
    SpreadApp,
    Sidecar(&'a Upgrade),
}

/// Each sort of pod is printed once, with `%name%` where pods differ, since printing is most of the cost.
pub fn trimmed(fleet: SamplePods, rolling: &Rolling) -> Vec<v1::Json> {
    let mut stencils: BTreeMap<(Stage, usize), Vec<String>> = BTreeMap::new();
    let pod = |member: Member| {
        let stencil = || pattern(member.stage, member.zone, rolling).to_string().split('%').map(String::from).collect();
        raw(fill(stencils.entry((member.stage, member.zone)).or_insert_with(stencil), &member))
    };
    fleet.members().map(pod).collect()
}

fn fill(stencil: &[String], member: &Member) -> String {
    let (id, uid, node) = (member.id(), member.uid(), member.node_name());
    let version = (50_000 + member.number).to_string();
    let (created, changed) = (member.created().to_string(), member.changed().to_string());
    let parts = stencil.iter().map(|part| match part.as_str() {
        "id" => &id,
        "uid" => &uid,
        "node" => &node,
        "version" => &version,
        "created" => &created,
        "changed" => &changed,
        _ => part,
    });
    parts.map(String::as_str).collect::<Vec<_>>().concat()
}

fn pattern(stage: Stage, zone: usize, rolling: &Rolling) -> Value {
    let containers: &[(&str, Stage)] = match rolling {
        Rolling::App | Rolling::SpreadApp => &[("web", stage)],
        Rolling::Sidecar(_) => &[(LOG, stage), ("web", Stage::Old)],
    };
    let specs: Vec<Value> = containers
        .iter()
        .map(|&(name, stage)| json!({"name": name, "image": image(name, stage != Stage::Old)}))
        .collect();
    let statuses: Vec<Value> = containers.iter().map(|&(name, stage)| container_status(name, stage)).collect();
    let condition = |kind: &str, holds: bool, since: &str| json!({"type": kind, "status": if holds { "True" } else { "False" }, "lastTransitionTime": since});
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": "web-%id%",
            "namespace": NAMESPACE,
            "uid": "%uid%",
            "resourceVersion": "%version%",
            "creationTimestamp": "%created%",
            "labels": pod_labels("%id%", stage != Stage::Old && !matches!(rolling, Rolling::Sidecar(_))),
            "annotations": annotations(stage, zone, rolling),
            "ownerReferences": owners(),
        },
        "spec": {"nodeName": "%node%", "containers": specs, "readinessGates": readiness_gates()},
        "status": {
            "phase": "Running",
            "conditions": [
                {}, condition("KruisePodReady", true, "%created%"), {},
                condition("Ready", stage != Stage::Starting, "%changed%"), {},
                condition("InPlaceUpdateReady", true, "%changed%"),
            ],
            "containerStatuses": statuses,
        },
    })
}

fn annotations(stage: Stage, zone: usize, rolling: &Rolling) -> Value {
    let updated = stage != Stage::Old;
    let own = match rolling {
        Rolling::Sidecar(upgrade) => upgrade.annotations(updated),
        Rolling::App | Rolling::SpreadApp => {
            let state = json!({
                "revision": revision_name(true), "updateTimestamp": "%changed%", "updateImages": true,
                "lastContainerStatuses": {"web": {"imageID": image_id("web", false)}},
            });
            let is_placed = matches!(rolling, Rolling::SpreadApp);
            let place = json!({"name": "zones", "subset": ZONES[zone]});
            json!({
                "apps.kruise.io/inplace-update-state": updated.then(|| state.to_string()),
                "apps.kruise.io/matched-workloadspread": is_placed.then(|| place.to_string()),
                "controller.kubernetes.io/pod-deletion-cost": is_placed.then(|| deletion_cost(zone).to_string()),
            })
        }
    };
    merged(json!({"lifecycle.apps.kruise.io/timestamp": "%created%"}), &own)
}

fn container_status(name: &str, stage: Stage) -> Value {
    let updated = stage != Stage::Old;
    let status = json!({
        "name": name, "image": image(name, updated), "imageID": image_id(name, updated),
        "state": {"running": {"startedAt": "%changed%"}},
    });
    merged(status, &json!({"ready": (stage != Stage::Starting).then_some(true), "restartCount": updated.then_some(1)}))
}

fn image_id(name: &str, updated: bool) -> String {
    let digest = if updated { "3b9d41c7e08a56f2" } else { "f1482e90e59a9d73" };
    format!("registry.example.com/shop/{name}@sha256:{}", digest.repeat(4))
}
