//! Volume claims, which belong to a pod through its instance id.

use std::collections::{BTreeMap, BTreeSet};

use podplan_planner::{Code, Time, rollout::Decision};
use serde_json::{Value, json};

use super::{CloneSet, hooks::State, steps::FOR_UPDATE};
use crate::{
    Result,
    input::{Meta, Object, Pod},
    kinds::{CLAIM, POD},
    plan::{After, Draft, Planning, Write, set_at},
    shared::keys::DELETE_LABEL,
};

pub const INSTANCE_LABEL: &str = "apps.kruise.io/cloneset-instance-id";
/// A claim this young with no pod is one whose pod has yet to be created.
const AWAITS_POD_SECONDS: i64 = 60;

/// The set's claims by instance id.
#[derive(Debug)]
pub struct Claims<'a>(BTreeMap<&'a str, Vec<&'a Object<'a>>>);

pub fn instance_id<'m>(meta: &'m Meta<'_>) -> &'m str {
    meta.labels.get(INSTANCE_LABEL).unwrap_or_default()
}

pub fn claim_name(template: &str, pod: &str) -> String {
    format!("{template}-{pod}")
}

impl<'a> Claims<'a> {
    pub fn new(set: &Object<'_>, plan: &Planning<'a>) -> Self {
        let mut by_id: BTreeMap<&str, Vec<&Object<'_>>> = BTreeMap::new();
        for claim in
            plan.objects.in_namespace(&CLAIM, &set.meta.namespace).filter(|claim| claim.meta.is_controlled_by(set))
        {
            by_id.entry(instance_id(&claim.meta)).or_default().push(claim);
        }
        by_id.remove("");
        Self(by_id)
    }

