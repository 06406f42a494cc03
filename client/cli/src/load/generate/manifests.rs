//! The CloneSet "web", its revisions and its WorkloadSpread, as an API server stores them.

use serde_json::{Value, json};

use super::fleet::{MAX_UNAVAILABLE, NAMESPACE, SamplePods, Stage, ZONES, ago, revision_hash, revision_name};

pub const KRUISE: &str = "apps.kruise.io/v1alpha1";
const CLONE_SET_UID: &str = "4a371000-6245-4181-a408-d1450cf07fad";

pub fn merged(mut object: Value, patch: &Value) -> Value {
    json_patch::merge(&mut object, patch);
    object
}

pub fn metadata(name: &str, uid: &str) -> Value {
    let created = ago(30 * 24 * 3600).to_string();
    json!({"name": name, "uid": uid, "resourceVersion": "48211", "generation": 2, "creationTimestamp": created})
}

pub fn image(name: &str, updated: bool) -> String {
    format!("registry.example.com/shop/{name}:1.{}", u8::from(updated))
}

pub fn owners() -> Value {
    json!([{
        "apiVersion": KRUISE, "kind": "CloneSet", "name": "web", "uid": CLONE_SET_UID,
        "controller": true, "blockOwnerDeletion": true,
    }])
}

pub fn pod_labels(id: &str, updated: bool) -> Value {
    json!({
        "app": "web",
        "apps.kruise.io/cloneset-instance-id": id,
        "controller-revision-hash": revision_name(updated),
        "lifecycle.apps.kruise.io/state": "Normal",
        "pod-template-hash": revision_hash(updated),
    })
}

pub fn readiness_gates() -> Value {
    json!([{"conditionType": "InPlaceUpdateReady"}, {"conditionType": "KruisePodReady"}])
}

pub fn container(name: &str, updated: bool) -> Value {
    json!({
        "name": name,
        "image": image(name, updated),
        "imagePullPolicy": "IfNotPresent",
        "args": [format!("--config=/etc/{name}/config.yaml")],
        "env": [
            {"name": "LOG_LEVEL", "value": "info"},
            {"name": "POD_NAME", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}}},
        ],
        "resources": {"limits": {"cpu": "1", "memory": "512Mi"}, "requests": {"cpu": "100m", "memory": "128Mi"}},
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "volumeMounts": [{"name": "logs", "mountPath": "/var/log/web"}],
    })
}

fn template(updated: bool) -> Value {
    let serving = json!({
        "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
        "readinessProbe": {
            "httpGet": {"path": "/ready", "port": "http", "scheme": "HTTP"},
            "failureThreshold": 3, "periodSeconds": 5, "successThreshold": 1, "timeoutSeconds": 1,
        },
    });
    json!({
        "metadata": {"labels": {"app": "web"}},
        "spec": {
            "containers": [merged(container("web", updated), &serving)],
            "dnsPolicy": "ClusterFirst",
            "restartPolicy": "Always",
            "schedulerName": "default-scheduler",
            "securityContext": {},
            "terminationGracePeriodSeconds": 30,
            "volumes": [{"name": "logs", "emptyDir": {}}],
        },
    })
}

/// As it reaches a webhook.
pub fn new_pod() -> Value {
    let metadata = json!({
        "name": "web-zzzzz", "generateName": "web-", "namespace": NAMESPACE,
        "labels": pod_labels("zzzzz", true), "ownerReferences": owners(),
    });
    let spec = json!({"readinessGates": readiness_gates(), "serviceAccountName": "default"});
    merged(template(true), &json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
}

pub fn clone_set(fleet: SamplePods, replicas: u32) -> Value {
    let ready = fleet.count(|pod| pod.stage != Stage::Starting);
    json!({
        "apiVersion": KRUISE,
        "kind": "CloneSet",
        "metadata": merged(metadata("web", CLONE_SET_UID), &json!({"namespace": NAMESPACE})),
        "spec": {
            "replicas": replicas,
            "revisionHistoryLimit": 10,
            "selector": {"matchLabels": {"app": "web"}},
            "template": template(true),
            "updateStrategy": {"type": "InPlaceIfPossible", "maxSurge": 0, "maxUnavailable": MAX_UNAVAILABLE, "partition": 0},
        },
        "status": {
            "observedGeneration": 2,
            "labelSelector": "app=web",
            "collisionCount": 0,
            "currentRevision": revision_name(false),
            "updateRevision": revision_name(true),
            "replicas": fleet.size,
            "readyReplicas": ready,
            "availableReplicas": ready,
            "expectedUpdatedReplicas": replicas,
            "updatedReplicas": fleet.count(|pod| pod.stage != Stage::Old),
            "updatedReadyReplicas": fleet.count(|pod| pod.stage == Stage::Updated),
        },
    })
}

pub fn revision(updated: bool) -> Value {
    let number = 1 + u8::from(updated);
    let labels = json!({"app": "web", "controller.kubernetes.io/hash": revision_hash(updated)});
    let metadata = metadata(&revision_name(updated), &format!("b81f52c6-07d3-4e9a-a6c4-71d0e93f5a2{number}"));
    json!({
        "apiVersion": "apps/v1",
        "kind": "ControllerRevision",
        "metadata": merged(metadata, &json!({"namespace": NAMESPACE, "labels": labels, "ownerReferences": owners()})),
        "revision": number,
        "data": {"spec": {"template": merged(template(updated), &json!({"$patch": "replace"}))}},
    })
}

pub fn workload_spread(fleet: SamplePods) -> Value {
    let subset = |(zone, cap): (&str, Option<u32>)| {
        let term =
            json!({"matchExpressions": [{"key": "topology.kubernetes.io/zone", "operator": "In", "values": [zone]}]});
        merged(json!({"name": zone, "requiredNodeSelectorTerm": term}), &json!({"maxReplicas": cap}))
    };
    let cap = Some(fleet.zone_cap());
    let subsets: Vec<Value> = ZONES.into_iter().zip([cap, cap, None]).map(subset).collect();
    let status = |(zone, name)| json!({"name": name, "replicas": fleet.count(|pod| pod.zone == zone)});
    let statuses: Vec<Value> = ZONES.into_iter().enumerate().map(status).collect();
    json!({
        "apiVersion": KRUISE,
        "kind": "WorkloadSpread",
        "metadata": merged(metadata("zones", "e2a94b70-5c18-4f3d-9b06-c83d17f6a4e1"), &json!({"namespace": NAMESPACE})),
        "spec": {"targetRef": {"apiVersion": KRUISE, "kind": "CloneSet", "name": "web"}, "subsets": subsets},
        "status": {"observedGeneration": 2, "subsetStatuses": statuses},
    })
}
