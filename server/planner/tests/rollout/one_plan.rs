//! Properties of a single decision. [`Cluster::decide`] has the checker judge each one.

use podplan_planner::rollout::{Action, Decision, Limits, Pod, RollingUpdate};
use proptest::{collection::vec, prelude::*, sample::select};

use crate::{
    generate::{cluster, seeded},
    model::Cluster,
};

/// How many pods of each entry are deleted and updated, given the entry that each position belongs to.
fn tally(decision: &Decision, entries: &[usize]) -> Vec<[u32; 2]> {
    let mut tally = vec![[0, 0]; entries.last().map_or(0, |last| last + 1)];
    for step in &decision.steps {
        tally[entries[step.pod]][usize::from(step.action != Action::Delete)] += step.count;
    }
    tally
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn every_decision_keeps_the_guarantees(cluster in cluster()) {
        cluster.decide();
    }

    #[test]
    fn the_order_of_the_pods_changes_nothing(cluster in cluster(), keys in vec(any::<u8>(), 11)) {
        let mut shuffled = cluster.clone();
        let mut keys = keys.into_iter();
        shuffled.rollout.pods.sort_by_cached_key(|_| keys.next());
        prop_assert_eq!(cluster.plan(), shuffled.plan());
        prop_assert_eq!(cluster.waits(), shuffled.waits());
        prop_assert_eq!(cluster.rollout.census(), shuffled.rollout.census());
    }

    #[test]
    fn an_entry_with_a_count_equals_that_many_pods(mut bulk in cluster(), counts in vec(1..4_u32, 4)) {
        // Such pods do not exist yet, so they have no node, subset or labels.
        bulk.rollout.pods.truncate(counts.len());
        bulk.rollout.layout = None;
        for (pod, &count) in bulk.rollout.pods.iter_mut().zip(&counts) {
            (pod.count, pod.node, pod.labels) = (count, "", &[]);
        }
        let pods = bulk.rollout.pods.iter().enumerate();
        let (entries, pods): (Vec<_>, _) =
            pods.flat_map(|(entry, pod)| (0..pod.count).map(move |_| (entry, Pod { count: 1, ..pod.clone() }))).unzip();
        let singles = Cluster::new(RollingUpdate { pods, ..bulk.rollout.clone() });
        let positions: Vec<usize> = (0..bulk.rollout.pods.len()).collect();
        prop_assert_eq!(tally(&bulk.decide(), &positions), tally(&singles.decide(), &entries));
        prop_assert_eq!(bulk.decide().creations, singles.decide().creations);
        let gist = |cluster: &Cluster| -> Vec<_> {
            cluster.waits().into_iter().map(|wait| (wait.code, wait.verdict, wait.pod_count, wait.message)).collect()
        };
        prop_assert_eq!(gist(&bulk), gist(&singles));
    }

    #[test]
    fn extreme_numbers_do_not_overflow(
        mut cluster in cluster(),
        numbers in vec(select(vec![0, 1, 2, u32::MAX / 2, u32::MAX - 1, u32::MAX]), 16),
    ) {
        let rollout = &mut cluster.rollout;
        rollout.limits =
            Limits { replicas: numbers[0], partition: numbers[1], max_surge: numbers[2], max_unavailable: numbers[3] };
        rollout.stable.iter_mut().for_each(|stable| stable.floor = numbers[4]);
        rollout.pods.iter_mut().zip(&numbers[5..]).for_each(|(pod, &count)| pod.count = count);
        let decision = cluster.rollout.decide();
        decision.waits(&cluster.rollout, &cluster);
        decision.deletions_before(usize::MAX);
        decision.counts.summary();
        let staying = cluster.rollout.pods.iter().filter(|pod| crate::checker::stays(pod));
        let staying: i64 = staying.map(|pod| i64::from(pod.count)).sum();
        let deletions = decision.steps.iter().filter(|step| step.action == Action::Delete);
        let deleted: i64 = deletions.map(|step| i64::from(step.count)).sum();
        let created: i64 = decision.creations.iter().map(|creation| i64::from(creation.count)).sum();
        prop_assert!(created == 0 || staying - deleted + created <= i64::from(numbers[0]) + i64::from(numbers[2]));
    }
}
