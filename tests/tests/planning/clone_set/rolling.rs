//! Scaling and rolling by recreation.

use super::*;

#[test]
fn beta_accepts_a_surge_with_no_unavailability_and_fills_it() -> TestResult {
    let rolling = json!({"rollingUpdate": {"maxSurge": 3, "maxUnavailable": 0}});
    let mut cluster = settled([merged(strategy(8, rolling), json!({"apiVersion": "apps.kruise.io/v1beta1"}))])?;
    cluster.guard(8, 11, 0).set_image(WEB, "app:2")?.settle()?;
    assert_eq!(cluster.batches(EventKind::Created), [3, 3, 2]);
    Ok(())
}

#[test]
fn pausing_keeps_the_surge() -> TestResult {
    let mut cluster = settled([strategy(10, json!({"maxSurge": 3, "maxUnavailable": 0}))])?;
    cluster.set_image(WEB, "app:2")?.run(2)?;
    edit_spec(&mut cluster, json!({"updateStrategy": {"paused": true}}))?.settle()?;
    assert_eq!(cluster.images("app"), [("app:1", 10), ("app:2", 3)]);
    assert_eq!(
        (cluster.last_plan(WEB)?.verdict(), waits(cluster.last_plan(WEB)?)),
        (Verdict::Held, vec![ReasonCode::Paused])
    );
    Ok(())
}

#[test]
fn a_marked_unready_pod_counts_as_down() -> TestResult {
    let mut cluster = settled([strategy(4, json!({"maxUnavailable": 1}))])?;
    let pods = names(&cluster);
    cluster.set_sick(&pods[0], true)?.settle()?.guard(3, 4, 0);
    edit_spec(&mut cluster, json!({"scaleStrategy": {"podsToDelete": [pods[0], pods[1]]}}))?.settle()?;
    assert_eq!(named(&cluster, &[EventKind::Deleted]), pods[..2]);
    assert_eq!(cluster.get(WEB)?["spec"]["scaleStrategy"]["podsToDelete"], Value::Null);
    Ok(())
}

#[test]
fn the_delete_label_counts_whatever_its_value() -> TestResult {
    let mut cluster = settled([clone_set(3, json!({}))])?;
    let pod = names(&cluster).remove(1);
    label(&mut cluster, &pod, json!({"apps.kruise.io/specified-delete": "false"}))?;
    cluster.settle()?;
    assert_eq!((named(&cluster, &[EventKind::Deleted]), cluster.available()), (vec![pod], 3));
    Ok(())
}

#[test]
fn a_blocked_pod_does_not_hide_a_sick_one() -> TestResult {
    let first = json!({"weightPriority": [{"weight": 50, "matchSelector": {"matchLabels": {"first": "yes"}}}]});
    let mut cluster = settled([strategy(4, json!({"maxUnavailable": 1, "priorityStrategy": first}))])?;
    let pods = names(&cluster);
    label(&mut cluster, &pods[0], json!({"first": "yes"}))?;
    cluster.set_sick(&pods[3], true)?.settle()?.guard(3, 4, 0).set_image(WEB, "app:2")?.settle()?;
    assert_eq!(named(&cluster, &[EventKind::Deleted])[..2], [pods[3].clone(), pods[0].clone()]);
    Ok(())
}

#[test]
fn scaling_in_takes_a_crashing_pod_where_a_healthy_one_cannot_go() -> TestResult {
    let mut cluster = settled([strategy(4, json!({"maxUnavailable": 2}))])?;
    cluster.break_image("app:2").set_image(WEB, "app:2")?.settle()?;
    edit_spec(&mut cluster, json!({"replicas": 3, "updateStrategy": {"maxUnavailable": 1}}))?.settle()?;
    assert_eq!(cluster.images("app"), [("app:1", 2), ("app:2", 1)]);
    let plan = cluster.last_plan(WEB)?;
    assert_eq!((plan.verdict(), plan.waits[0].code()), (Verdict::Stuck, ReasonCode::BudgetSpent));
    assert!(plan.waits[0].pods[0].cause.contains("container app is in"), "{:?}", plan.waits[0]);
    Ok(())
}

