//! Container launch priority.

#![cfg(test)]

use podplan_api::v1;
use podplan_simulator::{InProcess, Planner, encode};
use podplan_tests::*;

fn container(name: &str, priority: &str) -> Value {
    json!({"name": name, "image": format!("{name}:1"), "env": [{"name": "KRUISE_CONTAINER_PRIORITY", "value": priority}]})
}

/// The containers of the only pod that have started.
fn started(cluster: &Cluster) -> Vec<String> {
    let statuses = cluster.pods()[0]["status"]["containerStatuses"].as_array().unwrap().clone();
    statuses
        .iter()
        .filter(|it| it["containerID"].is_string())
        .map(|it| it["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn each_priority_starts_once_those_above_it_are_ready() -> TestResult {
    let containers = [container("app", "0"), container("proxy", "5"), container("log", "5"), container("last", "-3")];
    let mut cluster = cluster()?;
    cluster.apply(deployment(1, json!({"template": {"spec": {"containers": containers}}})))?;
    assert_eq!(started(cluster.run(5)?), ["proxy", "log"]);
    assert_eq!(cluster.last_plan("Deployment/web")?.verdict(), Verdict::Progressing);
    assert_eq!(started(cluster.run(10)?), ["app", "proxy", "log"]);
    let pod = cluster.check_at_rest()?.pods()[0].clone();
    assert_eq!(
        cluster.get(&format!("ConfigMap/{}-barrier", pod.name()))?["data"],
        json!({"p_5": "true", "p_0": "true", "p_-3": "true"})
    );
    assert!(cluster.delete("Deployment/web")?.settle()?.list("ConfigMap").is_empty());
    Ok(())
}

#[test]
fn the_annotation_orders_sidecars_too_unless_the_option_is_off() -> TestResult {
    for (option, first) in [("true", &["log"][..]), ("false", &["log", "app"])] {
        let ordered =
            json!({"template": {"metadata": {"annotations": {"apps.kruise.io/container-launch-priority": "Ordered"}}}});
        let mut cluster = settled(sidecar_set(json!({})))?;
        cluster.settings.options.insert("launch-priority".into(), option.into());
        assert_eq!(started(cluster.apply(advanced_stateful_set(1, ordered))?.run(5)?), first);
        assert_eq!(started(cluster.settle()?.lose("web-0")?.run(5)?), first);
        cluster.check_at_rest()?;
    }
    Ok(())
}

#[test]
fn equal_priorities_need_no_barrier_and_a_wrong_one_is_refused() -> TestResult {
    let (mut cluster, containers) = (cluster()?, |second| json!([container("app", "1"), container("proxy", second)]));
    assert_eq!(cluster.admit(pod(json!({"containers": containers("1")})))?["spec"]["containers"], containers("1"));
    let refusal = cluster.admit(pod(json!({"containers": containers("high")}))).unwrap_err().to_string();
    assert!(refusal.contains("KRUISE_CONTAINER_PRIORITY of container proxy"), "{refusal}");
    Ok(())
}

#[test]
fn a_caller_that_does_not_ask_for_barriers_gets_none_to_lift() -> TestResult {
    let pod = pod(json!({"containers": [container("app", "0"), container("proxy", "5")]}));
    let admission = v1::Admission { pod: Some(encode(&pod)), request_id: "1".into(), ..Default::default() };
    let request = v1::PlanInjectionRequest {
        now: Some(Default::default()),
        objects: Some(complete(&[])),
        pods: vec![admission],
        ..Default::default()
    };
    let asking =
        v1::PlanInjectionRequest { options: [("launch-priority".into(), "true".into())].into(), ..request.clone() };
    assert!(InProcess.plan_injection(request)?.pods[0].patch.is_none());
    assert!(InProcess.plan_injection(asking)?.pods[0].patch.is_some());
    Ok(())
}
