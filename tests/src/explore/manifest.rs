//! One object of a run: the values that it may take, and how its user writes it.

use fastrand::Rng;
use serde_json::Value;

use super::fields::Field;
use super::traffic::{BLUE_GREEN, STYLE};
use super::world::{pick, set};

/// The fields of a spec that `v1alpha1` lacks.
const ONLY_IN_BETA: [(&str, &[&str]); 2] = [
    (
        "StatefulSet",
        &[
            "reserveOrdinals",
            "ordinals",
            "scaleStrategy",
            "lifecycle",
            "persistentVolumeClaimRetentionPolicy",
            "volumeClaimUpdateStrategy",
        ],
    ),
    ("PodUnavailableBudget", &["protectOperations", "protectTotalReplicas", "ignoredPodSelector"]),
];

pub struct Object {
    /// With the fields of `v1alpha1`, where the kind has two versions.
    pub manifest: Value,
    pub fields: Vec<Field>,
    is_beta: bool,
}

fn take(root: &mut Value, parent: &str, key: &str) -> Value {
    root.pointer_mut(parent).and_then(|map| map.as_object_mut()?.remove(key)).unwrap_or_default()
}

impl Object {
    pub fn new(manifest: Value, fields: Vec<Field>, prefers_beta: bool) -> Self {
        let keys = ONLY_IN_BETA.iter().filter(|(kind, _)| manifest["kind"] == *kind).flat_map(|(_, keys)| keys.iter());
        let needs_beta =
            keys.into_iter().any(|key| fields.iter().any(|field| field.path.split(' ').nth(1) == Some(key)));
        let is_beta = (prefers_beta || needs_beta || manifest["metadata"]["annotations"][STYLE] == BLUE_GREEN)
            && manifest["kind"] != "TrafficRouting";
        Self { manifest, fields, is_beta }
    }

    pub fn is_kruise(&self) -> bool {
        self.manifest["apiVersion"].as_str().is_some_and(|version| version.contains("kruise.io/"))
    }

    pub fn kind(&self) -> &str {
        self.manifest["kind"].as_str().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.manifest["metadata"]["name"].as_str().unwrap_or_default()
    }

    /// Gives one of its fields another value, unless that makes a manifest that would be refused.
    pub fn vary(&mut self, field: usize, rng: &mut Rng) {
        let (Field { path, values }, mut manifest) = (&self.fields[field], self.manifest.clone());
        set(&mut manifest, path, pick(rng, values));
        if is_valid(&manifest) {
            self.manifest = manifest;
        }
    }

    /// The manifest as its user applies it.
    pub fn render(&self) -> Value {
        let mut manifest = self.manifest.clone();
        // kubectl drops the limits with the type that has them.
        if manifest["spec"]["strategy"]["type"] == "Recreate" {
            manifest["spec"]["strategy"]["rollingUpdate"] = Value::Null;
        }
        if self.kind() == "StatefulSet" && manifest["spec"]["updateStrategy"]["type"] == "OnDelete" {
            set(&mut manifest, "spec updateStrategy rollingUpdate", Value::Null);
        }
        // Admission spells this out, and only a manifest that has the limits can take them away again.
        if manifest["spec"]["updateStrategy"]["rollingUpdate"]["rollingUpdateType"] == "Surging" {
            set(&mut manifest, "spec updateStrategy rollingUpdate maxSurge", 1.into());
        }
        if self.kind() == "DaemonSet" && !manifest["spec"]["updateStrategy"]["rollingUpdate"]["maxSurge"].is_null() {
            set(&mut manifest, "spec updateStrategy rollingUpdate maxUnavailable", 0.into());
        }
        match self.kind() {
            _ if !self.is_beta || !self.is_kruise() => return manifest,
            "CloneSet" => clone_set_to_beta(&mut manifest),
            "Rollout" => rollout_to_beta(&mut manifest),
            "WorkloadSpread" => spread_to_beta(&mut manifest),
            "DaemonSet" => daemon_set_to_beta(&mut manifest),
            _ => {}
        }
        manifest["apiVersion"] = manifest["apiVersion"].as_str().unwrap_or_default().replace("alpha", "beta").into();
        manifest
    }
}

