//! Every field and option that the search varies, with the values that it tries. A new one is a new row.
//!
//! Paths are those of `v1alpha1`. Null leaves the field out, and so tries its default.

use podplan_simulator::image_digest;
use serde_json::{Value, json};

use crate::ZONE;

pub struct Field {
    /// Its keys, with spaces between them.
    pub path: String,
    pub values: Vec<Value>,
}

/// Each with the value that differs from its default.
pub const OPTIONS: [(&str, &str); 22] = [
    ("route-providers", "ingress,istio"),
    ("launch-priority", "false"),
    ("count-terminating", "true"),
    ("honour-disruption-budgets", "true"),
    ("short-hash", "true"),
    ("partition-rollback", "true"),
    ("in-place-resize", "true"),
    ("env-from-metadata", "false"),
    ("recreate-on-claim-change", "true"),
    ("exclude-preparing-delete", "true"),
    ("template-defaults", "false"),
    ("store-defaults", "true"),
    ("strict-pin", "true"),
    ("sort-sidecars-by-name", "true"),
    ("require-annotation-allow-list", "true"),
    ("keep-workload-paused", "true"),
    ("name-more-pods", "true"),
    ("rebalance", "true"),
    ("native-deployments", "true"),
    ("ready-conditions", "true"),
    ("kruise-namespace", "sidecars"),
    ("one-domain-at-a-time", ZONE),
];

pub fn fields<const N: usize>(rows: [(&str, Value); N]) -> Vec<Field> {
    let field = |(path, values): (&str, Value)| Field {
        path: path.to_owned(),
        values: values.as_array().cloned().unwrap_or_default(),
    };
    rows.into_iter().map(field).collect()
}

/// The images of a repository that cannot be pulled. The second is a tag that is in use, with a wrong digest.
pub fn broken_images(name: &str) -> [String; 2] {
    [format!("{name}:broken"), format!("{name}:1@sha256:{}", "0".repeat(64))]
}

/// A few versions, spelled in every way, and some that never run.
pub fn images(name: &str) -> Vec<String> {
    let digest = |tag: u32| image_digest(&format!("{name}:{tag}"));
    let tags = ["1", "2", "3", "2", "3", "1-copy", "crashing"].map(|tag| format!("{name}:{tag}"));
    let spellings = [
        format!("{name}:1@{}", digest(1)),
        format!("{name}@{}", digest(2)),
        format!("docker.io/library/{name}:1"),
        format!("localhost:5000/team/{name}:2"),
    ];
    tags.into_iter().chain(spellings).chain(broken_images(name)).collect()
}

fn template() -> Vec<Field> {
    let own = fields([
        ("spec minReadySeconds", json!([null, 4, 15])),
        ("spec progressDeadlineSeconds", json!([null, 40, 600])),
    ]);
    own.into_iter().chain(pod_template()).collect()
}

/// What every workload has.
fn pod_template() -> Vec<Field> {
    let sizes = |cpu: &str, memory: &str| json!({"cpu": cpu, "memory": memory});
    let (small, large) = (sizes("100m", "64Mi"), sizes("200m", "128Mi"));
    let tier = json!({"fieldRef": {"fieldPath": "metadata.labels['tier']"}});
    let spread = json!({"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway"});
    fields([
        ("spec revisionHistoryLimit", json!([null, 0, 1])),
        ("spec template metadata annotations apps.kruise.io/container-launch-priority", json!([null, "Ordered"])),
        ("spec template metadata labels tier", json!([null, "front", "back"])),
        ("spec template metadata annotations note", json!([null, "one", "two"])),
        (
            "spec template spec containers 0 env",
            json!([null, [{"name": "MODE", "value": "fast"}], [{"name": "TIER", "valueFrom": tier}], [{"name": "KRUISE_CONTAINER_PRIORITY", "value": "1"}]]),
        ),
        (
            "spec template spec containers 0 resources",
            json!([{"limits": small}, {"limits": large}, {"requests": small, "limits": large}, {"requests": small, "limits": sizes("300m", "256Mi")}]),
        ),
        (
            "spec template spec containers 0 resizePolicy",
            json!([null, [{"resourceName": "memory", "restartPolicy": "RestartContainer"}]]),
        ),
        ("spec template spec resources", json!([null, {"limits": sizes("2", "1Gi")}])),
        ("spec template spec terminationGracePeriodSeconds", json!([null, 0, 60])),
        ("spec template spec topologySpreadConstraints", json!([null, [spread]])),
    ])
}

