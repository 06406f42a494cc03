//! The objects of one run: a mix of kinds, each with the few fields that this seed varies.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::fields::{self, Field, OPTIONS};
use super::manifest::Object;
use crate::{
    NAMESPACE, advanced_daemon_set, advanced_stateful_set, clone_set, daemon_set, deployment, job, merged, rollout,
    sidecar_set, stateful_set, united_deployment, workload_spread,
};

pub struct World {
    pub rng: Rng,
    pub objects: Vec<Object>,
    pub options: BTreeMap<String, String>,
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
        if world
            .objects
            .iter()
            .any(|it| it.kind() == "Deployment" || it.manifest["spec"]["template"]["deploymentTemplate"].is_object())
        {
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
    pub(super) fn add(&mut self, mut manifest: Value, mut fields: Vec<Field>, required: usize) {
        let is_kruise = manifest["apiVersion"].as_str().is_some_and(|version| version.contains("kruise"));
        let has_releases = is_kruise
            && ["WorkloadSpread", "PodUnavailableBudget", "TrafficRouting"]
                .iter()
                .all(|kind| manifest["kind"] != *kind);
        if has_releases && self.rng.f32() < 0.25 {
            let has_check = self.rng.bool();
            fields.extend(fields::gates(has_check, manifest["kind"] == "Rollout"));
            if has_check {
                manifest = merged(manifest, json!({"metadata": {"annotations": fields::check()}}));
            }
        }
        let share = pick(&mut self.rng, &[0.15, 0.3, 0.5]);
        let wants = |field: &Field| {
            let has = |option: &str, part: &str| self.options.contains_key(option) && field.path.ends_with(part);
            has("in-place-resize", "0 resources") || has("recreate-on-claim-change", "Templates")
        };
        let wanted: Vec<bool> = fields.iter().map(wants).collect();
        let fields =
            fields.into_iter().enumerate().filter(|(at, _)| *at < required || wanted[*at] || self.rng.f32() < share);
        let fields = fields.map(|(_, field)| field).collect();
        let mut object = Object::new(manifest, fields, self.rng.f32() < 0.3);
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
        let (has_holds, management) =
            (self.rng.bool(), json!({"podManagementPolicy": pick(&mut self.rng, &["OrderedReady", "Parallel"])}));
        // The last two are the chances of a WorkloadSpread and of a Rollout.
        let ((workload, fields), spread, stepped) = match self.rng.u32(..40) {
            0..13 => ((clone_set(replicas, spec), fields::clone_set()), 0.3, 0.5),
            13..19 => ((deployment(replicas, spec), fields::deployment()), 0.3, 0.7),
            19..27 => (self.advanced_stateful_set(replicas, merged(spec, management)), 0.2, 0.3),
            27..33 => {
                ((advanced_daemon_set(spec), fields::daemon_set(has_holds)), 0.0, if has_holds { 0.4 } else { 0.0 })
            }
            33..37 => (self.united_deployment(replicas, &spec), 0.0, 0.0),
            37 => ((stateful_set(replicas, merged(spec, management)), fields::native_set()), 0.3, 0.8),
            38 => ((daemon_set(spec), fields::native_set()), 0.0, 0.9),
            _ => ((job(replicas, spec), Vec::new()), 0.3, 0.0),
        };
        let target = json!({"apiVersion": workload["apiVersion"], "kind": workload["kind"], "name": name});
        let rename = |manifest: Value, spec: Value| merged(manifest, json!({"metadata": {"name": name}, "spec": spec}));
        if self.rng.f32() < spread {
            let spread = workload_spread("", json!([2, null]), json!({}));
            self.add(rename(spread, json!({"targetRef": target})), fields::workload_spread(), 1);
        }
        if self.rng.f32() < stepped {
            let mut release =
                rename(rollout("", json!([2, "100%"]), json!({})), json!({"objectRef": {"workloadRef": target}}));
            let fields = self.route(&mut release, name, workload["kind"].as_str().unwrap_or_default());
            self.add(release, fields, 1);
        }
        if self.rng.f32() < if self.options.contains_key("honour-disruption-budgets") { 0.8 } else { 0.15 } {
            self.add_budget(name, &selector, &target);
        }
        let required = usize::from(workload["kind"] != "Deployment" && self.rng.bool());
        self.add(rename(workload, json!({})), fields, required);
    }

    fn add_budget(&mut self, name: &str, selector: &Value, target: &Value) {
        let is_kruise = !self.options.contains_key("honour-disruption-budgets") || self.rng.u32(..3) == 0;
        let (api_version, kind) = if is_kruise {
            ("policy.kruise.io/v1alpha1", "PodUnavailableBudget")
        } else {
            ("policy/v1", "PodDisruptionBudget")
        };
        let spec =
            if is_kruise && self.rng.bool() { json!({"targetRef": target}) } else { json!({"selector": selector}) };
        let budget = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}, "spec": spec});
        let fields = fields::budget(self.rng.u32(..4) == 0, is_kruise);
        self.add(budget, fields, 1);
    }

    fn advanced_stateful_set(&mut self, replicas: u32, mut spec: Value) -> (Value, Vec<Field>) {
        let has_claims = self.rng.bool();
        if has_claims {
            spec["volumeClaimTemplates"] =
                json!([{"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}}]);
        }
        if self.rng.u32(..4) > 0 {
            set(&mut spec, "template spec readinessGates", json!([{"conditionType": "InPlaceUpdateReady"}]));
        }
        (
            merged(advanced_stateful_set(replicas, spec), json!({"apiVersion": "apps.kruise.io/v1alpha1"})),
            fields::stateful_set(has_claims),
        )
    }

    /// `each` is a merge patch for the spec of its workloads.
    fn united_deployment(&mut self, replicas: u32, each: &Value) -> (Value, Vec<Field>) {
        let form = pick(
            &mut self.rng,
            &["cloneSetTemplate", "deploymentTemplate", "statefulSetTemplate", "advancedStatefulSetTemplate"],
        );
        let template = json!({form: {"metadata": {"labels": each["selector"]["matchLabels"]}, "spec": each}});
        let spec = json!({"selector": each["selector"], "template": template});
        (united_deployment(form, replicas, json!({"a": {}, "b": {}}), spec), fields::united_deployment(form))
    }
}
