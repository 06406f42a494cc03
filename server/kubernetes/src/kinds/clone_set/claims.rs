//! Volume claims, which belong to a pod through its instance id.

use std::collections::{BTreeMap, BTreeSet};

use podplan_planner::{Code, Time};
use serde_json::{Value, json};

use super::{
    CloneSet,
    claim_change::{self, ClaimChange},
    instances::Instances,
};
use crate::{
    Result,
    input::{Meta, Object, Pod},
    plan::{After, Draft, Planning, Write, set_at},
    resources::{CLAIM, POD},
    workload::fleet::creation::{claim_name, new_claim},
};

pub const INSTANCE_LABEL: &str = "apps.kruise.io/cloneset-instance-id";
/// A claim this young with no pod is one whose pod has yet to be created.
const AWAITS_POD_SECONDS: i64 = 60;

/// The set's claims by instance id.
#[derive(Debug)]
pub struct Claims<'a>(BTreeMap<&'a str, Vec<&'a Object<'a>>>);

/// An id that has claims, and no active pod.
#[derive(Clone, Copy, Debug)]
pub struct Orphan<'a> {
    pub id: &'a str,
    /// Its pod, if that still exists.
    pub pod: Option<&'a Pod<'a>>,
}

pub fn instance_id<'m>(meta: &'m Meta<'_>) -> &'m str {
    meta.labels.get(INSTANCE_LABEL).unwrap_or_default()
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

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The claims of this id that are not being deleted.
    pub fn of(&self, id: &str) -> impl Iterator<Item = &'a Object<'a>> + use<'_, 'a> {
        self.0.get(id).into_iter().flatten().copied().filter(|claim| !claim.meta.is_terminating())
    }

    pub fn is_intact(&self, id: &str) -> bool {
        self.of(id).next().is_some()
    }

    pub fn orphans(&self, set: &CloneSet<'_, 'a>, plan: &Planning<'a>) -> Vec<Orphan<'a>> {
        let orphan =
            |&id: &&'a str| Orphan { id, pod: plan.objects.pod(&set.object.meta.namespace, &set.pod_name(id)) };
        let intact = self.0.keys().filter(|id| self.is_intact(id));
        intact.map(orphan).filter(|orphan| orphan.pod.is_none_or(|pod| !pod.is_active())).collect()
    }

    /// The orphans that a new pod may take.
    pub fn reusable(&self, set: &CloneSet<'_, 'a>, instances: &Instances, plan: &Planning<'a>) -> Vec<Orphan<'a>> {
        let mut orphans = self.orphans(set, plan);
        orphans.retain(|orphan| {
            if set.spec.reuses_claims {
                return !orphan.is_discarded(set, instances);
            }
            let is_new = |claim: &&Object<'_>| !claim.meta.is_terminating() && is_unused(claim, plan.now);
            orphan.pod.is_none() && self.0[orphan.id].iter().all(is_new)
        });
        orphans
    }

    /// Whether a claim of this id is still being deleted, so that its successor cannot be created.
    pub fn is_in_the_way(&self, id: &str) -> bool {
        self.0.get(id).is_some_and(|claims| claims.iter().any(|claim| claim.meta.is_terminating()))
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
            let labels = set.spec.match_labels.iter().copied().chain([(INSTANCE_LABEL, id)]);
            let mut claim = new_claim(&meta.namespace, &name, template, labels);
            set_at(&mut claim, &["metadata", "ownerReferences"], vec![set.object.controller_reference()]);
            set_at(
                &mut claim,
                &["metadata", "annotations", claim_change::MADE_FROM],
                claim_change::digest_of(template),
            );
            let write =
                Write::new(Code::ClaimCreated, format!("for the new pod {pod_name}")).after(after.iter().copied());
            created.push(plan.create(&CLAIM, claim, write));
        }
        created
    }

    /// After its pod and never before: a claim whose pod then stays would be lost at that pod's next restart.
    pub fn delete(&self, id: &str, pod_deleted: After, plan: &mut Planning<'_>) {
        for claim in self.of(id) {
            plan.delete(
                &CLAIM,
                &claim.meta,
                Write::new(Code::ClaimRemoved, "its pod is removed for good").after([pod_deleted]),
            );
        }
    }

    /// Deletes those that `recreate-on-claim-change` replaces.
    pub fn delete_outdated(&self, id: &str, change: &ClaimChange<'_>, pod_deleted: After, plan: &mut Planning<'_>) {
        for claim in self.of(id).filter(|claim| change.outdates(claim)) {
            let write = Write::new(Code::ClaimRemoved, "its template has changed, and recreate-on-claim-change is set");
            plan.delete(&CLAIM, &claim.meta, write.after([pod_deleted]));
        }
    }

    /// Removes the claims that no pod will use again.
    pub fn tidy(
        &self,
        set: &CloneSet<'_, 'a>,
        instances: &Instances,
        used_ids: &BTreeSet<String>,
        plan: &mut Planning<'a>,
    ) -> Result<()> {
        let (spares, change) = (instances.spares(), ClaimChange::of(set));
        for orphan in self.orphans(set, plan) {
            match orphan.pod {
                // A plan was cut short between a pod and its claims.
                _ if orphan.is_discarded(set, instances) && set.spec.reuses_claims => {
                    self.delete(orphan.id, After::Nothing, plan)
                }
                _ if spares.contains_key(orphan.id) => self.delete_outdated(orphan.id, &change, After::Nothing, plan),
                _ if set.spec.reuses_claims || used_ids.contains(orphan.id) => {}
                Some(pod) => self.hand_to_pod(orphan.id, pod, plan)?,
                None => self.delete(orphan.id, After::Nothing, plan),
            }
        }
        change.warn_of_claims_in_use(plan);
        Ok(())
    }

    /// The garbage collector then deletes them with the pod, whose files stay readable until it goes.
    fn hand_to_pod(&self, id: &str, pod: &Pod<'_>, plan: &mut Planning<'_>) -> Result<()> {
        let owner: Value =
            json!({"apiVersion": POD.api_version, "kind": POD.kind, "name": &*pod.meta.name, "uid": &*pod.meta.uid});
        for claim in self.of(id) {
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

impl Orphan<'_> {
    /// Whether its pod went because someone asked for that, and not for an update or by accident.
    fn is_discarded(&self, set: &CloneSet<'_, '_>, instances: &Instances) -> bool {
        instances.discards(self.id) || self.pod.is_some_and(|pod| pod.meta.is_terminating() && set.spec.names(pod))
    }
}

fn is_unused(claim: &Object<'_>, now: Time) -> bool {
    let is_young =
        claim.meta.creation_timestamp.0.is_some_and(|created| now.seconds_since(created) < AWAITS_POD_SECONDS);
    is_young || claim.value().is_ok_and(|claim| claim["status"]["phase"] == "Pending")
}
