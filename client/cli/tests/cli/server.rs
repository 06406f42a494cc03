//! `--server` gives what planning in the process gives.

use podplan_api::v1::{
    self,
    planner_server::{Planner, PlannerServer},
};
use tokio::{net::TcpListener, runtime::Runtime};
use tonic::{
    Code, Request, Response, Status,
    transport::{Server, server::TcpIncoming},
};
use tonic_types::{ErrorDetails, StatusExt};

use crate::{SHOP, complaint, run};

/// The server ends with its runtime.
pub fn start(settings: podplan_server::Settings) -> (Runtime, String) {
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

/// Refuses every pod, and finds fault with the second item of every update.
struct Strict;

#[tonic::async_trait]
impl Planner for Strict {
    async fn plan_update(&self, _: Request<v1::PlanUpdateRequest>) -> Result<Response<v1::PlanUpdateResponse>, Status> {
        let mut details = ErrorDetails::with_bad_request_violation("spec", "is wrong");
        details.set_error_info("", "", [("field".to_owned(), "spec".to_owned()), ("item".to_owned(), "1".to_owned())]);
        Err(Status::with_error_details(Code::InvalidArgument, "", details))
    }

    async fn plan_injection(
        &self,
        _: Request<v1::PlanInjectionRequest>,
    ) -> Result<Response<v1::PlanInjectionResponse>, Status> {
        let refusal = Some(v1::Reason { code: v1::ReasonCode::NameClash.into(), message: "app is taken".into() });
        let pods = vec![v1::AdmissionResult { refusal, ..Default::default() }];
        Ok(Response::new(v1::PlanInjectionResponse { plan: Some(v1::Plan::default()), pods }))
    }

    async fn plan_spread(&self, _: Request<v1::PlanSpreadRequest>) -> Result<Response<v1::PlanSpreadResponse>, Status> {
        Err(Status::unimplemented(""))
    }
}

#[test]
fn a_refusal_is_printed_with_status_3_and_a_fault_names_its_file() {
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(Server::builder().serve_with_incoming(PlannerServer::new(Strict), TcpIncoming::from(listener)));
    let (set, pod) = SHOP.split_once("---\n").unwrap();
    let files = [("set.yaml", set), ("pod.yaml", pod)];

    let refused = run(&format!("inject -f set.yaml --pod pod.yaml -o json --server {address}"), &files);
    assert_eq!(refused.status.code(), Some(3));
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&refused.stdout).unwrap()["refusal"]["code"], "NAME_CLASH");
    let message = complaint(&format!("update -f set.yaml pod.yaml --server {address}"), &files);
    assert_eq!(message, "error: pod.yaml: Pod shop/other: spec is wrong\n");
}
