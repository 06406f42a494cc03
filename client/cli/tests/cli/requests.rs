//! What flags and files put into a request.

use std::{io::Write, process::Stdio};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{SHOP, command, complaint, items, request};

fn object(kind: &str, namespace: &str) -> String {
    format!("kind: {kind}\nmetadata: {{name: web, namespace: '{namespace}'}}\n---\n")
}

#[test]
fn flags_reach_the_request() {
    let sent = request("update -f in --option a=b=c --max-operations 5", &[("in", SHOP)]);
    assert_eq!(sent["now"], "2026-01-31T09:30:00Z");
    assert_eq!((&sent["options"], &sent["maxOperations"]), (&json!({"a": "b=c"}), &json!(5)));
    assert_eq!(sent["objects"]["listed"], json!([{"kind": "*"}]));
    assert_eq!(items(&sent)[0]["spec"]["replicas"].to_string(), "2");
}

#[test]
fn the_subject_is_named_as_for_kubectl() {
    let subject = |words: &str| request(&format!("update -f in {words}"), &[("in", SHOP)])["objects"]["subject"].take();
    for kind in ["CloneSet", "CLONESETS", "clone"] {
        assert_eq!(subject(&format!("--for {kind}/web")), json!({"kind": "CloneSet", "name": "web"}));
    }
    assert_eq!(subject("--for clonesets.apps.kruise.io/web")["group"], "apps.kruise.io");
    assert_eq!(subject("--for deploy/web -n a"), json!({"kind": "Deployment", "namespace": "a", "name": "web"}));
    assert_eq!(subject("--for sidecarset/log -n a"), json!({"kind": "SidecarSet", "name": "log"}));
    assert!(complaint("update -f in --for pod/web", &[("in", SHOP)]).contains("one of CloneSet, "));
}

#[test]
fn a_namespace_picks_among_subjects() {
    let files = [("in", object("CloneSet", "a") + &object("CloneSet", "b"))];
    assert_eq!(request("update -f in -n b", &files)["objects"]["subject"]["namespace"], "b");
    assert!(complaint("update -f in -n c", &files).contains("nothing to plan for in namespace c"));
}

#[test]
fn objects_without_a_namespace_get_one() {
    let namespaces = |words: &str, others: &str| -> Vec<Value> {
        let text = object("CloneSet", "") + &object("Node", "") + others;
        let sent = request(words, &[("in", text)]);
        items(&sent).iter().take(2).map(|item| item["metadata"]["namespace"].clone()).collect()
    };
    let history =
        "kind: ControllerRevision\nmetadata: {namespace: kruise-system, labels: {kruise.io/sidecarset-name: log}}";
    assert_eq!(namespaces("update -f in", ""), ["default", ""]);
    assert_eq!(namespaces("update -f in", &(object("Pod", "a") + history)), ["a", ""]);
    assert_eq!(namespaces("update -f in", &(object("Pod", "a") + &object("Pod", "b"))), ["default", ""]);
    assert_eq!(namespaces("update -f in -n c", &object("Pod", "a")), ["c", ""]);
}

#[test]
fn a_workload_stands_for_its_pod() {
    let (manifest, _) = SHOP.split_once("---").unwrap();
    let stored = manifest.replace("  name: web\n", "  name: web\n  uid: u-1\n");
    let files = [("stored", stored.as_str()), ("manifest", manifest), ("spread", &object("WorkloadSpread", "shop"))];
    let admission = request("spread -f stored --pod manifest --request-id r --dry-run", &files)["pods"][0].take();
    let owner = json!({"apiVersion": "apps.kruise.io/v1alpha1", "kind": "CloneSet", "name": "web", "uid": "u-1", "controller": true});
    let metadata =
        json!({"generateName": "web-", "namespace": "shop", "labels": {"app": "web"}, "ownerReferences": [owner]});
    assert_eq!(admission["pod"]["value"]["metadata"], metadata);
    assert_eq!(admission["pod"]["value"]["spec"]["containers"][0]["image"], "web:1.10");
    assert_eq!((&admission["requestId"], &admission["dryRun"]), (&json!("r"), &json!(true)));
    assert_eq!(items(&request("spread -f spread --pod manifest", &files))[1]["kind"], "CloneSet");
}

#[test]
fn the_pod_must_be_clear() {
    let files = [("in", SHOP)];
    assert!(complaint("inject -f in --pod in", &files).contains("CloneSet/web and Pod/other"));
    assert!(complaint("inject -f in", &files).contains("needs --pod"));
    assert!(complaint("inject -f - --pod -", &files).contains("only once"));
    assert!(complaint("update -f in -o pod", &files).contains("needs a pod"));
}

#[test]
fn a_saved_request_is_replayed_as_it_is() {
    let exact = "kind: Pod\nsize: 9007199254740993";
    let saved = request("inject -f in --pod pod --option a=b", &[("in", SHOP), ("pod", exact)]);
    assert_eq!(request("inject -f saved", &[("saved", saved.to_string())]), saved);

    let facts = r#"{"max_operations": 2, "facts": {"name": "web", "replicas": 0}}"#;
    let replayed = request("update -f saved", &[("saved", facts)]);
    assert_eq!((&replayed["maxOperations"], &replayed["facts"]), (&json!(2), &json!({"name": "web", "replicas": 0})));
    assert!(complaint("inject -f saved", &[("saved", facts)]).contains("saved: not a valid PlanInjectionRequest"));
    assert!(complaint("update -f saved in", &[("saved", facts), ("in", SHOP)]).contains("the only input"));
}

#[test]
fn a_typed_request_keeps_its_integers() {
    let pod = r#"{"kind":"Pod","size":9223372036854775807}"#;
    let replayed =
        request("update -f saved", &[("saved", format!(r#"{{"objects":{{"items":[{{"value":{pod}}}]}}}}"#))]);
    assert_eq!(replayed["objects"]["items"][0]["raw"], STANDARD.encode(pod));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = command(folder.path(), "update -f - -o request");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(SHOP.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}

#[test]
fn a_request_of_format_1_replays_without_listing_budgets() {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/snapshots/cloneset-mid-update.json");
    let mut saved = request("update -f in", &[("in", std::fs::read_to_string(root).unwrap())]);
    let kinds = ["Pod", "ControllerRevision", "PersistentVolumeClaim", "WorkloadSpread", "Rollout", "Node"];
    saved["objects"]["listed"] = kinds.map(|kind| json!({"kind": kind})).into();
    saved["objects"].as_object_mut().unwrap().remove("complete");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("saved"), saved.to_string()).unwrap();
    let output = command(folder.path(), "update -f saved").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("does not list PodUnavailableBudgets"), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stdout).contains("2 of 5 pods updated"), "{output:?}");
}
