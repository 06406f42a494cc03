//! The objects of one run: a mix of kinds, each with the few fields that this seed varies.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::fields::{self, Field, OPTIONS};
use crate::{NAMESPACE, clone_set, deployment, job, merged, rollout, sidecar_set, stateful_set, workload_spread};

pub struct World {
    pub rng: Rng,
    pub objects: Vec<Object>,
    pub options: BTreeMap<String, String>,
}

pub struct Object {
    /// In `v1alpha1`, where the kind has two versions.
    pub manifest: Value,
    pub fields: Vec<Field>,
    is_beta: bool,
}

pub fn pick<T: Clone>(rng: &mut Rng, values: &[T]) -> T {
    values[rng.usize(..values.len())].clone()
}

/// Sets the value at a path of keys and positions, or removes it for null.
pub fn set(root: &mut Value, path: &str, value: Value) {
    let (parents, key) = path.rsplit_once(' ').unwrap_or(("", path));
    let parent = parents.split_whitespace().fold(root, |value, key| match key.parse::<usize>() {
        Ok(position) => &mut value[position],
        Err(_) => &mut value[key],
    });
    json_patch::merge(parent, &json!({key: null}));
    json_patch::merge(parent, &json!({key: value}));
}

fn take(root: &mut Value, parent: &str, key: &str) -> Value {
    root.pointer_mut(parent).and_then(|map| map.as_object_mut()?.remove(key)).unwrap_or_default()
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let share = pick(&mut rng, &[0.0, 0.15, 0.15, 0.4]);
        let options =
            OPTIONS.iter().filter(|_| rng.f32() < share).map(|&(name, value)| (name.into(), value.into())).collect();
        let mut world = Self { rng, objects: Vec::new(), options };
        let has_sidecars = world.rng.f32() < 0.3;
        for name in ["log", "proxy"].into_iter().take(if has_sidecars { world.rng.usize(1..=2) } else { 0 }) {
            world.add_sidecar_set(name);
        }
        for name in ["web", "api"].into_iter().take(pick(&mut world.rng, &[1, 1, 1, 2])) {
            world.add_workload(name);
        }
        // The simulator has no Deployment controller to work beside.
        if world.objects.iter().any(|object| object.kind() == "Deployment") {
            world.options.remove("native-deployments");
        }
        // The API server refuses limits beside the `Recreate` of a hold that has outlived its Rollout.
        if world.objects.iter().flat_map(|object| &object.fields).any(|it| it.path.contains("strategy rollingUpdate")) {
            world.options.remove("keep-workload-paused");
        }
        // Without an allow-list, that option makes such a set invalid.
        if world.objects.iter().flat_map(|object| &object.fields).any(|it| it.path.ends_with("patchPodMetadata")) {
            world.options.remove("require-annotation-allow-list");
        }
        world
    }

    /// The first `required` fields are always varied.
    fn add(&mut self, manifest: Value, fields: Vec<Field>, required: usize) {
        let share = pick(&mut self.rng, &[0.15, 0.3, 0.5]);
        let wants = |field: &Field| {
            let has = |option: &str, part: &str| self.options.contains_key(option) && field.path.ends_with(part);
            has("in-place-resize", "0 resources") || has("recreate-on-claim-change", "Templates")
        };
        let wanted: Vec<bool> = fields.iter().map(wants).collect();
        let fields =
            fields.into_iter().enumerate().filter(|(at, _)| *at < required || wanted[*at] || self.rng.f32() < share);
        let fields = fields.map(|(_, field)| field).collect();
        let mut object = Object { manifest, fields, is_beta: self.rng.f32() < 0.3 };
        for field in 0..object.fields.len() {
            object.vary(field, &mut self.rng);
        }
        self.objects.push(object);
    }

    fn add_sidecar_set(&mut self, name: &str) {
        let spec = json!({
            "selector": {"matchLabels": {"app": null, "team": "shop"}},
            "containers": [{"name": name, "image": format!("{name}:1")}],
        });
        let metadata = json!({"name": name, "labels": {"apps.kruise.io/sidecarset-custom-version": "first"}});
        self.add(merged(sidecar_set(spec), json!({"metadata": metadata})), fields::sidecar_set(name), 0);
    }

    fn add_workload(&mut self, name: &str) {
        let (replicas, selector) = (self.rng.u32(1..=7), json!({"matchLabels": {"app": name}}));
        // New pods have every hook's label, as users of hooks arrange.
        let labels = json!({"app": name, "team": "shop", "serving": "on", "draining": "on"});
        let spec = json!({"selector": selector, "template": {"metadata": {"labels": labels}}});
        let (workload, fields, required) = match self.rng.u32(..20) {
            0..12 => (clone_set(replicas, spec), fields::clone_set(), usize::from(self.rng.bool())),
            12..18 => (deployment(replicas, spec), fields::deployment(), 0),
            18 => (stateful_set(replicas, spec), Vec::new(), 0),
            _ => (job(replicas, spec), Vec::new(), 0),
        };
        let (kind, named) = (workload["kind"].as_str().unwrap_or_default().to_owned(), json!({"name": name}));
        let rename = |manifest: Value, spec: Value| merged(manifest, json!({"metadata": named, "spec": spec}));
        if self.rng.f32() < 0.3 {
            let spread = workload_spread(&kind, json!([2, null]), json!({}));
            self.add(rename(spread, json!({"targetRef": named})), fields::workload_spread(), 1);
        }
        if !fields.is_empty() && self.rng.f32() < 0.4 {
            let release = rollout(&kind, json!([2, "100%"]), json!({}));
            self.add(rename(release, json!({"objectRef": {"workloadRef": named}})), fields::rollout(), 1);
        }
        if self.rng.f32() < if self.options.contains_key("honour-disruption-budgets") { 0.8 } else { 0.05 } {
            let kinds = [("policy/v1", "PodDisruptionBudget"), ("policy.kruise.io/v1alpha1", "PodUnavailableBudget")];
            let (api_version, kind) = pick(&mut self.rng, &kinds);
            let budget = json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": NAMESPACE}});
            self.add(rename(budget, json!({"selector": selector})), fields::budget(), 1);
        }
        self.add(rename(workload, json!({})), fields, required);
    }
}

