//! A pod is created the moment the surge has room.

use podplan_tests::{Cluster, EventKind, TestResult, json};

use crate::{play, variant};

fn start_update(cluster: &mut Cluster, replicas: usize) -> TestResult {
    let size = json!({"spec": {"replicas": replicas}});
    cluster.apply(variant("surge/1-cloneset.yaml", size.clone())?)?.settle()?;
    cluster.clear_events().guard(replicas, replicas + 3, 0).apply(variant("surge/2-update.yaml", size)?)?;
    Ok(())
}

#[test]
fn batches_fill_the_surge() -> TestResult {
    play([(8, vec![3, 3, 2]), (5, vec![3, 2])], |cluster, (replicas, batches)| {
        start_update(cluster, *replicas)?;
        cluster.settle()?;
        assert_eq!(&cluster.batches(EventKind::Created), batches);
        assert_eq!(cluster.images("app"), [("app:2", *replicas)]);
        Ok(())
    })
}

#[test]
fn each_pod_that_turns_ready_makes_room_at_once() -> TestResult {
    play([8, 5], |cluster, &replicas| {
        start_update(cluster, replicas)?;
        let start = cluster.now();
        cluster.start_times(&[20, 21, 23]).settle()?;
        let times = |kind| cluster.events_of(&[kind]).iter().map(|event| event.time).collect::<Vec<_>>();
        let (created, ready) = (times(EventKind::Created), times(EventKind::Ready));
        assert_eq!(cluster.images("app"), [("app:2", replicas)]);
        assert_eq!(created[..3], [start; 3]);
        assert_eq!(created[3..], ready[..replicas - 3]);
        Ok(())
    })
}
