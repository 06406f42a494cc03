//! WorkloadSpreads.

mod admission;
mod facts;
mod layout;
mod patches;
mod races;
mod upkeep;

use podplan_api::v1;
use podplan_simulator::{Seconds, decode, encode, rfc3339, timestamp};
use podplan_tests::*;

const MEMBERSHIP: &str = "apps.kruise.io/matched-workloadspread";
const COST: &str = "controller.kubernetes.io/pod-deletion-cost";

/// A pod of the workload, as it reaches admission.
fn pod_of(workload: &Value) -> Value {
    let owner = json!({
        "apiVersion": workload["apiVersion"], "kind": workload["kind"], "name": workload["metadata"]["name"],
        "controller": true,
    });
    merged(pod(json!({})), json!({"metadata": {"ownerReferences": [owner]}}))
}

/// A ready pod of the workload on the first node of a zone, in no subset.
fn stray(workload: &Value, name: &str, zone: &str) -> Value {
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": rfc3339(0)});
    let metadata = json!({"name": name, "uid": name, "creationTimestamp": rfc3339(0)});
    let status = json!({"phase": "Running", "conditions": [ready]});
    merged(pod_of(workload), json!({"metadata": metadata, "spec": {"nodeName": format!("{zone}-1")}, "status": status}))
}

/// A ready pod of the workload in the subset of a zone.
fn member(workload: &Value, name: &str, zone: &str) -> Value {
    let membership = json!({"name": "zones", "subset": format!("zone-{zone}")}).to_string();
    merged(stray(workload, name, zone), json!({"metadata": {"annotations": {MEMBERSHIP: membership}}}))
}

fn web(replicas: u32) -> Value {
    replica_set("web", replicas, json!({}))
}

fn zones(kind: &str, caps: Value) -> Value {
    workload_spread(kind, caps, json!({}))
}

/// The spread with these fields in its first subset.
fn with_first(mut spread: Value, fields: Value) -> Value {
    json_patch::merge(&mut spread["spec"]["subsets"][0], &fields);
    spread
}

fn admission(pod: &Value) -> v1::Admission {
    v1::Admission { pod: Some(encode(pod)), ..Default::default() }
}

fn ask(objects: v1::Objects, pods: Vec<v1::Admission>, now: Seconds) -> TestResult<v1::PlanSpreadResponse> {
    let (form, now) = (Some(v1::plan_spread_request::Form::Objects(objects)), Some(timestamp(now)));
    Ok(podplan_service::plan_spread(&v1::PlanSpreadRequest { now, form, pods, ..Default::default() })?)
}

/// The answer for pods being admitted.
struct Placed {
    plan: Plan,
    results: Vec<v1::AdmissionResult>,
    /// As their patches leave them.
    pods: Vec<Value>,
}

impl Placed {
    /// The subset of each pod; empty for none.
    fn subsets(&self) -> Vec<&str> {
        self.results.iter().map(|result| result.findings.first().map_or("", |finding| &finding.subset)).collect()
    }
}

fn place(objects: &[Value], pods: &[Value]) -> TestResult<Placed> {
    place_at(objects, pods, NOW)
}

fn place_at(objects: &[Value], pods: &[Value], now: Seconds) -> TestResult<Placed> {
    let answer = ask(complete(objects), pods.iter().map(admission).collect(), now)?;
    let mut pods = pods.to_vec();
    for (pod, result) in pods.iter_mut().zip(&answer.pods).filter(|(_, result)| result.patch.is_some()) {
        json_patch::patch(pod, &serde_json::from_value::<json_patch::Patch>(decode(result.patch.as_ref())?)?)?;
    }
    Ok(Placed { plan: answer.plan.unwrap_or_default(), results: answer.pods, pods })
}

/// The object after a plan's merge patches to it.
fn after(plan: &Plan, object: &Value) -> TestResult<Value> {
    let mut writes =
        plan.operations.iter().filter(|write| object["kind"] == write.kind && object["metadata"]["name"] == write.name);
    writes.try_fold(object.clone(), |object, write| Ok(merged(object, body(write)?)))
}

fn with_nodes(objects: &[Value]) -> Vec<Value> {
    [objects, &nodes()].concat()
}
