//! A StatefulSet's steps, which cannot choose their pods.

use super::*;

/// At the first of [`two_steps`], with `more` in its spec.
fn parallel(kind: &str, more: Value) -> TestResult<Cluster> {
    let set = merged(workload(kind, 6), json!({"spec": merged(json!({"podManagementPolicy": "Parallel"}), more)}));
    let mut cluster =
        settled([service("web"), plain_route(), routed(kind, Style::Partition, two_steps(), by_gateway()), set])?;
    cluster.set_image(&name_of(kind), "app:2")?.settle()?;
    Ok(cluster)
}

fn set_sick(cluster: &mut Cluster, pods: std::ops::Range<u32>, is_sick: bool) -> TestResult {
    for ordinal in pods {
        cluster.set_sick(&format!("web-{ordinal}"), is_sick)?;
    }
    Ok(())
}

fn lacking(cluster: &mut Cluster) -> TestResult<(Verdict, Vec<String>)> {
    let wait = cluster.plan(ROLLOUT)?.waits.remove(0);
    assert_eq!(wait.code(), ReasonCode::StablePodsLacking);
    Ok((wait.verdict(), wait.pods.into_iter().map(|pod| pod.name).collect()))
}

fn wide() -> Value {
    json!({"updateStrategy": {"rollingUpdate": {"maxUnavailable": 6}}})
}

#[test]
fn a_step_waits_until_a_pod_that_it_leaves_is_ready() -> TestResult {
    for (kind, more) in [("StatefulSet", json!({})), ("AdvancedStatefulSet", wide())] {
        let mut cluster = parallel(kind, more)?;
        set_sick(&mut cluster, 0..3, true)?;
        cluster.approve(ROLLOUT)?.run(60)?;
        assert_eq!(
            lacking(&mut cluster)?,
            (Verdict::Progressing, ["web-0", "web-1", "web-2"].map(String::from).into())
        );
        assert_eq!(
            (lacking(cluster.run(600)?)?.0, cluster.images("app")),
            (Verdict::Stuck, vec![("app:1", 5), ("app:2", 1)])
        );
        set_sick(&mut cluster, 0..3, false)?;
        assert_eq!(share(cluster.settle()?), 40);
    }
    Ok(())
}

#[test]
fn a_step_without_traffic_takes_the_last_stable_pod() -> TestResult {
    let mut cluster = parallel("StatefulSet", json!({}))?;
    set_sick(&mut cluster, 0..3, true)?;
    assert_eq!(cluster.approve(ROLLOUT)?.run(60)?.images("app"), [("app:1", 5), ("app:2", 1)]);
    let steps = json!([two_steps()[0], {"replicas": 3}]);
    cluster.apply(routed("StatefulSet", Style::Partition, steps, by_gateway()))?.run(120)?;
    assert_eq!(cluster.images("app"), [("app:1", 3), ("app:2", 3)]);
    Ok(())
}

#[test]
fn a_scale_in_does_not_bring_the_turn_of_the_last_stable_pod() -> TestResult {
    let mut cluster = parallel("AdvancedStatefulSet", wide())?;
    set_sick(&mut cluster, 0..4, true)?;
    cluster.run(10)?.scale("StatefulSet/web", 5)?.run(60)?;
    assert_eq!((share(&cluster), cluster.images("app")), (0, vec![("app:1", 5)]));
    Ok(())
}

#[test]
fn pods_of_an_abandoned_revision_that_a_step_would_leave_are_named() -> TestResult {
    let mut cluster = parallel("AdvancedStatefulSet", json!({}))?;
    cluster.scale("StatefulSet/web", 1)?.settle()?.scale("StatefulSet/web", 4)?.settle()?;
    cluster.set_image("StatefulSet/web", "app:3")?.settle()?.approve(ROLLOUT)?.run(60)?;
    assert_eq!(lacking(&mut cluster)?, (Verdict::Stuck, vec!["web-0".into()]));
    assert_eq!(share(cluster.lose("web-0")?.settle()?), 40);
    Ok(())
}

#[test]
fn a_new_start_ordinal_gives_no_more_pods_the_new_revision() -> TestResult {
    let mut cluster = parallel("StatefulSet", json!({}))?;
    cluster.edit("StatefulSet/web", json!({"spec": {"ordinals": {"start": 2}}}))?.settle()?;
    assert_eq!(cluster.images("app"), [("app:1", 5), ("app:2", 1)]);
    Ok(())
}
