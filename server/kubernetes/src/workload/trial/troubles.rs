//! What a new revision has done to a pod. A pod that was updated in place has a past, which is not held against it.

use std::collections::BTreeMap;

use podplan_planner::{Time, trial::Trouble};

use crate::{
    input::{ContainerStatus, Pod},
    plan::Planning,
    workload::{diagnosis, restart::Replaced},
};

/// Until then, a container that could not pull its last image may still say so.
const REPORTED_WITHIN_SECONDS: u32 = 30;

/// The containers of a pod that a revision answers for.
pub enum Suspects {
    /// It was created with them. `None`: all.
    Created(Option<Vec<String>>),
    /// They were given new images, at this time.
    Patched(BTreeMap<String, Replaced>, Option<Time>),
}

/// `since` is when the trial began.
pub fn find(pod: &Pod<'_>, suspects: &Suspects, since: Time, plan: &mut Planning<'_>) -> Option<Trouble> {
    let mut trouble = Trouble::default();
    for status in pod.all_container_statuses() {
        let (name, failure) = (status.name.as_str(), diagnosis::failure(pod, status));
        let (restarts, is_fresh) = match suspects {
            Suspects::Created(names) if names.as_ref().is_none_or(|names| names.iter().any(|it| it == name)) => {
                (status.restart_count, true)
            }
            Suspects::Patched(replaced, at) if replaced.contains_key(name) => {
                after_patch(status, failure, &replaced[name], *at, plan)
            }
            _ => continue,
        };
        if status.state.running.as_ref().is_none_or(|running| running.started_at.0 >= Some(since)) {
            trouble.restarts = trouble.restarts.max(restarts);
        }
        if trouble.failure.is_none() && is_fresh {
            trouble.failure = failure.map(|reason| format!("container {name} is in {reason}"));
        }
    }
    (trouble != Trouble::default()).then(|| Trouble { pod: pod.meta.name.to_string(), ..trouble })
}

/// The restarts beyond that of the update, and whether what the container waits for is about its new image.
fn after_patch(
    status: &ContainerStatus<'_>,
    failure: Option<&str>,
    earlier: &Replaced,
    at: Option<Time>,
    plan: &mut Planning<'_>,
) -> (u32, bool) {
    let restarts = earlier.restarts_since(status);
    if failure == Some(diagnosis::CRASH_LOOP) {
        return (restarts, restarts > 0);
    }
    let believed_at = at.filter(|_| earlier.was_down()).map(|at| at.plus(REPORTED_WITHIN_SECONDS));
    let believed_at = believed_at.filter(|&time| time > plan.now);
    believed_at.inspect(|&time| plan.requeue_by(time));
    (restarts, believed_at.is_none())
}
