//! `podplan-server` as a process: its address, health, reflection, logs and shutdown.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod flags;
mod logs;
mod monitoring;
mod traces;
mod transport;

use std::{
    io::{BufRead, BufReader, Read},
    process::{Child, ChildStderr, Command, Stdio},
};

use podplan_api::v1::{self, planner_client::PlannerClient};
use tonic::transport::{Channel, Endpoint};
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};
use tonic_types::StatusExt;

struct Server {
    child: Child,
    log: BufReader<ChildStderr>,
    address: String,
}

fn command(address: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_podplan-server"));
    command.args(["--listen", address]).env_clear().env("PODPLAN_LOG_LEVEL", "trace").stderr(Stdio::piped());
    command
}

impl Server {
    fn start() -> Self {
        Self::spawn(command("127.0.0.1:0"))
    }

    fn with(flags: &str) -> Self {
        let mut command = command("127.0.0.1:0");
        command.args(flags.split(' '));
        Self::spawn(command)
    }

    fn spawn(mut command: Command) -> Self {
        let mut child = command.spawn().unwrap();
        let log = BufReader::new(child.stderr.take().unwrap());
        let mut server = Self { child, log, address: String::new() };
        server.address = server.address_after("listening on ");
        server
    }

    /// From the next line of the log.
    fn address_after(&mut self, words: &str) -> String {
        let mut line = String::new();
        self.log.read_line(&mut line).unwrap();
        let (_, rest) = line.split_once(words).unwrap_or_else(|| panic!("{line}"));
        rest.split(['"', '\n']).next().unwrap().to_owned()
    }

    async fn channel(&self) -> Channel {
        Endpoint::from_shared(format!("http://{}", self.address)).unwrap().connect().await.unwrap()
    }

    fn signal(&self, name: &str) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]).status().unwrap().success()
        );
    }

    /// Waits for a clean exit, and returns the log.
    fn finish(mut self) -> String {
        let mut log = String::new();
        self.log.read_to_string(&mut log).unwrap();
        assert!(self.child.wait().unwrap().success(), "{log}");
        log
    }
}

/// A rollout of `pods` pods, of about 25 bytes each.
fn rollout(pods: u32) -> v1::PlanUpdateRequest {
    let pod = |n| v1::PodFacts { name: format!("hunter2-{n}"), revision: "old".into(), ..Default::default() };
    let facts = v1::UpdateFacts {
        name: "hunter2".into(),
        replicas: Some(pods),
        update_revision: "new".into(),
        pods: (0..pods).map(pod).collect(),
        ..Default::default()
    };
    v1::PlanUpdateRequest { form: Some(v1::plan_update_request::Form::Facts(facts)), ..Default::default() }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn health_turns_on_a_signal_and_the_exit_is_clean() {
    for (signal, service) in [("TERM", ""), ("INT", "podplan.v1.Planner")] {
        let server = Server::start();
        let request = HealthCheckRequest { service: service.into() };
        let mut watch = HealthClient::new(server.channel().await).watch(request).await.unwrap().into_inner();
        assert_eq!(watch.message().await.unwrap().unwrap().status(), ServingStatus::Serving);
        server.signal(signal);
        assert_eq!(watch.message().await.unwrap().unwrap().status(), ServingStatus::NotServing);
        assert!(watch.message().await.unwrap().is_none(), "the watch must not hold up the drain");
        let log = server.finish();
        assert!(log.contains("stopped") && !log.contains("WARN"), "{log}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_are_served_during_the_drain_delay_until_a_second_signal() {
    let mut server = Server::with("--drain-delay 1h --health-listen 127.0.0.1:0");
    let probes = format!("http://{}", server.address_after("served on "));
    let mut probes = HealthClient::new(Endpoint::from_shared(probes).unwrap().connect().await.unwrap());
    let mut watch = probes.watch(HealthCheckRequest::default()).await.unwrap().into_inner();
    assert_eq!(watch.message().await.unwrap().unwrap().status(), ServingStatus::Serving);
    server.signal("TERM");
    assert_eq!(watch.message().await.unwrap().unwrap().status(), ServingStatus::NotServing);
    PlannerClient::new(server.channel().await).plan_update(rollout(3)).await.unwrap();
    server.signal("INT");
    assert!(server.finish().contains("second signal"));
}

#[tokio::test(flavor = "multi_thread")]
async fn both_versions_of_reflection_list_the_planner() {
    let server = Server::start();
    macro_rules! check {
        ($version:ident) => {{
            use tonic_reflection::pb::$version::{
                ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
                server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
            };
            let message_request = Some(MessageRequest::ListServices(String::new()));
            let requests = tokio_stream::once(ServerReflectionRequest { host: String::new(), message_request });
            let mut client = ServerReflectionClient::new(server.channel().await);
            let mut answers = client.server_reflection_info(requests).await.unwrap().into_inner();
            match answers.message().await.unwrap().unwrap().message_response {
                Some(MessageResponse::ListServicesResponse(list)) => {
                    assert!(list.service.iter().any(|service| service.name == "podplan.v1.Planner"));
                }
                other => panic!("{other:?}"),
            }
        }};
    }
    check!(v1);
    check!(v1alpha);
}

#[tokio::test(flavor = "multi_thread")]
async fn bad_input_has_details_and_stays_out_of_the_log() {
    let server = Server::start();
    let object = r#"{"kind":"CloneSet","metadata":{"name":"web"},"spec":{"replicas":"hunter2"}}"#;
    let items = vec![v1::Json { form: Some(v1::json::Form::Raw(object.into())) }];
    let form = Some(v1::plan_update_request::Form::Objects(v1::Objects { items, ..Default::default() }));
    let request = v1::PlanUpdateRequest { form, ..Default::default() };
    let status = PlannerClient::new(server.channel().await).plan_update(request).await.unwrap_err();
    assert_eq!(status.code(), tonic::Code::InvalidArgument);
    assert_ne!(status.get_details_error_info().unwrap().metadata["field"], "now", "the server supplies the time");
    server.signal("TERM");
    let log = server.finish();
    assert!(log.contains("PlanUpdate") && !log.contains("hunter2"), "{log}");
}

#[test]
fn a_taken_address_is_explained() {
    let server = Server::start();
    let output = command(&server.address).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains(&format!("cannot listen on {}", server.address)));
}

fn in_repository(path: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}
