//! The budget, the partition, the selector and the order.

use super::*;

#[test]
fn an_upgrade_keeps_the_floor_even_when_plans_are_cut_short() -> TestResult {
    for (perform_first, max_operations) in [(None, 0), (Some(1), 0), (None, 2)] {
        let mut cluster = fleet(8, json!({"updateStrategy": {"maxUnavailable": "30%"}}))?;
        (cluster.settings.perform_first, cluster.settings.max_operations) = (perform_first, max_operations);
        cluster.guard(5, 8, 0).set_image(SET, "log:2")?.settle()?;
        assert_eq!(cluster.batches(EventKind::Restarted), [3, 3, 2]);
        assert_eq!(cluster.get(SET)?["status"]["updatedReadyPods"], 8);
        assert_eq!(cluster.last_plan(SET)?.verdict(), Verdict::Done);
    }
    Ok(())
}

#[test]
fn the_strategy_holds_pods_back_and_says_so() -> TestResult {
    for (strategy, upgraded, wait) in [
        (json!({"partition": "60%"}), 2, ReasonCode::Partition),
        (json!({"paused": true}), 0, ReasonCode::Paused),
        (json!({"type": "NotUpdate"}), 0, ReasonCode::ManualUpdate),
        (json!({"selector": {"matchLabels": {"canary": "yes"}}}), 1, ReasonCode::LeftAlone),
    ] {
        let mut cluster = fleet(5, json!({"updateStrategy": strategy}))?;
        label(&mut cluster, 0, json!({"canary": "yes"}))?;
        let plan = cluster.set_image(SET, "log:2")?.settle()?.last_plan(SET)?.clone();
        assert_eq!((restarted(&cluster).len(), waits(&plan), plan.verdict()), (upgraded, vec![wait], Verdict::Held));
    }
    Ok(())
}

#[test]
fn one_bad_image_after_another_breaks_one_pod() -> TestResult {
    let mut cluster = fleet(4, json!({}))?;
    cluster.break_image("bad:1").break_image("bad:2").guard(3, 4, 0);
    cluster.set_image(SET, "bad:1")?.settle()?.set_image(SET, "bad:2")?.settle()?;
    assert_eq!(cluster.images("log"), [("bad:2", 1), ("log:1", 3)]);
    assert_eq!(cluster.last_plan(SET)?.verdict(), Verdict::Stuck);
    assert_eq!(cluster.set_image(SET, "log:2")?.settle()?.images("log"), [("log:2", 4)]);
    Ok(())
}

#[test]
fn an_old_pod_spends_the_budget_only_if_its_sidecar_is_down() -> TestResult {
    let mut cluster = fleet(3, json!({"updateStrategy": {"selector": {"matchLabels": {"canary": "yes"}}}}))?;
    label(&mut cluster, 0, json!({"canary": "yes"}))?;
    let sick = cluster.pods()[1].name().to_owned();
    cluster.set_sick(&sick, true)?.settle()?.set_image(SET, "log:2")?;
    for (sidecar_is_ready, upgrades) in [(false, 0), (true, 1)] {
        let mut objects = objects(&cluster);
        let pod = objects.iter_mut().find(|object| object["metadata"]["name"] == sick).ok_or("no pod")?;
        pod["status"]["containerStatuses"][0]["ready"] = json!(sidecar_is_ready);
        assert_eq!(operations(&plan(&objects)?, Verb::Patch, "Pod").len(), upgrades);
    }
    Ok(())
}

#[test]
fn a_pod_without_the_ordered_key_goes_last() -> TestResult {
    let priority = json!({"orderPriority": [{"orderedKey": "tier"}]});
    let mut cluster = fleet(3, json!({"updateStrategy": {"priorityStrategy": priority}}))?;
    let plain = cluster.pods()[0].name().to_owned();
    let (low, high) = (label(&mut cluster, 1, json!({"tier": "t1"}))?, label(&mut cluster, 2, json!({"tier": "t2"}))?);
    assert_eq!(restarted(cluster.set_image(SET, "log:2")?.settle()?), [high, low, plain]);
    Ok(())
}

