//! Advanced DaemonSets.

#![cfg(test)]

use podplan_tests::*;

const WEB: &str = "DaemonSet/web";

fn on_nodes(count: usize, rolling: Value, spec: Value) -> TestResult<Cluster> {
    let mut cluster = Cluster::default();
    let set = advanced_daemon_set(merged(json!({"updateStrategy": {"rollingUpdate": rolling}}), spec));
    cluster.apply(nodes()[..count].to_vec())?.apply(set)?.settle()?.clear_events();
    Ok(cluster)
}

/// The nodes of the live pods with this image.
fn on(cluster: &Cluster, image: &str) -> Vec<String> {
    let pods = cluster.pods().into_iter().filter(|pod| pod.image("app") == Some(image));
    let mut nodes: Vec<String> = pods.map(|pod| pod.node().unwrap().to_owned()).collect();
    nodes.sort();
    nodes
}

fn taint<'c>(cluster: &'c mut Cluster, node: &str, effect: &str) -> Result<&'c mut Cluster, Error> {
    cluster.edit(&format!("Node/{node}"), json!({"spec": {"taints": [{"key": "dedicated", "effect": effect}]}}))
}

#[test]
fn three_bad_templates_in_a_row_cost_one_node() -> TestResult {
    let mut cluster = on_nodes(3, json!({"maxUnavailable": 1}), json!({}))?;
    cluster.guard(2, 3, 0);
    for image in ["app:2", "app:3", "app:4"] {
        cluster.break_image(image).set_image(WEB, image)?.settle()?;
        assert_eq!(cluster.images("app"), [("app:1", 2), (image, 1)]);
    }
    assert_eq!(cluster.set_image(WEB, "app:5")?.check_at_rest()?.images("app"), [("app:5", 3)]);
    Ok(())
}

#[test]
fn pods_that_are_ready_and_not_yet_available_are_not_free() -> TestResult {
    let mut cluster = Cluster::default();
    cluster.apply(nodes()[..5].to_vec())?.apply(advanced_daemon_set(json!({"minReadySeconds": 300})))?.run(70)?;
    cluster.guard(4, 5, 0).set_image(WEB, "app:2")?.run(5)?;
    assert!(cluster.events_of(&[EventKind::Deleted]).len() <= 1);
    assert_eq!(cluster.check_at_rest()?.images("app"), [("app:2", 5)]);
    Ok(())
}

#[test]
fn an_outage_behind_the_partition_spends_the_budget() -> TestResult {
    let mut cluster = on_nodes(4, json!({"partition": 2}), json!({}))?;
    let kept = cluster.pods().into_iter().find(|pod| pod.node() == Some("a-1")).unwrap();
    cluster.set_sick(kept.name(), true)?.guard(3, 4, 0).set_image(WEB, "app:2")?.run(60)?;
    assert_eq!(cluster.available(), 3);
    Ok(())
}

#[test]
fn a_surge_keeps_every_node_served() -> TestResult {
    let mut cluster = on_nodes(4, json!({"maxSurge": 2}), json!({}))?;
    cluster.guard(4, 6, 0).set_image(WEB, "app:2")?.check_at_rest()?;
    assert_eq!((cluster.batches(EventKind::Created), on(&cluster, "app:2").len()), (vec![2, 2], 4));
    Ok(())
}

#[test]
fn a_pod_that_is_held_back_returns_old() -> TestResult {
    for hold in
        [json!({"partition": 3}), json!({"paused": true}), json!({"selector": {"matchLabels": {"canary": "true"}}})]
    {
        let mut cluster = on_nodes(3, hold.clone(), json!({}))?;
        let lost = cluster.set_image(WEB, "app:2")?.settle()?.pods()[0].name().to_owned();
        assert_eq!(cluster.lose(&lost)?.check_at_rest()?.images("app"), [("app:1", 3)], "{hold}");
    }
    Ok(())
}

#[test]
fn small_percentages_are_at_least_one() -> TestResult {
    let mut cluster = on_nodes(5, json!({"partition": "10%"}), json!({"burstReplicas": "5%"}))?;
    assert_eq!(cluster.set_image(WEB, "app:2")?.check_at_rest()?.images("app"), [("app:1", 1), ("app:2", 4)]);
    Ok(())
}

#[test]
fn a_mistyped_node_selector_deletes_nothing_while_paused() -> TestResult {
    let mut cluster = on_nodes(3, json!({"paused": true}), json!({}))?;
    cluster.edit(WEB, json!({"spec": {"template": {"spec": {"nodeSelector": {"pol": "spare"}}}}}))?.settle()?;
    assert_eq!((cluster.available(), cluster.last_plan(WEB)?.verdict()), (3, Verdict::Held));
    Ok(())
}

