//! `--server` gives what planning in the process gives.

use tokio::{net::TcpListener, runtime::Runtime};

use crate::{SHOP, complaint, run};

/// The server ends with its runtime.
fn start(settings: podplan_server::Settings) -> (Runtime, String) {
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    runtime.spawn(podplan_server::serve(listener, settings, std::future::pending()));
    (runtime, address)
}

#[test]
fn bad_input_gets_the_same_message() {
    let (_server, address) = start(Default::default());
    let files = [("shop.yaml", SHOP.replace("50%", "three"))];
    assert_eq!(
        complaint(&format!("update -f shop.yaml --server {address}"), &files),
        complaint("update -f shop.yaml", &files)
    );
}

#[test]
fn a_request_beyond_4_mib_gets_the_same_answer() {
    let (_server, address) = start(Default::default());
    let padding =
        format!(r#"{{"kind":"ConfigMap","metadata":{{"name":"big"}},"data":{{"x":"{}"}}}}"#, "x".repeat(5 << 20));
    let files = [("shop.yaml", SHOP), ("big.json", &padding)];
    assert_eq!(run(&format!("update -f . -o json --server {address}"), &files), run("update -f . -o json", &files));
}

#[test]
fn a_failed_call_is_told_from_bad_usage() {
    let mut settings = podplan_server::Settings::default();
    settings.max_request_bytes = 10;
    let (_server, address) = start(settings);
    let output = run(&format!("update -f in --server {address}"), &[("in", SHOP)]);
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains(&address));
    assert!(complaint("update -f in --server 127.0.0.1", &[("in", SHOP)]).contains("HOST:PORT"));
}
