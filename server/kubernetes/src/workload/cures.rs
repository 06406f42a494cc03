//! What the cures of several kinds have in common.

use podplan_planner::{Code, Verdict, Wait};
use serde_json::Value;

use super::{
    release::hold::{self, SAVED_STRATEGY},
    revisions::{Defaults, recorded_template},
};
use crate::{
    input::Object,
    plan::{Cure, PatchStep, Planning},
};

pub const RESUME: &str = "Resume the update";
pub const LOWER_PARTITION: &str = "Update the remaining pods";
pub const AUTOMATE: &str = "Start replacing every outdated pod, within the limits";

/// Whether a Rollout holds it, in which case resuming it by hand would skip the steps, or delete every pod at once.
/// The marks show even where the Rollout itself cannot be read.
pub fn is_held(workload: &Object<'_>) -> bool {
    hold::is_marked(workload) || workload.meta.annotations.get(SAVED_STRATEGY).is_some()
}

/// For a workload that has its pause and its partition under `spec.updateStrategy.rollingUpdate`.
pub fn lift_hold(wait: &Wait, set: &Object<'_>, plan: &Planning<'_>) -> Option<Cure> {
    match wait.code {
        _ if is_held(set) => None,
        Code::Paused => Cure::set(RESUME, set, "spec.updateStrategy.rollingUpdate.paused", false),
        // A Rollout moves the partition itself, and lowering it would skip the steps.
        Code::Partition if super::release::rollout_of(plan.objects, set).is_none() => {
            Cure::set(LOWER_PARTITION, set, "spec.updateStrategy.rollingUpdate.partition", 0)
        }
        Code::ManualUpdate => Cure::set(AUTOMATE, set, "spec.updateStrategy.type", "RollingUpdate"),
        _ => None,
    }
}

/// Whether the wait is for a new revision whose pods do not come up.
pub fn is_for_broken_revision(wait: &Wait, plan: &Planning<'_>) -> bool {
    use Code::{
        BudgetSpent, CreationThrottled, DeadlineExceeded, DomainInProgress, HotUpgradeHandover, PodsUnavailable,
        StableGrows, SurgeFull,
    };
    let is_for_pods = matches!(wait.code, BudgetSpent | SurgeFull | PodsUnavailable | CreationThrottled)
        || matches!(wait.code, StableGrows | DeadlineExceeded | DomainInProgress | HotUpgradeHandover);
    let has_unavailable = plan.counts.as_ref().is_some_and(|counts| counts.updated > counts.updated_available);
    is_for_pods && wait.verdict == Verdict::Stuck && has_unavailable
}

/// [`earlier_images`], from the ControllerRevision named `stable`.
pub fn revert(set: &Object<'_>, stable: &str, defaults: Defaults, plan: &Planning<'_>) -> Option<Cure> {
    let earlier = recorded_template(set, stable, plan)?;
    let [now, earlier] = [&set.value().ok()?["spec"]["template"], &earlier].map(|it| defaults.comparable(it));
    earlier_images(set, "/spec/template/spec", [&now, &earlier], "/spec")
}

/// Puts back the images of an earlier revision, unless anything else differs: old images with new settings would be a
/// version that never ran. `now` and `earlier` are in one form, and have the containers at the JSON pointer `spec`.
/// The object has them at `path`. A cure is shown to people, so it must hold no env value.
pub fn earlier_images(object: &Object<'_>, path: &str, [now, earlier]: [&Value; 2], spec: &str) -> Option<Cure> {
    let (mut reverted, mut steps) = (now.clone(), Vec::new());
    for list in ["initContainers", "containers"] {
        let containers = reverted.pointer_mut(spec)?.get_mut(list).and_then(Value::as_array_mut);
        for (index, container) in containers.into_iter().flatten().enumerate() {
            let (image, old) = (container.get_mut("image")?, &earlier.pointer(spec)?[list][index]["image"]);
            if image != old {
                let at = format!("{path}/{list}/{index}/image");
                steps.extend([PatchStep::test(at.clone(), image), PatchStep::replace(at, old)]);
                *image = old.clone();
            }
        }
    }
    (!steps.is_empty() && reverted == *earlier).then(|| Cure::patch("Go back to the earlier images", object, steps))?
}
