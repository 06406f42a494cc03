//! The simulator on its own, with scripted planners in podplan's place.

mod api;
mod controller;
mod native;

use podplan_simulator::{Cluster, Error, Status};
use serde_json::{Value, json};

type TestResult<T = ()> = Result<T, Error>;

fn node(zone: &str, spec: Value) -> Value {
    let labels = json!({"topology.kubernetes.io/zone": zone});
    json!({"kind": "Node", "metadata": {"name": zone, "labels": labels}, "spec": spec, "status": {"allocatable": {"pods": "3"}}})
}

fn pod(name: &str, spec: Value) -> Value {
    let mut pod =
        json!({"kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [{"name": "app", "image": "app:1"}]}});
    json_patch::merge(&mut pod, &json!({"spec": spec}));
    pod
}

fn with_nodes(mut cluster: Cluster) -> TestResult<Cluster> {
    cluster.apply([node("a", json!({})), node("b", json!({}))])?;
    Ok(cluster)
}

/// The reason for which a write was refused.
fn refusal<T>(result: TestResult<T>) -> Option<&'static str> {
    match result {
        Err(Error::Refused(Status { reason, .. })) => Some(reason),
        _ => None,
    }
}
