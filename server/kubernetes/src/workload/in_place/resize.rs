//! How a resize in place ends: applied, or given up because the API server or the node will not make it.

use podplan_planner::Time;

use crate::{Result, input::Pod, plan::items, podspec::Quantity};

/// Until then, what the pod's status says may be about an earlier resize.
const ANSWERED_WITHIN_SECONDS: u32 = 5;
/// A node that defers a resize for this long has no room for it.
const APPLIED_WITHIN_SECONDS: u32 = 300;

/// Whether the containers run with the resources of the pod's spec.
pub fn is_applied(pod: &Pod<'_>) -> Result<bool> {
    let pod = pod.value()?;
    Ok(items(&pod["spec"]["containers"]).iter().all(|container| {
        let status =
            items(&pod["status"]["containerStatuses"]).iter().find(|status| status["name"] == container["name"]);
        let Some(actual) = status.and_then(|status| status.get("resources")) else { return true };
        [("limits", "cpu"), ("limits", "memory"), ("requests", "cpu"), ("requests", "memory")].iter().all(
            |&(side, name)| {
                let wanted = Quantity::from_json(&container["resources"][side][name]).ok();
                wanted.is_none() || wanted == Quantity::from_json(&actual[side][name]).ok()
            },
        )
    }))
}

/// When a resize that is not applied is given up, and why.
pub fn given_up(pod: &Pod<'_>, patched_at: Time) -> (Time, String) {
    let pending = pod.condition("PodResizePending").filter(|pending| pending.is_true());
    if pending.is_some_and(|pending| pending.reason == "Infeasible") || pod.status.resize == "Infeasible" {
        return (patched_at.plus(ANSWERED_WITHIN_SECONDS), "the node finds the resize infeasible".to_owned());
    }
    let why = format!("the node has not made the resize within {APPLIED_WITHIN_SECONDS} seconds");
    (patched_at.plus(APPLIED_WITHIN_SECONDS), why)
}
