//! New pods, and their claims.

use serde_json::{Value, json};

use super::Fleet;
use crate::{
    Result,
    plan::{After, Planning, items, remove_at, set_at, value_at},
    workload::{
        hooks::{Hooks, State, TIMESTAMP},
        keys::LIFECYCLE_LABEL,
        pod_conditions::HOOK_GATE,
        revisions::Template,
    },
};

/// Each creation lets two more go, so that a quota costs one failed call and not all of them.
pub fn forerunner(created: &[After]) -> Option<After> {
    Some(created[created.len().checked_sub(1)? / 2])
}

pub fn claim_name(template: &str, pod: &str) -> String {
    format!("{template}-{pod}")
}

impl Fleet<'_, '_> {
    /// A pod of this revision, with these readiness gates besides those of its template and its hooks.
    pub fn new_pod(&self, name: &str, template: &Template, gates: &[&str], plan: &Planning<'_>) -> Value {
        let meta = &self.object.meta;
        let mut pod = json!({
            "metadata": {
                "name": name,
                "generateName": format!("{}-", meta.name),
                "namespace": &*meta.namespace,
                "ownerReferences": [self.object.controller_reference()],
            },
            "spec": template.value["spec"],
        });
        for key in ["labels", "annotations", "finalizers"] {
            if let Some(given) = template.value["metadata"].get(key) {
                set_at(&mut pod, &["metadata", key], given.clone());
            }
        }
        for (key, value) in self.revision_labels(template, plan) {
            set_at(&mut pod, &["metadata", "labels", key], value);
        }
        for gate in gates.iter().copied().chain(self.rules.hooks.mark_not_ready().then_some(HOOK_GATE)) {
            let (mut all, gate) = (items(&pod["spec"]["readinessGates"]).to_vec(), json!({"conditionType": gate}));
            all.extend((!all.contains(&gate)).then_some(gate));
            set_at(&mut pod, &["spec", "readinessGates"], all);
        }
        pod
    }
}

/// Without a hook to wait for, a pod is born in the state in which it serves, which saves a write.
pub fn begin_life(hooks: &Hooks<'_>, pod: &mut Value, plan: &Planning<'_>) {
    let state = if hooks.pre_normal.is_empty() { State::Normal } else { State::PreparingNormal };
    set_at(pod, &["metadata", "labels", LIFECYCLE_LABEL], state.as_str());
    set_at(pod, &["metadata", "annotations", TIMESTAMP], plan.stamp());
}

/// Pays for naming the claims of one new pod, and for [`mount_claims`].
pub fn charge_claims(claims: &[(&str, &Value)], template: &Template, plan: &Planning<'_>) -> Result<()> {
    super::cost::charge_claims(claims.len(), &template.value, plan)
}

/// Gives the pod a volume for each claim template, in the place of any of that name.
pub fn mount_claims(pod: &mut Value, name: &str, claims: &[(&str, &Value)]) {
    if claims.is_empty() {
        return;
    }
    let claimed = claims
        .iter()
        .map(|(volume, _)| json!({"name": volume, "persistentVolumeClaim": {"claimName": claim_name(volume, name)}}));
    let others =
        items(&pod["spec"]["volumes"]).iter().filter(|volume| claims.iter().all(|(claim, _)| volume["name"] != *claim));
    let volumes: Vec<Value> = claimed.chain(others.cloned()).collect();
    set_at(pod, &["spec", "volumes"], volumes);
}

pub fn new_claim<'l>(
    namespace: &str,
    name: &str,
    template: &Value,
    labels: impl Iterator<Item = (&'l str, &'l str)>,
) -> Value {
    let mut claim = json!({"metadata": {"name": name, "namespace": namespace}});
    copy_template(template, &mut claim);
    labels.for_each(|(key, value)| set_at(&mut claim, &["metadata", "labels", key], value));
    claim
}

fn copy_template(template: &Value, claim: &mut Value) {
    const PARTS: [&[&str]; 4] =
        [&["spec"], &["metadata", "labels"], &["metadata", "annotations"], &["metadata", "finalizers"]];
    // Another pod's claim, standing in for a template that has a mistake, must not pass on its volume.
    let is_stand_in = template["metadata"]["resourceVersion"].is_string() && template["metadata"]["uid"].is_string();
    for path in &PARTS[..if is_stand_in { 1 } else { PARTS.len() }] {
        if let Some(given) = Some(value_at(template, path)).filter(|given| !given.is_null()) {
            set_at(claim, path, given.clone());
        }
    }
    if is_stand_in {
        remove_at(claim, &["spec", "volumeName"]);
    }
}
