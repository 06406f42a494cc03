//! PodUnavailableBudgets: their status, and what they refuse.

#![cfg(test)]

use podplan_tests::*;

const BUDGET: &str = "PodUnavailableBudget/web";

fn names(cluster: &Cluster) -> Vec<String> {
    cluster.pods().iter().map(|pod| pod.name().to_owned()).collect()
}

/// Tries to evict every pod at once.
fn evicted(cluster: &mut Cluster) -> usize {
    names(cluster).iter().filter(|pod| cluster.evict(pod).is_ok()).count()
}

/// The total, desired, available and allowed pods.
fn counts(cluster: &Cluster) -> [u64; 4] {
    let status = &cluster.get(BUDGET).unwrap()["status"];
    ["totalReplicas", "desiredAvailable", "currentAvailable", "unavailableAllowed"]
        .map(|key| status[key].as_u64().unwrap())
}

#[test]
fn racing_evictions_cannot_overspend_it_however_late_the_view_is() -> TestResult {
    let mut cluster = settled([deployment(10, json!({})), unavailable_budget(json!({"maxUnavailable": "25%"}))])?;
    cluster.set_image("Deployment/web", "app:2")?.settle()?.settings.view_lag = 3;
    assert_eq!(counts(&cluster), [10, 7, 10, 3]);
    assert_eq!((evicted(&mut cluster), counts(&cluster)), (3, [10, 7, 7, 0]));
    assert_eq!(counts(cluster.check_at_rest()?), [10, 7, 10, 3]);
    Ok(())
}

#[test]
fn one_of_another_name_guards_the_existing_pods() -> TestResult {
    let budget = unavailable_budget(json!({"maxUnavailable": 1}));
    let mut cluster = settled([clone_set(10, json!({})), budget.clone()])?;
    cluster.delete(BUDGET)?.apply(merged(budget, json!({"metadata": {"name": "other"}})))?;
    assert_eq!(evicted(&mut cluster), 1);
    Ok(())
}

#[test]
fn pods_without_a_scalable_owner_count_for_themselves() -> TestResult {
    for pods in [vec![pod(json!({})); 6], vec![daemon_set(json!({}))]] {
        let mut cluster = settled([pods, vec![unavailable_budget(json!({"maxUnavailable": 1}))]].concat())?;
        assert_eq!((counts(&cluster), evicted(&mut cluster)), ([6, 5, 6, 1], 1));
    }
    Ok(())
}

#[test]
fn a_workload_can_be_scaled_below_the_minimum() -> TestResult {
    let mut cluster = settled([clone_set(3, json!({})), unavailable_budget(json!({"minAvailable": 2}))])?;
    for replicas in [1, 0] {
        assert_eq!(cluster.scale("CloneSet/web", replicas)?.check_at_rest()?.pods().len(), replicas as usize);
    }
    Ok(())
}

#[test]
fn a_pod_that_returns_under_its_name_is_charged_again() -> TestResult {
    let set = advanced_stateful_set(2, json!({"podManagementPolicy": "Parallel"}));
    let mut cluster = settled([set, unavailable_budget(json!({"maxUnavailable": 1}))])?;
    cluster.start_times(&[1]).evict("web-0")?.run(5)?.evict("web-1")?;
    assert!(cluster.evict("web-0").is_err_and(|error| error.to_string().contains("allows no disruption")));
    Ok(())
}

#[test]
fn only_the_protected_operations_are_refused() -> TestResult {
    let sized = json!({"template": {"spec": {"containers": [{"name": "app", "image": "app:1", "resources": {"limits": {"cpu": "1"}}}]}}});
    for (operations, refused) in [
        (json!(null), [true, true, true]),
        (json!(["EVICT"]), [true, false, false]),
        (json!(["UPDATE"]), [false, false, true]),
    ] {
        let budget = unavailable_budget(json!({"maxUnavailable": 0, "protectOperations": operations}));
        let mut cluster = settled([clone_set(3, sized.clone()), budget])?;
        let pods = names(&cluster);
        let update = cluster.set_image(&format!("Pod/{}", pods[2]), "app:2").is_err();
        assert_eq!(
            [cluster.evict(&pods[0]).is_err(), cluster.delete(&format!("Pod/{}", pods[1])).is_err(), update],
            refused
        );
    }
    Ok(())
}