#[test]
fn pods_that_cannot_be_upgraded_count_towards_the_partition() -> TestResult {
    let mut cluster = fleet(4, json!({"containers": [{"name": "log", "image": "log:0", "args": ["old"]}]}))?;
    let spec = json!({"containers": [{"name": "log", "image": "log:1"}], "updateStrategy": {"partition": 4}});
    cluster.edit(SET, json!({"spec": spec}))?.scale("ReplicaSet/web", 10)?.settle()?;
    assert_eq!(cluster.set_image(SET, "log:2")?.settle()?.images("log"), [("log:0", 4), ("log:2", 6)]);
    Ok(())
}

#[test]
fn a_denied_pod_is_passed_over_and_retried() -> TestResult {
    let mut cluster = fleet(3, json!({}))?;
    let denied = cluster.pods()[0].key.clone();
    cluster.deny(move |request| request.actor == Actor::Controller && request.key == denied);
    assert_eq!(cluster.set_image(SET, "log:2")?.run(120)?.images("log"), [("log:1", 1), ("log:2", 2)]);
    assert!(waits(cluster.last_plan(SET)?).contains(&ReasonCode::OperationFailed));
    assert_eq!(cluster.lift_refusals().settle()?.images("log"), [("log:2", 3)]);
    Ok(())
}

#[test]
fn pods_wait_for_their_revision_to_be_recorded() -> TestResult {
    let mut cluster = fleet(2, json!({}))?;
    cluster.deny(|request| request.key.is("ControllerRevision")).set_image(SET, "log:2")?.run(60)?;
    assert_eq!(cluster.images("log"), [("log:1", 2)]);
    Ok(())
}

#[test]
fn one_zone_is_upgraded_at_a_time_on_request() -> TestResult {
    let mut cluster = fleet(6, json!({"updateStrategy": {"maxUnavailable": 3}}))?;
    cluster.settings.options.insert("one-domain-at-a-time".into(), ZONE.into());
    cluster.set_image(SET, "log:2")?.settle()?;
    let zones: String =
        cluster.events_of(&[EventKind::Restarted]).iter().filter_map(|event| cluster.zone_of(&event.pod)).collect();
    assert_eq!((zones.as_str(), cluster.batches(EventKind::Restarted)), ("aabbcc", vec![2, 2, 2]));
    Ok(())
}

#[test]
fn a_disruption_budget_is_honoured_only_on_request() -> TestResult {
    for (honours, batches) in [("true", vec![1; 6]), ("false", vec![3, 3])] {
        let mut cluster = fleet(6, json!({"updateStrategy": {"maxUnavailable": 3}}))?;
        cluster.settings.options.insert("honour-disruption-budgets".into(), honours.into());
        cluster.apply(json!({
            "apiVersion": "policy/v1", "kind": "PodDisruptionBudget",
            "metadata": {"name": "web", "namespace": NAMESPACE},
            "spec": {"minAvailable": 5, "selector": {"matchLabels": {"app": "web"}}},
        }))?;
        let plan = cluster.set_image(SET, "log:2")?.run(1)?.last_plan(SET)?;
        assert_eq!(waits(plan).contains(&ReasonCode::DisruptionBudget), honours == "true");
        assert_eq!(cluster.settle()?.batches(EventKind::Restarted), batches);
    }
    Ok(())
}

#[test]
fn scatter_holds_to_the_end_of_the_upgrade() -> TestResult {
    let mut cluster = fleet(8, json!({"updateStrategy": {"scatterStrategy": [{"key": "role", "value": "leader"}]}}))?;
    for position in 0..4 {
        label(&mut cluster, position, json!({"role": "leader"}))?;
    }
    cluster.set_image(SET, "log:2")?.settle()?;
    let order: Vec<_> = cluster.events_of(&[EventKind::Restarted]).iter().map(|it| it.pod.label("role")).collect();
    assert_eq!(order.len(), 8);
    assert!(order.windows(2).all(|pair| pair[0].and(pair[1]).is_none()), "{order:?}");
    assert_eq!(cluster.get(SET)?.annotation("podplan.state/scatter"), None);
    Ok(())
}

#[test]
fn a_broken_application_does_not_make_an_upgraded_set_stuck() -> TestResult {
    let mut cluster = settled([sidecar_set(json!({})), clone_set(3, json!({}))])?;
    cluster.break_image("app:2").set_image("CloneSet/web", "app:2")?.settle()?;
    assert_eq!((cluster.available(), cluster.last_plan(SET)?.verdict()), (2, Verdict::Done));
    Ok(())
}
