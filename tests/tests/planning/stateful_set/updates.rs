//! The order and the pace of an update.

use super::*;

#[test]
fn pods_are_made_in_order_and_updated_from_the_top() -> TestResult {
    let mut cluster = cluster()?;
    cluster.apply(advanced_stateful_set(3, json!({})))?.settle()?;
    assert_eq!(
        (order_of(&cluster, EventKind::Created), cluster.batches(EventKind::Created)),
        (vec![0, 1, 2], vec![1, 1, 1])
    );
    cluster.clear_events().guard(2, 3, 0).set_image(WEB, "app:2")?.check_at_rest()?;
    assert_eq!(order_of(&cluster, EventKind::Deleted), [2, 1, 0]);
    let status = &cluster.get(WEB)?["status"];
    assert_eq!((&status["currentRevision"], &status["updatedReplicas"]), (&status["updateRevision"], &json!(3)));
    Ok(())
}

#[test]
fn healthy_pods_are_left_alone_while_a_crashed_one_is_down() -> TestResult {
    let mut cluster = settled(parallel(3, json!({"maxUnavailable": 1}), json!({})))?;
    cluster.set_sick("web-0", true)?.break_image("app:2").set_image(WEB, "app:2")?.settle()?;
    assert_eq!((order_of(&cluster, EventKind::Deleted), on(&cluster, "app:1")), (vec![0], vec![1, 2]));
    assert_eq!(cluster.set_image(WEB, "app:3")?.check_at_rest()?.images("app"), [("app:3", 3)]);
    Ok(())
}

#[test]
fn a_broken_top_pod_is_replaced_when_the_template_is_fixed_or_reverted() -> TestResult {
    for image in ["app:3", "app:1"] {
        let mut cluster = settled(advanced_stateful_set(3, json!({})))?;
        cluster.guard(2, 3, 0).break_image("app:2").set_image(WEB, "app:2")?.settle()?;
        assert_eq!((on(&cluster, "app:2"), cluster.last_plan(WEB)?.verdict()), (vec![2], Verdict::Stuck));
        assert_eq!(cluster.set_image(WEB, image)?.check_at_rest()?.images("app"), [(image, 3)]);
    }
    Ok(())
}

#[test]
fn an_unordered_update_in_place_goes_by_priority() -> TestResult {
    let first = json!({"weightPriority": [{"weight": 9, "matchSelector": {"matchLabels": {"apps.kubernetes.io/pod-index": "1"}}}]});
    let rolling =
        json!({"podUpdatePolicy": "InPlaceIfPossible", "unorderedUpdate": {"priorityStrategy": first}, "partition": 3});
    let gate = json!({"template": {"spec": {"readinessGates": [{"conditionType": "InPlaceUpdateReady"}]}}});
    let mut cluster = settled(parallel(4, rolling, gate))?;
    cluster.set_image(WEB, "app:2")?.check_at_rest()?;
    assert_eq!((order_of(&cluster, EventKind::Restarted), order_of(&cluster, EventKind::Deleted)), (vec![1], vec![]));
    Ok(())
}

#[test]
fn on_delete_updates_only_deleted_pods_and_then_advances() -> TestResult {
    let mut cluster = settled(advanced_stateful_set(2, json!({"updateStrategy": {"type": "OnDelete"}})))?;
    cluster.set_image(WEB, "app:2")?.settle()?.delete("Pod/web-0")?.settle()?;
    assert_eq!((on(&cluster, "app:2"), waits(cluster.last_plan(WEB)?)), (vec![0], vec![ReasonCode::ManualUpdate]));
    let status = &cluster.delete("Pod/web-1")?.settle()?.get(WEB)?["status"];
    assert_eq!(status["currentRevision"], status["updateRevision"]);
    Ok(())
}

#[test]
fn a_stored_mistake_stops_the_update_and_not_the_return_of_a_pod() -> TestResult {
    let mut cluster = settled(advanced_stateful_set(3, json!({})))?;
    edit_spec(&mut cluster, json!({"updateStrategy": {"rollingUpdate": {"partiton": 2}}}))?.set_image(WEB, "app:2")?;
    cluster.settle()?.lose("web-1")?.settle()?;
    assert_eq!((on(&cluster, "app:1"), waits(cluster.last_plan(WEB)?)[0]), (vec![0, 1, 2], ReasonCode::SpecInvalid));
    Ok(())
}

#[test]
fn a_workload_spread_places_pods_by_their_rank() -> TestResult {
    let spread = workload_spread("AdvancedStatefulSet", json!([2, null]), json!({}));
    let cluster = settled([spread, parallel(3, json!({}), json!({"reserveOrdinals": [1]}))])?;
    let pods = cluster.pods();
    assert_eq!(
        pods.iter().map(|pod| (ordinal(pod), cluster.zone_of(pod).unwrap())).collect::<Vec<_>>(),
        [(0, "a"), (2, "a"), (3, "b")]
    );
    Ok(())
}

#[test]
fn during_a_pause_a_lost_pod_returns_on_the_revision_that_it_had() -> TestResult {
    let mut cluster = settled(parallel(3, json!({"partition": 1}), json!({})))?;
    cluster.set_image(WEB, "app:2")?.settle()?;
    edit_spec(&mut cluster, json!({"updateStrategy": {"rollingUpdate": {"paused": true, "partition": 0}}}))?
        .settle()?;
    cluster.lose("web-0")?.lose("web-1")?.lose("web-2")?.scale(WEB, 4)?.check_at_rest()?;
    assert_eq!((on(&cluster, "app:1"), on(&cluster, "app:2")), (vec![0, 3], vec![1, 2]));
    Ok(())
}
