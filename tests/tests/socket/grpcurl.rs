//! Real grpcurl calls each RPC with no proto file, through reflection.

use std::fs::File;
use std::process::Command;

use podplan_tests::{Loopback, TestResult, Value, json};

use crate::in_repository;

/// Sends a file of `examples/requests/`, and returns what grpcurl prints.
fn call(rpc: &str, request: &str) -> TestResult<Value> {
    let server = Loopback::start()?;
    let fetched = in_repository(".tools/bin/grpcurl");
    let output = Command::new(if fetched.exists() { fetched } else { "grpcurl".into() })
        .args(["-plaintext", "-max-time", "60", "-d", "@", &server.address.to_string()])
        .arg(format!("podplan.v1.Planner/{rpc}"))
        .stdin(File::open(in_repository("examples/requests").join(request))?)
        .output()
        .map_err(|error| format!("this test needs grpcurl, on PATH or in .tools/bin: {error}"))?;
    assert!(output.status.success(), "grpcurl failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[test]
fn plan_update_creates_the_pods_of_a_new_clone_set() -> TestResult {
    let answer = call("PlanUpdate", "plan-update.json")?;
    let pods = each(&answer["plan"]["operations"]).filter(|operation| operation["kind"] == "Pod");
    let seen: Vec<_> =
        pods.map(|pod| json!([pod["verb"], pod["body"]["value"]["spec"]["containers"][0]["image"]])).collect();
    assert_eq!(seen, vec![json!(["VERB_CREATE", "app:1"]); 2]);
    assert_eq!(answer["plan"]["verdict"], "VERDICT_PROGRESSING");
    Ok(())
}

#[test]
fn plan_injection_adds_the_sidecar() -> TestResult {
    let answer = call("PlanInjection", "plan-injection.json")?;
    let mut pod = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "app"}]}});
    let patch: json_patch::Patch = serde_json::from_value(answer["pods"][0]["patch"]["value"].clone())?;
    json_patch::patch(&mut pod, &patch)?;
    assert_eq!(
        each(&pod["spec"]["containers"]).map(|container| &container["name"]).collect::<Vec<_>>(),
        ["log", "app"]
    );
    assert_eq!(answer["pods"][0]["findings"][0]["reason"]["code"], "REASON_CODE_INJECTED_LATEST");
    Ok(())
}

#[test]
fn plan_spread_places_a_pod_and_reserves_its_place() -> TestResult {
    let answer = call("PlanSpread", "plan-spread.json")?;
    assert_eq!(answer["pods"][0]["findings"][0]["subset"], "subset-a");
    assert_eq!(answer["plan"]["operations"][0]["reason"]["code"], "REASON_CODE_RESERVATION");
    Ok(())
}

#[test]
fn plan_update_answers_facts() -> TestResult {
    let decisions = &call("PlanUpdate", "plan-update-facts.json")?["decisions"];
    assert_eq!(each(&decisions["deletions"]).map(|pod| &pod["name"]).collect::<Vec<_>>(), ["web-c"]);
    assert_eq!(each(&decisions["creations"]).map(|pod| &pod["revision"]).collect::<Vec<_>>(), ["v2"]);
    Ok(())
}

#[test]
fn plan_spread_answers_facts() -> TestResult {
    let decisions = &call("PlanSpread", "plan-spread-facts.json")?["decisions"];
    assert_eq!(each(&decisions["placements"]).map(|pod| &pod["subset"]).collect::<Vec<_>>(), ["subset-a", "subset-b"]);
    Ok(())
}