fn ordering(strategy: &str) -> Vec<Field> {
    let by_weight = json!({"weightPriority": [{"weight": 50, "matchSelector": {"matchLabels": {"role": "leader"}}}]});
    fields([
        (
            &format!("{strategy} priorityStrategy"),
            json!([null, by_weight, {"orderPriority": [{"orderedKey": "role"}]}]),
        ),
        (
            &format!("{strategy} scatterStrategy"),
            json!([null, [{"key": "role", "value": "leader"}], [{"key": "role", "value": "*"}]]),
        ),
    ])
}

fn hook(name: &str) -> Value {
    let labels = json!({name: "on"});
    json!([{"labelsHandler": labels}, {"labelsHandler": labels, "markPodNotReady": true}, {"finalizersHandler": [format!("example.com/{name}")]}, null])
}

/// The annotations without which the other fields of a check are refused.
pub fn check() -> Value {
    json!({"podplan/check.errors.query": "errors{pod=~\"{{pods}}\"}", "podplan/check.errors.max": "1"})
}

pub fn gates(has_check: bool, has_steps: bool) -> Vec<Field> {
    let gate = |name: &str| format!("metadata annotations podplan/{name}");
    let aborts = fields([
        (&gate("abort-on-deadline"), json!([null, "true", "45s"])),
        (&gate("abort-after-failing-pods"), json!([null, "1", "50%"])),
        (&gate("abort-after-restarts"), json!([null, "1", "3"])),
        (&gate("watch-pods-for"), json!([null, "20s"])),
    ]);
    let check = fields([
        (&gate("check.errors.min"), json!([null, "0"])),
        (&gate("check.errors.interval"), json!([null, "10s", "25s"])),
        (&gate("check.errors.count"), json!([null, "2"])),
        (&gate("check.errors.failure-limit"), json!([null, "2"])),
    ]);
    let steps = fields([(&gate("check.errors.steps"), json!([null, "1"]))]).into_iter().filter(|_| has_steps);
    aborts.into_iter().chain(check.into_iter().chain(steps).filter(|_| has_check)).collect()
}

pub fn clone_set() -> Vec<Field> {
    let claim = |name: &str, size: &str| json!({"metadata": {"name": name}, "spec": {"resources": {"requests": {"storage": size}}}});
    let claims = json!([
        [claim("data", "1Gi")],
        [claim("data", "2Gi")],
        [claim("data", "1Gi"), claim("logs", "1Gi")],
        [claim("data", "2Gi"), claim("logs", "1Gi")]
    ]);
    let own = fields([
        (
            "spec updateStrategy type",
            json!([
                "InPlaceIfPossible",
                "InPlaceIfPossible",
                "InPlaceIfPossible",
                "ReCreate",
                "InPlaceOnly",
                "OnDelete"
            ]),
        ),
        ("spec updateStrategy maxSurge", json!([null, 1, 1, 2, "50%"])),
        ("spec updateStrategy maxUnavailable", json!([null, 0, 1, 2, "50%"])),
        ("spec updateStrategy partition", json!([null, 1, 2, 4, "50%", "90%"])),
        ("spec updateStrategy paused", json!([null, true])),
        ("spec updateStrategy inPlaceUpdateStrategy gracePeriodSeconds", json!([null, 3, 12])),
        ("spec volumeClaimTemplates", claims),
        ("spec scaleStrategy maxUnavailable", json!([null, 1, "50%"])),
        ("spec scaleStrategy disablePVCReuse", json!([null, null, true])),
        ("spec scaleStrategy excludePreparingDelete", json!([null, true])),
        ("spec lifecycle preNormal", hook("prepared")),
        ("spec lifecycle inPlaceUpdate", hook("serving")),
        ("spec lifecycle preDelete", hook("draining")),
        ("metadata annotations podplan/count-terminating", json!([null, "true"])),
    ]);
    [own, template(), ordering("spec updateStrategy")].into_iter().flatten().collect()
}

