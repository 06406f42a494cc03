//! Resizes in place that do not go as asked.

use podplan_simulator::{Quirks, Resize};

use super::*;

fn sized(policy: &str, resources: Value) -> Value {
    let restarts = json!([{"resourceName": "cpu", "restartPolicy": "RestartContainer"}]);
    let container = json!({"name": "app", "image": "app:1", "resources": resources, "resizePolicy": restarts});
    let spec = json!({
        "updateStrategy": {"type": policy, "maxUnavailable": 1}, "template": {"spec": {"containers": [container]}},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}}],
    });
    merged(clone_set(3, spec), json!({"metadata": {"annotations": {"podplan/in-place-resize": "true"}}}))
}

fn requesting(policy: &str, cpu: &str) -> Value {
    sized(policy, json!({"requests": {"cpu": cpu}}))
}

fn resized(resize: Resize, before: Value, after: Value) -> TestResult<Cluster> {
    let mut cluster = settled([before])?;
    cluster.set_quirks(Quirks { resize, ..Quirks::default() }).guard(2, 3, 0).apply([after])?.settle()?;
    Ok(cluster)
}

fn running_with(cluster: &Cluster, cpu: &str) -> usize {
    cluster
        .pods()
        .iter()
        .filter(|pod| pod["status"]["containerStatuses"][0]["resources"]["requests"]["cpu"] == cpu)
        .count()
}

#[test]
fn a_resize_that_is_not_made_falls_back_to_recreation() -> TestResult {
    use Resize::*;
    for (resize, recreated) in [(Delayed, 0), (Deferred, 3), (Infeasible, 3), (Unsupported, 3)] {
        let cluster = resized(resize, requesting("InPlaceIfPossible", "1"), requesting("InPlaceIfPossible", "2"))?;
        let got = (running_with(&cluster, "2"), cluster.available(), named(&cluster, &[EventKind::Deleted]).len());
        assert_eq!((got, cluster.last_plan(WEB)?.verdict()), ((3, 3, recreated), Verdict::Done), "{resize:?}");
    }
    Ok(())
}

#[test]
fn in_place_only_keeps_the_pod_in_service_and_says_why() -> TestResult {
    for resize in [Resize::Infeasible, Resize::Unsupported] {
        let mut cluster = resized(resize, requesting("InPlaceOnly", "1"), requesting("InPlaceOnly", "2"))?;
        let plan = cluster.last_plan(WEB)?;
        assert_eq!(
            (cluster.available(), plan.verdict(), waits(plan)[0]),
            (3, Verdict::Stuck, ReasonCode::NotUpdatable)
        );
        cluster.apply([requesting("InPlaceOnly", "1")])?.settle()?;
        assert_eq!((running_with(&cluster, "1"), cluster.last_plan(WEB)?.verdict()), (3, Verdict::Done));
    }
    Ok(())
}

#[test]
fn limits_alone_are_resized_with_the_requests_that_follow_from_them() -> TestResult {
    let limited = |cpu: &str| sized("InPlaceIfPossible", json!({"limits": {"cpu": cpu, "memory": "1Gi"}}));
    let cluster = resized(Resize::Applied, limited("2"), limited("1"))?;
    assert_eq!((running_with(&cluster, "1"), named(&cluster, &[EventKind::Deleted]).len()), (3, 0));
    Ok(())
}

#[test]
fn a_pod_with_resources_of_its_own_is_recreated() -> TestResult {
    let own = json!({"spec": {"template": {"spec": {"resources": {"limits": {"cpu": "4"}}}}}});
    let [before, after] = ["1", "2"].map(|cpu| merged(requesting("InPlaceIfPossible", cpu), own.clone()));
    let cluster = resized(Resize::Applied, before, after)?;
    assert_eq!((running_with(&cluster, "2"), named(&cluster, &[EventKind::Deleted]).len()), (3, 3));
    Ok(())
}
