//! The retention policy. No plan deletes a claim: it gives it an owner, and the garbage collector does the rest.

use std::collections::BTreeSet;

use podplan_planner::{
    Code, as_count,
    rollout::{Action, Decision},
};
use serde_json::{Value, json};

use super::StatefulSet;
use crate::{
    Result,
    input::{Object, OwnerReference, Pod},
    plan::{After, Draft, Planning, Write},
    resources::{CLAIM, POD},
    workload::{
        fleet::{Fleet, Member},
        ordinals::{Ordinals, ordinal_of},
    },
};

/// The most replicas since the set last had no surplus pod.
const SCALED_FROM: &str = "podplan.state/scaled-from";

#[derive(Clone, Copy)]
enum Owner<'p> {
    Nobody,
    Set,
    Pod(&'p Pod<'p>),
}

/// The end of the slots that a scale-in may have given up. A pod beyond it is surplus only because lower ordinals have
/// become wanted, and keeps its claims.
pub fn scaled_from(fleet: &Fleet<'_, '_>, ordinals: &Ordinals, replicas: u32) -> u32 {
    let pods = &fleet.members.pods;
    if !pods.iter().any(|member| ordinals.slot_of(&member.pod.meta.name) >= Some(replicas)) {
        return replicas;
    }
    let recorded = fleet.object.meta.annotations.get(SCALED_FROM).and_then(|text| text.parse().ok());
    recorded.unwrap_or(as_count(pods.len())).max(replicas)
}

/// Pods are made only after this, so that a later scale-in finds their slots on record.
pub fn record(set: &StatefulSet<'_, '_>, draft: &mut Draft, plan: &mut Planning<'_>) -> After {
    if set.spec.claims.goes_with_scale_in {
        draft.set_annotation(SCALED_FROM, &set.scaled_from.to_string());
    } else if set.spec.trust.may_remove {
        draft.remove_annotation(SCALED_FROM);
    }
    plan.patch(draft, Write::housekeeping(Code::Bookkeeping, "record the replicas, for whenScaled"))
}

/// It is no controller reference, as in OpenKruise.
pub fn reference_to(set: &Object<'_>) -> Value {
    json!({"apiVersion": &*set.api_version, "kind": &*set.kind, "name": &*set.meta.name, "uid": &*set.meta.uid})
}

fn is_to_pod(reference: &OwnerReference<'_>, pod: &str) -> bool {
    reference.kind == POD.kind && reference.name == pod
}

/// Whether a claim is going or will go, so that a new pod of this name would lose it.
pub fn is_doomed(claim: &Object<'_>, pod: &str) -> bool {
    claim.meta.is_terminating() || claim.meta.owner_references.iter().any(|reference| is_to_pod(reference, pod))
}

pub fn tend_before_deleting(
    set: &StatefulSet<'_, '_>,
    member: &Member<'_>,
    plan: &mut Planning<'_>,
) -> Result<Vec<After>> {
    if set.spec.trust.may_remove { tend(set, &member.pod.meta.name, Some(member.pod), plan) } else { Ok(Vec::new()) }
}

/// Sees to the claims of every ordinal whose pod the decision does not delete.
pub fn tend_others(set: &StatefulSet<'_, '_>, decision: &Decision, plan: &mut Planning<'_>) -> Result<()> {
    let deleted = decision.steps.iter().filter(|step| step.action == Action::Delete);
    let deleted: BTreeSet<u32> =
        deleted.filter_map(|step| ordinal_of(&set.fleet.members.pods[step.pod].pod.meta.name)).collect();
    let policy = set.spec.claims;
    for (ordinal, claims) in set.claims.0.iter().filter(|(ordinal, _)| !deleted.contains(ordinal)) {
        if policy.goes_with_set
            || policy.goes_with_scale_in
            || claims.iter().any(|it| !it.object.meta.owner_references.is_empty())
        {
            let name = set.pod_name(*ordinal);
            match plan.objects.pod(&set.fleet.object.meta.namespace, &name) {
                Some(pod) if !pod.meta.is_owned_by(set.fleet.object) => {}
                pod => drop(tend(set, &name, pod, plan)?),
            }
        }
    }
    Ok(())
}

fn tend(set: &StatefulSet<'_, '_>, name: &str, pod: Option<&Pod<'_>>, plan: &mut Planning<'_>) -> Result<Vec<After>> {
    let (policy, object, slot) = (set.spec.claims, set.fleet.object, set.ordinals.slot_of(name));
    let mut written = Vec::new();
    for claim in set.claims.of(name).iter().filter(|claim| !claim.is_foreign).map(|claim| claim.object) {
        let is_concerned =
            pod.is_some() || slot.is_some_and(|slot| slot < set.spec.replicas) || claim.meta.is_owned_by(object);
        let owner = match pod {
            _ if claim.meta.is_terminating() => continue,
            None if policy.goes_with_scale_in && is_doomed(claim, name) => continue,
            // An ordinal that is reserved, or below the start, has not been scaled in.
            Some(pod)
                if policy.goes_with_scale_in
                    && slot.is_some_and(|slot| (set.spec.replicas..set.scaled_from).contains(&slot)) =>
            {
                Owner::Pod(pod)
            }
            _ if policy.goes_with_set && is_concerned => Owner::Set,
            _ => Owner::Nobody,
        };
        written.push(give(claim, owner, (object, name), plan)?);
    }
    Ok(written)
}

/// Leaves the references to other objects than the set and the pod as they are.
fn give(
    claim: &Object<'_>,
    owner: Owner<'_>,
    (set, pod): (&Object<'_>, &str),
    plan: &mut Planning<'_>,
) -> Result<After> {
    let is_ours = |reference: &OwnerReference<'_>| reference.points_at(set) || is_to_pod(reference, pod);
    let mut ours = claim.meta.owner_references.iter().filter(|reference| is_ours(reference));
    let (wanted, why) = match (owner, ours.next(), ours.next()) {
        (Owner::Nobody, None, _) => return Ok(After::Nothing),
        (Owner::Set, Some(only), None) if only.points_at(set) => return Ok(After::Nothing),
        (Owner::Pod(pod), Some(only), None) if only.kind == POD.kind && only.uid == pod.meta.uid => {
            return Ok(After::Nothing);
        }
        _ if plan.is_full() => return Ok(After::Withheld),
        (Owner::Nobody, ..) => (None, "the claim is retained"),
        (Owner::Set, ..) => (Some(reference_to(set)), "whenDeleted is Delete, so the claim goes with the StatefulSet"),
        (Owner::Pod(pod), ..) => (
            Some(
                json!({"apiVersion": POD.api_version, "kind": POD.kind, "name": &*pod.meta.name, "uid": &*pod.meta.uid}),
            ),
            "whenScaled is Delete, so the claim goes with its pod",
        ),
    };
    let mut draft = Draft::of(&CLAIM, claim)?;
    let stored =
        draft.body["metadata"]["ownerReferences"].as_array().into_iter().flatten().zip(&*claim.meta.owner_references);
    let references: Vec<Value> =
        stored.filter(|(_, it)| !is_ours(it)).map(|(other, _)| other.clone()).chain(wanted).collect();
    draft.set(&["metadata", "ownerReferences"], Some(references).filter(|all| !all.is_empty()));
    Ok(plan.patch(&mut draft, Write::housekeeping(Code::ClaimRetention, why)))
}
