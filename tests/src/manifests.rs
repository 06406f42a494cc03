//! Manifests as users write them, without defaults. Workloads are called "web", live in the namespace "shop", and run
//! the container "app" with the image "app:1". Each builder's last argument is a merge patch for the `spec`.

use serde_json::{Value, json};

pub const NAMESPACE: &str = "shop";
pub const ZONE: &str = "topology.kubernetes.io/zone";
const KRUISE: &str = "apps.kruise.io/v1alpha1";
const KRUISE_BETA: &str = "apps.kruise.io/v1beta1";

/// The object with a merge patch applied.
pub fn merged(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

fn namespaced(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}, "spec": spec})
}

/// The nodes a-1, b-1, c-1, a-2, b-2 and c-2, in the zones a, b and c. They fill in that order.
pub fn nodes() -> Vec<Value> {
    let node = |zone: &str, number: u32| {
        let name = format!("{zone}-{number}");
        let labels = json!({ZONE: zone, "kubernetes.io/hostname": name});
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}})
    };
    [1, 2].into_iter().flat_map(|number| ["a", "b", "c"].map(|zone| node(zone, number))).collect()
}

/// The pod template of every workload, labelled `app=web`.
pub fn template() -> Value {
    json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "app", "image": "app:1"}]}})
}

/// A pod of no workload, as it reaches admission: without a name.
pub fn pod(spec: Value) -> Value {
    let metadata = json!({"generateName": "web-", "namespace": NAMESPACE});
    merged(template(), json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
}

fn workload(api_version: &str, kind: &str, name: &str, replicas: u32, spec: Value) -> Value {
    let base = json!({"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template()});
    namespaced(api_version, kind, name, merged(base, spec))
}

pub fn clone_set(replicas: u32, spec: Value) -> Value {
    workload(KRUISE, "CloneSet", "web", replicas, spec)
}

pub fn deployment(replicas: u32, spec: Value) -> Value {
    workload("apps/v1", "Deployment", "web", replicas, spec)
}

pub fn stateful_set(replicas: u32, spec: Value) -> Value {
    workload("apps/v1", "StatefulSet", "web", replicas, spec)
}

pub fn advanced_stateful_set(replicas: u32, spec: Value) -> Value {
    workload(KRUISE_BETA, "StatefulSet", "web", replicas, spec)
}

pub fn daemon_set(spec: Value) -> Value {
    merged(workload("apps/v1", "DaemonSet", "web", 0, spec), json!({"spec": {"replicas": null}}))
}

pub fn advanced_daemon_set(spec: Value) -> Value {
    merged(daemon_set(spec), json!({"apiVersion": KRUISE}))
}

/// `form` is such as "cloneSetTemplate". `subsets` has their further fields by their zone: `json!({"a": {}, "b": {}})`.
pub fn united_deployment(form: &str, replicas: u32, subsets: Value, spec: Value) -> Value {
    let subset = |(zone, fields): (&String, &Value)| {
        merged(json!({"name": zone, "nodeSelectorTerm": in_zone(zone)}), fields.clone())
    };
    let subsets: Vec<Value> = subsets.as_object().into_iter().flatten().map(subset).collect();
    let (labels, selector) = (json!({"app": "web"}), json!({"matchLabels": {"app": "web"}}));
    let each = json!({"metadata": {"labels": labels}, "spec": {"selector": selector, "template": template()}});
    let base =
        json!({"replicas": replicas, "selector": selector, "template": {form: each}, "topology": {"subsets": subsets}});
    namespaced(KRUISE, "UnitedDeployment", "web", merged(base, spec))
}

/// The PodUnavailableBudget "web", which selects `app=web`.
pub fn unavailable_budget(spec: Value) -> Value {
    let base = json!({"selector": {"matchLabels": {"app": "web"}}});
    namespaced("policy.kruise.io/v1beta1", "PodUnavailableBudget", "web", merged(base, spec))
}

fn in_zone(zone: &str) -> Value {
    json!({"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]})
}

pub fn job(parallelism: u32, spec: Value) -> Value {
    namespaced("batch/v1", "Job", "web", merged(json!({"parallelism": parallelism, "template": template()}), spec))
}

/// A ReplicaSet of no Deployment. Its pods have these labels besides `app=web`.
pub fn replica_set(name: &str, replicas: u32, labels: Value) -> Value {
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}});
    workload("apps/v1", "ReplicaSet", name, replicas, spec)
}

/// The SidecarSet "log", which gives `app=web` pods the container "log" with the image "log:1".
pub fn sidecar_set(spec: Value) -> Value {
    let base = json!({"selector": {"matchLabels": {"app": "web"}}, "containers": [{"name": "log", "image": "log:1"}]});
    json!({"apiVersion": KRUISE, "kind": "SidecarSet", "metadata": {"name": "log"}, "spec": merged(base, spec)})
}

/// OpenKruise's StatefulSet and DaemonSet are written with "Advanced" before them.
fn reference_to(kind: &str) -> Value {
    let api_version = match kind {
        "CloneSet" | "AdvancedDaemonSet" => KRUISE,
        "AdvancedStatefulSet" => KRUISE_BETA,
        "Job" => "batch/v1",
        _ => "apps/v1",
    };
    json!({"apiVersion": api_version, "kind": kind.trim_start_matches("Advanced"), "name": "web"})
}

/// The partition-style Rollout "web" for the workload of this kind. `steps` lists their sizes, as in
/// `json!([1, "50%"])`, and each waits for approval.
pub fn rollout(kind: &str, steps: Value, spec: Value) -> Value {
    let steps: Vec<Value> = steps.as_array().into_iter().flatten().map(|size| json!({"replicas": size})).collect();
    let base = json!({"objectRef": {"workloadRef": reference_to(kind)}, "strategy": {"canary": {"steps": steps}}});
    let rollout = namespaced("rollouts.kruise.io/v1alpha1", "Rollout", "web", merged(base, spec));
    merged(rollout, json!({"metadata": {"annotations": {"rollouts.kruise.io/rolling-style": "partition"}}}))
}

/// The WorkloadSpread "zones" for the workload of this kind. `caps` has the `maxReplicas` of the subsets "zone-a",
/// "zone-b" and "zone-c", as many as it lists, with null for no cap: `json!([2, null])`.
pub fn workload_spread(kind: &str, caps: Value, spec: Value) -> Value {
    let subset = |(zone, cap): (&str, &Value)| {
        merged(
            json!({"name": format!("zone-{zone}"), "requiredNodeSelectorTerm": in_zone(zone)}),
            json!({"maxReplicas": cap}),
        )
    };
    let subsets: Vec<Value> =
        ["a", "b", "c"].into_iter().zip(caps.as_array().into_iter().flatten()).map(subset).collect();
    namespaced(
        KRUISE,
        "WorkloadSpread",
        "zones",
        merged(json!({"targetRef": reference_to(kind), "subsets": subsets}), spec),
    )
}
