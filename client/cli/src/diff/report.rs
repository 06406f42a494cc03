//! What a preview amounts to. `-o json` prints it as it is.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use podplan_service::verbs::{Change, changes};
use podplan_simulator::{Cluster, Key, Object};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{
    fates::{Fate, Group, Pods, Witness},
    stage::{Stage, key_of},
};
use crate::{
    json::{items, text_of},
    kinds,
    output::text::qualified,
    simulate::{self, figures, report::Outcome},
};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub outcome: Outcome,
    pub reason: String,
    pub objects: Vec<Applied>,
    pub workloads: Vec<Workload>,
    /// The manifests that have no part in any release.
    pub passed_over: Vec<String>,
    pub warnings: Vec<String>,
}

/// One manifest.
#[derive(Serialize)]
pub struct Applied {
    kind: String,
    namespace: String,
    name: String,
    /// "created", "changed" or "unchanged".
    pub action: &'static str,
    #[serde(serialize_with = "as_json")]
    pub changes: Vec<Change>,
    /// For a SidecarSet, the workloads whose new pods get it.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub reaches: BTreeSet<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Workload {
    #[serde(flatten)]
    pub figures: simulate::report::Workload,
    pub pods: Vec<Group>,
    pub pods_added: usize,
    pub claims_deleted: Vec<String>,
    pub steps: Vec<String>,
    /// The steps that await one.
    pub approvals: Vec<u32>,
}

fn as_json<S: Serializer>(changes: &[Change], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(changes.iter().map(crate::history::change))
}

impl Applied {
    pub fn of(manifest: &Value, before: Option<&Object>, after: &Object) -> Self {
        let changes =
            before.map(|before| changes::between(&users_part(before, manifest), &users_part(after, manifest)));
        let action =
            changes.as_ref().map_or("created", |changes| if changes.is_empty() { "unchanged" } else { "changed" });
        let [kind, namespace, name] = [&after.key.kind, &after.key.namespace, &after.key.name].map(ToString::to_string);
        Self { kind, namespace, name, action, changes: changes.unwrap_or_default(), reaches: BTreeSet::new() }
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.kind, qualified(&self.namespace, &self.name))
    }
}

/// The object without what podplan and kubectl keep on it, and without the fields that a Rollout holds it by.
fn users_part(object: &Object, manifest: &Value) -> Value {
    let is_users = |key: &&String| {
        !key.contains("podplan.state/") && !key.contains(".kubernetes.io/") && !key.starts_with("rollouts.")
    };
    let map = |name: &str| -> Value {
        let entries = object["metadata"][name].as_object().into_iter().flatten();
        entries.filter(|(key, _)| is_users(key)).map(|(key, value)| (key.clone(), value.clone())).collect()
    };
    let mut part =
        json!({"metadata": {"labels": map("labels"), "annotations": map("annotations")}, "spec": object["spec"]});
    if let Some(template) = part.pointer_mut("/spec/template").filter(|it| it["spec"]["containers"].is_array()) {
        *template = changes::as_stored(template);
    }
    let saved = object.annotation(SAVED_STRATEGY).and_then(|text| serde_json::from_str::<Value>(text).ok());
    if let Some(limits) = saved.as_ref().and_then(|saved| saved.get("rollingUpdate")) {
        json_patch::merge(
            &mut part,
            &json!({"spec": {"strategy": {"type": "RollingUpdate", "rollingUpdate": limits}}}),
        );
    }
    let is_guided = object["spec"]["template"].is_object() && manifest["spec"]["template"].is_object();
    for (parent, field) in HELD_BY.into_iter().filter(|_| is_guided) {
        let is_stated = manifest.pointer(parent).is_some_and(|it| !it[field].is_null());
        part.pointer_mut(parent)
            .filter(|it| it.is_object() && !is_stated)
            .into_iter()
            .for_each(|it| json_patch::merge(it, &json!({field: null})));
    }
    part
}

/// Where a Deployment's own limits are while it is held.
const SAVED_STRATEGY: &str = "rollouts.kruise.io/deployment-strategy";
const HELD_BY: [(&str, &str); 6] = [
    ("/spec", "paused"),
    ("/spec", "strategy"),
    ("/spec/updateStrategy", "paused"),
    ("/spec/updateStrategy", "partition"),
    ("/spec/updateStrategy/rollingUpdate", "paused"),
    ("/spec/updateStrategy/rollingUpdate", "partition"),
];

impl Workload {
    pub fn title(&self) -> String {
        format!("{} {}", self.figures.kind, qualified(&self.figures.namespace, &self.figures.name))
    }

    pub fn is_untouched(&self) -> bool {
        self.pods_added == 0 && self.claims_deleted.is_empty() && self.pods.iter().all(|it| it.fate == Fate::Untouched)
    }

    pub fn count(&self, fate: Fate) -> usize {
        self.pods.iter().filter(|group| group.fate == fate).map(|group| group.pods.len()).sum()
    }
}

