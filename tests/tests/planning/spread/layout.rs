//! Layouts through updates, scaling, rescheduling and rebalancing, in a simulated cluster.

use super::*;

fn rolling(kind: &str, replicas: u32, surge: u32, unavailable: u32) -> Value {
    let limits = json!({"maxSurge": surge, "maxUnavailable": unavailable});
    match kind {
        "CloneSet" => clone_set(replicas, json!({"updateStrategy": limits})),
        _ => deployment(replicas, json!({"strategy": {"rollingUpdate": limits}})),
    }
}

fn spread_out(spread: Value, workload: Value) -> TestResult<Cluster> {
    let mut cluster = settled(spread)?;
    cluster.apply(workload)?.settle()?.clear_events();
    Ok(cluster)
}

#[test]
fn an_update_keeps_full_subsets_and_replaces_each_pod_once() -> TestResult {
    for kind in ["CloneSet", "Deployment"] {
        for (surge, unavailable) in [(0, 1), (1, 0), (3, 0), (2, 2), (5, 0)] {
            let mut cluster = spread_out(zones(kind, json!([2, 3])), rolling(kind, 5, surge, unavailable))?;
            cluster.start_jitter(3, 20, 1).guard(5 - unavailable as usize, 5 + surge as usize, 0);
            cluster.set_image(&format!("{kind}/web"), "app:2")?.settle()?;
            let outcome = (cluster.zones(), cluster.events_of(&[EventKind::Created]).len());
            assert_eq!(outcome, (vec![("a", 2), ("b", 3)], 5), "{kind} {surge} {unavailable}");
        }
    }
    Ok(())
}

#[test]
fn a_partition_holds_the_layout_at_every_step() -> TestResult {
    for surge in 1..=3 {
        let mut cluster = spread_out(zones("CloneSet", json!([2, null])), rolling("CloneSet", 6, surge, 0))?;
        for partition in [5, 3, 2] {
            cluster.edit("CloneSet/web", json!({"spec": {"updateStrategy": {"partition": partition}}}))?;
            cluster.set_image("CloneSet/web", "app:2")?.settle()?;
            assert_eq!(cluster.images("app"), [("app:1", partition), ("app:2", 6 - partition)]);
            assert_eq!(cluster.zones(), [("a", 2), ("b", 4)], "surge {surge}, partition {partition}");
        }
    }
    Ok(())
}

#[test]
fn a_rollout_step_holds_a_deployments_layout() -> TestResult {
    for (surge, unavailable) in [(1, 0), (3, 0), (2, 1)] {
        let mut cluster =
            spread_out(zones("Deployment", json!([2, null])), rolling("Deployment", 6, surge, unavailable))?;
        cluster.apply(rollout("Deployment", json!([1, 3, 4, "100%"]), json!({})))?.settle()?;
        cluster.set_image("Deployment/web", "app:2")?.settle()?;
        for updated in [1, 3, 4] {
            assert_eq!(cluster.images("app"), [("app:1", 6 - updated), ("app:2", updated)]);
            assert_eq!(cluster.zones(), [("a", 2), ("b", 4)], "{surge} {unavailable}, {updated} updated");
            cluster.approve("Rollout/web")?.settle()?;
        }
    }
    Ok(())
}

#[test]
fn percentages_keep_their_shares_through_scaling() -> TestResult {
    for (kind, workload) in [("CloneSet", clone_set(4, json!({}))), ("ReplicaSet", web(4))] {
        let mut cluster = spread_out(zones(kind, json!(["33%", "33%", "34%"])), workload)?;
        assert_eq!(cluster.zones(), [("a", 1), ("b", 1), ("c", 2)]);
        for each in [4, 2, 1] {
            cluster.scale(&format!("{kind}/web"), 3 * each as u32)?.settle()?;
            assert_eq!(cluster.zones(), [("a", each), ("b", each), ("c", each)], "{kind}");
        }
    }
    Ok(())
}

#[test]
fn a_bare_replica_set_scales_in_from_the_last_subset() -> TestResult {
    let mut cluster = spread_out(zones("ReplicaSet", json!([2, null])), web(5))?;
    assert_eq!(cluster.scale("ReplicaSet/web", 3)?.settle()?.zones(), [("a", 2), ("b", 1)]);
    Ok(())
}

#[test]
fn jobs_and_stateful_sets_are_placed_and_get_no_cost() -> TestResult {
    for (kind, workload) in [("Job", job(3, json!({}))), ("StatefulSet", stateful_set(3, json!({})))] {
        let cluster = spread_out(zones(kind, json!([1, null])), workload)?;
        assert_eq!(cluster.zones(), [("a", 1), ("b", 2)]);
        assert!(cluster.pods().iter().all(|pod| pod.annotation(COST).is_none()));
    }
    Ok(())
}

/// Zone a has room for two of its four pods.
fn crowded(kind: &str, strategy: Value) -> TestResult<Cluster> {
    let mut cluster = settled(workload_spread(kind, json!([4, null]), json!({"scheduleStrategy": strategy})))?;
    for node in ["Node/a-1", "Node/a-2"] {
        cluster.edit_status(node, json!({"status": {"allocatable": {"pods": "1"}}}))?;
    }
    cluster.apply(rolling(kind, 6, 1, 0))?;
    Ok(cluster)
}

