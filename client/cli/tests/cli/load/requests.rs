//! Generated requests and saved ones.

use super::*;
use crate::run;

const KINDS: [(&str, &str); 7] = [
    ("cloneset", "update"),
    ("sidecarset", "update"),
    ("update-facts", "update"),
    ("injection", "inject"),
    ("spread-upkeep", "spread"),
    ("spread-admission", "spread"),
    ("spread-facts", "spread"),
];

fn generated(mix: &str) -> Vec<u8> {
    command(&format!("--mix {mix} -o request")).output().unwrap().stdout
}

fn plan(kind: &str, planner: &str, pods: u32) -> Value {
    let output = run(&format!("{planner} -f in -o json"), &[("in", generated(&format!("{kind}:{pods}")))]);
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn generated_requests_are_complete() {
    for (kind, planner) in KINDS {
        for pods in [1, 2, 3, 100] {
            let plan = plan(kind, planner, pods);
            assert_eq!([&plan["needs"], &plan["warnings"], &plan["refusal"]], [&Value::Null; 3], "{kind} {pods}");
            assert_ne!(plan["verdict"], "stuck", "{kind} {pods}");
            assert_eq!(plan["patch"].is_array(), matches!(kind, "injection" | "spread-admission"), "{kind} {pods}");
        }
    }
}

#[test]
fn a_generated_fleet_is_in_the_middle_of_its_rollout() {
    for (kind, planner) in &KINDS[..3] {
        let plan = plan(kind, planner, 100);
        assert!(plan["summary"].as_str().unwrap().ends_with("40 of 100 pods updated, 98 available"), "{plan}");
        assert_eq!(plan["verdict"], "progressing");
    }
}

#[test]
fn saved_requests_go_to_their_rpcs() {
    let (_server, address) = start(Settings::default());
    let mut command = command(&format!("--server {address} -f - ../../examples/requests --calls 12 -o json"));
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), generated(&KINDS.map(|(kind, _)| format!("{kind}:3")).join(","))).unwrap();
    let (status, report) = read(&command.stdin(fs::File::open(folder.path().join("in")).unwrap()).output().unwrap());
    assert_eq!(status, 0, "{report}");
    assert_eq!(
        column(&report["kinds"], "kind"),
        json!(["PlanUpdate/objects", "PlanUpdate/facts", "PlanInjection", "PlanSpread/objects", "PlanSpread/facts"])
    );
    assert_eq!(column(&report["kinds"], "succeeded"), json!([3, 2, 2, 3, 2]));
}

#[test]
fn a_request_that_fits_two_rpcs_needs_to_be_told_which() {
    let (_server, address) = start(Settings::default());
    let mut request: Value = serde_json::from_slice(&generated("spread-upkeep:3")).unwrap();
    request["objects"]["subject"] = Value::Null;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("in");
    fs::write(&file, request.to_string()).unwrap();
    let words = format!("--server {address} --calls 1 -f {}", file.display());
    assert!(refusal(&words).1.ends_with("could be for PlanUpdate or PlanSpread; say which with --rpc\n"));
    assert_eq!(load(&format!("{words} --rpc spread")).1["kinds"][0]["kind"], "PlanSpread/objects");
    assert!(refusal(&format!("--server {address} -f tests/cli/data/shop.yaml")).1.contains("not a saved request"));
}

#[test]
fn a_mistake_in_a_saved_request_is_found_by_its_path() {
    let message = crate::complaint("update -f in", &[("in", r#"{"facts": {"pods": [{}, {"restarts": "n/a"}]}}"#)]);
    assert!(message.starts_with("error: in: not a valid PlanUpdateRequest: facts.pods[1].restarts: "), "{message}");
}
