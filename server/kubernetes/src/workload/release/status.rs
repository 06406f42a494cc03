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
/// The condition by which admission announces an edit of the workload.
pub const EDIT_ADMITTED: &str = "EditAdmitted";
pub const CANCELLING: &str = "Cancelling";
pub const CANARY: &str = "canaryStatus";
/// A blue-green release repeats [`CANARY`] here, with these fields under other names.
pub const BLUE_GREEN: &str = "blueGreenStatus";
pub const RENAMED: [(&str, &str); 3] = [
    ("canaryRevision", "updatedRevision"),
    ("canaryReplicas", "updatedReplicas"),
    ("canaryReadyReplicas", "updatedReadyReplicas"),
];
pub const ROUTING: &str = "StepTrafficRouting";
/// The first name of a state is the one that is written.
pub const STATES: [(&str, State); 7] = [
    ("StepUpgrade", State::Upgrading),
    ("BeforeStepUpgrade", State::Upgrading),
    ("StepPaused", State::Pausing),
    (ROUTING, State::Upgrading),
    ("StepMetricsAnalysis", State::Pausing),
    ("StepReady", State::Approved),
    ("Completed", State::Completed),
];

pub fn read<'a>(rollout: &'a Object<'_>) -> Result<Status<'a>> {
    let (status, whole) = (rollout.root()?.get("status"), &rollout.value()?["status"]);
    let is_mirrored = whole[CANARY]["podTemplateHash"].as_str().is_some_and(|hash| !hash.is_empty());
    let (mirror, is_blue_green) = (status.get(BLUE_GREEN), whole[BLUE_GREEN].is_object() && !is_mirrored);
    let canary = if is_blue_green { mirror.clone() } else { status.get(CANARY) };
    let renamed =
        |key: &'static str| RENAMED.into_iter().find(|(own, _)| is_blue_green && *own == key).map_or(key, |it| it.1);
    let says = |kind, key: &str, word: &str| conditions::find(whole, kind).is_some_and(|found| found[key] == word);
    let index = canary.get("currentStepIndex").count()?.unwrap_or(1).saturating_sub(1) as usize;
    // An approval or a jump may be written to either.
    let blocks = [&canary, &mirror]
        .into_iter()
        .filter(|block| block.get("currentStepIndex").value() == canary.get("currentStepIndex").value());
    let (mut jump, mut is_approved) = (None, false);
    for block in blocks {
        let next = block.get("nextStepIndex").integer()?.and_then(|next| usize::try_from(next).ok()?.checked_sub(1));
        jump = jump.or(next.filter(|&next| next != index + 1));
        is_approved |= block.get("currentStepState").one_of(&STATES)? == Some(State::Approved);
    }
    let since = canary.get("lastUpdateTime").time()?;
    let state = canary.get("currentStepState").one_of(&STATES)?.unwrap_or(State::Upgrading);
    let state = if is_approved && state == State::Pausing { State::Approved } else { state };
    let (own, hash) = (canary.get(renamed("canaryRevision")).text()?, canary.get("podTemplateHash").text()?);
    Ok(Status {
        is_running: status.get("phase").text()? == PROGRESSING,
        is_cancelling: says(PROGRESSING, "reason", CANCELLING),
        has_succeeded: says(SUCCEEDED, "status", "True"),
        has_ready_pods: canary.get(renamed("canaryReadyReplicas")).count()? != Some(0),
        position: Position { index, state, since: since.unwrap_or_default() },
        since,
        jump,
        revision: if hash.is_empty() { own } else { hash },
        stable: canary.get("stableRevision").text()?,
        steps_hash: canary.get("rolloutHash").text()?.strip_prefix(OWN_HASH),
    })
}

/// Also while Kruise Rollouts ends a release for a Rollout that is disabled or deleted.
pub fn is_under_way(rollout: &Object<'_>) -> bool {
    [PROGRESSING, "Disabling", "Terminating"].iter().any(|phase| rollout.status()["phase"] == *phase)
}
