//! Advanced StatefulSets.

#![cfg(test)]

mod claims;
mod ordinals;
mod updates;

use podplan_tests::*;

const WEB: &str = "StatefulSet/web";

fn parallel(replicas: u32, rolling: Value, spec: Value) -> Value {
    advanced_stateful_set(
        replicas,
        merged(json!({"podManagementPolicy": "Parallel", "updateStrategy": {"rollingUpdate": rolling}}), spec),
    )
}

fn ordinal(pod: &Object) -> u32 {
    pod.name().rsplit('-').next().unwrap().parse().unwrap()
}

/// The ordinals of the live pods with this image.
fn on(cluster: &Cluster, image: &str) -> Vec<u32> {
    let mut ordinals: Vec<u32> =
        cluster.pods().iter().filter(|pod| pod.image("app") == Some(image)).map(|pod| ordinal(pod)).collect();
    ordinals.sort_unstable();
    ordinals
}

fn order_of(cluster: &Cluster, kind: EventKind) -> Vec<u32> {
    cluster.events_of(&[kind]).iter().map(|event| ordinal(&event.pod)).collect()
}

fn edit_spec(cluster: &mut Cluster, spec: Value) -> Result<&mut Cluster, Error> {
    cluster.edit(WEB, json!({"spec": spec}))
}

/// Whether the plan for these objects creates a pod.
fn creates_a_pod(objects: &[Value]) -> TestResult<bool> {
    let request = podplan_api::v1::PlanUpdateRequest {
        now: Some(podplan_simulator::timestamp(NOW + 3600)),
        form: Some(podplan_api::v1::plan_update_request::Form::Objects(complete(objects))),
        ..Default::default()
    };
    let plan = podplan_service::plan_update(&request)?.plan.unwrap_or_default();
    Ok(plan.operations.iter().any(|it| it.reason.as_ref().is_some_and(|why| why.code() == ReasonCode::SlotEmpty)))
}