pub fn deployment() -> Vec<Field> {
    let own = fields([
        ("spec strategy type", json!([null, "Recreate"])),
        ("spec strategy rollingUpdate maxSurge", json!([null, 0, 1, 2, "50%"])),
        ("spec strategy rollingUpdate maxUnavailable", json!([null, 0, 1, 2, "50%"])),
        ("spec paused", json!([null, true])),
    ]);
    own.into_iter().chain(template()).collect()
}

pub fn rollout() -> Vec<Field> {
    let steps =
        |sizes: Value| Value::from_iter(sizes.as_array().into_iter().flatten().map(|size| json!({"replicas": size})));
    let timed = json!([{"replicas": 1, "pause": {"duration": 15}}, {"replicas": 3}, {"replicas": "100%"}]);
    let lists = json!([steps(json!([2, "100%"])), steps(json!([1, "50%", "100%"])), steps(json!([3, 5])), steps(json!(["100%"])), steps(json!([2])), [{"weight": 20}, {"weight": 60}], timed]);
    fields([
        ("spec strategy canary steps", lists),
        ("spec strategy paused", json!([false, true])),
        ("spec strategy canary failureThreshold", json!([null, 1, "50%"])),
        ("spec disabled", json!([null, null, true])),
        ("metadata annotations rollouts.kruise.io/rollback-in-batch", json!([null, "true"])),
    ])
}

pub fn workload_spread() -> Vec<Field> {
    let subsets = |caps: Value| crate::workload_spread("", caps, json!({}))["spec"]["subsets"].take();
    let anywhere = json!([{"name": "anywhere", "maxReplicas": 2}]);
    let layouts = [json!([2, null]), json!([1, 2, null]), json!([1, 1]), json!(["50%", "50%"]), json!(["25%", null])];
    let labelled = |key: &str| json!({"metadata": {"labels": {key: "first"}}});
    let variable = json!({"spec": {"containers": [{"name": "app", "env": [{"name": "PLACE", "value": "first"}]}]}});
    let adaptive = |seconds: u32| json!({"type": "Adaptive", "adaptive": {"rescheduleCriticalSeconds": seconds}});
    let preferred = json!([{"weight": 5, "preference": {"matchExpressions": [{"key": ZONE, "operator": "Exists"}]}}]);
    fields([
        ("spec subsets", layouts.into_iter().map(subsets).chain([anywhere]).collect()),
        ("spec subsets 0 patch", json!([null, labelled("place"), labelled("app"), variable])),
        ("spec subsets 0 tolerations", json!([null, [{"key": "spot", "operator": "Exists"}]])),
        ("spec subsets 0 preferredNodeSelectorTerms", json!([null, preferred])),
        ("spec scheduleStrategy", json!([null, {"type": "Fixed"}, adaptive(20), adaptive(100)])),
        ("spec targetFilter", json!([null, {"selector": {"matchLabels": {"tier": "front"}}}])),
    ])
}