#[test]
fn pods_without_the_ordered_key_go_last() -> TestResult {
    let by_zone = json!({"orderPriority": [{"orderedKey": "zone"}]});
    let mut cluster = settled([strategy(3, json!({"maxUnavailable": 1, "priorityStrategy": by_zone}))])?;
    let pods = names(&cluster);
    label(&mut cluster, &pods[1], json!({"zone": "zone-9"}))?;
    label(&mut cluster, &pods[2], json!({"zone": "zone-10"}))?;
    cluster.set_image(WEB, "app:2")?.settle()?;
    assert_eq!(named(&cluster, &[EventKind::Deleted]), pods.into_iter().rev().collect::<Vec<_>>());
    Ok(())
}

#[test]
fn a_star_scatters_every_value() -> TestResult {
    let mut cluster =
        settled([strategy(6, json!({"maxUnavailable": 1, "scatterStrategy": [{"key": "shard", "value": "*"}]}))])?;
    for (pod, shard) in names(&cluster).iter().zip(["x", "x", "x", "y", "y", "y"]) {
        label(&mut cluster, pod, json!({"shard": shard}))?;
    }
    cluster.set_image(WEB, "app:2")?.settle()?;
    let order: Vec<_> = cluster.events_of(&[EventKind::Deleted]).iter().map(|event| event.pod.label("shard")).collect();
    assert!(order.chunks(2).all(|pair| pair[0] != pair[1]), "{order:?}");
    assert_eq!(cluster.get(WEB)?.annotation("podplan.state/scatter"), None);
    Ok(())
}

#[test]
fn a_fractional_percentage_is_exact() -> TestResult {
    let mut cluster = settled([strategy(16, json!({"maxUnavailable": "12.5%"}))])?;
    cluster.set_image(WEB, "app:2")?.settle()?;
    assert_eq!(cluster.batches(EventKind::Deleted), [2; 8]);
    Ok(())
}

#[test]
fn terminating_pods_count_against_the_surge_only_on_request() -> TestResult {
    for (option, most) in [("false", 7), ("true", 5)] {
        let mut cluster = settled([strategy(4, json!({"maxSurge": 1, "maxUnavailable": 2}))])?;
        set_option(&mut cluster, "count-terminating", option);
        cluster.set_image(WEB, "app:2")?;
        let mut peak = 0;
        for _ in 0..120 {
            peak = peak.max(cluster.run(1)?.list("Pod").len());
        }
        assert_eq!((peak, cluster.images("app")), (most, vec![("app:2", 4)]), "{option}");
    }
    Ok(())
}

#[test]
fn a_long_name_gets_a_short_revision_label() -> TestResult {
    let cluster = settled([merged(clone_set(1, json!({})), json!({"metadata": {"name": "w".repeat(56)}}))])?;
    let pod = &cluster.pods()[0];
    assert_eq!((cluster.available(), pod.label("controller-revision-hash")), (1, pod.label("pod-template-hash")));
    Ok(())
}

#[test]
fn raising_the_partition_rolls_back_only_on_request() -> TestResult {
    for (option, old) in [("false", 1), ("true", 3)] {
        let mut cluster = settled([strategy(4, json!({"partition": 1, "maxUnavailable": 1}))])?;
        set_option(&mut cluster, "partition-rollback", option);
        cluster.guard(3, 4, 0).set_image(WEB, "app:2")?.settle()?;
        edit_spec(&mut cluster, json!({"updateStrategy": {"partition": 3}}))?.settle()?;
        assert_eq!(cluster.images("app"), [("app:1", old), ("app:2", 4 - old)]);
    }
    Ok(())
}

#[test]
fn on_delete_updates_only_what_is_deleted() -> TestResult {
    let mut cluster = settled([strategy(3, json!({"type": "OnDelete"}))])?;
    cluster.set_image(WEB, "app:2")?.settle()?;
    let pod = names(&cluster).remove(0);
    cluster.lose(&pod)?.settle()?;
    assert_eq!(cluster.images("app"), [("app:1", 2), ("app:2", 1)]);
    assert_eq!(waits(cluster.last_plan(WEB)?), [ReasonCode::ManualUpdate]);
    Ok(())
}

#[test]
fn the_throttle_paces_a_scale_out() -> TestResult {
    let mut cluster = cluster()?;
    cluster.apply([clone_set(5, json!({"scaleStrategy": {"maxUnavailable": 2}}))])?.settle()?;
    assert_eq!(cluster.batches(EventKind::Created), [2, 2, 1]);
    Ok(())
}

