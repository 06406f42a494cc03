//! PlanInjection.

mod containers;
mod matching;
mod names;
mod pod_resources;
mod revisions;
mod variables;
mod volumes;

use podplan_api::v1;
use podplan_simulator::{decode, encode, timestamp};
use podplan_tests::*;

/// A request to admit these pods, among these objects and no others.
fn request(objects: &[Value], pods: &[Value]) -> v1::PlanInjectionRequest {
    let admission = |pod| v1::Admission { pod: Some(encode(pod)), ..Default::default() };
    v1::PlanInjectionRequest {
        now: Some(timestamp(NOW)),
        objects: Some(complete(objects)),
        pods: pods.iter().map(admission).collect(),
        ..Default::default()
    }
}

/// The answer for one pod.
struct Injected {
    pod: Value,
    result: v1::AdmissionResult,
}

fn answer(request: &v1::PlanInjectionRequest) -> TestResult<(Plan, Vec<Injected>)> {
    let response = podplan_service::plan_injection(request)?;
    let mut pods = Vec::new();
    for (admission, result) in request.pods.iter().zip(response.pods) {
        let mut pod = decode(admission.pod.as_ref())?;
        if result.patch.is_some() {
            json_patch::patch(&mut pod, &serde_json::from_value::<json_patch::Patch>(decode(result.patch.as_ref())?)?)?;
        }
        pods.push(Injected { pod, result });
    }
    Ok((response.plan.ok_or("no plan")?, pods))
}

fn inject(objects: &[Value], pod: Value) -> TestResult<Injected> {
    Ok(answer(&request(objects, &[pod]))?.1.pop().ok_or("no result")?)
}

/// A set whose only container has the set's name, unless `spec` says otherwise.
fn named(name: &str, spec: Value) -> Value {
    let own = sidecar_set(json!({"containers": [{"name": name, "image": "side:1"}]}));
    merged(own, json!({"metadata": {"name": name}, "spec": spec}))
}

/// The set "log", with these fields on its container.
fn with_container(fields: Value) -> Value {
    sidecar_set(json!({"containers": [merged(json!({"name": "log", "image": "log:1"}), fields)]}))
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(|entry| entry["name"].as_str()).collect()
}

impl Injected {
    fn names(&self, list: &str) -> Vec<&str> {
        names(&self.pod["spec"][list])
    }

    fn first(&self) -> &Value {
        &self.pod["spec"]["containers"][0]
    }

    fn findings(&self) -> Vec<ReasonCode> {
        self.result.findings.iter().filter_map(|finding| Some(finding.reason.as_ref()?.code())).collect()
    }

    #[track_caller]
    fn assert_refused(&self, code: ReasonCode, words: &str) {
        let refusal = self.result.refusal.clone().unwrap_or_default();
        assert!(refusal.code() == code && refusal.message.contains(words), "{refusal:?}");
        assert!(self.result.patch.is_none());
    }
}
