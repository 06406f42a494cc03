//! Updates in place.

use super::*;

fn in_place(replicas: u32, more: Value) -> Value {
    strategy(replicas, merged(json!({"type": "InPlaceIfPossible", "maxUnavailable": 1}), more))
}

fn with_containers(workload: Value, containers: Value) -> Value {
    merged(workload, json!({"spec": {"template": {"spec": {"containers": containers}}}}))
}

fn sized(name: &str, image: &str, cpu: &str) -> Value {
    json!({"name": name, "image": image, "resources": {"requests": {"cpu": cpu}}})
}

#[test]
fn the_grace_period_comes_before_the_restart_however_plans_are_cut() -> TestResult {
    for perform_first in [None, Some(1)] {
        let mut cluster = settled([in_place(2, json!({"inPlaceUpdateStrategy": {"gracePeriodSeconds": 15}}))])?;
        cluster.settings.perform_first = perform_first;
        let (before, began) = (names(&cluster), cluster.now());
        cluster.guard(1, 2, 0).set_image(WEB, "app:2")?.settle()?;
        let first = cluster.events_of(&[EventKind::Restarted])[0];
        assert_eq!((first.time - began, first.pod.ready_since()), (15, None));
        assert_eq!((names(&cluster), cluster.images("app"), cluster.available()), (before, vec![("app:2", 2)], 2));
    }
    Ok(())
}

#[test]
fn a_revert_during_the_grace_period_restarts_nothing() -> TestResult {
    let mut cluster = settled([in_place(2, json!({"inPlaceUpdateStrategy": {"gracePeriodSeconds": 15}}))])?;
    cluster.set_image(WEB, "app:2")?.run(5)?.set_image(WEB, "app:1")?.settle()?;
    assert_eq!((named(&cluster, &[EventKind::Restarted]).len(), cluster.available()), (0, 2));
    Ok(())
}

#[test]
fn a_change_of_metadata_disrupts_nothing() -> TestResult {
    let mut cluster = settled([in_place(10, json!({}))])?;
    cluster.guard(10, 10, 0);
    edit_spec(&mut cluster, json!({"template": {"metadata": {"annotations": {"note": "x"}}}}))?.run(0)?;
    assert!(cluster.pods().iter().all(|pod| pod.annotation("note") == Some("x")));
    edit_spec(&mut cluster, json!({"template": {"metadata": {"annotations": null}}}))?.settle()?;
    assert!(cluster.pods().iter().all(|pod| pod.annotation("note").is_none()) && cluster.events().is_empty());
    Ok(())
}

