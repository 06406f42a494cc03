//! Small files that ask for a great deal.

use std::{fs, process::Command};

use crate::SHOP;

const COMMANDS: [&str; 5] =
    ["update -f in", "inject -f shop --pod in", "spread -f in", "simulate -f in", "load -f in -o request"];

/// The exit status, and what is printed on standard error.
fn outcome(words: &str, text: &str) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), text).unwrap();
    fs::write(folder.path().join("shop"), SHOP).unwrap();
    let output =
        Command::new(env!("CARGO_BIN_EXE_podplan")).current_dir(&folder).args(words.split(' ')).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

fn assert_refused(words: &str, text: &str, problem: &str) {
    let (status, message) = outcome(words, text);
    assert!(status == Some(2) && message.contains(problem), "{words}: {status:?} {message}");
}

#[test]
fn aliases_cannot_blow_a_file_up() {
    let tower = |level: fn(String) -> String| {
        let floors =
            (1..12).map(|floor| format!("a{floor}: &a{floor} {}\n", level(format!("*a{},", floor - 1).repeat(9))));
        "a0: &a0 {laugh: lol}\n".to_owned() + &floors.collect::<String>()
    };
    let wide = format!("a: &a {}\nb: [{}]\n", "x".repeat(100_000), "*a,".repeat(20_000));
    for text in [tower(|below| format!("[{below}]")), tower(|below| format!("{{<<: [{below}]}}")), wide] {
        for words in COMMANDS {
            assert_refused(words, &text, "in: not valid YAML: too large with its aliases expanded at line");
        }
    }
}

#[test]
fn deep_nesting_is_refused() {
    let lists = r#"{"kind":"List","items":["#.repeat(2000) + &"]}".repeat(2000);
    let request = format!(r#"{{"facts":{{"name":{}{}}}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    for words in COMMANDS {
        assert_refused(words, &format!("a:\n{}x", "- ".repeat(100_000)), "nested too deep");
        assert_refused(words, &format!("a: {}", "[".repeat(100_000)), "recursion limit");
        assert_refused(words, &lists, "in: ");
        assert_refused(words, &request, "in: ");
    }
}

fn workload(kind: &str, spec: &str) -> String {
    let version = if kind == "Job" { "batch/v1" } else { "apps.kruise.io/v1alpha1" };
    format!(
        "apiVersion: {version}\nkind: {kind}\nmetadata: {{name: web}}\nspec:\n  {spec}\n  selector: {{matchLabels: {{app: web}}}}
  template: {{metadata: {{labels: {{app: web}}}}, spec: {{containers: [{{name: app, image: 'app:1'}}]}}}}"
    )
}

#[test]
fn a_simulation_takes_huge_limits_but_no_more_pods_than_a_cluster_holds() {
    for number in [i32::MAX as u32, u32::MAX] {
        assert_refused("simulate -f in", &workload("CloneSet", &format!("replicas: {number}")), "at most 150000");
        assert_refused("simulate -f in", &workload("Job", &format!("parallelism: {number}")), "at most 150000");
        let limits =
            format!("updateStrategy: {{maxSurge: {number}%, maxUnavailable: {number}%, partition: {number}%}}");
        assert_eq!(outcome("simulate -f in", &workload("CloneSet", &limits)), (Some(0), String::new()));
    }
}
