//! A DaemonSet's pods that are down on nodes that could take no new one.
//!
//! Such a node has no slot. But a bad agent may be what made it unready, and so tainted it. If its pod did not spend the
//! budget, each node that an update broke would make room for the next.

use podplan_planner::{
    as_count,
    rollout::{Health, RollingUpdate},
};

use super::release::observe::{health, unavailable};
use crate::{input::Pod, plan::Planning};

/// Lowers the limits by those of the `outsiders` that are not available. They are the pods without a slot, less those of
/// the stable revision, which has proved itself.
pub fn charge(
    rollout: &mut RollingUpdate<'_>,
    outsiders: &[&Pod<'_>],
    min_ready_seconds: u32,
    plan: &mut Planning<'_>,
) {
    let outdated = rollout.pods.iter().filter(|pod| pod.is_staying() && !pod.is_updated()).count();
    let limits = &mut rollout.limits;
    if outdated <= limits.partition as usize {
        return;
    }
    let down = outsiders.iter().filter(|pod| health(pod, min_ready_seconds, plan).0 != Health::Available).count();
    let down = as_count(down);
    limits.max_surge = limits.max_surge.saturating_sub(down.saturating_sub(limits.max_unavailable));
    limits.max_unavailable = limits.max_unavailable.saturating_sub(down);
    let wait = unavailable(outsiders, min_ready_seconds, "pod", plan).map(|mut wait| {
        wait.message += " on nodes that take no new pod, which spends the budget; mend the node, or delete the pod";
        wait
    });
    plan.waits.extend(wait);
}
