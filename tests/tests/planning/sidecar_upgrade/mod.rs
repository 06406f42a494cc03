//! PlanUpdate for a SidecarSet.

mod changes;
mod hot;
mod limits;

use podplan_tests::*;

const SET: &str = "SidecarSet/log";

/// This many settled pods with the sidecars of the set "log".
fn fleet(pods: u32, spec: Value) -> Result<Cluster, Error> {
    settled([sidecar_set(spec), replica_set("web", pods, json!({}))])
}

fn label(cluster: &mut Cluster, position: usize, labels: Value) -> TestResult<String> {
    let name = cluster.pods()[position].name().to_owned();
    cluster.edit(&format!("Pod/{name}"), json!({"metadata": {"labels": labels}}))?;
    Ok(name)
}

/// The pods whose containers were restarted, in order.
fn restarted(cluster: &Cluster) -> Vec<&str> {
    cluster.events_of(&[EventKind::Restarted]).into_iter().map(|event| event.pod.name()).collect()
}

/// The objects of a cluster, the set first, for a single plan.
fn objects(cluster: &Cluster) -> Vec<Value> {
    let mut objects = cluster.snapshot();
    objects.sort_by_key(|object| object["kind"] != "SidecarSet");
    objects
}