#[test]
fn a_resize_is_refused_where_it_is_protected_or_restarts_a_container() -> TestResult {
    for (operations, policy, is_refused) in [
        (json!(null), "NotRequired", false),
        (json!(null), "RestartContainer", true),
        (json!(["RESIZE"]), "NotRequired", true),
    ] {
        let resize_policy = json!([{"resourceName": "cpu", "restartPolicy": policy}]);
        let app = json!({"name": "app", "image": "app:1", "resources": {"limits": {"cpu": "1"}}, "resizePolicy": resize_policy});
        let cluster = settled([
            pod(json!({"containers": [app]})),
            unavailable_budget(json!({"maxUnavailable": 0, "protectOperations": operations})),
        ])?;
        let (stored, mut resized) = (cluster.pods()[0].json.clone(), cluster.pods()[0].json.clone());
        resized["spec"]["containers"][0]["resources"]["limits"]["cpu"] = "2".into();
        let request = podplan_api::v1::ReviewRequest {
            now: Some(podplan_simulator::timestamp(NOW)),
            objects: Some(complete(&cluster.snapshot())),
            object: Some(podplan_simulator::encode(&resized)),
            old_object: Some(podplan_simulator::encode(&stored)),
            subresource: "resize".into(),
            ..Default::default()
        };
        assert_eq!(podplan_service::review(&request)?.refusal.is_some(), is_refused, "{operations} {policy}");
    }
    Ok(())
}

#[test]
fn a_pod_that_is_down_ignored_or_relabelled_is_free() -> TestResult {
    let budget =
        unavailable_budget(json!({"maxUnavailable": 0, "ignoredPodSelector": {"matchLabels": {"role": "debug"}}}));
    let mut cluster = settled([vec![pod(json!({})); 4], vec![budget]].concat())?;
    let pods = names(&cluster);
    cluster
        .set_sick(&pods[0], true)?
        .edit(&format!("Pod/{}", pods[1]), json!({"metadata": {"labels": {"role": "debug"}}}))?;
    cluster.edit(&format!("Pod/{}", pods[2]), json!({"metadata": {"labels": {"app": "other"}}}))?;
    assert_eq!((evicted(&mut cluster), names(&cluster)), (3, vec![pods[3].clone()]));
    Ok(())
}

#[test]
fn plans_keep_within_it_at_full_speed_and_are_never_refused() -> TestResult {
    for (policy, event) in [("ReCreate", EventKind::Deleted), ("InPlaceIfPossible", EventKind::Restarted)] {
        let set = clone_set(6, json!({"updateStrategy": {"type": policy, "maxUnavailable": "100%"}}));
        let mut cluster = settled([set, unavailable_budget(json!({"maxUnavailable": 2}))])?;
        cluster.guard(4, 6, 0).set_image("CloneSet/web", "app:2")?.run(1)?;
        assert_eq!(cluster.last_plan("CloneSet/web")?.failures, []);
        assert_eq!(cluster.check_at_rest()?.batches(event), [2, 2, 2], "{policy}");
    }
    Ok(())
}

#[test]
fn the_pods_of_an_unknown_operator_are_missed_until_the_budget_is_edited() -> TestResult {
    let database =
        json!({"apiVersion": "example.com/v1", "kind": "Database", "metadata": {"name": "db", "namespace": "shop"}});
    let mut cluster = settled([database, unavailable_budget(json!({"maxUnavailable": 1}))])?;
    let uid = cluster.get("Database/db")?.uid().to_owned();
    let owner =
        json!({"apiVersion": "example.com/v1", "kind": "Database", "name": "db", "uid": uid, "controller": true});
    cluster.apply(vec![merged(pod(json!({})), json!({"metadata": {"ownerReferences": [owner]}})); 4])?.settle()?;
    assert_eq!((evicted(&mut cluster), evicted(cluster.run(600)?), counts(&cluster)), (1, 0, [4, 3, 3, 0]));
    assert_eq!(counts(cluster.edit(BUDGET, json!({"spec": {"maxUnavailable": "1%"}}))?.settle()?), [3, 2, 3, 1]);
    Ok(())
}

#[test]
fn a_sidecar_upgrade_waits_for_a_budget_that_targets_a_distant_owner() -> TestResult {
    let target = json!({"apiVersion": "apps.kruise.io/v1alpha1", "kind": "UnitedDeployment", "name": "web"});
    let budget = unavailable_budget(json!({"maxUnavailable": 0, "selector": null, "targetRef": target}));
    let united = united_deployment("statefulSetTemplate", 2, json!({"a": {}}), json!({}));
    let mut cluster = settled(sidecar_set(json!({})))?;
    cluster.apply([united, budget])?.settle()?;
    cluster.apply(sidecar_set(json!({"containers": [{"name": "log", "image": "log:2"}]})))?.settle()?;
    let plan = cluster.last_plan("SidecarSet/log")?;
    assert!(plan.failures.is_empty() && plan.waits.iter().any(|wait| wait.code() == ReasonCode::DisruptionBudget));
    Ok(())
}

#[test]
fn a_daemon_on_a_tainted_node_makes_no_room_for_a_disruption() -> TestResult {
    let mut cluster = settled([advanced_daemon_set(json!({})), unavailable_budget(json!({"maxUnavailable": 0}))])?;
    cluster.edit("Node/a-1", json!({"spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}}))?.settle()?;
    assert_eq!((counts(&cluster), evicted(&mut cluster)), ([5, 5, 5, 0], 1));
    assert!(cluster.pods().iter().all(|pod| pod.node() != Some("a-1")));
    Ok(())
}
