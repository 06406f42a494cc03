//! Order, over whole rollouts in which recreated pods lose their labels.

use std::borrow::Cow;

use podplan_planner::{
    Label,
    order::Priority,
    rollout::{Health, Method, Pod, Revision, RollingUpdate, Standing},
};
use proptest::{collection::vec, prelude::*, sample::select};

use crate::{
    generate::{scatter, seeded, stumbles, zones},
    model::{Cluster, LABELLED, NODES, stable},
};

const fn tier(value: &'static str) -> Label<'static> {
    (Cow::Borrowed("tier"), Cow::Borrowed(value))
}

const fn leader() -> Label<'static> {
    (Cow::Borrowed("role"), Cow::Borrowed("leader"))
}

/// From the highest priority to the lowest: plain, then labelled.
static TIERS: [[&[Label<'static>]; 2]; 3] =
    [[&[tier("t-10")], &[tier("t-10"), leader()]], [&[tier("t-9")], &[tier("t-9"), leader()]], [&[], LABELLED]];

pub fn fleet(size: usize, (surge, unavailable): (u32, u32), method: Method) -> Cluster {
    let size = size as u32;
    let mut cluster = Cluster::of([size, 0, surge, unavailable], &[(size, Revision::Stable, Health::Available)]);
    cluster.rollout.pods.iter_mut().for_each(|pod| pod.method = method);
    cluster
}

fn budgets() -> impl Strategy<Value = (u32, u32)> {
    select(vec![(0, 1), (1, 0), (0, 3), (3, 0), (2, 2)])
}

fn methods() -> impl Strategy<Value = Method> {
    select(vec![Method::Recreate, Method::InPlace])
}

/// Whether each beginning of the order holds its share of labelled pods, in runs as short as can be.
pub fn is_scattered(order: &[bool]) -> bool {
    let labelled = |pods: &[bool]| pods.iter().filter(|&&is_labelled| is_labelled).count();
    let (m, n) = (labelled(order), order.len());
    let longest_run = order.split(|&is_labelled| !is_labelled).map(<[bool]>::len).max();
    (0..=n).all(|k| (labelled(&order[..k]) * n).abs_diff(k * m) <= n) && longest_run == Some(m.div_ceil(n - m + 1))
}

#[test]
fn a_census_of_very_many_classes_keeps_the_largest() {
    let labels: Vec<[Label<'_>; 1]> = (0..300).map(|role| [("role".into(), role.to_string().into())]).collect();
    let names: Vec<String> = (0..302).map(|index| format!("p{index:03}")).collect();
    let pods = names.iter().enumerate().map(|(index, name)| {
        let revision = if index < labels.len() { Revision::Stable } else { Revision::Update };
        Pod { labels: labels.get(index).unwrap_or(&labels[0]), ..Pod::new(name, revision, Health::Available) }
    });
    let mut rollout: RollingUpdate<'_> =
        RollingUpdate { pods: pods.collect(), ordering: scatter(), ..RollingUpdate::default() };
    rollout.ordering.scatter[0].value = "*".to_owned();
    (rollout.limits.replicas, rollout.limits.max_unavailable) = (302, 302);
    let steps = rollout.decide().steps;
    assert_eq!(steps.last().map(|step| step.pod), Some(0), "two thirds of its class are done");
    let classes = rollout.census().unwrap().classes;
    assert_eq!((classes.len(), classes["0/0:role=0"]), (256, 3));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn priority_then_scatter_hold_over_the_whole_rollout(
        classes in vec((select(vec![2_usize, 2, 2, 1, 0]), any::<bool>()), 1..20),
        (budgets, method, rounds, pause_at) in (budgets(), methods(), stumbles(), 0..10_u32),
    ) {
        let mut cluster = fleet(classes.len(), budgets, method);
        cluster.rollout.ordering = scatter();
        cluster.rollout.ordering.priority = Priority::Keys(vec!["tier".to_owned()]);
        for (pod, &(tier, is_labelled)) in cluster.rollout.pods.iter_mut().zip(&classes) {
            pod.labels = TIERS[tier][usize::from(is_labelled)];
        }
        cluster.rollout.limits.partition = pause_at;
        cluster.stumble(&rounds);
        cluster.rollout.limits.partition = 0;
        cluster.settle();
        let class_of = |pod: &Pod<'_>| classes[pod.name[1..].parse::<usize>().unwrap()];
        let order: Vec<(usize, bool)> = cluster.taken.iter().map(class_of).collect();
        prop_assert_eq!(order.len(), classes.len());
        prop_assert!(order.is_sorted_by_key(|class| class.0), "{:?}", order);
        for tier in order.chunk_by(|a, b| a.0 == b.0) {
            prop_assert!(is_scattered(&tier.iter().map(|class| class.1).collect::<Vec<_>>()), "{:?}", tier);
        }
    }

    #[test]
    fn one_domain_is_disturbed_at_a_time(
        nodes in vec(select(NODES.to_vec()), 1..10),
        (unavailable, rounds, rolls_back) in (1..5_u32, stumbles(), any::<bool>()),
    ) {
        let mut cluster = fleet(nodes.len(), (0, unavailable), Method::InPlace);
        cluster.rollout.one_domain_at_a_time = Some(zones());
        cluster.rollout.pods.iter_mut().zip(&nodes).for_each(|(pod, node)| pod.node = node);
        if rolls_back {
            (cluster.rollout.stable, cluster.rollout.limits.partition) = (stable(true, 0), u32::MAX);
            cluster.rollout.pods.iter_mut().for_each(|pod| pod.revision = Revision::Update);
        }
        for round in rounds {
            cluster.stumble(&[round]);
            let pods = cluster.rollout.pods.iter().filter(|pod| pod.standing == Standing::Active);
            let disturbed: Vec<_> = pods.filter(|pod| pod.health != Health::Available).map(|pod| &pod.node[..1]).collect();
            prop_assert!(disturbed.iter().all(|zone| *zone == disturbed[0]), "{:?}", cluster);
        }
        cluster.settle();
        prop_assert_eq!(cluster.taken.len(), nodes.len());
        prop_assert!(cluster.taken.is_sorted_by_key(|pod| &pod.node[..1]));
    }
}
