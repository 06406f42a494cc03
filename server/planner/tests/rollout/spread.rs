//! Spread: the layout at rest, with the model placing each new pod.

use podplan_planner::rollout::{Health, Layout, Method, Revision};
use proptest::{collection::vec, prelude::*, sample::select};

use crate::{
    generate::{seeded, stumbles},
    model::{Cluster, stable},
};

/// Two capped subsets, filled in order, and one without a cap.
fn allocate(cluster: &mut Cluster, caps: [u32; 2]) {
    let replicas = cluster.rollout.limits.replicas;
    let first = caps[0].min(replicas);
    let second = caps[1].min(replicas - first);
    cluster.rollout.layout = Some(Layout { allocation: vec![first, second, replicas - first - second] });
}

/// The pods that a perfect layout would have elsewhere.
pub fn misplaced(cluster: &Cluster) -> u32 {
    let allocation = cluster.rollout.layout.iter().flat_map(|layout| &layout.allocation).enumerate();
    let placed: u32 = allocation.map(|(at, &room)| cluster.count(|pod| pod.subset == Some(at)).min(room)).sum();
    cluster.count(|_| true) - placed
}

fn fleet() -> impl Strategy<Value = (Cluster, [u32; 2])> {
    let subsets = vec(select(vec![Some(0), Some(1), Some(2), None]), 1..9);
    let budgets = select(vec![(0, 1), (1, 0), (0, 3), (3, 0), (1, 1), (2, 2), (9, 0)]);
    (subsets, budgets, [0..4_u32, 0..4_u32]).prop_map(|(subsets, (surge, unavailable), caps)| {
        let size = subsets.len() as u32;
        let mut cluster = Cluster::of([size, 0, surge, unavailable], &[(size, Revision::Stable, Health::Available)]);
        cluster.rollout.pods.iter_mut().zip(subsets).for_each(|(pod, subset)| pod.subset = subset);
        allocate(&mut cluster, caps);
        (cluster, caps)
    })
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn recreating_every_pod_restores_the_layout((mut cluster, _) in fleet(), rounds in stumbles()) {
        cluster.stumble(&rounds);
        cluster.settle();
        prop_assert_eq!(misplaced(&cluster), 0, "{:?}", cluster);
    }

    #[test]
    fn replacing_some_pods_never_worsens_the_layout(
        (mut cluster, _) in fleet(),
        (partition, rounds) in (0..6_u32, stumbles()),
        method in select(vec![Method::Recreate, Method::InPlace, Method::Harmless]),
    ) {
        cluster.rollout.limits.partition = partition;
        cluster.rollout.pods.iter_mut().for_each(|pod| pod.method = method);
        let before = misplaced(&cluster);
        cluster.stumble(&rounds);
        cluster.settle();
        prop_assert!(misplaced(&cluster) <= before, "{:?}", cluster);
    }

    #[test]
    fn steps_and_a_second_edit_still_restore_the_layout(
        (mut cluster, _) in fleet(),
        (partition, before, after) in (0..6_u32, stumbles(), stumbles()),
        edits_template in any::<bool>(),
    ) {
        cluster.rollout.limits.partition = partition;
        cluster.stumble(&before);
        if edits_template {
            cluster.edit_template();
        }
        cluster.rollout.limits.partition = 0;
        cluster.stumble(&after);
        cluster.settle();
        prop_assert_eq!(misplaced(&cluster), 0, "{:?}", cluster);
    }

    #[test]
    fn mixed_methods_and_a_rollback_never_worsen_the_layout(
        (mut cluster, _) in fleet(),
        (partition, before, after) in (0..9_u32, stumbles(), stumbles()),
        methods in vec(select(vec![Method::Recreate, Method::InPlace, Method::Harmless]), 9),
    ) {
        cluster.rollout.pods.iter_mut().zip(methods).for_each(|(pod, method)| pod.method = method);
        let at_first = misplaced(&cluster);
        cluster.stumble(&before);
        cluster.settle();
        let updated = misplaced(&cluster);
        prop_assert!(updated <= at_first, "{:?}", cluster);
        (cluster.rollout.stable, cluster.rollout.limits.partition) = (stable(true, 0), partition);
        cluster.stumble(&after);
        cluster.settle();
        prop_assert!(misplaced(&cluster) <= updated, "{:?}", cluster);
    }

    #[test]
    fn scaling_together_with_an_update_ends_in_the_layout(
        (mut cluster, caps) in fleet(),
        (replicas, rounds) in (0..10_u32, stumbles()),
    ) {
        cluster.rollout.limits.replicas = replicas;
        allocate(&mut cluster, caps);
        cluster.stumble(&rounds);
        cluster.settle();
        prop_assert_eq!(misplaced(&cluster), 0, "{:?}", cluster);
    }

    #[test]
    fn scaling_in_drains_overfull_subsets_first((mut cluster, caps) in fleet(), fewer in 1..5_u32, rounds in stumbles()) {
        cluster.rollout.pods.iter_mut().for_each(|pod| pod.revision = Revision::Update);
        let removed = fewer.min(cluster.rollout.limits.replicas);
        cluster.rollout.limits.replicas -= removed;
        allocate(&mut cluster, caps);
        let before = misplaced(&cluster);
        cluster.stumble(&rounds);
        cluster.settle();
        prop_assert_eq!(misplaced(&cluster), before - removed, "{:?}", cluster);
    }
}
