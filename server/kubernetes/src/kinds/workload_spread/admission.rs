//! Placing the pods being admitted, with one reservation write for each spread.

use std::collections::{BTreeMap, BTreeSet};

use podplan_planner::{
    Code, Reason, Time, count_of,
    names::digest,
    spread::{Placement, Placer, place_by_rank},
};

use super::{charges, mutation, ownership::Ownership, roster::Roster, status, target};
use crate::{
    Admission, Admitted, Finding, Invalid, Name, Result,
    input::{Object, Pod},
    plan::{After, Draft, Listing, Planning, Write, json_patch, set_at},
    resources::{DEPLOYMENT, REPLICA_SET, WORKLOAD_SPREAD},
    workload::{
        layout::{
            ledger::{DELETION_SECONDS, Entry, Ledger, RESERVATION_SECONDS},
            membership,
            spec::{self, Spread},
        },
        ordinals::Ordinals,
        owners::{self, Reference},
        switches,
    },
};

type Spreads<'a> = BTreeMap<Reference<'a>, &'a Object<'a>>;

/// Places each pod by the WorkloadSpread that its owners lead to, or by `only` that one.
pub fn admit<'a>(
    only: Option<&'a Object<'a>>,
    pods: &[Admission<'_>],
    plan: &mut Planning<'a>,
) -> Result<Vec<Admitted>> {
    let mut results = vec![Admitted::default(); pods.len()];
    let mut namespaces: BTreeMap<&str, Spreads<'a>> = BTreeMap::new();
    let mut batches: BTreeMap<Name, (&'a Object<'a>, Vec<usize>)> = BTreeMap::new();
    for (index, Admission { pod, .. }) in pods.iter().enumerate() {
        switches::warn_of_pod(pod, plan)?;
        let namespace = pod.meta.namespace.as_str();
        let spreads = namespaces.entry(namespace).or_insert_with(|| spreads_in(namespace, only, plan));
        charges::charge_search(spreads.len(), plan.allowance)?;
        let owning = owning(pod, spreads, plan);
        owning.iter().try_for_each(|spread| charges::charge_filter(spread, pod))?;
        match owning.iter().find(|spread| selects(spread, pod)) {
            Some(spread) => batches.entry(spread.name()).or_insert((spread, Vec::new())).1.push(index),
            None => results[index].findings = spreads.iter().map(|entry| passed_over(pod, entry, &owning)).collect(),
        }
        results[index].charge(1, plan.allowance)?;
    }
    for (name, (spread, indexes)) in batches {
        let batch: Vec<_> = indexes.iter().map(|&index| &pods[index]).collect();
        let placed = admit_batch(spread, &batch, plan).or_else(|invalid| {
            let is_its_own = spread.is_stored() && invalid.object.as_deref() == Some(&name);
            let outcome = if is_its_own { unplaced(&name, &invalid, plan) } else { broken(&name, &invalid) };
            outcome.charge(batch.len(), plan.allowance).map(|()| vec![outcome; batch.len()])
        })?;
        for (index, result) in indexes.into_iter().zip(placed) {
            results[index] = result;
        }
    }
    Ok(results)
}

fn spreads_in<'a>(namespace: &str, only: Option<&'a Object<'a>>, plan: &mut Planning<'a>) -> Spreads<'a> {
    if only.is_none() && !plan.require_leniently(Listing::of(&WORKLOAD_SPREAD, namespace)) {
        return Spreads::new();
    }
    for spread in plan.objects.in_namespace(&WORKLOAD_SPREAD, namespace) {
        if let Err(invalid) = spec::target_of(spread) {
            plan.warn(Code::ObjectInvalid, invalid.to_string());
        }
    }
    if let Err(invalid) = plan.objects.check_readable(WORKLOAD_SPREAD.group(), WORKLOAD_SPREAD.kind, namespace, "") {
        plan.warn(Code::ObjectInvalid, invalid.to_string());
    }
    let mut spreads = spec::by_target(plan.objects, namespace);
    spreads.retain(|_, spread| only.is_none_or(|only| std::ptr::eq(only, *spread)));
    spreads
}

