//! Small requests that ask for a great deal.

use podplan_api::v1;
use podplan_service::CallError;
use podplan_simulator::{encode, timestamp};
use podplan_tests::*;

use crate::{
    call,
    corpus::{self, Request, allow_list, sized_sidecar},
};

const LARGEST: u32 = i32::MAX as u32;
const DEFAULT_MAX_OPERATIONS: usize = 1000;

fn stored(object: Value) -> Value {
    merged(object, json!({"metadata": {"uid": "1"}}))
}

/// The subject comes first.
fn with_amounts(replicas: u32, amount: &Value) -> Vec<Vec<Value>> {
    let limits = json!({"maxSurge": amount, "maxUnavailable": amount});
    let strategy = json!({"updateStrategy": merged(limits.clone(), json!({"partition": amount}))});
    let workloads =
        [clone_set(replicas, strategy), deployment(replicas, json!({"strategy": {"rollingUpdate": limits}}))];
    let mut requests =
        vec![vec![sidecar_set(json!({"updateStrategy": {"maxUnavailable": amount, "partition": amount}}))]];
    for (kind, workload) in ["CloneSet", "Deployment"].into_iter().zip(workloads.map(stored)) {
        let spread = workload_spread(kind, json!([amount, amount]), json!({}));
        requests.push(vec![workload.clone(), spread.clone()]);
        requests.push(vec![spread, workload.clone()]);
        requests.push(vec![rollout(kind, json!([1, amount]), json!({})), workload]);
    }
    requests
}

#[test]
fn the_largest_numbers_give_a_plan_of_the_usual_size() -> TestResult {
    for objects in with_amounts(LARGEST, &json!(LARGEST)) {
        let plan = plan(&objects)?;
        assert!((1..=DEFAULT_MAX_OPERATIONS).contains(&plan.operations.len()), "{}", plan.summary);
    }
    Ok(())
}

#[test]
fn numbers_that_kubernetes_cannot_hold_are_refused() {
    for objects in with_amounts(3, &json!(u32::MAX)) {
        assert!(plan(&objects).unwrap_err().problem.contains("4294967295"));
    }
    let reads_replicas = |objects: &&Vec<Value>| objects[0]["kind"] != "SidecarSet" && objects[0]["kind"] != "Rollout";
    for objects in with_amounts(u32::MAX, &json!(1)).iter().filter(reads_replicas) {
        assert_eq!(plan(objects).unwrap_err().field, "spec.replicas");
    }
}

#[test]
fn the_largest_facts_give_a_plan_of_the_usual_size() -> TestResult {
    for number in [LARGEST, u32::MAX] {
        let amount = || number.to_string();
        let subsets = vec![v1::SubsetFacts { name: "a".into(), max_replicas: amount(), unschedulable_since: None }];
        let (replicas, max_surge, max_unavailable, partition) = (Some(number), amount(), amount(), amount());
        let (update, spread) = (corpus::update_facts(), corpus::spread_facts());
        let max_starting = amount();
        let update = v1::UpdateFacts {
            replicas,
            max_surge,
            max_unavailable,
            partition,
            max_starting,
            subsets: subsets.clone(),
            ..update
        };
        let spread = v1::SpreadFacts { replicas, subsets, ..spread };
        for request in [corpus::update_request(update), corpus::spread_request(spread)] {
            assert!((1..=50).contains(&call(request.rpc(), request.encode())?.summary.operations));
        }
    }
    Ok(())
}

#[test]
fn heavy_pods_are_created_over_several_plans() -> TestResult {
    let env: Vec<Value> = (0..3000).map(|number| json!({"name": format!("V{number}")})).collect();
    let template = json!({"spec": {"containers": [{"name": "app", "image": "app:1", "env": env}]}});
    let plan = plan(&[stored(clone_set(LARGEST, json!({"template": template})))])?;
    assert!((10..50).contains(&operations(&plan, Verb::Create, "Pod").len()));
    assert!(waits(&plan).contains(&ReasonCode::OperationLimit));
    Ok(())
}