#[test]
fn nodes_come_go_and_are_tainted_in_mid_rollout() -> TestResult {
    let mut cluster = on_nodes(5, json!({}), json!({}))?;
    taint(&mut cluster, "a-1", "NoSchedule")?.set_image(WEB, "app:2")?.run(5)?;
    taint(&mut cluster, "a-2", "NoExecute")?.delete("Node/b-1")?.apply(nodes()[5].clone())?;
    cluster.edit("Node/b-2", json!({"spec": {"unschedulable": true}}))?.check_at_rest()?;
    assert_eq!([on(&cluster, "app:1"), on(&cluster, "app:2")], [&["a-1"][..], &["b-2", "c-1", "c-2"]]);
    assert_eq!(waits(cluster.last_plan(WEB)?), [ReasonCode::LeftAlone]);
    Ok(())
}

#[test]
fn the_first_update_in_place_recreates_no_pod() -> TestResult {
    let mut cluster = on_nodes(3, json!({}), json!({}))?;
    cluster.edit(
        WEB,
        json!({"spec": {"updateStrategy": {"rollingUpdate": {"rollingUpdateType": "InPlaceIfPossible"}}}}),
    )?;
    cluster.guard(2, 3, 0).set_image(WEB, "app:2")?.check_at_rest()?;
    assert_eq!((cluster.batches(EventKind::Restarted), cluster.batches(EventKind::Deleted)), (vec![1, 1, 1], vec![]));
    Ok(())
}

#[test]
fn both_kinds_can_go_one_zone_at_a_time() -> TestResult {
    let strategy = json!({"updateStrategy": {"rollingUpdate": {"maxUnavailable": 4}}});
    let parallel = merged(strategy.clone(), json!({"podManagementPolicy": "Parallel"}));
    for (name, set) in [(WEB, advanced_daemon_set(strategy)), ("StatefulSet/web", advanced_stateful_set(6, parallel))] {
        let mut cluster =
            settled(merged(set, json!({"metadata": {"annotations": {"podplan/one-domain-at-a-time": ZONE}}})))?;
        cluster.set_image(name, "app:2")?.check_at_rest()?;
        let deletions = cluster.events_of(&[EventKind::Deleted]);
        let mut batches = deletions.chunk_by(|a, b| a.time == b.time);
        assert!(
            batches.all(|batch| batch.iter().all(|it| cluster.zone_of(&it.pod) == cluster.zone_of(&batch[0].pod))),
            "{name}"
        );
        assert_eq!(cluster.images("app"), [("app:2", 6)]);
    }
    Ok(())
}

#[test]
fn surging_surges_although_the_earlier_defaults_are_stored() -> TestResult {
    let mut cluster = cluster()?;
    cluster.settings.review_objects = true;
    cluster.apply(advanced_daemon_set(json!({})))?.settle()?.guard(6, 7, 0);
    cluster
        .apply(advanced_daemon_set(json!({"updateStrategy": {"rollingUpdate": {"rollingUpdateType": "Surging"}}})))?;
    assert_eq!(cluster.set_image(WEB, "app:2")?.check_at_rest()?.images("app"), [("app:2", 6)]);
    Ok(())
}

#[test]
fn with_partitioned_scaling_a_node_that_an_update_has_emptied_is_filled_first() -> TestResult {
    let mut cluster = on_nodes(4, json!({}), json!({}))?;
    let annotations = json!({"daemonset.kruise.io/progressive-create-pod": "true"});
    let strategy = json!({"rollingUpdate": {"partition": 3}});
    cluster.edit(WEB, json!({"metadata": {"annotations": annotations}, "spec": {"updateStrategy": strategy}}))?;
    cluster.guard(3, 4, 0).set_image(WEB, "app:2")?;
    assert_eq!(cluster.check_at_rest()?.images("app"), [("app:1", 3), ("app:2", 1)]);
    Ok(())
}

#[test]
fn a_node_that_a_bad_agent_has_made_unready_still_spends_the_budget() -> TestResult {
    for limits in [json!({"maxUnavailable": 1}), json!({"maxSurge": 1})] {
        let mut cluster = on_nodes(3, limits, json!({}))?;
        for image in ["app:2", "app:3"] {
            cluster.break_image(image).set_image(WEB, image)?.settle()?;
            for node in on(&cluster, image) {
                taint(&mut cluster, &node, "NoSchedule")?.settle()?;
            }
        }
        assert_eq!((on(&cluster, "app:2").len(), on(&cluster, "app:3").len()), (1, 0));
        assert_eq!(cluster.last_plan(WEB)?.verdict(), Verdict::Stuck);
    }
    Ok(())
}
