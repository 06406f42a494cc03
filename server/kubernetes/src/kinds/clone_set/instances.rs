//! What becomes of the claims of a pod that goes, where claims are reused.
//!
//! Pods alone cannot tell a scale-in from the end of a surge, nor a lost pod's claims from spare ones. So the CloneSet
//! records that, before any pod is deleted.

use std::collections::{BTreeMap, BTreeSet};

use podplan_planner::{
    Code,
    rollout::{Action, Decision, Step},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{CloneSet, claims::instance_id};
use crate::{
    Result,
    plan::{After, Draft, Planning, Write},
    workload::{fleet::Member, hooks::State},
};

const ANNOTATION: &str = "podplan.state/instances";
/// The longest list of ids. Three of them fit into an object's annotations.
pub const MOST_IDS: usize = 5_000;

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Instances {
    /// The pods that the user has asked for and not yet given up. Beyond `spec.replicas`, that many claims may go.
    replicas: u32,
    /// Pods that are about to be deleted with their claims.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    leaving: BTreeSet<String>,
    /// Pods that have been, and whose claims are still there.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    discarded: BTreeSet<String>,
    /// Claims that no lost pod waits for, the most recently used first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    spare: Vec<String>,
}

fn is_tracked(set: &CloneSet<'_, '_>) -> bool {
    set.spec.reuses_claims && !set.claims.is_empty()
}

impl Instances {
    /// The record, brought up to date with the pods and the claims. A damaged one is as good as none.
    pub fn read(set: &CloneSet<'_, '_>) -> Result<Self> {
        if !is_tracked(set) {
            return Ok(Self::default());
        }
        let stored = set.object.meta.annotations.get(ANNOTATION).and_then(|text| serde_json::from_str(text).ok());
        let mut record =
            stored.map_or_else(|| evident_replicas(set).map(|replicas| Self { replicas, ..Self::default() }), Ok)?;
        let active: BTreeSet<&str> = set.members.active().map(|member| instance_id(&member.pod.meta)).collect();
        for id in std::mem::take(&mut record.leaving).into_iter().filter(|id| !active.contains(id.as_str())) {
            record.replicas = record.replicas.saturating_sub(1);
            record.discarded.insert(id);
        }
        let is_orphan = |id: &String| !active.contains(id.as_str()) && set.claims.is_intact(id);
        record.discarded.retain(is_orphan);
        record.spare.retain(is_orphan);
        // A scale-in is over once no pod is left to remove, even if lost pods have made it take fewer claims.
        let replicas = set.spec.update.limits.replicas;
        record.replicas = if active.len() <= replicas as usize { replicas } else { record.replicas.max(replicas) };
        Ok(record)
    }

    /// Settles the fate of the claims of each pod that the decision deletes, and of those that no pod needs.
    pub fn assign(&mut self, set: &CloneSet<'_, '_>, decision: &Decision, plan: &Planning<'_>) {
        if !is_tracked(set) {
            return;
        }
        let is_deleted = |step: &&Step| {
            step.action == Action::Delete && !set.spec.hooks.pre_delete.holds(set.members.pods[step.pod].pod)
        };
        let mut deleted: Vec<(&Member<'_>, Code)> =
            decision.steps.iter().filter(is_deleted).map(|step| (&set.members.pods[step.pod], step.code)).collect();
        // Named pods count towards a scale-in first.
        deleted.sort_by_key(|(member, _)| !set.spec.names(member.pod));
        let (mut owed, mut spare) = (self.replicas.saturating_sub(decision.counts.replicas), Vec::new());
        for (member, code) in deleted {
            let is_surplus = code == Code::ScaleIn || (member.state == State::PreparingDelete && !member.is_marked);
            let id = instance_id(&member.pod.meta).to_owned();
            if set.spec.names(member.pod) || (is_surplus && owed > 0) {
                owed = owed.saturating_sub(1);
                self.leaving.insert(id);
            } else if set.claims.is_intact(&id) {
                spare.push(id);
            }
        }
        let staying = set.members.active().filter(|it| !it.is_marked && it.state != State::PreparingDelete).count();
        if decision.is_empty() && staying >= decision.counts.replicas as usize {
            let known: BTreeSet<&str> = self.spare.iter().chain(&self.discarded).map(String::as_str).collect();
            let unneeded = set.claims.orphans(set, plan).into_iter().filter(|orphan| !known.contains(orphan.id));
            spare.extend(unneeded.map(|it| it.id.to_owned()).take(MOST_IDS.saturating_sub(self.spare.len())));
        }
        self.spare.splice(..0, spare);
        self.spare.truncate(MOST_IDS);
    }

    /// Whether these claims are to be deleted, with their pod or after it.
    pub fn discards(&self, id: &str) -> bool {
        self.leaving.contains(id) || self.discarded.contains(id)
    }

    /// The place of each spare id in the order in which new pods take them.
    pub fn spares(&self) -> BTreeMap<&str, usize> {
        self.spare.iter().map(String::as_str).zip(0..).collect()
    }

    /// Writes the record, unless the pods say as much. Deletions and a surge come after this.
    pub fn store(&self, set: &CloneSet<'_, '_>, draft: &mut Draft, plan: &mut Planning<'_>) -> Result<After> {
        let replicas = set.spec.update.limits.replicas;
        let is_plain = self.leaving.is_empty() && self.discarded.is_empty() && self.spare.is_empty();
        let is_uniform = set.members.running_revisions() <= 1 && !may_surge(set);
        let is_evident = is_plain && self.replicas == replicas && is_uniform;
        if !is_tracked(set) || (is_evident && evident_replicas(set)? <= replicas) {
            draft.remove_annotation(ANNOTATION);
            plan.patch(draft, Write::housekeeping(Code::Bookkeeping, "every claim has its pod"));
            return Ok(After::Nothing);
        }
        draft.set_annotation(ANNOTATION, &json!(self).to_string());
        Ok(plan.patch(draft, Write::housekeeping(Code::Bookkeeping, "record which claims stay")))
    }
}

/// Whether pods may be added beyond the replicas, which would later look like a scale-in.
fn may_surge(set: &CloneSet<'_, '_>) -> bool {
    set.spec.update.limits.max_surge > 0 || set.spec.replaces_draining || set.fleet.may_have_surplus()
}

/// The replicas that the set surely had, by its pods and its status.
fn evident_replicas(set: &CloneSet<'_, '_>) -> Result<u32> {
    let mut by_revision: BTreeMap<&str, u32> = BTreeMap::new();
    // A pod that is on its way out may have its replacement already.
    let is_going = |member: &Member<'_>| member.is_marked || member.state == State::PreparingDelete;
    for member in set.members.active().filter(|member| !(may_surge(set) && is_going(member))) {
        *by_revision.entry(member.hash).or_default() += 1;
    }
    let largest = by_revision.into_values().max().unwrap_or(0);
    let Some(expected) = set.object.root()?.get("status.expectedUpdatedReplicas").count()? else { return Ok(largest) };
    let most = if may_surge(set) { expected.saturating_add(set.spec.update.limits.partition) } else { u32::MAX };
    Ok(largest.min(most).max(expected))
}