/// The spreads of the pod's owners, the nearest first. Only owners that could lead to a spread are asked for.
fn owning<'a>(pod: &Pod<'_>, spreads: &Spreads<'a>, plan: &mut Planning<'a>) -> Vec<&'a Object<'a>> {
    if !pod.is_active() {
        return Vec::new();
    }
    let has_custom = spreads.keys().any(|target| target.is_custom());
    let has_deployment = spreads.keys().any(|target| target.is(&DEPLOYMENT));
    let spread_of = |owner: Reference<'_>| spreads.iter().find(|(target, _)| **target == owner).map(|(_, s)| *s);
    let chain = owners::chain(&pod.meta, plan.objects, |owner| {
        let reference = Reference::of(owner);
        let is_between = |plan: &mut Planning<'_>| {
            let custom_kinds = owners::custom_kinds(plan).unwrap_or_default();
            custom_kinds.iter().flat_map(|custom| &custom.between).any(|(_, kind)| kind == reference.kind)
        };
        spread_of(reference).is_none()
            && ((has_deployment && reference.is(&REPLICA_SET)) || (has_custom && is_between(plan)))
            && plan.require_leniently(
                owners::listing(&owner.api_version, &owner.kind, &pod.meta.namespace).named(&owner.name),
            )
    });
    chain.into_iter().filter_map(spread_of).collect()
}

/// A filter that cannot be read selects the pod, which is then told of the fault.
fn selects(spread: &Object<'_>, pod: &Pod<'_>) -> bool {
    spec::filter_of(spread).map_or(true, |filter| filter.matches(&pod.meta.labels))
}

/// Of another workload's spread only the target is read.
fn passed_over(pod: &Pod<'_>, (target, spread): (&Reference<'_>, &&Object<'_>), owning: &[&Object<'_>]) -> Finding {
    let own = owning.iter().find(|own| own.meta.name == spread.meta.name);
    let filter = own.and_then(|own| spec::filter_of(own).ok()).unwrap_or_default();
    let reason = match filter.first_unmet(&pod.meta.labels) {
        _ if !pod.is_active() => Reason::new(Code::PodInactive, "the pod is terminating or has finished"),
        Some(unmet) => Reason::new(Code::SelectorMismatch, format!("its targetFilter needs the label {unmet}")),
        None => Reason::new(Code::NotTargeted, format!("the pod does not belong to {target}")),
    };
    Finding::new(&spread.name(), false, reason)
}

fn refused(spread: &Name, reason: Reason) -> Admitted {
    Admitted { patch: Vec::new(), findings: vec![Finding::new(spread, false, reason.clone())], refusal: Some(reason) }
}

fn broken(spread: &Name, invalid: &Invalid) -> Admitted {
    refused(spread, Reason::new(Code::SourceInvalid, invalid.to_string()))
}

/// A mistake that got stored must not stop lost pods from being replaced.
fn unplaced(spread: &Name, invalid: &Invalid, plan: &mut Planning<'_>) -> Admitted {
    let reason = Reason::new(Code::ObjectInvalid, format!("{invalid}; its pods are not placed"));
    plan.warn_all([reason.clone()]);
    Admitted { findings: vec![Finding::new(spread, false, reason)], ..Admitted::default() }
}

/// One result for each pod, or none while the plan lacks objects.
fn admit_batch<'a>(object: &'a Object<'a>, pods: &[&Admission<'_>], plan: &mut Planning<'a>) -> Result<Vec<Admitted>> {
    let spread = Spread::read(object).or_else(|invalid| {
        let salvaged = Spread::salvage(object).ok_or_else(|| invalid.clone())?;
        plan.warn(Code::ObjectInvalid, format!("{invalid}; pods are placed without it"));
        Ok::<_, Invalid>(salvaged)
    })?;
    plan.warn_all(spread.warnings.iter().cloned());
    charges::charge_placements(&spread, pods.len())?;
    let earlier: Vec<_> = pods.iter().map(|admission| already_admitted(&spread, &admission.pod)).collect();
    let new: Vec<_> = pods.iter().zip(&earlier).filter(|(_, earlier)| earlier.is_none()).map(|(pod, _)| *pod).collect();
    let placed = if new.is_empty() {
        Vec::new()
    } else if spread.counts_pods() {
        place_by_count(&spread, &new, plan)?
    } else {
        place_by_rule(&spread, &new, plan)?
    };
    if placed.iter().flat_map(|pod| &pod.findings).any(|finding| finding.reason.code == Code::NoSubset) {
        let message = format!("{}: no subset has room, so a pod is admitted that may run anywhere", object.name());
        plan.warn(Code::CapsTooLow, message);
    }
    let mut placed = placed.into_iter();
    Ok(earlier.into_iter().map_while(|earlier| earlier.or_else(|| placed.next())).collect())
}

