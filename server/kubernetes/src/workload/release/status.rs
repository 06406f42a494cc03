//! Reading a Rollout's status, which is where a release remembers its step.

use podplan_planner::{
    release::Status,
    steps::{Position, State},
};

use crate::{Result, input::Object, workload::conditions};

/// Tells a `rolloutHash` of podplan's from one of OpenKruise's, which cannot be compared.
pub const OWN_HASH: &str = "podplan-";
pub const PROGRESSING: &str = "Progressing";
pub const SUCCEEDED: &str = "Succeeded";
pub const CANCELLING: &str = "Cancelling";
pub const CANARY: &str = "canaryStatus";
/// The first name of a state is the one that is written.
pub const STATES: [(&str, State); 7] = [
    ("StepUpgrade", State::Upgrading),
    ("BeforeStepUpgrade", State::Upgrading),
    ("StepPaused", State::Pausing),
    ("StepTrafficRouting", State::Pausing),
    ("StepMetricsAnalysis", State::Pausing),
    ("StepReady", State::Approved),
    ("Completed", State::Completed),
];

pub fn read<'a>(rollout: &'a Object<'_>) -> Result<Status<'a>> {
    let (status, whole) = (rollout.root()?.get("status"), &rollout.value()?["status"]);
    let canary = status.get(CANARY);
    let says = |kind, key: &str, word: &str| conditions::find(whole, kind).is_some_and(|found| found[key] == word);
    let index = canary.get("currentStepIndex").count()?.unwrap_or(1).saturating_sub(1) as usize;
    let next = canary.get("nextStepIndex").integer()?.and_then(|next| usize::try_from(next).ok()?.checked_sub(1));
    let since = canary.get("lastUpdateTime").time()?;
    let state = canary.get("currentStepState").one_of(&STATES)?.unwrap_or(State::Upgrading);
    let (own, hash) = (canary.get("canaryRevision").text()?, canary.get("podTemplateHash").text()?);
    Ok(Status {
        is_running: status.get("phase").text()? == PROGRESSING,
        is_cancelling: says(PROGRESSING, "reason", CANCELLING),
        has_succeeded: says(SUCCEEDED, "status", "True"),
        has_ready_pods: canary.get("canaryReadyReplicas").count()? != Some(0),
        position: Position { index, state, since: since.unwrap_or_default() },
        since,
        jump: next.filter(|&next| next != index + 1),
        revision: if hash.is_empty() { own } else { hash },
        stable: canary.get("stableRevision").text()?,
        steps_hash: canary.get("rolloutHash").text()?.strip_prefix(OWN_HASH),
    })
}