impl Object {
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
        match self.kind() {
            // kubectl drops the limits with the type that has them.
            "Deployment" if manifest["spec"]["strategy"]["type"] == "Recreate" => {
                manifest["spec"]["strategy"]["rollingUpdate"] = Value::Null;
                return manifest;
            }
            "CloneSet" if self.is_beta => clone_set_to_beta(&mut manifest),
            "Rollout" if self.is_beta => rollout_to_beta(&mut manifest),
            "WorkloadSpread" if self.is_beta => spread_to_beta(&mut manifest),
            "SidecarSet" if self.is_beta => {}
            _ => return manifest,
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

fn clone_set_to_beta(manifest: &mut Value) {
    let mut rolling = take(manifest, "/spec", "updateStrategy");
    match take(&mut rolling, "", "type") {
        manual if manual == "OnDelete" => set(manifest, "spec updateStrategy type", manual),
        policy => set(&mut rolling, "podUpdatePolicy", policy),
    }
    set(manifest, "spec updateStrategy rollingUpdate", rolling);
    let reuses = take(manifest, "/spec/scaleStrategy", "disablePVCReuse") != true;
    set(manifest, "spec scaleStrategy enablePVCReuse", reuses.into());
}

fn rollout_to_beta(manifest: &mut Value) {
    manifest["spec"]["workloadRef"] = take(manifest, "/spec", "objectRef")["workloadRef"].take();
    for step in manifest["spec"]["strategy"]["canary"]["steps"].as_array_mut().into_iter().flatten() {
        if let Some(weight) = take(step, "", "weight").as_u64() {
            step["replicas"] = format!("{weight}%").into();
        }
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
