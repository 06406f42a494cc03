//! What the cures of several kinds have in common.

use podplan_planner::{Code, Verdict, Wait};

use super::release::hold::{self, SAVED_STRATEGY};
use crate::{
    input::Object,
    plan::{Cure, CureAction, Outline, Planning},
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

/// Whether the wait is for new pods that do not come up.
pub fn is_for_broken_pods(wait: &Wait, outline: &Outline) -> bool {
    use Code::{
        BudgetSpent, CreationThrottled, DeadlineExceeded, DomainInProgress, HotUpgradeHandover, PodsUnavailable,
        SlotOrder, StableGrows, SurgeFull,
    };
    let is_for_pods = matches!(wait.code, BudgetSpent | SurgeFull | PodsUnavailable | CreationThrottled | SlotOrder)
        || matches!(wait.code, StableGrows | DeadlineExceeded | DomainInProgress | HotUpgradeHandover);
    is_for_pods && wait.verdict == Verdict::Stuck && outline.progress.updated > outline.progress.updated_available
}

/// For pods that do not come up, where an abort is of no use.
pub fn undo(workload: &Object<'_>, revision: u64) -> Option<Cure> {
    let cure = Cure::new("Go back to the earlier template", workload, CureAction::Undo(revision))?;
    Some(cure.run_as("undo", &["--to-revision", &revision.to_string()]))
}
