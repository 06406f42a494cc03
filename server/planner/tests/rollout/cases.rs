//! Named cases, with the values that users expect.

use podplan_planner::{
    Code, Verdict,
    order::Priority,
    rollout::{
        Health::{Available, Down, Ready},
        Hold, Layout, Method, Pace,
        Revision::{Stable, Update},
        Standing,
    },
};

use crate::{
    checker::{is_new, is_old},
    generate::scatter,
    model::{
        Cluster, LABELLED,
        Operation::{Create, Delete},
        name, stable,
    },
};

#[test]
fn a_pod_is_created_the_moment_the_surge_has_room() {
    for (old, ready, starting, created) in [(5, 0, 0, 3), (3, 2, 1, 2), (3, 2, 2, 1), (2, 3, 1, 1), (5, 0, 3, 0)] {
        let pods = [(old, Stable, Available), (ready, Update, Available), (starting, Update, Down)];
        assert_eq!(Cluster::of([5, 0, 3, 0], &pods).plan(), vec![Create(Update); created], "{pods:?}");
    }
}

#[test]
fn a_deletion_and_its_replacement_share_a_plan() {
    let cluster = Cluster::of([3, 0, 0, 1], &[(3, Stable, Available)]);
    assert_eq!(cluster.plan(), [Delete(name(0)), Create(Update)]);
    assert_eq!(cluster.decide().deletions_before(0), 0..1);
}

#[test]
fn a_pause_keeps_the_surge() {
    let mut cluster = Cluster::of([10, 0, 3, 0], &[(10, Stable, Available), (3, Update, Available)]);
    cluster.rollout.pace = Pace::Paused;
    assert_eq!((cluster.plan(), cluster.verdict()), (vec![], Verdict::Held));
}

#[test]
fn a_marked_unready_pod_spends_the_budget() {
    let mut cluster = Cluster::of([4, 0, 0, 1], &[(1, Update, Down), (3, Update, Available)]);
    cluster.rollout.pods[..2].iter_mut().for_each(|pod| pod.standing = Standing::Marked);
    assert_eq!(cluster.plan(), [Delete(name(0)), Create(Update)]);
}

#[test]
fn a_blocked_pod_of_high_priority_hides_no_crashing_one() {
    let mut cluster = Cluster::of([4, 0, 0, 1], &[(3, Stable, Available), (1, Stable, Down)]);
    cluster.rollout.ordering.priority = Priority::Weights(vec![(50, "role=leader".parse().unwrap())]);
    cluster.rollout.pods[1].labels = LABELLED;
    assert_eq!(cluster.plan(), [Delete(name(3)), Create(Update)]);
    cluster.settle();
    assert_eq!(cluster.taken[1].name, name(1));
}

#[test]
fn scaling_in_takes_a_crashing_pod_where_a_healthy_one_cannot_go() {
    let cluster = Cluster::of([3, 0, 0, 1], &[(2, Stable, Available), (2, Update, Down)]);
    assert_eq!(cluster.plan(), [Delete(name(2))]);
}

#[test]
fn three_labelled_pods_of_five_alternate_whichever_they_are() {
    for which in (0..32_u32).filter(|which| which.count_ones() == 3) {
        let mut cluster = Cluster::of([5, 0, 0, 1], &[(5, Stable, Available)]);
        cluster.rollout.ordering = scatter();
        (0..5).filter(|at| which >> at & 1 == 1).for_each(|at| cluster.rollout.pods[at].labels = LABELLED);
        cluster.settle();
        assert_eq!(cluster.taken.iter().map(|pod| pod.labels.len()).collect::<Vec<_>>(), [1, 0, 1, 0, 1]);
    }
}

#[test]
fn a_restart_fills_subsets_that_were_added_later() {
    for (surge, unavailable) in [(0, 1), (1, 0), (2, 1), (5, 0)] {
        let mut cluster = Cluster::of([5, 0, surge, unavailable], &[(5, Stable, Available)]);
        cluster.rollout.layout = Some(Layout { allocation: vec![2, 3] });
        cluster.settle();
        assert_eq!([0, 1].map(|at| cluster.count(|pod| pod.subset == Some(at))), [2, 3]);
    }
}

#[test]
fn a_rollback_in_place_drains_the_subset_that_its_surge_overfilled() {
    let mut cluster = Cluster::of([5, 3, 1, 0], &[(5, Update, Available)]);
    cluster.rollout.stable = stable(true, 0);
    cluster.rollout.layout = Some(Layout { allocation: vec![2, 3] });
    for (pod, subset) in cluster.rollout.pods.iter_mut().zip([0, 0, 1, 1, 1]) {
        (pod.subset, pod.method) = (Some(subset), Method::InPlace);
    }
    cluster.settle();
    assert_eq!([0, 1].map(|at| cluster.count(|pod| pod.subset == Some(at))), [2, 3]);
}

#[test]
fn terminating_pods_hold_their_room_only_on_request() {
    let mut cluster = Cluster::of([2, 0, 0, 1], &[(2, Update, Available)]);
    cluster.rollout.pods[0].standing = Standing::Terminating;
    assert_eq!(cluster.plan(), [Create(Update)]);
    cluster.rollout.counts_terminating = true;
    assert_eq!((cluster.plan(), cluster.verdict()), (vec![], Verdict::Progressing));
}

#[test]
fn a_raised_partition_moves_pods_back_only_on_request() {
    for (rolls_back, old) in [(false, 1), (true, 3)] {
        let mut cluster = Cluster::of([4, 3, 1, 0], &[(1, Stable, Available), (3, Update, Available)]);
        cluster.rollout.stable = stable(rolls_back, 0);
        cluster.settle();
        assert_eq!((cluster.count(is_old), cluster.count(is_new)), (old, 4 - old));
    }
}

#[test]
fn the_stable_revision_grows_past_a_broken_one() {
    let mut cluster = Cluster::of([10, 0, 2, 2], &[(4, Stable, Available), (2, Update, Down)]);
    (cluster.rollout.stable, cluster.is_broken) = (stable(false, 8), true);
    cluster.settle();
    assert_eq!((cluster.count(is_old), cluster.verdict()), (8, Verdict::Stuck));
}

#[test]
fn a_soaking_pod_buys_no_deletion() {
    let cluster = Cluster::of([2, 0, 1, 0], &[(2, Stable, Available), (1, Update, Ready)]);
    assert_eq!((cluster.plan(), cluster.verdict()), (vec![], Verdict::Progressing));
    assert_eq!(cluster.waits()[0].code, Code::BudgetSpent);
}

#[test]
fn a_surge_ends_although_a_pod_is_left_alone() {
    let mut cluster = Cluster::of([2, 0, 1, 0], &[(2, Stable, Available)]);
    cluster.rollout.pods[0].method = Method::InPlace;
    cluster.rollout.pods[1].hold = Hold::LeftAlone;
    cluster.settle();
    assert_eq!((cluster.count(is_old), cluster.count(is_new), cluster.verdict()), (1, 1, Verdict::Held));
}

#[test]
fn pods_that_cannot_be_updated_are_still_scaled_in() {
    let mut cluster = Cluster::of([3, 0, 1, 0], &[(2, Stable, Available), (2, Update, Available)]);
    cluster.rollout.pods.iter_mut().for_each(|pod| pod.method = Method::Impossible);
    assert_eq!(cluster.plan(), [Delete(name(0))]);
}
