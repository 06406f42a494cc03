//! The deletions of a step. Kubernetes fills each empty node, and always with the newest template.

use podplan_planner::{
    Amount, Code, Round, Verdict,
    release::ReleaseLimit,
    rollout::{self, Hold, Limits, Revision, RollingUpdate, Slots},
};

use crate::{
    Result,
    input::{Object, Pod},
    plan::Planning,
    workload::{
        casualties, lowering, native,
        placement::node_of,
        release::observe::{Standing, pods_of},
        revisions::hash_of,
    },
};

/// Deletes old pods until as many of the eligible `nodes` have none as the limit allows, within the set's own `maxUnavailable`.
pub fn delete_due<'a>(
    set: &Object<'_>,
    standing: &Standing<'a>,
    nodes: &[&str],
    limit: &ReleaseLimit,
    plan: &mut Planning<'a>,
) -> Result<()> {
    let (replicas, field) = (standing.replicas, set.root()?.get("spec.updateStrategy.rollingUpdate.maxUnavailable"));
    let max_unavailable = field.amount()?.unwrap_or(Amount::Pods(1)).of(replicas, Round::Up);
    // The stable Service is pinned to the stable pods, so those of an abandoned revision go first.
    let has_abandoned =
        limit.is_routed && standing.pods.iter().any(|pod| ![standing.revision, &limit.stable].contains(&hash_of(pod)));
    let lower = |&pod: &&'a Pod<'a>| {
        let revision = if hash_of(pod) == standing.revision { Revision::Update } else { Revision::Other };
        let slot = nodes.binary_search(&&*node_of(pod)).ok().and_then(|slot| slot.try_into().ok()).unwrap_or(0);
        let lowered = lowering::pod(pod, revision, standing.min_ready_seconds, plan);
        rollout::Pod {
            slot,
            hold: if has_abandoned && hash_of(pod) == limit.stable { Hold::ForNow } else { lowered.hold },
            ..lowered
        }
    };
    let mut rollout = RollingUpdate {
        limits: Limits { replicas, partition: limit.kept(replicas), max_surge: 0, max_unavailable },
        slots: Some(Slots::Unordered),
        pods: standing.pods.iter().map(lower).collect(),
        max_steps: u32::try_from(plan.room().max(1)).ok(),
        ..RollingUpdate::default()
    };
    lowering::apply_options(&mut rollout, &standing.pods, plan)?;
    let mut outsiders = pods_of(set, plan)?;
    outsiders.retain(|pod| hash_of(pod) != standing.stable && nodes.binary_search(&&*node_of(pod)).is_err());
    casualties::charge(&mut rollout, &outsiders, standing.min_ready_seconds, plan);
    let waits = native::delete_outdated(&rollout, &standing.pods, plan);
    if max_unavailable == 0 && waits.iter().any(|wait| wait.code == Code::BudgetSpent) {
        let message = format!(
            "{} has maxUnavailable 0, and a Rollout cannot give it a surge; raise that, or delete the Rollout",
            set.name()
        );
        plan.wait(Code::Unsupported, Verdict::Stuck, message);
    }
    // The Rollout says itself what its step keeps, and which new pods it waits for.
    plan.waits.extend(waits.into_iter().filter(|wait| ![Code::Partition, Code::PodsUnavailable].contains(&wait.code)));
    Ok(())
}