#[test]
fn metadata_that_feeds_a_variable_falls_back_to_recreation_and_says_so() -> TestResult {
    let variable = json!({"name": "TIER", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['tier']"}}});
    let mut cluster = settled([with_containers(
        in_place(1, json!({})),
        json!([{"name": "app", "image": "app:1", "env": [variable]}]),
    )])?;
    edit_spec(&mut cluster, json!({"template": {"metadata": {"labels": {"tier": "gold"}}}}))?;
    let plan = cluster.plan(WEB)?;
    assert_eq!(
        (operations(&plan, Verb::Delete, "Pod").len(), warnings(&plan)),
        (1, vec![ReasonCode::RecreateFallback])
    );
    assert!(plan.warnings[0].message.contains("variable TIER of container app"));
    Ok(())
}

#[test]
fn in_place_only_names_the_field_in_its_way_until_it_is_reverted() -> TestResult {
    let mut cluster = settled([in_place(2, json!({"type": "InPlaceOnly"}))])?;
    edit_spec(&mut cluster, json!({"template": {"spec": {"hostname": "x"}}}))?.settle()?;
    let plan = cluster.last_plan(WEB)?;
    assert_eq!((plan.verdict(), plan.waits[0].pods[0].cause.as_str()), (Verdict::Stuck, "spec.hostname changed"));
    assert_eq!(condition(&cluster, "FailedUpdate")?["status"], "True");
    edit_spec(&mut cluster, json!({"template": {"spec": {"hostname": null}}}))?.settle()?;
    assert_eq!((condition(&cluster, "FailedUpdate")?, cluster.events().len()), (Value::Null, 0));
    Ok(())
}

#[test]
fn a_resize_needs_its_option_and_keeps_the_pod_in_service() -> TestResult {
    for (option, deleted) in [("false", 2), ("true", 0)] {
        let mut cluster = settled([with_containers(in_place(2, json!({})), json!([sized("app", "app:1", "1")]))])?;
        set_option(&mut cluster, "in-place-resize", option);
        cluster.settings.perform_first = Some(1);
        cluster.edit(WEB, with_containers(json!({}), json!([sized("app", "app:1", "2")])))?.settle()?;
        assert!(cluster.pods().iter().all(|pod| pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] == "2"));
        assert_eq!(cluster.events_of(&[EventKind::Deleted, EventKind::Restarted]).len(), deleted);
        assert_eq!(cluster.last_plan(WEB)?.verdict(), Verdict::Done);
    }
    Ok(())
}

#[test]
fn a_later_batch_of_resources_alone_is_applied() -> TestResult {
    let ranked = |container: Value, priority: &str| {
        merged(container, json!({"env": [{"name": "KRUISE_CONTAINER_PRIORITY", "value": priority}]}))
    };
    let containers =
        |image, cpu| json!([ranked(sized("proxy", image, "1"), "1"), ranked(sized("app", "app:1", cpu), "0")]);
    let mut cluster = settled([with_containers(in_place(1, json!({})), containers("proxy:1", "1"))])?;
    set_option(&mut cluster, "in-place-resize", "true");
    let cpu = |cluster: &Cluster| cluster.pods()[0]["spec"]["containers"][1]["resources"]["requests"]["cpu"].clone();
    cluster.edit(WEB, with_containers(json!({}), containers("proxy:2", "2")))?.run(1)?;
    assert_eq!((cluster.images("proxy"), cpu(&cluster)), (vec![("proxy:2", 1)], json!("1")));
    cluster.settle()?;
    assert_eq!((cpu(&cluster), cluster.last_plan(WEB)?.verdict()), (json!("2"), Verdict::Done));
    Ok(())
}

#[test]
fn an_update_that_only_closed_the_gate_is_undone_when_no_longer_wanted() -> TestResult {
    let mut cluster = settled([in_place(2, json!({}))])?;
    cluster.deny(|request| request.key.is("Pod") && request.subresource.is_empty());
    cluster.guard(1, 2, 0).set_image(WEB, "app:2")?.run(0)?.set_image(WEB, "app:1")?.lift_refusals().settle()?;
    assert_eq!((cluster.available(), cluster.last_plan(WEB)?.verdict()), (2, Verdict::Done));
    Ok(())
}

#[test]
fn an_edit_of_metadata_does_not_cut_a_grace_period_short() -> TestResult {
    let mut cluster = settled([in_place(1, json!({"inPlaceUpdateStrategy": {"gracePeriodSeconds": 15}}))])?;
    let began = cluster.now();
    cluster.set_image(WEB, "app:2")?.run(2)?;
    edit_spec(&mut cluster, json!({"template": {"metadata": {"annotations": {"note": "x"}}}}))?.settle()?;
    assert!(cluster.events_of(&[EventKind::Restarted])[0].time - began >= 15);
    assert_eq!((cluster.images("app"), cluster.pods()[0].annotation("note")), (vec![("app:2", 1)], Some("x")));
    Ok(())
}

#[test]
fn a_patch_that_is_taken_back_says_how_long_its_pod_waits() -> TestResult {
    let mut cluster = settled([in_place(2, json!({}))])?;
    cluster.set_quirks(podplan_simulator::Quirks { notice_seconds: 10, ..Default::default() });
    cluster.set_image(WEB, "app:2")?.run(1)?.set_image(WEB, "app:1")?.run(1)?;
    let causes = Vec::from_iter(cluster.plan(WEB)?.waits.into_iter().flat_map(|wait| wait.pods).map(|pod| pod.cause));
    assert!(causes.iter().any(|cause| cause.ends_with("in case the kubelet still restarts it")), "{causes:?}");
    Ok(())
}
