//! Which ordinals have a pod, and which of those the partition keeps.

use super::*;

#[test]
fn a_partition_counts_from_the_start_ordinal() -> TestResult {
    let mut cluster = settled(parallel(5, json!({"partition": 3}), json!({"ordinals": {"start": 2}})))?;
    cluster.set_image(WEB, "app:2")?.settle()?.delete("Pod/web-3")?.check_at_rest()?;
    assert_eq!((on(&cluster, "app:1"), on(&cluster, "app:2")), (vec![2, 3, 4], vec![5, 6]));
    Ok(())
}

#[test]
fn a_partition_passes_over_reserved_ordinals() -> TestResult {
    let mut cluster = settled(parallel(9, json!({"partition": 5}), json!({"reserveOrdinals": [3, 4]})))?;
    cluster.set_image(WEB, "app:2")?.check_at_rest()?;
    assert_eq!((on(&cluster, "app:1"), on(&cluster, "app:2")), (vec![0, 1, 2, 5, 6], vec![7, 8, 9, 10]));
    Ok(())
}

#[test]
fn a_pod_that_is_stuck_terminating_holds_up_no_other_ordinal() -> TestResult {
    let mut cluster = settled(parallel(5, json!({}), json!({})))?;
    cluster.edit("Pod/web-1", json!({"metadata": {"finalizers": ["example.com/stuck"]}}))?.delete("Pod/web-1")?;
    cluster.lose("web-2")?.lose("web-3")?.lose("web-4")?.settle()?;
    assert_eq!((on(&cluster, "app:1"), cluster.last_plan(WEB)?.verdict()), (vec![0, 2, 3, 4], Verdict::Stuck));
    Ok(())
}

#[test]
fn reserving_ordinals_keeps_the_floor() -> TestResult {
    let mut cluster = settled(parallel(3, json!({}), json!({})))?;
    edit_spec(cluster.guard(2, 5, 0), json!({"reserveOrdinals": ["0-1"]}))?.check_at_rest()?;
    assert_eq!(on(&cluster, "app:1"), [2, 3, 4]);
    Ok(())
}

#[test]
fn an_ordered_scale_in_passes_its_hooks_from_the_top() -> TestResult {
    let spec = json!({"lifecycle": {"preDelete": {"labelsHandler": {"hook": "on"}}}, "template": {"metadata": {"labels": {"hook": "on"}}}});
    let mut cluster = settled(advanced_stateful_set(5, spec))?;
    cluster.settings.hook_seconds = Some(5);
    cluster.scale(WEB, 3)?.check_at_rest()?;
    assert_eq!(order_of(&cluster, EventKind::Deleted), [4, 3]);
    Ok(())
}

#[test]
fn orphans_are_adopted_and_not_restarted() -> TestResult {
    let mut cluster = settled(advanced_stateful_set(2, json!({})))?;
    for pod in ["Pod/web-0", "Pod/web-1"] {
        cluster.edit(pod, json!({"metadata": {"ownerReferences": null}}))?;
    }
    assert!(cluster.settle()?.events().is_empty());
    assert!(cluster.pods().iter().all(|pod| pod.controller().is_some()));
    Ok(())
}

#[test]
fn a_finished_pod_is_replaced_under_a_scale_throttle() -> TestResult {
    let mut cluster = settled(parallel(2, json!({}), json!({"scaleStrategy": {"maxUnavailable": 1}})))?;
    cluster.edit_status("Pod/web-0", json!({"status": {"phase": "Failed", "conditions": null}}))?.settle()?;
    assert_eq!((order_of(&cluster, EventKind::Created), cluster.available()), (vec![0], 2));
    Ok(())
}

#[test]
fn an_ignored_start_is_found_after_an_edit_between_the_two_controllers() -> TestResult {
    for replicas in [3, 2] {
        let mut objects = settled(parallel(3, json!({}), json!({})))?.snapshot();
        for object in &mut objects {
            if object["kind"] == "ControllerRevision" {
                object["metadata"]["annotations"] = json!({});
            } else if object["kind"] == "StatefulSet" {
                let edit =
                    json!({"metadata": {"generation": 9}, "spec": {"replicas": replicas, "ordinals": {"start": 5}}});
                *object = merged(object.clone(), edit);
            }
        }
        assert!(!creates_a_pod(&objects)?);
    }
    Ok(())
}
