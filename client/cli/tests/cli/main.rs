//! The `podplan` binary, run as users run it.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod environment;
mod huge;
mod load;
mod manifests;
mod reading;
mod requests;
mod server;
mod simulate;
mod validate;

use std::{
    fs,
    path::Path,
    process::{Command, Output},
};

use serde_json::Value;

const SHOP: &str = include_str!("data/shop.yaml");

fn command(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_podplan"));
    command.current_dir(folder).args(words.split(' ')).args(["--now", "2026-01-31T09:30:00Z"]);
    command
}

/// Runs podplan in a new folder that holds `files`.
fn run<T: AsRef<[u8]>>(words: &str, files: &[(&str, T)]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        fs::write(folder.path().join(name), content).unwrap();
    }
    command(folder.path(), words).output().unwrap()
}

fn request<T: AsRef<[u8]>>(words: &str, files: &[(&str, T)]) -> Value {
    let output = run(&format!("{words} -o request"), files);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// The message for bad input.
fn complaint<T: AsRef<[u8]>>(words: &str, files: &[(&str, T)]) -> String {
    let output = run(words, files);
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{message}");
    message
}

/// The documents of a request that are in the readable form.
fn items(request: &Value) -> Vec<Value> {
    request["objects"]["items"].as_array().unwrap().iter().map(|item| item["value"].clone()).collect()
}
