//! What the Facts form charges, where one of its dimensions multiplies another.

use std::collections::BTreeSet;

use podplan_api::v1;
use podplan_kubernetes::{
    Cost,
    cost::{COMPARISON, MAP_ACCESS, MAP_ENTRY, PLACEMENT},
};

use crate::{Result, request::Common};

/// Of a decision with its reason, beside the names in it.
const DECISION_BYTES: usize = 256;

/// What one more decision costs at most.
#[derive(Clone, Copy)]
pub struct DecisionCost {
    bytes: usize,
    steps: usize,
}

fn longest_name(subsets: &[v1::SubsetFacts]) -> usize {
    subsets.iter().map(|subset| subset.name.len()).max().unwrap_or(0)
}

impl DecisionCost {
    pub fn of_update(facts: &v1::UpdateFacts, common: &Common<'_>) -> Self {
        let revision = facts.update_revision.len().max(facts.stable_revision.len());
        let slot = facts.slots.iter().flat_map(|slots| &slots.names).map(String::len).max().unwrap_or(0);
        let bytes = DECISION_BYTES + facts.name.len() + revision + longest_name(&facts.subsets) + 2 * slot;
        let refusals = common.failures.iter().filter(|failure| failure.refuses_new_pods()).count();
        Self { bytes, steps: bytes + facts.subsets.len() * PLACEMENT + refusals * 3 * COMPARISON }
    }

    pub fn of_placement(facts: &v1::SpreadFacts) -> Self {
        let bytes = DECISION_BYTES + 2 * longest_name(&facts.subsets);
        Self { bytes, steps: bytes + facts.subsets.len() * PLACEMENT }
    }

    pub fn of_upkeep(facts: &v1::SpreadFacts) -> Self {
        let bytes = DECISION_BYTES + longest_name(&facts.subsets);
        Self { bytes, steps: bytes }
    }

    /// How many fit into the plan: `max_operations`, or fewer large ones, and at least one.
    pub fn room(self, common: &Common<'_>) -> u32 {
        let room = common.allowance.room_for(self.bytes, self.steps);
        u32::try_from(room).unwrap_or(u32::MAX).clamp(1, common.max_operations)
    }

    pub fn charge(self, decisions: usize, purpose: &'static str, common: &Common<'_>) -> Result<()> {
        common.allowance.charge(Cost::Answer, &[decisions, self.bytes], purpose)?;
        Ok(common.allowance.charge(Cost::Work, &[decisions, self.steps], purpose)?)
    }
}

/// For finding each node's domain under each topology key.
pub fn charge_topologies(facts: &v1::UpdateFacts, common: &Common<'_>) -> Result<()> {
    const PURPOSE: &str = "topology keys and nodes";
    let keys = facts.ordering.as_ref().map_or(0, |ordering| ordering.topology_keys.len());
    let steps = facts.nodes.iter().map(|node| MAP_ACCESS + node.name.len() + node.labels.len() * COMPARISON).sum();
    common.allowance.charge(Cost::Memory, &[keys, facts.nodes.len(), MAP_ENTRY], PURPOSE)?;
    Ok(common.allowance.charge(Cost::Work, &[keys, steps], PURPOSE)?)
}

/// A census copies a label's value once for each scatter term that it meets, so each repeat of a key can copy all labels.
pub fn charge_scatter(facts: &v1::UpdateFacts, common: &Common<'_>) -> Result<()> {
    let terms = facts.ordering.as_ref().map_or(&[][..], |ordering| &ordering.scatter);
    let repeats = terms.len() - terms.iter().collect::<BTreeSet<_>>().len();
    Ok(common.allowance.borrow(repeats.saturating_mul(common.allowance.request_bytes()), "repeated scatter terms")?)
}
