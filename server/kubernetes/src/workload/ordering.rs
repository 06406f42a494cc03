//! `priorityStrategy` and `scatterStrategy`.

use podplan_planner::order::{Ordering, Priority, ScatterTerm};

use crate::{Result, input::Field};

/// Reads both from the strategy that holds them.
pub fn read(strategy: &Field<'_>) -> Result<Ordering> {
    Ok(Ordering {
        priority: priority(&strategy.get("priorityStrategy"))?,
        scatter: scatter(&strategy.get("scatterStrategy"))?,
    })
}

fn priority(strategy: &Field<'_>) -> Result<Priority> {
    let (weights, keys) = (strategy.get("weightPriority").items()?, strategy.get("orderPriority").items()?);
    let key = |term: &Field<'_>| Ok(term.get("orderedKey").required_text()?.to_owned());
    let weighted = |term: &Field<'_>| {
        let weight = term.get("weight");
        match weight.count()?.unwrap_or(0) {
            points @ 0..=100 => Ok((points, term.get("matchSelector").required_selector()?)),
            _ => Err(weight.mistaken("must be from 0 to 100")),
        }
    };
    match (weights.is_empty(), keys.is_empty()) {
        (true, true) => Ok(Priority::None),
        (false, true) => weights.iter().map(weighted).collect::<Result<_>>().map(Priority::Weights),
        (true, false) => keys.iter().map(key).collect::<Result<_>>().map(Priority::Keys),
        (false, false) => Err(strategy.invalid("must have weightPriority or orderPriority, not both")),
    }
}

fn scatter(strategy: &Field<'_>) -> Result<Vec<ScatterTerm>> {
    let mut terms = Vec::new();
    for field in strategy.items()? {
        let key = field.get("key").required_text()?.to_owned();
        let term = ScatterTerm { key, value: field.get("value").text()?.to_owned() };
        if terms.contains(&term) {
            return Err(field.invalid("repeats an earlier term; list each key and value once"));
        }
        terms.push(term);
    }
    Ok(terms)
}
