//! The last good revision, which a node that is held back gets when it loses its pod. OpenKruise's status has no field
//! for it, so an annotation has its hash, and that of the revision that was being rolled out at the time.

use podplan_planner::{
    Code,
    rollout::{Counts, RollingUpdate},
};

use super::DaemonSet;
use crate::{
    input::Object,
    plan::{Draft, Planning, Write},
};

const ANNOTATION: &str = "podplan.state/revisions";

/// `None` if another controller has rolled something else out since.
pub fn recorded<'o>(set: &'o Object<'_>, last_update: &str) -> Option<&'o str> {
    set.meta
        .annotations
        .get(ANNOTATION)?
        .split_once(',')
        .filter(|(_, update)| *update == last_update)
        .map(|(stable, _)| stable)
}

pub fn record(set: &DaemonSet<'_, '_>, rollout: &RollingUpdate<'_>, draft: &mut Draft, plan: &mut Planning<'_>) {
    let (revisions, counts) = (&set.fleet.revisions, Counts::of(rollout));
    let is_proved = !set.sites.is_held
        && !revisions.is_on_trial
        && counts.replicas > 0
        && rollout.limits.is_proved_by(counts.live, counts.updated, counts.updated_available);
    let stable = revisions.stable.as_ref().filter(|_| !is_proved).unwrap_or(&revisions.update);
    draft.set_annotation(ANNOTATION, &format!("{},{}", stable.hash(), revisions.declared().hash()));
    plan.patch(draft, Write::housekeeping(Code::Bookkeeping, "record the last good revision"));
}
