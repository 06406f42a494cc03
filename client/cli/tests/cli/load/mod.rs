//! `podplan load`, against real servers and scripted ones on loopback.

mod replicas;
mod requests;

use std::{
    fs,
    process::{Command, Output, Stdio},
};

use podplan_server::Settings;
use serde_json::{Value, json};

use crate::server::start;
use replicas::{Act, Scripted};

fn command(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_podplan"));
    command.arg("load").args(words.split(' ')).env("PODPLAN_CLI_WARM_UP", "0");
    command
}

fn read(output: &Output) -> (i32, Value) {
    assert!(!output.stdout.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

/// The exit status and the report.
fn load(words: &str) -> (i32, Value) {
    read(&command(words).args(["-o", "json"]).output().unwrap())
}

/// The exit status and the message.
fn refusal(words: &str) -> (i32, String) {
    let output = command(words).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

#[test]
fn a_mix_is_sent_in_its_shares_and_spread_evenly() {
    let ((_first, a), (_second, b)) = (start(Settings::default()), start(Settings::default()));
    let (status, report) = load(&format!(
        "--server {a} --server {b} --connections 2 --mix update-facts:5=3,injection --calls 32 --concurrency 3"
    ));
    assert_eq!((status, &report["succeeded"]), (0, &json!(32)), "{report}");
    assert_eq!(column(&report["kinds"], "kind"), json!(["update-facts:5", "injection"]));
    assert_eq!(column(&report["kinds"], "succeeded"), json!([24, 8]));
    assert_eq!(column(&report["servers"], "sent"), json!([16, 16]));
}

#[test]
fn a_rate_sets_the_number_of_calls_and_the_warm_up_is_not_counted() {
    let server = Scripted::start(|_| Act::Answer);
    let (status, report) =
        load(&format!("--server {} --pods 1 --rate 50 --duration 0.4 --warm-up 100ms", server.address));
    assert_eq!((status, &report["succeeded"], &report["responseBytes"]), (0, &json!(20), &json!(20 * 3)));
    assert_eq!(server.timeouts().len(), 25);
}

#[test]
fn a_stalled_server_shows_as_failures_and_calls_not_sent() {
    let server = Scripted::start(|_| Act::Stall);
    let words = "--pods 1 --rate 1000 --calls 10 --max-outstanding 4 --timeout 2s";
    let (status, report) = load(&format!("--server {} {words}", server.address));
    assert_eq!((status, &report["failed"], &report["notSent"]), (4, &json!(4), &json!(6)));
    assert_eq!(report["errors"][0]["code"], "DEADLINE_EXCEEDED");
    assert!(report["failedLatencyMs"]["p50"].as_f64().unwrap() >= 2000.0);
    assert_eq!(report["latencyMs"], Value::Null);
    for timeout in server.timeouts() {
        assert!((1..=2_000_000).contains(&timeout.strip_suffix('u').unwrap().parse::<u32>().unwrap()));
    }
}

#[test]
fn a_servers_message_stays_text() {
    let server = Scripted::start(|_| Act::Fail("8", "busy%1B[2J%0Anow"));
    let output = command(&format!("--server {} --pods 1 --calls 2", server.address)).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.ends_with("2 RESOURCE_EXHAUSTED, such as: busy\\u001b[2J\\u000anow\n"), "{text}");
}

#[test]
fn an_interruption_prints_the_report_so_far() {
    let server = Scripted::start(|call| if call < 3 { Act::Answer } else { Act::Stall });
    let mut command = command(&format!("--server {} --pods 1 --duration 1h --timeout 1m -o json", server.address));
    let child = command.stdout(Stdio::piped()).spawn().unwrap();
    server.wait_for_calls(4);
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    let (status, report) = read(&child.wait_with_output().unwrap());
    assert_eq!((status, &report["succeeded"], &report["unfinished"]), (130, &json!(3), &json!(1)));
}

#[test]
fn bad_usage_is_told_from_an_unreachable_server() {
    let (status, message) = refusal("--server unix:absent.sock");
    assert!(status == 1 && message.contains("cannot reach the server at unix:absent.sock"), "{message}");
    for flags in ["--rate 0", "--rate 5 --concurrency 2", "--calls 1 --duration 1", "--mix pods", "--timeout 0"] {
        assert_eq!(refusal(&format!("--server unix:absent.sock {flags}")).0, 2, "{flags}");
    }
}

#[test]
fn it_calls_over_mutual_tls_and_a_unix_socket() {
    use podplan_server::{Sockets, Tls, TlsFiles};
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let leaf = CertificateParams::new(["localhost".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    for (name, pem) in [("ca", authority.pem()), ("cert", leaf.pem()), ("key", key.serialize_pem())] {
        fs::write(path(name), pem).unwrap();
    }
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _entered = runtime.enter();
    let tcp = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = tcp.local_addr().unwrap();
    let unix: podplan_server::Address = format!("unix:{}", path("socket").display()).parse().unwrap();
    let files = TlsFiles { certificate: path("cert"), key: path("key"), client_ca: Some(path("ca")) };
    let mut sockets = Sockets::from(tcp);
    sockets.planner.push(runtime.block_on(podplan_server::Listener::bind(&unix)).unwrap());
    sockets.tls = Some(Tls::load(files).unwrap());
    runtime.spawn(podplan_server::serve(sockets, Settings::default(), std::future::pending()));

    let run = |flags: &str| {
        let words = format!("--server {address} --server unix:socket --pods 1 --calls 2 {flags}");
        command(words.trim_end()).current_dir(&folder).output().unwrap().status.code()
    };
    assert_eq!(run("--tls-ca ca --tls-server-name localhost --tls-cert cert --tls-key key"), Some(0));
    assert_eq!(run("--tls-ca ca --tls-server-name localhost"), Some(1));
    assert_eq!(run("--tls-ca ca --tls-cert cert --tls-key key"), Some(1));
    assert_eq!(run(""), Some(1));

    let plain =
        crate::command(".".as_ref(), &format!("update -f tests/cli/data/shop.yaml --server {address}")).output();
    let message = String::from_utf8(plain.unwrap().stderr).unwrap();
    assert!(message.contains("--tls flags"), "{message}");
}