#[test]
fn scaling_in_goes_by_cost_and_then_keeps_zones_even() -> TestResult {
    let constraint = json!([{"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway"}]);
    let mut cluster =
        settled([clone_set(7, json!({"template": {"spec": {"topologySpreadConstraints": constraint}}}))])?;
    let cheap =
        cluster.pods().iter().find(|pod| cluster.zone_of(pod) == Some("c")).ok_or("no pod in c")?.name().to_owned();
    cluster.edit(
        &format!("Pod/{cheap}"),
        json!({"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-5"}}}),
    )?;
    cluster.scale(WEB, 3)?.settle()?;
    assert_eq!(named(&cluster, &[EventKind::Deleted])[0], cheap);
    assert_eq!(cluster.zones(), [("a", 1), ("b", 1), ("c", 1)]);
    Ok(())
}

#[test]
fn a_pod_that_stops_matching_is_released_and_replaced() -> TestResult {
    let mut cluster = settled([clone_set(2, json!({}))])?;
    let pod = names(&cluster).remove(0);
    label(&mut cluster, &pod, json!({"app": "debug"}))?;
    cluster.settle()?;
    assert_eq!(
        (cluster.pods().len(), &cluster.get(&format!("Pod/{pod}"))?["metadata"]["ownerReferences"]),
        (3, &json!([]))
    );
    Ok(())
}

#[test]
fn one_zone_is_updated_at_a_time() -> TestResult {
    let mut cluster = settled([strategy(6, json!({"type": "InPlaceIfPossible", "maxUnavailable": 3}))])?;
    set_option(&mut cluster, "one-domain-at-a-time", ZONE);
    cluster.set_image(WEB, "app:2")?.settle()?;
    let zones: String =
        cluster.events_of(&[EventKind::Restarted]).iter().filter_map(|event| cluster.zone_of(&event.pod)).collect();
    assert_eq!((zones.as_str(), cluster.batches(EventKind::Restarted)), ("aabbcc", vec![2, 2, 2]));
    Ok(())
}

#[test]
fn disruption_budgets_are_honoured_on_request() -> TestResult {
    let selector = json!({"matchLabels": {"app": "web"}});
    for (api_version, kind, spec) in [
        ("policy/v1", "PodDisruptionBudget", json!({"minAvailable": 5, "selector": selector})),
        (
            "policy.kruise.io/v1alpha1",
            "PodUnavailableBudget",
            json!({"maxUnavailable": "10%", "targetRef": {"apiVersion": "apps.kruise.io/v1alpha1", "kind": "CloneSet", "name": "web"}}),
        ),
    ] {
        let budget = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "namespace": NAMESPACE}, "spec": spec});
        let mut cluster = settled([strategy(6, json!({"maxUnavailable": 3})), budget])?;
        set_option(&mut cluster, "honour-disruption-budgets", "true");
        cluster.guard(5, 6, 0).set_image(WEB, "app:2")?.run(1)?;
        assert!(waits(cluster.last_plan(WEB)?).contains(&ReasonCode::DisruptionBudget), "{kind}");
        assert_eq!(cluster.settle()?.images("app"), [("app:2", 6)]);
    }
    Ok(())
}

#[test]
fn history_is_pruned_and_a_revert_reuses_its_revision() -> TestResult {
    let mut cluster = settled([clone_set(1, json!({"revisionHistoryLimit": 1}))])?;
    for image in ["app:2", "app:3", "app:4", "app:3"] {
        cluster.set_image(WEB, image)?.settle()?;
    }
    let image = |revision: &Object| revision["data"]["spec"]["template"]["spec"]["containers"][0]["image"].clone();
    let mut kept: Vec<_> =
        cluster.list("ControllerRevision").iter().map(|r| (r["revision"].as_i64(), image(r))).collect();
    kept.sort_by_key(|(number, _)| *number);
    assert_eq!(kept, [(Some(4), json!("app:4")), (Some(5), json!("app:3"))]);
    Ok(())
}

#[test]
fn a_burst_under_a_spread_and_a_sidecar_set_keeps_the_layout() -> TestResult {
    let spread = workload_spread("CloneSet", json!(["20%", null]), json!({}));
    let mut cluster =
        settled([spread, sidecar_set(json!({})), strategy(100, json!({"maxSurge": 20, "maxUnavailable": 10}))])?;
    cluster.guard(90, 120, 0).set_image(WEB, "app:2")?.settle()?;
    assert_eq!((cluster.zones(), cluster.images("log")), (vec![("a", 20), ("b", 80)], vec![("log:1", 100)]));
    assert_eq!(cluster.events_of(&[EventKind::Created]).len(), 100);
    Ok(())
}
