//! A StatefulSet's pods: the rollout that they make, and new ones.

use std::collections::BTreeSet;

use podplan_planner::{
    Code, Verdict,
    rollout::{Decision, Limits, RollingUpdate, Slots, keep_within},
};

use super::{StatefulSet, claims, retention};
use crate::{
    Result,
    plan::{After, Draft, Planning, Write, set_at},
    resources::POD,
    workload::{
        census,
        fleet::{
            Fleet, Vacancy,
            creation::{begin_life, charge_claims, mount_claims},
        },
        ordinals::ordinal_of,
        revisions::Template,
    },
};

const NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
const INDEX_LABEL: &str = "apps.kubernetes.io/pod-index";

pub fn lower<'a>(set: &StatefulSet<'_, 'a>, plan: &mut Planning<'a>) -> Result<RollingUpdate<'a>> {
    let (spec, fleet, slots) = (set.spec, &set.fleet, slots(set));
    let limits = Limits {
        replicas: spec.replicas,
        partition: partition(set, &slots, plan),
        max_surge: 0,
        max_unavailable: spec.update.max_unavailable,
    };
    let mut rollout = RollingUpdate {
        limits,
        pace: fleet.pace(spec.update.pace, plan),
        max_starting: spec.max_starting,
        ordering: spec.update.ordering.clone().unwrap_or_default(),
        recorded_census: census::recorded(fleet.object, &fleet.revisions.update.name),
        slots: Some(spec.slots()),
        ..RollingUpdate::default()
    };
    fleet.lower_into(&mut rollout, &slots, plan)?;
    rollout.refused_slots = refused(set, &slots, plan);
    spec.trust.restrain(fleet, &mut rollout);
    Ok(rollout)
}

/// Of each member. Those that are not wanted follow the others, in the order of their ordinals.
fn slots(set: &StatefulSet<'_, '_>) -> Vec<u32> {
    let (replicas, names) =
        (set.spec.replicas, set.fleet.members.pods.iter().map(|member| member.pod.meta.name.as_str()));
    let slot = |name: &str| set.ordinals.slot_of(name).filter(|&slot| slot < replicas);
    names.map(|name| slot(name).unwrap_or_else(|| replicas.saturating_add(ordinal_of(name).unwrap_or(0)))).collect()
}

fn partition(set: &StatefulSet<'_, '_>, slots: &[u32], plan: &Planning<'_>) -> u32 {
    let (replicas, hash) = (set.spec.replicas, set.fleet.revisions.update.hash());
    let updated =
        set.fleet.members.pods.iter().zip(slots).filter(|(member, _)| member.is_active && member.hash == hash);
    match set.fleet.step_partition(replicas, plan) {
        None => set.spec.update.partition,
        Some(kept) if set.spec.slots() == Slots::Unordered => kept,
        Some(kept) => keep_within(kept, replicas, updated.map(|(_, &slot)| slot)),
    }
}

/// The empty slots whose pod cannot be made now, as far as one plan could fill them.
fn refused(set: &StatefulSet<'_, '_>, slots: &[u32], plan: &mut Planning<'_>) -> BTreeSet<u32> {
    let (filled, namespace) = (BTreeSet::from_iter(slots.iter().copied()), &set.fleet.object.meta.namespace);
    let (mut refused, mut taken, mut doomed, mut fillable) =
        (BTreeSet::new(), Vec::new(), Vec::new(), plan.room().max(1));
    for slot in (0..set.spec.replicas).filter(|slot| !filled.contains(slot)) {
        let name = set.pod_name(set.ordinals.ordinal_in(slot));
        let failure = plan.failures.refusal_of(POD.kind, namespace, &name);
        if plan.objects.pod(namespace, &name).is_some() || failure.is_some_and(|failure| failure.is_name_taken()) {
            taken.push(format!("a pod that is not this set's is named {name}"));
        } else if let Some(claim) = set.claims.of(&name).iter().find(|claim| retention::is_doomed(claim.object, &name))
        {
            doomed.push(format!("the claim {} is being deleted", claim.object.meta.name));
        } else if failure.is_none() {
            fillable -= 1;
            if fillable == 0 || plan.allowance.go_on().is_err() {
                // The slots beyond are not known to be free, so the decision must not reach them.
                break;
            }
            continue;
        }
        refused.insert(slot);
    }
    Fleet::explain_refused(Code::NameTaken, Verdict::Stuck, &taken, plan);
    Fleet::explain_refused(Code::ClaimPending, Verdict::Progressing, &doomed, plan);
    refused
}

pub fn fill(
    set: &StatefulSet<'_, '_>,
    slot: u32,
    template: &Template,
    mut after: Vec<After>,
    plan: &mut Planning<'_>,
) -> Result<Vacancy> {
    let (spec, ordinal) = (set.spec, set.ordinals.ordinal_in(slot));
    charge_claims(&spec.claim_templates, template, plan)?;
    let name = set.pod_name(ordinal);
    let mut pod = set.fleet.new_pod(&name, template, &[], plan);
    set_at(&mut pod, &["metadata", "labels", NAME_LABEL], name.as_str());
    set_at(&mut pod, &["metadata", "labels", INDEX_LABEL], ordinal.to_string());
    set_at(&mut pod, &["spec", "hostname"], name.as_str());
    if !spec.service_name.is_empty() {
        set_at(&mut pod, &["spec", "subdomain"], spec.service_name);
    }
    begin_life(&spec.hooks, &mut pod, plan);
    mount_claims(&mut pod, &name, &spec.claim_templates);
    after.extend(claims::create(set, &name, &after, plan));
    Ok(Vacancy { pod, after })
}

/// Gives a pending pod the claims that it lacks, and any pod the label by which a Service selects it.
pub fn mend(set: &StatefulSet<'_, '_>, decision: &Decision, plan: &mut Planning<'_>) -> Result<()> {
    let taken = BTreeSet::from_iter(decision.steps.iter().map(|step| step.pod));
    for (index, member) in set.fleet.members.pods.iter().enumerate() {
        let (pod, name) = (member.pod, member.pod.meta.name.as_str());
        if !member.is_active || member.is_orphan || taken.contains(&index) {
            continue;
        }
        if pod.status.phase == "Pending" && set.ordinals.slot_of(name).is_some_and(|slot| slot < set.spec.replicas) {
            charge_claims(&set.spec.claim_templates, &set.fleet.revisions.update, plan)?;
            claims::create(set, name, &[], plan);
        }
        if pod.meta.labels.get(NAME_LABEL) != Some(name) && !plan.is_full() {
            let mut draft = Draft::of_pod(pod)?;
            draft.set_label(NAME_LABEL, name);
            plan.patch(&mut draft, Write::housekeeping(Code::Bookkeeping, "label the pod with its name"));
        }
    }
    Ok(())
}
