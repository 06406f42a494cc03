//! Planning, in this process or on a server, with the same answers and the same errors.

use std::time::Duration;

use podplan_api::v1::{self, planner_client::PlannerClient};
use podplan_service::InvalidRequest;
use tonic::{Code, Status, transport::Endpoint};
use tonic_types::StatusExt;

use crate::{error::Error, origins::Origins, request::Request};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const CALL_TIMEOUT: Duration = Duration::from_secs(120);
/// A plan holds a whole pod for each creation, so gRPC's usual 4 MiB is soon reached.
const MAX_ANSWER_BYTES: usize = 1 << 30;

/// The response of any of the three RPCs.
#[derive(Debug, Default)]
pub struct Answer {
    pub plan: v1::Plan,
    pub pods: Vec<v1::AdmissionResult>,
    /// For a workload edit being admitted.
    pub edit_patch: Option<v1::Json>,
    pub update: Option<v1::UpdateDecisions>,
    pub spread: Option<v1::SpreadDecisions>,
}

impl From<v1::PlanUpdateResponse> for Answer {
    fn from(it: v1::PlanUpdateResponse) -> Self {
        Self { plan: it.plan.unwrap_or_default(), edit_patch: it.patch, update: it.decisions, ..Self::default() }
    }
}

impl From<v1::PlanInjectionResponse> for Answer {
    fn from(it: v1::PlanInjectionResponse) -> Self {
        Self { plan: it.plan.unwrap_or_default(), pods: it.pods, ..Self::default() }
    }
}

impl From<v1::PlanSpreadResponse> for Answer {
    fn from(it: v1::PlanSpreadResponse) -> Self {
        Self { plan: it.plan.unwrap_or_default(), pods: it.pods, spread: it.decisions, ..Self::default() }
    }
}

pub fn in_process(request: &Request, origins: &Origins) -> Result<Answer, Error> {
    match request {
        Request::Update(request) => podplan_service::plan_update(request).map(Answer::from),
        Request::Injection(request) => podplan_service::plan_injection(request).map(Answer::from),
        Request::Spread(request) => podplan_service::plan_spread(request).map(Answer::from),
    }
    .map_err(|invalid| origins.explain(invalid))
}

pub fn on_server(address: &str, request: &Request, origins: &Origins) -> Result<Answer, Error> {
    let endpoint = endpoint(address)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| Error::failed("cannot start networking", error))?.block_on(async {
        let unreachable = |error| Error::failed(format!("cannot reach the server at {address}"), root_cause(&error));
        let channel = endpoint.connect().await.map_err(unreachable)?;
        let mut client = PlannerClient::new(channel).max_decoding_message_size(MAX_ANSWER_BYTES);
        match request {
            Request::Update(it) => client.plan_update((**it).clone()).await.map(|it| it.into_inner().into()),
            Request::Injection(it) => client.plan_injection((**it).clone()).await.map(|it| it.into_inner().into()),
            Request::Spread(it) => client.plan_spread((**it).clone()).await.map(|it| it.into_inner().into()),
        }
        .map_err(|status| match status.code() {
            Code::InvalidArgument => origins.explain(invalid_request(&status)),
            code => Error::failed(format!("the call to {address} failed ({code:?})"), status.message()),
        })
    })
}

fn endpoint(address: &str) -> Result<Endpoint, Error> {
    let authority = address.strip_prefix("http://").unwrap_or(address).trim_end_matches('/');
    Endpoint::from_shared(format!("http://{authority}"))
        .ok()
        .filter(|endpoint| endpoint.uri().port().is_some() && !authority.contains('/'))
        .map(|endpoint| endpoint.connect_timeout(CONNECT_TIMEOUT).timeout(CALL_TIMEOUT))
        .ok_or_else(|| Error::Input(format!("--server takes HOST:PORT, such as 127.0.0.1:50051, not {address}")))
}

/// The outer errors say no more than "transport error".
fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// Reads the details that planner.proto promises. Without them, the message has to do.
fn invalid_request(status: &Status) -> InvalidRequest {
    let violation = status.get_details_bad_request().and_then(|details| details.field_violations.into_iter().next());
    let (Some(violation), Some(info)) = (violation, status.get_details_error_info()) else {
        return InvalidRequest::field("", status.message());
    };
    let text = |key: &str| info.metadata.get(key).cloned().unwrap_or_default();
    let object = v1::ObjectRef { kind: text("kind"), namespace: text("namespace"), name: text("name") };
    InvalidRequest {
        object: info.metadata.contains_key("kind").then(|| Box::new(object)),
        item: text("item").parse().ok(),
        field: text("field"),
        problem: violation.description,
    }
}
