use podplan_simulator::{Cluster, Error, EventKind};
use serde_json::{Value, json};

use crate::{TestResult, node, pod, with_nodes};

fn workload(kind: &str, spec: Value) -> Value {
    let template = json!({"spec": {"containers": [{"name": "app", "image": "app:1"}]}});
    let mut workload = json!({"kind": kind, "metadata": {"name": "web"}, "spec": {"template": template}});
    json_patch::merge(&mut workload, &json!({"spec": spec}));
    workload
}

#[test]
fn pods_go_to_the_least_crowded_node_with_room() -> TestResult {
    let mut cluster = with_nodes(Cluster::default())?;
    cluster.apply(workload("ReplicaSet", json!({"replicas": 4})))?.settle()?;
    assert_eq!(cluster.zones(), [("a", 2), ("b", 2)]);
    cluster.scale("ReplicaSet/web", 7)?.settle()?;
    assert_eq!(
        cluster.pods().iter().filter(|pod| pod.condition("PodScheduled")["reason"] == "Unschedulable").count(),
        1
    );
    assert_eq!(cluster.apply(node("c", json!({})))?.settle()?.zones(), [("a", 3), ("b", 3), ("c", 1)]);
    Ok(())
}

#[test]
fn affinity_and_taints_bind_the_scheduler() -> TestResult {
    let mut cluster = with_nodes(Cluster::default())?;
    let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["b"]}]});
    let affinity =
        json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}});
    let in_c = json!({"topology.kubernetes.io/zone": "c"});
    cluster.apply([
        node("c", json!({"taints": [{"key": "spot", "effect": "NoSchedule"}]})),
        pod("affine", json!({"affinity": affinity})),
        pod("intolerant", json!({"nodeSelector": in_c})),
        pod("tolerant", json!({"nodeSelector": in_c, "tolerations": [{"key": "spot", "operator": "Exists"}]})),
    ])?;
    let pods = cluster.settle()?.pods();
    assert_eq!(pods.iter().map(|pod| pod.node()).collect::<Vec<_>>(), [Some("b"), None, Some("c")]);
    Ok(())
}

#[test]
fn a_patched_pod_is_down_at_once_but_looks_ready_until_its_kubelet_notices() -> TestResult {
    let mut cluster = with_nodes(Cluster::default())?;
    cluster.apply(pod("p", json!({})))?.settle()?.set_image("Pod/p", "app:2")?.run(0)?;
    assert_eq!((cluster.available(), cluster.get("Pod/p")?.ready_since()), (0, Some(10)));
    let log: Vec<_> = cluster.settle()?.events().iter().map(|event| (event.time, event.kind)).collect();
    use EventKind::{Created, Ready, Restarted, Unready};
    assert_eq!(log, [(0, Created), (10, Ready), (10, Restarted), (11, Unready), (21, Ready)]);
    assert_eq!(cluster.get("Pod/p")?["status"]["containerStatuses"][0]["restartCount"], 1);
    assert_eq!(cluster.break_image("app:3").set_image("Pod/p", "app:3")?.settle()?.available(), 0);
    Ok(())
}

#[test]
fn gates_and_sickness_keep_a_pod_unready() -> TestResult {
    let mut cluster = with_nodes(Cluster::default())?;
    cluster.apply(pod("p", json!({"readinessGates": [{"conditionType": "Open"}]})))?.settle()?;
    assert_eq!(cluster.get("Pod/p")?.ready_since(), None);
    let open = json!([{"op": "add", "path": "/status/conditions/-", "value": {"type": "Open", "status": "True"}}]);
    assert_eq!(cluster.edit_status("Pod/p", open)?.settle()?.available(), 1);
    assert_eq!(cluster.set_sick("p", true)?.available(), 0);
    assert_eq!(cluster.set_sick("p", false)?.available(), 1);
    Ok(())
}

#[test]
fn a_replica_set_sheds_unready_pods_and_then_cheap_ones() -> TestResult {
    let mut cluster = with_nodes(Cluster::default())?;
    let pods = cluster.apply(workload("ReplicaSet", json!({"replicas": 4, "minReadySeconds": 5})))?.settle()?.pods();
    assert_eq!((cluster.now(), &cluster.get("ReplicaSet/web")?["status"]["availableReplicas"]), (15, &json!(4)));
    let cheap = json!({"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-1"}}});
    cluster
        .edit(&pods[2].key.to_string(), cheap)?
        .set_sick(pods[3].name(), true)?
        .scale("ReplicaSet/web", 2)?
        .settle()?;
    let deleted: Vec<_> = cluster.events_of(&[EventKind::Deleted]).iter().map(|event| event.pod.name()).collect();
    assert_eq!(deleted, [pods[3].name(), pods[2].name()]);
    Ok(())
}

#[test]
fn a_replica_set_reports_a_quota_and_retries() -> TestResult {
    let mut cluster = with_nodes(Cluster::default())?;
    cluster.pod_quota(1).apply(workload("ReplicaSet", json!({"replicas": 3})))?.settle()?;
    assert_eq!(cluster.get("ReplicaSet/web")?.condition("ReplicaFailure")["reason"], "FailedCreate");
    assert_eq!((cluster.available(), cluster.lift_refusals().settle()?.available()), (1, 3));
    assert!(cluster.get("ReplicaSet/web")?.condition("ReplicaFailure").is_null());
    Ok(())
}

#[test]
fn stateful_sets_and_jobs_replace_their_pods_and_take_them_along() -> TestResult {
    let mut cluster = with_nodes(Cluster::default())?;
    cluster.apply([workload("StatefulSet", json!({"replicas": 3})), workload("Job", json!({"parallelism": 2}))])?;
    assert_eq!(cluster.settle()?.lose("web-0")?.settle()?.available(), 5);
    let pods = cluster.delete("Job/web")?.scale("StatefulSet/web", 2)?.settle()?.pods();
    assert_eq!(pods.iter().map(|pod| pod.name()).collect::<Vec<_>>(), ["web-0", "web-1"]);
    Ok(())
}

#[test]
fn the_guard_trips_at_either_limit_and_not_before() -> TestResult {
    for (replicas, min_ready, trips) in [(2, 0, false), (1, 0, true), (4, 0, false), (5, 0, true), (2, 5, true)] {
        let mut cluster = with_nodes(Cluster::default())?;
        let pods = cluster.apply(workload("ReplicaSet", json!({"replicas": 3})))?.run(60)?.pods();
        // One pod has only just turned ready, and is the last to be removed.
        let dear = json!({"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "1"}}});
        cluster
            .edit(&pods[0].key.to_string(), dear)?
            .set_sick(pods[0].name(), true)?
            .set_sick(pods[0].name(), false)?;
        let outcome = cluster.guard(2, 4, min_ready).scale("ReplicaSet/web", replicas)?.settle();
        assert_eq!(matches!(outcome, Err(Error::Breach(_))), trips, "{replicas} replicas, {min_ready}s");
    }
    Ok(())
}
