//! How pods move.

use podplan_tests::*;

use super::{WEB, limits};

#[test]
fn every_pair_of_limits_holds_through_an_update_even_if_plans_are_cut_short() -> TestResult {
    for (surge, down, first) in [(0, 1, None), (3, 0, None), (2, 2, None), (0, 3, Some(1)), (2, 1, Some(1))] {
        let mut cluster = settled(deployment(7, merged(limits(surge, down), json!({"minReadySeconds": 5}))))?;
        cluster.settings.perform_first = first;
        cluster.start_times(&[3, 11, 7]).guard(7 - down, 7 + surge, 5);
        for image in ["app:2", "app:3", "app:1"] {
            cluster.set_image(WEB, image)?.settle()?;
            assert_eq!((cluster.images("app"), cluster.available()), (vec![(image, 7)], 7));
        }
        assert_eq!(cluster.extremes().most_live, 7 + surge);
        assert_eq!(cluster.extremes().fewest_available, 7 - down);
        assert_eq!(cluster.plan(WEB)?.verdict(), Verdict::Done);
    }
    Ok(())
}

#[test]
fn recreate_starts_no_pod_until_the_old_ones_are_gone() -> TestResult {
    let mut cluster = settled(deployment(3, json!({"strategy": {"type": "Recreate"}})))?;
    cluster.set_image(WEB, "app:2")?.run(0)?;
    assert_eq!((cluster.pods().len(), cluster.list("Pod").len()), (0, 3));
    assert!(waits(cluster.last_plan(WEB)?).contains(&ReasonCode::PodsTerminating));
    assert_eq!(cluster.settle()?.images("app"), [("app:2", 3)]);
    Ok(())
}

#[test]
fn scaling_out_beside_a_broken_revision_adds_healthy_pods() -> TestResult {
    let mut cluster = settled(deployment(10, limits(3, 2)))?;
    cluster.break_image("app:2").set_image(WEB, "app:2")?.settle()?;
    assert_eq!(cluster.images("app"), [("app:1", 8), ("app:2", 5)]);
    cluster.guard(13, 18, 0).scale(WEB, 15)?.settle()?;
    assert_eq!(cluster.images("app"), [("app:1", 13), ("app:2", 5)]);
    cluster.guard(4, 9, 0).scale(WEB, 6)?.settle()?;
    assert_eq!(cluster.images("app"), [("app:1", 4), ("app:2", 5)]);
    Ok(())
}

#[test]
fn a_paused_deployment_scales_and_creates_no_replica_set() -> TestResult {
    let mut cluster = settled(deployment(2, json!({})))?;
    cluster.edit(WEB, json!({"spec": {"paused": true}}))?.set_image(WEB, "app:2")?.settle()?;
    for replicas in [4, 0, 3] {
        cluster.scale(WEB, replicas)?.settle()?;
        assert_eq!((cluster.pods().len(), cluster.list("ReplicaSet").len()), (replicas as usize, 1));
    }
    assert_eq!(waits(cluster.last_plan(WEB)?), [ReasonCode::Paused]);
    assert_eq!(cluster.edit(WEB, json!({"spec": {"paused": false}}))?.settle()?.images("app"), [("app:2", 3)]);
    Ok(())
}

#[test]
fn a_stalled_update_passes_its_deadline_and_recovers() -> TestResult {
    let mut cluster = settled(deployment(2, json!({"progressDeadlineSeconds": 100})))?;
    cluster.break_image("app:2").set_image(WEB, "app:2")?.run(99)?;
    assert_eq!(cluster.get(WEB)?.condition("Progressing")["status"], "True");
    assert_eq!(cluster.run(1)?.get(WEB)?.condition("Progressing")["reason"], "ProgressDeadlineExceeded");
    cluster.set_image(WEB, "app:3")?.settle()?;
    assert_eq!(cluster.get(WEB)?.condition("Progressing")["reason"], "NewReplicaSetAvailable");
    Ok(())
}

#[test]
fn a_quota_shows_in_a_wait_and_a_condition_until_it_is_lifted() -> TestResult {
    let mut cluster = settled(deployment(3, limits(1, 0)))?;
    cluster.pod_quota(3).guard(3, 4, 0).set_image(WEB, "app:2")?.run(30)?;
    assert!(waits(cluster.last_plan(WEB)?).contains(&ReasonCode::OperationFailed));
    assert_eq!(cluster.get(WEB)?.condition("ReplicaFailure")["status"], "True");
    assert_eq!(cluster.lift_refusals().run(20)?.settle()?.images("app"), [("app:2", 3)]);
    assert!(cluster.get(WEB)?.condition("ReplicaFailure").is_null());
    Ok(())
}

#[test]
fn a_refused_shrink_holds_back_the_growth_that_needs_its_room() -> TestResult {
    let mut cluster = settled(deployment(4, limits(0, 2)))?;
    let old = cluster.list("ReplicaSet")[0].key.clone();
    cluster.deny(move |request| request.key == old && request.subresource.is_empty());
    assert_eq!(cluster.guard(2, 4, 0).set_image(WEB, "app:2")?.run(30)?.images("app"), [("app:1", 4)]);
    assert_eq!(cluster.lift_refusals().run(60)?.settle()?.images("app"), [("app:2", 4)]);
    Ok(())
}

#[test]
fn one_zone_is_updated_at_a_time_although_the_replica_set_picks_the_pods() -> TestResult {
    let mut cluster = settled(deployment(6, limits(0, 3)))?;
    cluster.settings.options.insert("one-domain-at-a-time".into(), ZONE.into());
    cluster.set_image(WEB, "app:2")?.run(0)?;
    let old: Vec<_> = cluster.pods().into_iter().filter(|pod| pod.image("app") == Some("app:1")).collect();
    assert_eq!(old.len(), 4);
    assert!(old.iter().all(|pod| cluster.zone_of(pod) != Some("a")));
    assert_eq!(cluster.settle()?.images("app"), [("app:2", 6)]);
    Ok(())
}