pub fn sidecar_set(name: &str) -> Vec<Field> {
    let hot = json!({"upgradeType": "HotUpgrade", "hotUpgradeEmptyImage": "empty:1"});
    let note = |value: &str| json!([{"annotations": {format!("{name}-note"): value}, "patchPolicy": "Overwrite"}]);
    let pin = |policy: &str| json!({"customVersion": "first", "policy": policy});
    let own = fields([
        ("spec updateStrategy type", json!([null, null, "NotUpdate"])),
        ("spec updateStrategy maxUnavailable", json!([null, 2, "50%"])),
        ("spec updateStrategy partition", json!([null, 1, 3, "50%"])),
        ("spec updateStrategy paused", json!([null, true])),
        ("spec updateStrategy selector", json!([null, {"matchLabels": {"role": "leader"}}])),
        ("spec injectionStrategy paused", json!([null, null, true])),
        ("spec injectionStrategy revision", json!([pin("Always"), pin("Partial")])),
        ("spec containers 0 upgradeStrategy", json!([hot])),
        ("spec containers 0 podInjectPolicy", json!([null, "AfterAppContainer"])),
        ("spec containers 0 env", json!([null, [{"name": "LEVEL", "value": "debug"}]])),
        ("spec containers 0 transferEnv", json!([null, [{"sourceContainerName": "app", "envName": "MODE"}]])),
        ("spec containers 0 shareVolumePolicy", json!([null, {"type": "enabled"}])),
        ("spec initContainers", json!([null, [{"name": format!("{name}-setup"), "image": "setup:1"}]])),
        ("spec volumes", json!([null, [{"name": "scratch", "emptyDir": {}}]])),
        ("spec imagePullSecrets", json!([null, [{"name": "pull"}]])),
        ("spec patchPodMetadata", json!([null, note("one"), note("two")])),
        ("spec namespaceSelector", json!([null, {"matchLabels": {"kubernetes.io/metadata.name": crate::NAMESPACE}}])),
        ("spec revisionHistoryLimit", json!([null, 1])),
    ]);
    own.into_iter().chain(ordering("spec updateStrategy")).collect()
}

pub fn budget(by_minimum: bool, is_kruise: bool) -> Vec<Field> {
    let limit = if by_minimum {
        ("spec minAvailable", json!([1, 2, "50%"]))
    } else {
        ("spec maxUnavailable", json!([1, 1, 2, "50%", 0]))
    };
    let further = fields([
        ("spec protectOperations", json!([null, ["DELETE", "EVICT"], ["UPDATE", "RESIZE"]])),
        ("spec protectTotalReplicas", json!([null, 3])),
        ("spec ignoredPodSelector", json!([null, {"matchLabels": {"role": "leader"}}])),
    ]);
    fields([limit]).into_iter().chain(further.into_iter().filter(|_| is_kruise)).collect()
}

pub fn united_deployment(form: &str) -> Vec<Field> {
    let subsets =
        |zones: Value| crate::united_deployment(form, 1, zones, json!({}))["spec"]["topology"]["subsets"].take();
    let layouts = [
        json!({"a": {}, "b": {}}),
        json!({"a": {}, "b": {}, "c": {}}),
        json!({"a": {"replicas": "50%"}, "b": {}}),
        json!({"b": {"replicas": "25%"}, "c": {"replicas": "75%"}}),
        json!({"a": {"maxReplicas": 2}, "b": {}}),
        json!({"a": {"minReplicas": 1, "maxReplicas": 3}, "b": {"maxReplicas": "50%"}, "c": {"minReplicas": 1}}),
    ];
    let adaptive = |reserves: bool| json!({"type": "Adaptive", "adaptive": {"rescheduleCriticalSeconds": 20, "unschedulableDuration": 100, "reserveUnschedulablePods": reserves}});
    let limit = match form {
        "cloneSetTemplate" => ("updateStrategy maxUnavailable", json!([null, 1, "50%"])),
        "deploymentTemplate" => ("strategy rollingUpdate maxUnavailable", json!([null, 0, 1, "50%"])),
        _ => ("revisionHistoryLimit", json!([null, 2])),
    };
    fields([
        ("spec topology subsets", layouts.into_iter().map(subsets).collect()),
        ("spec topology subsets 0 patch", json!([null, {"metadata": {"labels": {"place": "first"}}}])),
        (
            "spec topology scheduleStrategy",
            json!([null, adaptive(false), adaptive(form == "cloneSetTemplate" || form == "deploymentTemplate")]),
        ),
        ("spec updateStrategy manualUpdate partitions", json!([null, {"b": 1}, {"b": 5}])),
        ("spec revisionHistoryLimit", json!([null, 1])),
        (&format!("spec template {form} spec {}", limit.0), limit.1),
        (&format!("spec template {form} spec template metadata labels tier"), json!([null, "front", "back"])),
    ])
}

