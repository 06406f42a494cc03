//! Validating the facts that both RPCs take.

use podplan_planner::{
    Amount, Label, NotAnAmount, Time,
    rollout::{self, Health, Hold, Method, Phase, Revision, Standing},
};

use super::pods::Facts;
use crate::{InvalidRequest, Result};

pub fn replicas(given: Option<u32>) -> Result<u32> {
    given.ok_or_else(|| InvalidRequest::field("facts.replicas", "is required; send 0 to remove every pod"))
}

pub fn required(text: &str, field: impl FnOnce() -> String) -> Result<&str> {
    if text.is_empty() { Err(InvalidRequest::field(field(), "is required")) } else { Ok(text) }
}

/// `None` if it is absent.
pub fn amount(text: &str, field: impl FnOnce() -> String) -> Result<Option<Amount>> {
    let parsed = (!text.is_empty()).then(|| text.parse()).transpose();
    parsed.map_err(|rule: NotAnAmount| InvalidRequest::field(field(), format!("{rule}; it is {text:.40?}")))
}

pub fn label(text: &str, field: impl FnOnce() -> String) -> Result<Label<'_>> {
    let (key, value) =
        text.split_once('=').ok_or_else(|| InvalidRequest::field(field(), "must be written key=value"))?;
    Ok((key.into(), value.into()))
}

/// A pod without its labels and its subset.
#[inline(always)]
pub fn pod<'a>(facts: &Facts<'a>, revision: Revision, min_ready_seconds: u32, now: Time) -> rollout::Pod<'a> {
    let ready_since = facts.ready_since.filter(|_| !facts.updating);
    let (health, available_at) = Health::after_soak(ready_since, min_ready_seconds, now);
    rollout::Pod {
        standing: match (facts.terminating, facts.marked_for_deletion) {
            (true, _) => Standing::Terminating,
            (false, true) => Standing::Marked,
            (false, false) => Standing::Active,
        },
        method: if facts.updatable_in_place { Method::InPlace } else { Method::Recreate },
        hold: if facts.leave_alone { Hold::LeftAlone } else { Hold::None },
        node: facts.node,
        phase: if facts.pending { Phase::Pending } else { Phase::Running },
        restarts: facts.restarts,
        ready_since,
        soaks_for: available_at.map_or(0, |_| min_ready_seconds),
        created_at: facts.created_at.unwrap_or_default(),
        deletion_cost: facts.deletion_cost,
        ..rollout::Pod::new(facts.name, revision, health)
    }
}