    pub fn has(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    /// The ids whose claims are intact and whose pod is not active, each with that pod if it still exists.
    fn orphans(&self, set: &CloneSet<'_, 'a>, plan: &Planning<'a>) -> Vec<(&'a str, Option<&'a Pod<'a>>)> {
        let intact = self.0.iter().filter(|(_, claims)| claims.iter().any(|claim| !claim.meta.is_terminating()));
        let pods = intact.map(|(&id, _)| (id, plan.objects.pod(&set.object.meta.namespace, &set.pod_name(id))));
        pods.filter(|(_, pod)| pod.is_none_or(|pod| !pod.is_active())).collect()
    }

    /// The ids that new pods take before fresh ones.
    pub fn reusable(&self, set: &CloneSet<'_, 'a>, plan: &Planning<'a>) -> Vec<(&'a str, Option<&'a Pod<'a>>)> {
        let mut orphans = self.orphans(set, plan);
        orphans.retain(|&(id, pod)| {
            let claims = &self.0[id];
            let is_wanted = if set.spec.reuses_claims {
                !pod.is_some_and(|pod| was_discarded(set, pod))
            } else {
                pod.is_none() && claims.iter().all(|claim| is_unused(claim, plan.now))
            };
            is_wanted && claims.iter().all(|claim| !claim.meta.is_terminating())
        });
        orphans
    }

    /// Creates those of the pod's claims that do not exist.
    pub fn create(&self, set: &CloneSet<'_, 'a>, id: &str, after: &[After], plan: &mut Planning<'_>) -> Vec<After> {
        let (meta, pod_name) = (&set.object.meta, set.pod_name(id));
        let mut created = Vec::new();
        for &(template_name, template) in &set.spec.claim_templates {
            let name = claim_name(template_name, &pod_name);
            if plan.objects.contains(CLAIM.kind, &meta.namespace, &name) {
                continue;
            }
            if plan.is_full() {
                return vec![After::Withheld];
            }
            let owner = set.object.controller_reference();
            let mut claim =
                json!({"metadata": {"name": name, "namespace": &*meta.namespace, "ownerReferences": [owner]}});
            for path in
                [&["spec"][..], &["metadata", "labels"], &["metadata", "annotations"], &["metadata", "finalizers"]]
            {
                let given = path.iter().fold(template, |value, key| &value[key]);
                if !given.is_null() {
                    set_at(&mut claim, path, given.clone());
                }
            }
            for (key, value) in set.spec.match_labels.iter().copied().chain([(INSTANCE_LABEL, id)]) {
                set_at(&mut claim, &["metadata", "labels", key], value);
            }
            let write =
                Write::new(Code::ClaimCreated, format!("for the new pod {pod_name}")).after(after.iter().copied());
            created.push(plan.create(&CLAIM, claim, write));
        }
        created
    }

    /// After its pod and never before: a claim whose pod then stays would be lost at that pod's next restart.
    pub fn delete(&self, id: &str, pod_deleted: After, plan: &mut Planning<'_>) {
        for claim in self.0.get(id).into_iter().flatten().filter(|claim| !claim.meta.is_terminating()) {
            plan.delete(
                &CLAIM,
                &claim.meta,
                Write::new(Code::ClaimRemoved, "its pod is removed for good").after([pod_deleted]),
            );
        }
    }

    /// Removes the claims that no pod will use again.
    pub fn tidy(
        &self,
        set: &CloneSet<'_, 'a>,
        decision: &Decision,
        used_ids: &BTreeSet<String>,
        plan: &mut Planning<'a>,
    ) -> Result<()> {
        let counts = decision.counts;
        // A pod that is on its way out fills no place: the claims of one lost meanwhile are still needed.
        let staying = set.members.active().filter(|pod| !pod.is_marked && pod.state != State::PreparingDelete).count();
        let is_at_rest =
            staying >= counts.replicas as usize && counts.updated == counts.live && decision.creations.is_empty();
        for (id, pod) in self.orphans(set, plan).into_iter().filter(|(id, _)| !used_ids.contains(*id)) {
            match pod {
                // A plan was cut short between a pod and its claims.
                Some(pod) if set.spec.reuses_claims => {
                    let is_updated = super::revisions::hash_of(pod) == set.revisions.update.hash();
                    if was_discarded(set, pod) || (pod.meta.is_terminating() && is_updated && is_at_rest) {
                        self.delete(id, After::Nothing, plan);
                    }
                }
                Some(pod) => self.hand_to_pod(id, pod, plan)?,
                None if set.spec.reuses_claims => {}
                None => self.delete(id, After::Nothing, plan),
            }
        }
        Ok(())
    }

    /// The garbage collector then deletes them with the pod, whose files stay readable until it goes.
    fn hand_to_pod(&self, id: &str, pod: &Pod<'_>, plan: &mut Planning<'_>) -> Result<()> {
        let owner: Value =
            json!({"apiVersion": POD.api_version, "kind": POD.kind, "name": &*pod.meta.name, "uid": &*pod.meta.uid});
        for claim in self.0[id].iter().filter(|claim| !claim.meta.is_terminating()) {
            let mut draft = Draft::of(&CLAIM, claim)?;
            draft.set(&["metadata", "ownerReferences"], vec![owner.clone()]);
            plan.patch(
                &mut draft,
                Write::housekeeping(Code::ClaimRemoved, "claims are not reused, so it goes with its pod"),
            );
        }
        Ok(())
    }
}

/// Whether the pod is going because someone asked for that, and not for an update or by accident.
fn was_discarded(set: &CloneSet<'_, '_>, pod: &Pod<'_>) -> bool {
    let is_labelled = pod.meta.labels.get(DELETE_LABEL).is_some_and(|value| value != FOR_UPDATE);
    pod.meta.is_terminating() && (is_labelled || set.spec.pods_to_delete.contains(pod.meta.name.as_str()))
}

fn is_unused(claim: &Object<'_>, now: Time) -> bool {
    let is_young =
        claim.meta.creation_timestamp.0.is_some_and(|created| now.seconds_since(created) < AWAITS_POD_SECONDS);
    is_young || claim.value().is_ok_and(|claim| claim["status"]["phase"] == "Pending")
}