fn admission(objects: &[Value], pod: &Value) -> v1::PlanInjectionRequest {
    let pods = vec![v1::Admission { pod: Some(encode(pod)), ..Default::default() }];
    v1::PlanInjectionRequest { now: Some(timestamp(NOW)), objects: Some(complete(objects)), pods, ..Default::default() }
}

/// Empty if the pod is admitted.
fn refusal(objects: &[Value], pod: &Value) -> String {
    let result = podplan_service::plan_injection(&admission(objects, pod)).unwrap().pods.remove(0);
    result.refusal.unwrap_or_default().message
}

/// The two places that take regular expressions, each with this many, and "app" to match.
fn with_patterns(pattern: &str, count: usize) -> [Vec<Value>; 2] {
    let sidecars: Vec<Value> = (0..count).map(|number| sized_sidecar(&format!("log-{number}"), pattern)).collect();
    let patching = sidecar_set(json!({"patchPodMetadata": [{"annotations": {"app": "on"}}]}));
    [vec![sidecar_set(json!({"containers": sidecars}))], vec![patching, allow_list(&vec![pattern; count])]]
}

#[test]
fn explosive_expressions_are_refused() {
    for (pattern, problem) in [
        ("a".repeat(100_000), "at most 1024 bytes"),
        ("((a{100}){100}){100}".into(), "simpler"),
        ("(((){1000}){1000}){1000}".into(), "simpler"),
        ("a{4294967295}".into(), "simpler"),
        ("(".repeat(500) + &")".repeat(500), "must be a regular expression"),
        (format!("(?i){}", r"\p{Any}".repeat(140)), "must be a regular expression"),
    ] {
        for objects in with_patterns(&pattern, 1) {
            assert!(refusal(&objects, &pod(json!({}))).contains(problem), "{pattern}");
            assert!(plan(&objects).unwrap_err().problem.contains(problem), "{pattern}");
        }
    }
}

#[test]
fn many_expressions_with_classes_and_repeats_are_matched() {
    for pattern in [r"^\w{1,253}$", "(?i)^[[:alpha:]]{3}$", "(a*)*b|app"] {
        for objects in with_patterns(pattern, 100) {
            assert_eq!(refusal(&objects, &pod(json!({}))), "", "{pattern}");
        }
    }
}

#[test]
fn sidecars_that_multiply_a_pods_mounts_beyond_reason_are_refused() {
    let mounts: Vec<Value> =
        (0..900).map(|number| json!({"name": "data", "mountPath": format!("/{number}")})).collect();
    let pod = pod(json!({"containers": [{"name": "app", "image": "app:1", "volumeMounts": mounts}]}));
    let sidecar =
        |number| json!({"name": format!("log-{number}"), "image": "log:1", "shareVolumePolicy": {"type": "enabled"}});
    let set = |count| [sidecar_set(json!({"containers": (0..count).map(sidecar).collect::<Vec<_>>()}))];
    assert_eq!(refusal(&set(3), &pod), "");
    assert!(refusal(&set(400), &pod).ends_with("too large to store"));
}

#[test]
fn deep_nesting_is_an_error() {
    let deep = |opening: &str, closing: &str| [opening.repeat(100_000), closing.repeat(100_000)].concat();
    let with_spec = |spec: String| clone_set(1, json!({"template": "SPEC"})).to_string().replace("\"SPEC\"", &spec);
    for text in [with_spec(deep("[", "]")), deep(r#"{"kind":"List","items":["#, "]}")] {
        let mut objects = complete(&[]);
        objects.items.push(v1::Json { form: Some(v1::json::Form::Raw(text.into())) });
        let form = Some(v1::plan_update_request::Form::Objects(objects));
        let request = Request::Update(v1::PlanUpdateRequest { form, ..Default::default() });
        assert!(matches!(call(request.rpc(), request.encode()), Err(CallError::Invalid(_))));
    }
}