impl Report {
    /// Adds what has happened in `cluster`, which began as `stage`.
    pub fn describe(&mut self, cluster: &mut Cluster, stage: &Stage, witness: &Witness) {
        let (figures, later) = (cluster.take_figures(), cluster.snapshot());
        let everything: BTreeMap<Key, &Value> =
            stage.stored.values().chain(&later).map(|it| (Key::of(it), it)).collect();
        let (mut before, mut after) =
            (by_workload(stage.stored.values(), &everything), by_workload(&later, &everything));
        self.find_reach(cluster, &after);
        for key in stage.concerned().into_iter().chain(after.keys().cloned()).collect::<BTreeSet<Key>>() {
            let own: Vec<_> = figures.iter().filter(|it| it.workload.as_ref() == Some(&key)).cloned().collect();
            let Some(figures) = figures::extremes(&own).pop().filter(|_| !cluster.is_frozen(&key)) else { continue };
            let (before, after) = (before.remove(&key).unwrap_or_default(), after.remove(&key).unwrap_or_default());
            let claims_deleted = lost_claims(&key, &before, stage, witness);
            let (pods, pods_added) = witness.groups(&Pods { before, after, templates: &templates(&key, &everything) });
            let is_its = |rollout: &&Key| {
                everything.get(*rollout).and_then(|it| kinds::target(it)).map(key_of).as_ref() == Some(&key)
            };
            let steps = witness.steps.iter().filter(|(it, _)| is_its(it)).flat_map(|(_, said)| said.clone()).collect();
            let approvals =
                witness.approvals.iter().filter(|(it, _)| is_its(it)).flat_map(|(_, it)| it.clone()).collect();
            self.workloads.push(Workload { figures, pods, pods_added, claims_deleted, steps, approvals });
        }
        self.warnings.extend(
            cluster.warnings().filter(|(key, _)| !cluster.is_frozen(key)).map(|(key, it)| format!("{key}: {it}")),
        );
    }

    fn find_reach(&mut self, cluster: &mut Cluster, pods: &BTreeMap<Key, Vec<&Value>>) {
        let is_sidecars = |object: &Applied| object.kind == "SidecarSet" && object.action != "unchanged";
        for (workload, pods) in pods.iter().filter(|_| self.objects.iter().any(is_sidecars)).collect::<Vec<_>>() {
            let Some(admitted) = pods.first().and_then(|&pod| cluster.admit(pod.clone()).ok()) else { continue };
            let sets: Vec<&str> =
                admitted.annotation("kruise.io/sidecarset-injected-list").unwrap_or_default().split(',').collect();
            for set in self.objects.iter_mut().filter(|it| is_sidecars(it) && sets.contains(&&*it.name)) {
                set.reaches.insert(format!("{} {}", workload.kind, qualified(&workload.namespace, &workload.name)));
            }
        }
    }
}

/// The live pods. Those of a ReplicaSet are its Deployment's, and one without an owner stands for itself.
fn by_workload<'o>(
    objects: impl IntoIterator<Item = &'o Value>,
    all: &BTreeMap<Key, &Value>,
) -> BTreeMap<Key, Vec<&'o Value>> {
    let is_live = |pod: &&Value| {
        pod["kind"] == "Pod"
            && pod["metadata"]["deletionTimestamp"].is_null()
            && !["Succeeded", "Failed"].contains(&text_of(&pod["status"]["phase"]))
    };
    let mut pods = BTreeMap::<Key, Vec<&Value>>::new();
    for pod in objects.into_iter().filter(is_live) {
        let owner = kinds::controller(pod).map_or_else(|| Key::of(pod), key_of);
        let above = all.get(&owner).filter(|_| owner.is("ReplicaSet")).and_then(|set| kinds::controller(set));
        pods.entry(above.map_or(owner, key_of)).or_default().push(pod);
    }
    pods
}

fn templates<'o>(workload: &Key, all: &BTreeMap<Key, &'o Value>) -> HashMap<String, &'o Value> {
    let revisions = all.iter().filter(|(key, _)| key.is("ControllerRevision") || key.is("ReplicaSet"));
    let own = revisions.filter(|(_, it)| kinds::controller(it).map(key_of).as_ref() == Some(workload));
    let template = |revision: &'o Value| &revision.get("data").unwrap_or(revision)["spec"]["template"];
    own.map(|(key, it)| (key.name.rsplit('-').next().unwrap_or_default().to_owned(), template(it))).collect()
}

/// Those that the workload owns, that its pods mount, or that are named after one of its ordinals.
fn lost_claims(workload: &Key, pods: &[&Value], stage: &Stage, witness: &Witness) -> Vec<String> {
    let volumes = pods.iter().flat_map(|pod| items(&pod["spec"]["volumes"]));
    let mounted: BTreeSet<&str> = volumes.filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str()).collect();
    let is_its = |(key, claim): &(&Key, &Value)| {
        let stem = key.name.rsplit_once('-').map_or("", |(stem, _)| stem);
        mounted.contains(&*key.name)
            || kinds::controller(claim).map(key_of).as_ref() == Some(workload)
            || stem.ends_with(&format!("-{}", workload.name))
    };
    let claims =
        stage.stored.iter().filter(|(key, _)| key.is("PersistentVolumeClaim") && key.namespace == workload.namespace);
    let lost = claims.filter(|(_, claim)| witness.deleted.contains_key(text_of(&claim["metadata"]["uid"])));
    lost.filter(is_its).map(|(key, _)| key.name.to_string()).collect()
}
