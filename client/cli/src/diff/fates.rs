//! What becomes of the pods and the claims that a cluster has now.

use std::collections::{BTreeMap, HashMap};

use podplan_api::v1::{Reason, ReasonCode};
use podplan_service::verbs::changes;
use podplan_simulator::{Key, Object, Observation};
use serde::Serialize;
use serde_json::{Value, json};

use crate::json::text_of;

/// The reasons for which a pod goes without a successor.
const FOR_GOOD: [ReasonCode; 3] = [ReasonCode::ScaleIn, ReasonCode::SlotRemoved, ReasonCode::SlotShared];

#[derive(Default)]
pub struct Witness {
    /// By uid, the pods and claims that went, with the plan's reason.
    pub deleted: HashMap<String, Option<Reason>>,
    /// By uid, the pods whose containers were given another image.
    restarted: HashMap<String, Option<Reason>>,
    /// By Rollout, what was said as each step began and was reached.
    pub steps: BTreeMap<Key, Vec<String>>,
    pub approvals: BTreeMap<Key, Vec<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Recreated,
    RestartedInPlace,
    /// Its resources, labels or annotations change. A container's own policy may restart it for that.
    UpdatedInPlace,
    Deleted,
    Untouched,
}

/// Pods that fare alike.
#[derive(Serialize)]
pub struct Group {
    pub fate: Fate,
    pub pods: Vec<String>,
    /// What differs between each pod and what it becomes.
    pub fields: Vec<String>,
    /// The plan's words for the first of them. Empty where Kubernetes does it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

impl Fate {
    pub fn words(self) -> &'static str {
        match self {
            Self::Recreated => "recreated",
            Self::RestartedInPlace => "restarted in place",
            Self::UpdatedInPlace => "updated in place",
            Self::Deleted => "deleted",
            Self::Untouched => "untouched",
        }
    }
}

/// One workload's live pods, before and after.
pub struct Pods<'p> {
    pub before: Vec<&'p Value>,
    pub after: Vec<&'p Value>,
    /// The template behind each revision's hash.
    pub templates: &'p HashMap<String, &'p Value>,
}

impl Witness {
    pub fn observe(&mut self, seen: &Observation) {
        let Some(object) = seen.new.or(seen.old) else { return };
        let said = seen.events.iter().filter_map(|event| event.reason.as_ref());
        for reason in said.filter(|it| matches!(it.code(), ReasonCode::StepStarted | ReasonCode::StepReached)) {
            self.steps.entry(object.key.clone()).or_default().push(reason.message.clone());
        }
        let Some(old) = seen.old.filter(|old| !old.is_terminating()) else { return };
        if seen.new.is_none_or(Object::is_terminating) {
            self.deleted.insert(old.uid().to_owned(), seen.reason.cloned());
        } else if old.key.is("Pod") && crate::simulate::images(old).ne(crate::simulate::images(object)) {
            self.restarted.entry(old.uid().to_owned()).or_insert_with(|| seen.reason.cloned());
        }
    }

    /// Also gives the pods that are added.
    pub fn groups(&self, pods: &Pods<'_>) -> (Vec<Group>, usize) {
        let uid = |pod: &Value| text_of(&pod["metadata"]["uid"]).to_owned();
        let mut after: HashMap<String, &Value> = pods.after.iter().map(|&pod| (uid(pod), pod)).collect();
        let mut before: Vec<(&Value, Option<&Value>)> =
            pods.before.iter().map(|&pod| (pod, after.remove(&uid(pod)))).collect();
        let mut successors: Vec<&Value> = after.into_values().collect();
        successors.sort_by_key(|pod| text_of(&pod["metadata"]["creationTimestamp"]));
        let goes_for_good =
            |pod: &Value| self.deleted.get(&uid(pod)).into_iter().flatten().any(|it| FOR_GOOD.contains(&it.code()));
        before.sort_by_key(|(pod, _)| goes_for_good(pod));
        let mut groups = BTreeMap::<(Fate, Vec<String>), Group>::new();
        for (pod, stayed) in before {
            let (fate, fields) = match stayed {
                Some(later) => self.in_place(pod, later, pods),
                None => successors
                    .pop()
                    .map_or((Fate::Deleted, Vec::new()), |new| (Fate::Recreated, pods.differences(pod, new))),
            };
            let why = self.deleted.get(&uid(pod)).or(self.restarted.get(&uid(pod))).and_then(Option::as_ref);
            let reason = why.map(|reason| reason.message.clone()).unwrap_or_default();
            let group =
                groups.entry((fate, fields.clone())).or_insert(Group { fate, pods: Vec::new(), fields, reason });
            group.pods.push(text_of(&pod["metadata"]["name"]).to_owned());
        }
        (groups.into_values().collect(), successors.len())
    }

    fn in_place(&self, pod: &Value, later: &Value, pods: &Pods<'_>) -> (Fate, Vec<String>) {
        let mut fields = pods.differences(pod, later);
        let [old, new] = [pod, later].map(|it| json!({"spec": it["spec"]}));
        let of_spec = changes::between(&old, &new).into_iter().filter(|it| it.field != "spec.nodeName");
        fields.extend(of_spec.map(|change| change.to_string()));
        fields.sort();
        fields.dedup();
        let is_restarted = self.restarted.contains_key(text_of(&pod["metadata"]["uid"]));
        let fate = match () {
            () if is_restarted => Fate::RestartedInPlace,
            () if fields.is_empty() => Fate::Untouched,
            () => Fate::UpdatedInPlace,
        };
        (fate, fields)
    }
}

impl Pods<'_> {
    /// Between the templates of two pods' revisions.
    fn differences(&self, pod: &Value, other: &Value) -> Vec<String> {
        let template = |pod: &Value| {
            let labels = &pod["metadata"]["labels"];
            let label = labels["controller-revision-hash"].as_str().or(labels["pod-template-hash"].as_str())?;
            let mut template = Value::clone(self.templates.get(label.rsplit('-').next()?)?);
            let own = json!({"pod-template-hash": null, "apps.kruise.io/controller-revision-hash": null});
            json_patch::merge(&mut template, &json!({"$patch": null, "metadata": {"labels": own}}));
            Some(template)
        };
        let both = template(pod).zip(template(other)).filter(|(old, new)| old != new);
        let changes = both.map(|(old, new)| changes::between(&changes::as_stored(&old), &changes::as_stored(&new)));
        changes.into_iter().flatten().map(|change| change.to_string()).collect()
    }
}
