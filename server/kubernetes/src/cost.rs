//! Charges for what every kind does: matching labels, ordering pods, and merging into a pod.
//!
//! The planner's algorithms cannot be interrupted, so they are paid for before they run.

use podplan_planner::{Label, Requirement, Rule, Selector, order::Priority, rollout::RollingUpdate};
use serde_json::Value;

use crate::{
    Allowance, Cost, Result,
    input::{Field, Meta},
    plan::{lookups, weight},
    podspec::count_references,
};

/// The steps of comparing two short strings.
pub const COMPARISON: usize = 8;
/// The steps of finding or adding a name in a large map.
pub const MAP_ACCESS: usize = 300;
/// The bytes of an entry in a map from one name to another.
pub const MAP_ENTRY: usize = 48;
/// The steps of considering one subset for one new pod.
pub const PLACEMENT: usize = 40;
/// The steps of parsing one byte of JSON into a tree.
pub const PARSING: usize = 20;

/// How many comparisons with each of an object's labels they take at most.
pub fn terms(requirements: &[Requirement]) -> usize {
    let values = |rule: &Rule| if let Rule::In(values) | Rule::NotIn(values) = rule { values.len() } else { 0 };
    requirements.iter().map(|requirement| 1 + values(&requirement.rule) / 2).sum()
}

/// For matching so many terms against each of the objects.
pub fn charge_terms<'m>(
    terms: usize,
    objects: impl IntoIterator<Item = &'m Meta<'m>>,
    allowance: &Allowance<'_>,
) -> Result<()> {
    charge_matching(terms, objects.into_iter().map(|meta| meta.labels.len() + 1).sum(), allowance)
}

/// For matching so many terms against so many labels.
pub fn charge_matching(terms: usize, labels: usize, allowance: &Allowance<'_>) -> Result<()> {
    allowance.charge(
        Cost::Work,
        &[terms.max(1), labels, COMPARISON],
        "selectors and the labels that they are matched to",
    )
}

/// The first requirement of a workload's selector that the `labels` of its own template do not meet.
pub fn unmet_by_template<'s>(
    selector: &'s Selector,
    labels: &Field<'_>,
    allowance: &Allowance<'_>,
) -> Result<Option<&'s Requirement>> {
    let labels: Vec<Label<'_>> = labels.pairs()?.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
    charge_matching(terms(selector.requirements()), labels.len(), allowance)?;
    Ok(selector.first_unmet(&labels))
}

pub fn charge_selector<'m>(
    selector: &Selector,
    objects: impl IntoIterator<Item = &'m Meta<'m>>,
    allowance: &Allowance<'_>,
) -> Result<()> {
    charge_terms(terms(selector.requirements()), objects, allowance)
}

/// For sorting the rollout's pods by priority, scatter and crowding.
pub fn charge_ordering(rollout: &RollingUpdate<'_>, allowance: &Allowance<'_>) -> Result<()> {
    const PURPOSE: &str = "the terms that order its pods";
    let (pods, scatter) = (rollout.pods.len(), rollout.ordering.scatter.len());
    // A node's name is compared, however long it is.
    let for_each_topology = pods.saturating_mul(MAP_ACCESS) + allowance.request_bytes() / 8;
    allowance.charge(Cost::Work, &[rollout.topologies.len(), for_each_topology], PURPOSE)?;
    let priority = match &rollout.ordering.priority {
        Priority::None => 0,
        Priority::Keys(keys) => keys.len(),
        Priority::Weights(weights) => weights.iter().map(|(_, selector)| terms(selector.requirements())).sum(),
    };
    if priority + scatter > 0 {
        let labels = rollout.pods.iter().map(|pod| pod.labels.len() + 1).sum();
        allowance.charge(Cost::Work, &[priority + scatter, labels, COMPARISON], PURPOSE)?;
        allowance.borrow(scatter.saturating_mul(pods).saturating_mul(2 * size_of::<&str>()), PURPOSE)?;
    }
    Ok(())
}

/// For copying each of these documents, and comparing the copy.
pub fn charge_copies<'v>(
    documents: impl IntoIterator<Item = &'v Value>,
    purpose: &'static str,
    allowance: &Allowance<'_>,
) -> Result<()> {
    allowance.charge(Cost::Work, &[documents.into_iter().map(weight).sum()], purpose)
}

/// For following the references between the variables of these containers, so many times.
pub fn charge_references<'v>(
    containers: impl Iterator<Item = &'v Value>,
    times: usize,
    purpose: &'static str,
    allowance: &Allowance<'_>,
) -> Result<()> {
    allowance.charge(Cost::Work, &[containers.map(count_references).sum(), times, MAP_ACCESS], purpose)
}

/// For merging documents in which each entry of a list is looked up among all the others. That is not so of a whole pod.
pub fn charge_merge<'v>(
    documents: impl IntoIterator<Item = &'v Value>,
    purpose: &'static str,
    allowance: &Allowance<'_>,
) -> Result<()> {
    let add = |(bytes, entries), document| (bytes + weight(document), entries + lookups(document));
    let (bytes, entries) = documents.into_iter().fold((0, 0), add);
    allowance.charge(Cost::Work, &[bytes], purpose)?;
    // The worst case is one list in each of two documents, which makes a quarter of this many pairs.
    allowance.charge(Cost::Work, &[entries, entries, COMPARISON / 2], purpose)
}