fn is_valid(manifest: &Value) -> bool {
    let (spec, is_zero) = (&manifest["spec"], |value: &Value| *value == 0);
    let (strategy, rolling) = (&spec["updateStrategy"], &spec["strategy"]["rollingUpdate"]);
    match manifest["kind"].as_str() {
        Some("CloneSet") if strategy["maxSurge"].is_null() => !is_zero(&strategy["maxUnavailable"]),
        Some("CloneSet") => strategy["type"] != "InPlaceOnly",
        Some("Deployment") => !is_zero(&rolling["maxSurge"]) || !is_zero(&rolling["maxUnavailable"]),
        Some("StatefulSet") => is_valid_stateful_set(spec),
        Some("DaemonSet") => {
            let rolling = &strategy["rollingUpdate"];
            match rolling["rollingUpdateType"].as_str() {
                Some("InPlaceIfPossible") => rolling["maxSurge"].is_null(),
                Some("Surging") => rolling["maxUnavailable"].is_null(),
                _ => true,
            }
        }
        Some("UnitedDeployment") => {
            let mut subsets = spec["topology"]["subsets"].as_array().into_iter().flatten();
            spec["topology"]["scheduleStrategy"].is_null() || subsets.all(|subset| subset["replicas"].is_null())
        }
        Some("WorkloadSpread") => {
            let subsets = spec["subsets"].as_array().map_or(&[][..], Vec::as_slice);
            let can_move = subsets.last().is_some_and(|last| last["maxReplicas"].is_null());
            let by_ordinal = spec["targetRef"]["kind"] == "StatefulSet";
            (can_move || spec["scheduleStrategy"]["type"] != "Adaptive")
                && !(by_ordinal && subsets.iter().any(|subset| subset["maxReplicas"].is_string()))
        }
        _ => true,
    }
}

fn is_valid_stateful_set(spec: &Value) -> bool {
    let (rolling, is_one) = (&spec["updateStrategy"]["rollingUpdate"], |limit: &Value| limit.is_null() || *limit == 1);
    let is_sequential = is_one(&rolling["maxUnavailable"])
        && is_one(&spec["scaleStrategy"]["maxUnavailable"])
        && rolling["unorderedUpdate"].is_null();
    (is_sequential || spec["podManagementPolicy"] == "Parallel")
        && (rolling["podUpdatePolicy"].is_null() || spec["template"]["spec"]["readinessGates"].is_array())
}

fn daemon_set_to_beta(manifest: &mut Value) {
    if take(manifest, "/metadata/annotations", "daemonset.kruise.io/progressive-create-pod") == "true" {
        set(manifest, "spec scaleStrategy partitionedScaling", true.into());
    }
}

fn clone_set_to_beta(manifest: &mut Value) {
    let mut rolling = take(manifest, "/spec", "updateStrategy");
    match take(&mut rolling, "", "type") {
        manual if manual == "OnDelete" => set(manifest, "spec updateStrategy type", manual),
        policy => set(&mut rolling, "podUpdatePolicy", policy),
    }
    set(manifest, "spec updateStrategy rollingUpdate", rolling);
    // As the API server's default has it.
    set(manifest, "spec updateStrategy partition", 0.into());
    let reuses = take(manifest, "/spec/scaleStrategy", "disablePVCReuse") != true;
    set(manifest, "spec scaleStrategy enablePVCReuse", reuses.into());
}

fn rollout_to_beta(manifest: &mut Value) {
    manifest["spec"]["workloadRef"] = take(manifest, "/spec", "objectRef")["workloadRef"].take();
    for step in manifest["spec"]["strategy"]["canary"]["steps"].as_array_mut().into_iter().flatten() {
        if let Some(weight) = take(step, "", "weight").as_u64() {
            step["traffic"] = format!("{weight}%").into();
            step["replicas"] = step.get("replicas").unwrap_or(&step["traffic"]).clone();
        }
    }
    match take(manifest, "/metadata/annotations", STYLE).as_str() {
        Some(BLUE_GREEN) => manifest["spec"]["strategy"]["blueGreen"] = take(manifest, "/spec/strategy", "canary"),
        style => set(manifest, "spec strategy canary enableExtraWorkloadForCanary", (style == Some("canary")).into()),
    }
}

fn spread_to_beta(manifest: &mut Value) {
    for subset in manifest["spec"]["subsets"].as_array_mut().into_iter().flatten() {
        for (alpha, beta) in [
            ("requiredNodeSelectorTerm", "requiredNodeSelector"),
            ("preferredNodeSelectorTerms", "preferredNodeSelector"),
        ] {
            let value = take(subset, "", alpha);
            set(subset, beta, value);
        }
    }
}