fn already_admitted(spread: &Spread<'_>, pod: &Pod<'_>) -> Option<Admitted> {
    let subset = match membership::read(pod, spread) {
        Some(membership) => Some(&spread.subsets[membership.subset]),
        None if membership::is_provisional(pod) => None,
        None => return None,
    };
    // The annotation alone may have been copied from another pod.
    let value = pod.value().ok()?;
    subset.iter().try_for_each(|subset| charges::charge_mutation(spread, subset, &value)).ok()?;
    if subset.is_some_and(|subset| !mutation::is_steered(subset, &value)) {
        return None;
    }
    let reason = Reason::new(Code::AlreadyAdmitted, "the pod has been placed already");
    let finding = Finding::new(&spread.object.name(), subset.is_some(), reason);
    let subset = subset.map(|subset| subset.name.to_owned()).unwrap_or_default();
    let admitted = Admitted { findings: vec![Finding { subset, ..finding }], ..Admitted::default() };
    admitted.charge(1, spread.object.allowance()).ok().map(|()| admitted)
}

/// For a StatefulSet, and for a single subset without a cap. Nothing is reserved.
fn place_by_rule<'a>(spread: &Spread<'a>, pods: &[&Admission<'_>], plan: &mut Planning<'a>) -> Result<Vec<Admitted>> {
    let is_stateful = spread.target.is_stateful_set();
    let has_patch = spread.subsets.iter().any(|subset| subset.patch.is_set());
    let workload = if is_stateful || has_patch { target::require_object(spread, plan)? } else { None };
    let (ordinals, ownership) = (Ordinals::of(workload.filter(|_| is_stateful))?, Ownership::of(spread, workload));
    let subsets = Ledger::read(spread)?.subsets(spread, plan.now);
    let mut place = |pod: &Pod<'_>| {
        let rank = if is_stateful { ordinals.rank(&pod.meta.name) } else { Some(0) };
        let subset = rank.and_then(|rank| place_by_rank(rank, &subsets));
        let code = if is_stateful { Code::PlacedByOrdinal } else { Code::PlacedInVacancy };
        let code = if subset.is_some() { code } else { Code::NoSubset };
        let admitted = result(&ownership, pod, Placement { subset, code, is_provisional: false }, None, plan);
        admitted.charge(1, plan.allowance).map(|()| admitted)
    };
    pods.iter().map(|admission| place(&admission.pod)).collect()
}

/// Every placement is reserved, in subsets without a cap too: only the write shows that the status was current.
fn place_by_count<'a>(spread: &Spread<'a>, pods: &[&Admission<'_>], plan: &mut Planning<'a>) -> Result<Vec<Admitted>> {
    let Some(roster) = Roster::gather(spread, plan)? else { return Ok(Vec::new()) };
    let mut ledger = Ledger::read(spread)?;
    let keys = reservation_keys(spread, pods, &roster, &ledger);
    // A pod that is admitted again gives its place back first.
    let earlier: Vec<_> = (pods.iter().zip(&keys))
        .map(|(admission, key)| if admission.dry_run { None } else { ledger.reservations.remove(key) })
        .collect();
    let mut placer = placer(spread, &roster, &ledger, plan.now);
    let ownership = Ownership::of(spread, roster.workload);
    let (mut results, mut is_changed) = (Vec::new(), false);
    for ((admission, key), earlier) in pods.iter().zip(keys).zip(earlier) {
        plan.allowance.go_on()?;
        let (pod, revision) = (&admission.pod, membership::revision(&admission.pod));
        let placement = placer.choose(revision);
        let admitted = result(&ownership, pod, placement, pod.meta.name.is_empty().then_some(&key), plan);
        if !admission.dry_run && admitted.refusal.is_none() {
            placer.count(placement.subset, revision);
            if let Some(subset) = placement.subset {
                let kept = earlier.filter(|entry| entry.subset == subset && entry.lasts(RESERVATION_SECONDS, plan.now));
                let at = kept.map_or(plan.now, |entry| entry.at);
                let entry = Entry { subset, version: membership::version(pod), revision, at };
                is_changed |= earlier != Some(entry);
                ledger.reservations.insert(key, entry);
            }
        }
        admitted.charge(1, plan.allowance)?;
        results.push(admitted);
    }
    if is_changed {
        charges::charge_status(spread, &roster, &ledger)?;
        let mut draft = Draft::of(&WORKLOAD_SPREAD, spread.object)?;
        draft.set(&["status"], status::with_reservations(spread, &roster, &ledger));
        let message = format!("holds the places of {} until they appear", count_of(ledger.reservations.len(), "pod"));
        if plan.patch(&mut draft, Write::new(Code::Reservation, message).to_subresource("status")) == After::Withheld {
            let reason = Reason::new(Code::OperationFailed, "the pod's place cannot be reserved yet");
            return Ok(vec![refused(&spread.object.name(), reason); pods.len()]);
        }
    }
    Ok(results)
}

