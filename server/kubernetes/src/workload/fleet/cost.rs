//! What a fleet's plan charges, where its spec multiplies its pods or its revisions.

use std::collections::BTreeSet;

use super::Rules;
use crate::{
    Cost, Result,
    cost::{COMPARISON, MAP_ACCESS, charge_merge, charge_selector},
    input::Pod,
    plan::{Planning, lookups, weight},
    resources::CONTROLLER_REVISION,
    workload::{in_place::change::Change, revisions::hash_of},
};

/// For finding the state of each pod, and the way from each revision to the template.
pub fn charge_members(rules: Rules<'_>, pods: &[&Pod<'_>], plan: &Planning<'_>) -> Result<()> {
    let (allowance, history) = (plan.allowance, plan.objects.with_kind(CONTROLLER_REVISION.kind));
    let metas = pods.iter().map(|pod| &pod.meta);
    charge_selector(rules.selector, metas.clone().chain(history.iter().map(|revision| &revision.meta)), allowance)?;
    let handlers = rules.hooks.handlers();
    if handlers > 0 {
        let held = metas.map(|meta| meta.labels.len() + meta.finalizers.len() + 1).sum();
        allowance.charge(Cost::Work, &[handlers, held, COMPARISON], "lifecycle hooks and their pods")?;
    }
    // Counting the revisions in use takes a pass over all labels, which only a long history is worth.
    const SHORT_HISTORY: usize = 16;
    if history.len() > SHORT_HISTORY {
        let running = pods.iter().map(|pod| hash_of(pod)).collect::<BTreeSet<_>>().len();
        allowance.charge(Cost::Work, &[running, history.len(), 4 * COMPARISON], "revisions")?;
    }
    Ok(())
}

/// For comparing a revision with the one that its pods would move to, and keeping the difference.
pub fn charge_change(from: &serde_json::Value, to: &serde_json::Value, plan: &Planning<'_>) -> Result<()> {
    const PURPOSE: &str = "revisions to compare";
    plan.allowance.charge(Cost::Work, &[weight(from) + weight(to), 4], PURPOSE)?;
    plan.allowance.charge(Cost::Work, &[lookups(&from["metadata"]), lookups(&to["metadata"]), COMPARISON], PURPOSE)?;
    plan.allowance.charge(Cost::Memory, &[weight(&to["metadata"])], PURPOSE)
}

pub fn charge_update(change: &Change, rules: Rules<'_>, pod: &Pod<'_>, plan: &Planning<'_>) -> Result<()> {
    const PURPOSE: &str = "updates in place";
    let (containers, finalizers) = (change.images.len() + change.resources.len(), pod.meta.finalizers.len());
    let searches = containers * (pod.spec.containers.len() + 1) * 8 + rules.hooks.handlers() * (finalizers + 8);
    plan.allowance.charge(Cost::Work, &[searches + lookups(&change.metadata) * finalizers, COMPARISON], PURPOSE)?;
    plan.allowance.charge(Cost::Work, &[change.images.values().map(String::len).sum::<usize>()], PURPOSE)?;
    charge_merge([&change.metadata].into_iter().chain(change.resources.values()), PURPOSE, plan.allowance)
}

/// For naming one new pod's claims, and putting them in the place of its volumes.
pub fn charge_claims(claims: usize, template: &serde_json::Value, plan: &Planning<'_>) -> Result<()> {
    let volumes = template["spec"]["volumes"].as_array().map_or(0, Vec::len);
    let for_each_claim = MAP_ACCESS + volumes * 2 * COMPARISON;
    plan.allowance.charge(Cost::Work, &[claims, for_each_claim], "claim templates")
}
