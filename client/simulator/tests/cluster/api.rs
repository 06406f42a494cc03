use podplan_simulator::Cluster;
use serde_json::json;

use crate::{TestResult, pod, refusal, with_nodes};

#[test]
fn refuses_what_kubernetes_refuses() -> TestResult {
    let mut cluster = Cluster::default();
    cluster.apply(pod("p", json!({})))?;
    for (patch, reason) in [
        (json!({"metadata": {"resourceVersion": "1", "labels": {"a": "b"}}}), Some("Conflict")),
        (json!([{"op": "test", "path": "/metadata/uid", "value": "other"}]), Some("Invalid")),
        (json!({"metadata": {"labels": {"a": "b".repeat(64)}}}), Some("Invalid")),
        (json!({"metadata": {"labels": {"a": "b".repeat(63)}}}), None),
        (json!({"spec": {"nodeName": "a"}}), Some("Invalid")),
        (json!([{"op": "add", "path": "/spec/containers/0/resources", "value": {}}]), Some("Invalid")),
        (json!([{"op": "add", "path": "/spec/containers/0/image", "value": "app:2"}]), None),
    ] {
        assert_eq!(refusal(cluster.edit("Pod/p", patch.clone())), reason, "{patch}");
    }
    assert_eq!(refusal(cluster.pod_quota(1).apply(pod("q", json!({})))), Some("Forbidden"));
    Ok(())
}

#[test]
fn spec_and_status_are_written_apart_and_apply_removes_only_its_own_fields() -> TestResult {
    let mut cluster = Cluster::default();
    cluster.apply("{kind: Thing, metadata: {name: t, labels: {a: b}}, spec: {x: 1, z: 2}}")?;
    cluster.edit("Thing/t", json!({"metadata": {"labels": {"c": "d"}}, "status": {"lost": true}}))?;
    cluster.edit_status("Thing/t", json!({"spec": {"lost": true}, "status": {"seen": 1}}))?;
    assert_eq!(cluster.get("Thing/t")?["metadata"]["generation"], 1);
    let thing = cluster.apply("{kind: Thing, metadata: {name: t}, spec: {x: 3}}")?.get("Thing/t")?;
    let seen = json!([thing["metadata"]["generation"], thing["metadata"]["labels"], thing["spec"], thing["status"]]);
    assert_eq!(seen, json!([2, {"c": "d"}, {"x": 3}, {"seen": 1}]));
    Ok(())
}

#[test]
fn a_deleted_pod_stays_until_it_has_stopped_and_has_no_finalizer() -> TestResult {
    let mut cluster = with_nodes(Cluster::default())?;
    cluster.apply([pod("held", json!({})), pod("plain", json!({}))])?.settle()?;
    cluster.edit("Pod/held", json!({"metadata": {"finalizers": ["example.com/hold"]}}))?;
    cluster.delete("Pod/held")?.delete("Pod/plain")?.run(1)?;
    assert_eq!((cluster.pods().len(), cluster.list("Pod").len()), (0, 2));
    assert_eq!(cluster.settle()?.list("Pod").len(), 1);
    assert!(cluster.edit("Pod/held", json!({"metadata": {"finalizers": null}}))?.list("Pod").is_empty());
    Ok(())
}
