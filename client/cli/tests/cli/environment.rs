//! Environment variables, completions and the version.

use std::process::{Command, Output};

use serde_json::{Value, json};

fn podplan(words: &str, variables: &[(&str, &str)]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_podplan"));
    command.current_dir(env!("CARGO_MANIFEST_DIR")).args(words.split(' ')).envs(variables.iter().copied());
    command.output().unwrap()
}

fn printed(words: &str) -> String {
    String::from_utf8(podplan(words, &[]).stdout).unwrap()
}

#[test]
fn a_variable_is_a_default_that_its_flag_overrides() {
    let variables = [
        ("PODPLAN_CLI_OUTPUT", "request"),
        ("PODPLAN_CLI_OPTION", "short-hash=true,rebalance=true"),
        ("PODPLAN_CLI_MAX_OPERATIONS", "5"),
        ("PODPLAN_CLI_VERBOSE", "1"),
    ];
    let output = podplan("update -f tests/cli/data/shop.yaml --max-operations 7", &variables);
    let request: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(request["options"], json!({"short-hash": "true", "rebalance": "true"}));
    assert_eq!(request["maxOperations"], 7);
}

#[test]
fn empty_variables_and_those_of_the_server_are_passed_over() {
    let variables =
        [("PODPLAN_CLI_SERVER", ""), ("PODPLAN_CLI_NOW", ""), ("PODPLAN_SERVER", "bin"), ("PODPLAN_TLS_CERT", "cert")];
    assert!(podplan("update -f tests/cli/data/shop.yaml", &variables).status.success());
}

#[test]
fn load_takes_its_server_from_no_variable() {
    let variables = [("PODPLAN_CLI_SERVER", "unix:absent.sock")];
    assert_eq!(podplan("update -f tests/cli/data/shop.yaml", &variables).status.code(), Some(1));
    let output = podplan("load", &variables);
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("needs --server"));
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = printed(&format!("completions {shell}"));
        assert!(script.contains("simulate") && script.contains("max-outstanding"), "{shell}");
    }
    assert_eq!(printed("--version"), format!("podplan {}\n", env!("CARGO_PKG_VERSION")));
}