/// Counts twice: the pods in view, and the last recount. Each gets the reservations that it does not include.
fn placer<'a>(spread: &Spread<'_>, roster: &Roster<'a>, ledger: &Ledger<'a>, now: Time) -> Placer<'a> {
    let is_announced = |name: &str| ledger.deletions.get(name).is_some_and(|entry| entry.lasts(DELETION_SECONDS, now));
    let mut occupancy = roster.occupancy(|member| !is_announced(&member.pod.meta.name));
    let mut since_recount: Vec<usize> =
        roster.members.iter().filter(|member| member.is_adopted).filter_map(|member| member.subset).collect();
    for (key, entry) in &ledger.reservations {
        let (has_arrived, lasts) = (roster.arrived.contains(key), entry.lasts(RESERVATION_SECONDS, now));
        if lasts && !has_arrived {
            occupancy.add(Some(entry.subset), entry.revision);
        }
        since_recount.extend((lasts || has_arrived).then_some(entry.subset));
    }
    let placer = Placer::new(roster.replicas, &ledger.subsets(spread, now), occupancy);
    let Some(mut recorded) = ledger.recounted.clone() else { return placer };
    for subset in since_recount {
        recorded[subset] = recorded[subset].saturating_add(1);
    }
    placer.with_recorded(recorded)
}

/// Each pod's name or, if it has none yet, a ticket. A request that is repeated gets the same ticket.
fn reservation_keys(
    spread: &Spread<'_>,
    pods: &[&Admission<'_>],
    roster: &Roster<'_>,
    ledger: &Ledger<'_>,
) -> Vec<String> {
    let (mut issued, mut attempts) = (BTreeSet::new(), BTreeMap::<&str, u64>::new());
    let mut keys = Vec::new();
    for Admission { pod, request_id, .. } in pods {
        let mut key = pod.meta.name.to_string();
        while key.is_empty() {
            let attempt = attempts.entry(request_id).or_default();
            *attempt += 1;
            // Every reservation changes the spread's version, so that tells apart requests without an id.
            let seed = if request_id.is_empty() { spread.object.meta.resource_version.as_str() } else { request_id };
            let candidate = ticket(seed, *attempt);
            let is_anothers = request_id.is_empty() && ledger.reservations.contains_key(&candidate);
            if !is_anothers && !roster.arrived.contains(&candidate) && issued.insert(candidate.clone()) {
                key = candidate;
            }
        }
        keys.push(key);
    }
    keys
}

/// Shaped like the UUID that OpenKruise uses.
fn ticket(seed: &str, attempt: u64) -> String {
    let attempt = attempt.to_string();
    let hex = format!("{:016x}{:016x}", digest(&[&attempt, seed]), digest(&[seed, &attempt]));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

fn result(
    ownership: &Ownership<'_>,
    pod: &Pod<'_>,
    placement: Placement,
    ticket: Option<&str>,
    plan: &mut Planning<'_>,
) -> Admitted {
    let spread = ownership.spread;
    let patch = pod.value().and_then(|before| {
        let mut after = before.clone();
        if let Some(subset) = placement.subset {
            charges::charge_mutation(spread, &spread.subsets[subset], &before)?;
            after = mutation::apply(&spread.subsets[subset], &before)?;
            plan.warn_all(ownership.restore(&spread.subsets[subset], &before, &mut after));
            let membership = membership::write(spread, subset, ticket);
            set_at(&mut after, &["metadata", "annotations", membership::ANNOTATION], membership);
        }
        if placement.is_provisional {
            set_at(&mut after, &["metadata", "annotations", membership::PROVISIONAL], "true");
        }
        Ok(json_patch(&before, &after))
    });
    let (source, subset) = (spread.object.name(), placement.subset.map_or("", |subset| spread.subsets[subset].name));
    let finding = Finding::new(&source, placement.subset.is_some(), Placer::reason(placement.code, subset));
    match patch {
        Ok(patch) => {
            Admitted { patch, refusal: None, findings: vec![Finding { subset: subset.to_owned(), ..finding }] }
        }
        Err(invalid) => broken(&source, &invalid),
    }
}