#[test]
fn adaptive_moves_pods_on_time_and_opens_the_subset_again() -> TestResult {
    let twenty = json!({"type": "Adaptive", "adaptive": {"rescheduleCriticalSeconds": 20}});
    for (strategy, seconds) in [(twenty, 20), (json!({"type": "Adaptive"}), 30)] {
        let mut cluster = crowded("CloneSet", strategy)?;
        assert_eq!(cluster.run(seconds - 1)?.zones(), [("a", 2), ("b", 2)]);
        assert_eq!(cluster.run(1)?.zones(), [("a", 2), ("b", 4)]);
        for (more, wanted) in [(299, "False"), (1, "True")] {
            let spread = cluster.run(more)?.get("WorkloadSpread/zones")?;
            assert_eq!(spread["status"]["subsetStatuses"][0]["conditions"][0]["status"], wanted);
        }
    }
    Ok(())
}

#[test]
fn a_new_revision_skips_a_closed_subset() -> TestResult {
    let mut cluster = crowded("Deployment", json!({"type": "Adaptive"}))?;
    cluster.run(60)?.set_image("Deployment/web", "app:2")?.run(0)?;
    assert_eq!(cluster.zones(), [("a", 2), ("b", 5)]);
    Ok(())
}

#[test]
fn fixed_leaves_pods_pending_and_says_so() -> TestResult {
    let mut cluster = crowded("CloneSet", json!({"type": "Fixed"}))?;
    assert_eq!(cluster.run(400)?.zones(), [("a", 2), ("b", 2)]);
    assert_eq!(waits(cluster.last_plan("WorkloadSpread/zones")?), [ReasonCode::SubsetUnschedulable]);
    Ok(())
}

#[test]
fn a_drifted_layout_is_mended_only_on_request_and_within_the_limits() -> TestResult {
    let kinds = [
        ("CloneSet", rolling("CloneSet", 6, 1, 0), 6, None),
        ("Deployment", rolling("Deployment", 6, 0, 2), 4, Some(1)),
        ("ReplicaSet", web(6), 5, None),
        ("StatefulSet", stateful_set(6, json!({})), 5, None),
    ];
    for (kind, workload, floor, perform_first) in kinds {
        let mut cluster = spread_out(zones(kind, json!([1, null])), workload)?;
        cluster.apply(zones(kind, json!([4, null])))?.settle()?;
        assert_eq!(cluster.zones(), [("a", 1), ("b", 5)]);
        assert_eq!(waits(cluster.last_plan("WorkloadSpread/zones")?), [ReasonCode::LayoutDrifted]);

        cluster.settings.perform_first = perform_first;
        let option = json!({"metadata": {"annotations": {"podplan/rebalance": "true"}}});
        cluster.guard(floor, 7, 0).edit("WorkloadSpread/zones", option)?.settle()?;
        assert_eq!(cluster.zones(), [("a", 4), ("b", 2)], "{kind}");
        assert_eq!(cluster.events_of(&[EventKind::Deleted]).len(), 3, "{kind}");
        assert_eq!(cluster.last_plan("WorkloadSpread/zones")?.verdict(), Verdict::Done);
    }
    Ok(())
}

#[test]
fn pods_reach_the_last_subset_however_long_they_may_pend() -> TestResult {
    for seconds in [147, 148, 240, 1000] {
        let strategy = json!({"type": "Adaptive", "adaptive": {"rescheduleCriticalSeconds": seconds}});
        let spread = workload_spread("CloneSet", json!([null, null, null]), json!({"scheduleStrategy": strategy}));
        let mut cluster = settled(spread)?;
        for node in ["Node/a-1", "Node/a-2", "Node/b-1", "Node/b-2"] {
            cluster.edit_status(node, json!({"status": {"allocatable": {"pods": "0"}}}))?;
        }
        cluster.apply(rolling("CloneSet", 2, 1, 0))?;
        assert_eq!(cluster.run(2 * seconds - 1)?.zones(), [], "{seconds}");
        assert_eq!(cluster.run(1)?.zones(), [("c", 2)], "{seconds}");
    }
    Ok(())
}

#[test]
fn rebalancing_ends_where_the_caps_are_below_the_replicas() -> TestResult {
    let spread = workload_spread("CloneSet", json!([]), json!({"subsets": [{"name": "anywhere", "maxReplicas": 2}]}));
    let mut cluster = cluster()?;
    cluster.settings.options.insert("rebalance".into(), "true".into());
    cluster.apply([spread, clone_set(3, json!({}))])?.run(60)?;
    assert_eq!(cluster.events_of(&[EventKind::Created]).len(), 3);
    Ok(())
}

#[test]
fn rebalancing_tries_a_lost_zone_again_only_once_its_nodes_change() -> TestResult {
    let adaptive = json!({"scheduleStrategy": {"type": "Adaptive", "adaptive": {"rescheduleCriticalSeconds": 30}}});
    let mut cluster = settled([workload_spread("CloneSet", json!([1, null]), adaptive), clone_set(3, json!({}))])?;
    cluster.settings.options.insert("rebalance".into(), "true".into());
    cluster.lose_zone("a")?.run(100)?.clear_events().run(2000)?;
    assert_eq!((cluster.zones(), cluster.events().len()), (vec![("b", 3)], 0));
    assert_eq!(cluster.apply(nodes())?.settle()?.zones(), [("a", 1), ("b", 2)]);
    Ok(())
}
