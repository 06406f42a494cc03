//! Validating the facts that both RPCs take.

use podplan_api::v1;
use podplan_planner::{
    Amount, Label, NotAnAmount, Time,
    rollout::{self, Health, Hold, Method, Phase, Revision, Standing},
};

use crate::{InvalidRequest, Result, request::time};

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

/// The pods by name, each with a name of its own and a revision.
pub fn sorted_pods(pods: &[v1::PodFacts]) -> Result<Vec<&v1::PodFacts>> {
    for (index, pod) in pods.iter().enumerate() {
        required(&pod.name, || format!("facts.pods[{index}].name"))?;
        required(&pod.revision, || format!("facts.pods[{index}].revision"))?;
    }
    let mut sorted: Vec<&v1::PodFacts> = pods.iter().collect();
    sorted.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    match sorted.windows(2).find(|pair| pair[0].name == pair[1].name) {
        Some(pair) => {
            Err(InvalidRequest::field("facts.pods", format!("must name each pod once; {:?} is repeated", pair[0].name)))
        }
        None => Ok(sorted),
    }
}

/// A pod without its labels and its subset.
pub fn pod(facts: &v1::PodFacts, revision: Revision, min_ready_seconds: u32, now: Time) -> rollout::Pod<'_> {
    let ready_since = facts.ready_since.filter(|_| !facts.updating).map(time);
    let (health, available_at) = Health::after_soak(ready_since, min_ready_seconds, now);
    rollout::Pod {
        standing: match (facts.terminating, facts.marked_for_deletion) {
            (true, _) => Standing::Terminating,
            (false, true) => Standing::Marked,
            (false, false) => Standing::Active,
        },
        method: if facts.updatable_in_place { Method::InPlace } else { Method::Recreate },
        hold: if facts.leave_alone { Hold::LeftAlone } else { Hold::None },
        node: &facts.node,
        phase: if facts.pending { Phase::Pending } else { Phase::Running },
        restarts: facts.restarts,
        ready_since,
        available_at,
        created_at: facts.created_at.map(time).unwrap_or_default(),
        deletion_cost: facts.deletion_cost,
        ..rollout::Pod::new(&facts.name, revision, health)
    }
}
