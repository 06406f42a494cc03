//! CloneSets.

mod claims;
mod failures;
mod hooks;
mod in_place;
mod input;
mod resize;
mod rolling;
mod status;

use podplan_tests::*;

const WEB: &str = "CloneSet/web";

fn strategy(replicas: u32, strategy: Value) -> Value {
    clone_set(replicas, json!({"updateStrategy": strategy}))
}

fn names(cluster: &Cluster) -> Vec<String> {
    cluster.pods().iter().map(|pod| pod.name().to_owned()).collect()
}

fn label(cluster: &mut Cluster, pod: &str, labels: Value) -> TestResult {
    cluster.edit(&format!("Pod/{pod}"), json!({"metadata": {"labels": labels}}))?;
    Ok(())
}

fn edit_spec(cluster: &mut Cluster, spec: Value) -> Result<&mut Cluster, Error> {
    cluster.edit(WEB, json!({"spec": spec}))
}

fn set_option(cluster: &mut Cluster, name: &str, value: &str) {
    cluster.settings.options.insert(name.into(), value.into());
}

fn named(cluster: &Cluster, kinds: &[EventKind]) -> Vec<String> {
    cluster.events_of(kinds).iter().map(|event| event.pod.name().to_owned()).collect()
}

fn condition(cluster: &Cluster, kind: &str) -> TestResult<Value> {
    Ok(cluster.get(WEB)?.condition(kind).clone())
}
