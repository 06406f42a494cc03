//! What a spread's plans charge, where subsets multiply pods, nodes or revisions.

use std::collections::BTreeSet;

use serde_json::Value;

use super::roster::Roster;
use crate::{
    Allowance, Cost, Result,
    cost::{COMPARISON, MAP_ACCESS, PARSING, PLACEMENT, charge_copies, charge_references},
    input::{Object, Pod},
    plan::{lookups, weight},
    podspec::{all_containers, repeated_items},
    workload::layout::{
        ledger::{BY_VERSION, Ledger, OVERALL},
        membership,
        spec::{Spread, Subset},
    },
};

/// The bytes of one subset's row in a status, without its name.
const ROW_BYTES: usize = 1000;
/// A status is built, copied into a draft, and copied into a patch.
const STATUS_COPIES: usize = 3;

const SEARCH: &str = "WorkloadSpreads and the pods being admitted";

/// For comparing the targets of so many spreads with one pod's owners.
pub fn charge_search(spreads: usize, allowance: &Allowance<'_>) -> Result<()> {
    allowance.charge(Cost::Work, &[spreads, 4 * MAP_ACCESS], SEARCH)
}

/// For reading the filter of a spread whose target owns the pod, and matching it.
pub fn charge_filter(spread: &Object<'_>, pod: &Pod<'_>) -> Result<()> {
    let filter = spread.value().map_or(0, |spread| weight(&spread["spec"]["targetFilter"]));
    spread.allowance().charge(Cost::Work, &[filter, 4 + pod.meta.labels.len() / 4], SEARCH)
}

/// For choosing the subsets of so many pods.
pub fn charge_placements(spread: &Spread<'_>, pods: usize) -> Result<()> {
    let factors = [spread.subsets.len(), pods, PLACEMENT];
    spread.object.allowance().charge(Cost::Work, &factors, "subsets and the pods to place in them")
}

const MUTATION: &str = "subsets and the pods that they change";

/// For giving a pod, or a template, what the subset prescribes.
pub fn charge_mutation(spread: &Spread<'_>, subset: &Subset<'_>, pod: &Value) -> Result<()> {
    let (allowance, required) = (spread.object.allowance(), subset.required.as_ref().map(|term| term.json));
    // Each of the pod's own terms gets a copy of the subset's.
    let own_terms = &pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    let copies = own_terms["nodeSelectorTerms"].as_array().map_or(0, Vec::len);
    allowance.borrow(copies.saturating_mul(required.map_or(0, weight) * 4), MUTATION)?;
    let entries = subset.tolerations.len() + subset.preferences.len() + required.map_or(0, lookups) * copies.max(1);
    let own_entries = lookups(&pod["spec"]["affinity"]) + lookups(&pod["spec"]["tolerations"]);
    allowance.charge(Cost::Work, &[entries, entries + own_entries, 4 * COMPARISON], MUTATION)?;
    let listed = subset.tolerations.iter().chain(&subset.preferences).copied();
    // The pod is parsed, copied and compared.
    charge_copies(required.into_iter().chain(listed).chain([pod, pod]), MUTATION, allowance)?;
    subset.patch.value().map_or(Ok(()), |patch| charge_patch(subset, patch, pod, allowance))
}

fn charge_patch(subset: &Subset<'_>, patch: &Value, pod: &Value, allowance: &Allowance<'_>) -> Result<()> {
    // Merging and validating each copy the pod, and an item that the patch repeats is merged again.
    allowance.charge(Cost::Work, &[2 + repeated_items(patch), weight(patch) + weight(pod)], MUTATION)?;
    charge_references(all_containers(pod).chain(all_containers(patch)), 1, MUTATION, allowance)?;
    let Some(added) = patch["spec"]["tolerations"].as_array() else { return Ok(()) };
    // Their union compares each with all before it.
    let tolerations = added.len() + subset.tolerations.len() + lookups(&pod["spec"]["tolerations"]);
    allowance.charge(Cost::Work, &[tolerations, tolerations, 2 * COMPARISON], MUTATION)
}

/// The steps of trying every subset on a node, for each label and taint of the node and its pod.
pub fn adoption_steps(spread: &Spread<'_>) -> usize {
    let terms = |subset: &Subset<'_>| {
        let required = subset.required.iter().map(|term| term.json).chain(subset.preferences.iter().copied());
        let labels = subset.patch.value().and_then(|patch| patch["metadata"]["labels"].as_object());
        1 + required.map(lookups).sum::<usize>()
            + subset.tolerations.len() * 8
            + labels.map_or(0, |labels| labels.len())
    };
    spread.subsets.iter().map(terms).sum::<usize>() * COMPARISON / 2
}

pub fn charge_adoption(steps: usize, pod: &Pod<'_>, node: &Object<'_>) -> Result<()> {
    charge_node(steps, pod.meta.labels.len(), node)
}

pub fn charge_node(steps: usize, pod_labels: usize, node: &Object<'_>) -> Result<()> {
    const SHORTEST_TAINT: usize = 32;
    let held = node.meta.labels.len() + pod_labels + node.spec_json().len() / SHORTEST_TAINT + 4;
    node.allowance().charge(Cost::Work, &[steps, held], "subsets and the pods to adopt")?;
    node.allowance().charge(Cost::Work, &[node.spec_json().len(), PARSING], "subsets and the pods to adopt")
}

/// For a status, which has a row for each subset under each version.
pub fn charge_status(spread: &Spread<'_>, roster: &Roster<'_>, ledger: &Ledger<'_>) -> Result<()> {
    let entries = ledger.reservations.values().chain(ledger.deletions.values());
    let mut versions: BTreeSet<&str> = entries.flat_map(|entry| entry.versions()).collect();
    versions.extend(ledger.status[BY_VERSION].as_object().into_iter().flatten().map(|(version, _)| version.as_str()));
    versions.extend(roster.members.iter().map(|member| membership::version(member.pod)));
    let condition = if spread.patience.is_some() { ROW_BYTES } else { 0 };
    let rows: usize = spread.subsets.iter().map(|subset| ROW_BYTES + condition + subset.name.len()).sum();
    // Stored conditions are repeated under each version.
    let stored = ledger.status[OVERALL].as_array().into_iter().flatten().map(|row| weight(&row["conditions"]));
    let factors = [versions.len() + 1, rows + stored.sum::<usize>(), STATUS_COPIES];
    spread.object.allowance().charge(Cost::Memory, &factors, "subsets and the revisions of their pods")
}