pub fn stateful_set(has_claims: bool) -> Vec<Field> {
    let rolling = |key: &str| format!("spec updateStrategy rollingUpdate {key}");
    let by_weight = json!({"priorityStrategy": {"weightPriority": [{"weight": 50, "matchSelector": {"matchLabels": {"role": "leader"}}}]}});
    let own = fields([
        (&rolling("podUpdatePolicy"), json!([null, "InPlaceIfPossible", "InPlaceIfPossible", "InPlaceOnly"])),
        (&rolling("partition"), json!([null, 1, 2, 4])),
        (&rolling("maxUnavailable"), json!([null, 2, "50%"])),
        (&rolling("paused"), json!([null, true])),
        (&rolling("minReadySeconds"), json!([null, 4, 15])),
        (&rolling("unorderedUpdate"), json!([null, {}, by_weight])),
        (&rolling("inPlaceUpdateStrategy gracePeriodSeconds"), json!([null, 3, 12])),
        ("spec updateStrategy type", json!([null, null, "OnDelete"])),
        ("spec reserveOrdinals", json!([null, [1], [0, "2-3"]])),
        ("spec ordinals start", json!([null, 2])),
        ("spec scaleStrategy maxUnavailable", json!([null, 1, "50%"])),
        ("spec lifecycle preNormal", hook("prepared")),
        ("spec lifecycle inPlaceUpdate", hook("serving")),
        ("spec lifecycle preDelete", hook("draining")),
    ]);
    let claims = fields([
        ("spec persistentVolumeClaimRetentionPolicy whenScaled", json!([null, "Delete", "Delete"])),
        ("spec persistentVolumeClaimRetentionPolicy whenDeleted", json!([null, "Delete"])),
        ("spec volumeClaimUpdateStrategy type", json!([null, "OnPodRollingUpdate", "OnPodRollingUpdate"])),
        ("spec volumeClaimTemplates 0 spec resources requests storage", json!(["1Gi", "2Gi", "3Gi"])),
    ]);
    own.into_iter().chain(claims.into_iter().filter(|_| has_claims)).chain(pod_template()).collect()
}

/// The checker knows only the nodes of the latest template, so a set has either holds or templates for other nodes.
pub fn daemon_set(has_holds: bool) -> Vec<Field> {
    let rolling = |key: &str| format!("spec updateStrategy rollingUpdate {key}");
    let own = fields([
        (&rolling("rollingUpdateType"), json!([null, "InPlaceIfPossible", "InPlaceIfPossible", "Surging"])),
        (&rolling("maxUnavailable"), json!([null, 2, "50%"])),
        (&rolling("maxSurge"), json!([null, 1, "50%"])),
        ("spec minReadySeconds", json!([null, 4, 15])),
        ("spec burstReplicas", json!([null, 1, "50%"])),
        ("spec lifecycle preDelete", hook("draining")),
    ]);
    let holds = fields([
        (&rolling("partition"), json!([null, 1, 4, "50%"])),
        (&rolling("paused"), json!([null, true])),
        (&rolling("selector"), json!([null, {"matchLabels": {ZONE: "a"}}])),
        ("spec updateStrategy type", json!([null, null, "OnDelete"])),
        ("metadata annotations daemonset.kruise.io/progressive-create-pod", json!([null, "true"])),
    ]);
    let placement = fields([
        ("spec template spec nodeSelector", json!([null, {ZONE: "a"}, {"pool": "spare"}])),
        ("spec template spec tolerations", json!([null, [{"key": "dedicated", "operator": "Exists"}]])),
    ]);
    [own, if has_holds { holds } else { placement }, pod_template()].into_iter().flatten().collect()
}

/// For a StatefulSet or a DaemonSet of Kubernetes' own.
pub fn native_set() -> Vec<Field> {
    fields([("spec minReadySeconds", json!([null, 4])), ("spec template metadata labels tier", json!([null, "front"]))])
}
