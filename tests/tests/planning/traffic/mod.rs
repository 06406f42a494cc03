//! Canary and blue-green Rollouts, and their routes. The simulator's checker judges Traffic after every write.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod input;
mod ordinals;
mod providers;
mod shared;
mod styles;
mod takeover;
mod ways_out;

use podplan_service::verbs::Verb as Command;
use podplan_tests::{routes::*, *};

const ROLLOUT: &str = "Rollout/web";
const HEADER: &str = r#"[{"headers": [{"name": "beta", "value": "yes"}]}]"#;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    Partition,
    Canary,
    BlueGreen,
}

/// Every workload, with each style that it has.
const STYLES: [(&str, Style); 8] = [
    ("Deployment", Style::Partition),
    ("Deployment", Style::Canary),
    ("Deployment", Style::BlueGreen),
    ("CloneSet", Style::Partition),
    ("CloneSet", Style::BlueGreen),
    ("AdvancedStatefulSet", Style::Partition),
    ("StatefulSet", Style::Partition),
    ("AdvancedDaemonSet", Style::Partition),
];

fn workload(kind: &str, replicas: u32) -> Value {
    match kind {
        "Deployment" => deployment(replicas, json!({})),
        "CloneSet" => clone_set(replicas, json!({})),
        "StatefulSet" => stateful_set(replicas, json!({})),
        "AdvancedStatefulSet" => advanced_stateful_set(replicas, json!({})),
        "DaemonSet" => daemon_set(json!({})),
        _ => advanced_daemon_set(json!({})),
    }
}

fn name_of(kind: &str) -> String {
    format!("{}/web", kind.trim_start_matches("Advanced"))
}

fn header() -> Value {
    serde_json::from_str(HEADER).unwrap_or_default()
}

fn by_gateway() -> Value {
    json!({"trafficRoutings": [{"service": "web", "gateway": {"httpRouteName": "web"}}]})
}

fn by_ingress(class: &str) -> Value {
    json!({"trafficRoutings": [{"service": "web", "ingress": {"name": "web", "classType": class}}]})
}

fn by_istio() -> Value {
    let references = [istio_reference("VirtualService", "web"), istio_reference("DestinationRule", "web")];
    json!({"trafficRoutings": [{"service": "web", "customNetworkRefs": references}]})
}

fn by_subsets() -> Value {
    merged(by_istio(), json!({"disableGenerateCanaryService": true}))
}

/// A `v1beta1` Rollout. `routing` has the other fields of its strategy's block.
fn routed(kind: &str, style: Style, steps: Value, routing: Value) -> Value {
    let block = merged(routing, json!({"steps": steps}));
    let strategy = match style {
        Style::BlueGreen => json!({"blueGreen": block}),
        _ => json!({"canary": merged(block, json!({"enableExtraWorkloadForCanary": style == Style::Canary}))}),
    };
    let target = rollout(kind, json!([]), json!({}))["spec"]["objectRef"]["workloadRef"].take();
    json!({
        "apiVersion": "rollouts.kruise.io/v1beta1", "kind": "Rollout", "metadata": {"name": "web", "namespace": NAMESPACE},
        "spec": {"workloadRef": target, "strategy": strategy},
    })
}

fn plain_route() -> Value {
    http_route("web", json!([{"backendRefs": [backend("web", 1)]}]))
}

fn plain_virtual_service() -> Value {
    virtual_service("web", json!([{"route": [{"destination": {"host": "web"}}]}]))
}

/// Six pods of this kind, at the first step of a release of `app:2`.
fn releasing(kind: &str, rollout: Value, routes: impl IntoIterator<Item = Value>) -> TestResult<Cluster> {
    let mut cluster = settled(Vec::from_iter([service("web"), rollout, workload(kind, 6)].into_iter().chain(routes)))?;
    cluster.set_image(&name_of(kind), "app:2")?.settle()?;
    Ok(cluster)
}

fn two_steps() -> Value {
    json!([{"replicas": 1, "traffic": "10%"}, {"replicas": 3, "traffic": "40%"}])
}

/// The percentage of the plain requests that reach the template's revision. None may be lost.
fn share(cluster: &Cluster) -> u32 {
    let requests = cluster.requests(ROLLOUT).unwrap();
    assert_eq!(requests.lost, 0.0);
    (requests.to_new * 100.0).round() as u32
}

fn next_step(cluster: &mut Cluster) -> TestResult {
    assert_eq!(waits(&cluster.plan(ROLLOUT)?), [ReasonCode::StepApproval]);
    cluster.approve(ROLLOUT)?.settle()?;
    Ok(())
}

/// The checker compares the Service and the routes with their manifests.
fn assert_over(cluster: &mut Cluster, image: &str) -> TestResult {
    cluster.check_at_rest()?;
    assert_eq!(cluster.images("app"), [(image, 6)]);
    assert_eq!(cluster.get("Service/web")?["spec"]["selector"], json!({"app": "web"}));
    assert!(cluster.get("Service/web-canary").is_err() && cluster.list("Deployment").len() <= 1);
    Ok(())
}
