//! The part of `UpdateFacts` that says what is wanted.

use podplan_api::v1;
use podplan_planner::{
    Amount, NotASelector, Round, Selector,
    order::{Census, Ordering, Priority, ScatterTerm, Topology},
    rollout::{Limits, Pace, RollingUpdate, Stable},
};

use super::{
    cost::{self, DecisionCost},
    read, slots,
};
use crate::{InvalidRequest, Result, request::Common};

/// A rollout without its pods and its layout.
pub fn read<'a>(facts: &'a v1::UpdateFacts, common: &Common<'_>) -> Result<RollingUpdate<'a>> {
    let amount = |text: &str, field: &str| read::amount(text, || format!("facts.{field}"));
    let surge = amount(&facts.max_surge, "maxSurge")?.unwrap_or(Amount::ZERO);
    let (replicas, usually_unavailable) = match &facts.slots {
        Some(slots) => (slots::replicas(slots), Amount::Pods(1)),
        None => (read::replicas(facts.replicas)?, Amount::percent(20)),
    };
    let unavailable = amount(&facts.max_unavailable, "maxUnavailable")?.unwrap_or(usually_unavailable);
    if surge.is_zero() && unavailable.is_zero() && replicas > 0 {
        let problem = "and maxSurge are both 0, so no pod could be updated; raise one to 1 or more";
        return Err(InvalidRequest::field("facts.maxUnavailable", problem));
    }
    let partition = amount(&facts.partition, "partition")?.unwrap_or(Amount::ZERO);
    let keys = facts.ordering.iter().flat_map(|ordering| &ordering.topology_keys);
    let census = facts.census.as_ref().filter(|census| census.revision == facts.update_revision);
    let has_stable = !facts.stable_revision.is_empty() && facts.stable_revision != facts.update_revision;
    cost::charge_topologies(facts, common)?;
    cost::charge_scatter(facts, common)?;
    Ok(RollingUpdate {
        limits: Limits::resolve(replicas, partition, surge, unavailable),
        pace: if facts.paused { Pace::Paused } else { Pace::Rolling },
        stable: has_stable
            .then_some(Stable { rolls_back: common.options.partition_rollback && facts.slots.is_none(), floor: 0 }),
        slots: slots::mode(facts, surge)?,
        counts_terminating: common.options.count_terminating,
        max_starting: amount(&facts.max_starting, "maxStarting")?.map(|amount| amount.of(replicas, Round::Up)),
        max_steps: Some(DecisionCost::of_update(facts, common).room(common)),
        ordering: facts.ordering.as_ref().map(ordering).transpose()?.unwrap_or_default(),
        recorded_census: census.map(|census| Census { classes: census.classes.clone() }),
        topologies: keys.map(|key| topology(key, &facts.nodes)).collect(),
        one_domain_at_a_time: common.options.one_domain_at_a_time.as_deref().map(|key| topology(key, &facts.nodes)),
        ..RollingUpdate::default()
    })
}

fn topology<'a>(key: &str, nodes: &'a [v1::NodeFacts]) -> Topology<'a> {
    let domain = |node: &'a v1::NodeFacts| {
        let value = node.labels.iter().find_map(|label| label.strip_prefix(key)?.strip_prefix('='))?;
        Some((node.name.as_str(), value))
    };
    Topology { key: key.to_owned(), domains: nodes.iter().filter_map(domain).collect() }
}

fn ordering(given: &v1::Ordering) -> Result<Ordering> {
    let priority = match (given.weights.is_empty(), given.ordered_keys.is_empty()) {
        (true, true) => Priority::None,
        (true, false) => Priority::Keys(given.ordered_keys.clone()),
        (false, true) => Priority::Weights(given.weights.iter().enumerate().map(weighted).collect::<Result<_>>()?),
        (false, false) => {
            return Err(InvalidRequest::field("facts.ordering", "must have weights or orderedKeys, not both"));
        }
    };
    let term = |(index, text): (usize, &String)| {
        let (key, value) = read::label(text, || format!("facts.ordering.scatter[{index}]"))?;
        Ok(ScatterTerm { key: key.into_owned(), value: value.into_owned() })
    };
    Ok(Ordering { priority, scatter: given.scatter.iter().enumerate().map(term).collect::<Result<_>>()? })
}

fn weighted((index, given): (usize, &v1::WeightedSelector)) -> Result<(u32, Selector)> {
    let invalid = |field: &str, problem: String| {
        InvalidRequest::field(format!("facts.ordering.weights[{index}].{field}"), problem)
    };
    if given.weight > 100 {
        return Err(invalid("weight", "must be from 0 to 100".to_owned()));
    }
    let selector = given.selector.parse().ok().filter(|selector: &Selector| !selector.is_empty());
    Ok((given.weight, selector.ok_or_else(|| invalid("selector", NotASelector.to_string()))?))
}
