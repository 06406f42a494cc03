//! Planning, in this process or on a server, with the same answers and the same errors.

use podplan_api::v1::{self, planner_client::PlannerClient};
use podplan_service::InvalidRequest;
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::{
    error::Error,
    origins::Origins,
    remote::{self, MAX_ANSWER_BYTES, Remote},
    request::Request,
};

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

pub fn on_server(remote: &Remote, address: &str, request: &Request, origins: &Origins) -> Result<Answer, Error> {
    remote::runtime()?.block_on(async {
        let mut client =
            PlannerClient::new(remote.tls.connect(address).await?).max_decoding_message_size(MAX_ANSWER_BYTES);
        match request {
            Request::Update(it) => client.plan_update((**it).clone()).await.map(|it| it.into_inner().into()),
            Request::Injection(it) => client.plan_injection((**it).clone()).await.map(|it| it.into_inner().into()),
            Request::Spread(it) => client.plan_spread((**it).clone()).await.map(|it| it.into_inner().into()),
        }
        .map_err(|status| match status.code() {
            Code::InvalidArgument => origins.explain(invalid_request(&status)),
            code => Error::failed(format!("the call to {address} failed ({code:?})"), cause_of(&status)),
        })
    })
}

/// A status with a source is the connection's, not the server's, and its own message says only "transport error".
fn cause_of(status: &Status) -> String {
    match std::error::Error::source(status) {
        Some(source) => format!("{}; check that the --tls flags fit the server", remote::root_cause(source)),
        None => status.message().to_owned(),
    }
}

/// Reads the details that planner.proto promises. Without them, the message has to do.
fn invalid_request(status: &Status) -> InvalidRequest {
    let violation = status.get_details_bad_request().and_then(|details| details.field_violations.into_iter().next());
    let (Some(violation), Some(info)) = (violation, status.get_details_error_info()) else {
        return InvalidRequest::field("", status.message());
    };
    let text = |key: &str| info.metadata.get(key).cloned().unwrap_or_default();
    let object =
        v1::ObjectRef { kind: text("kind"), namespace: text("namespace"), name: text("name"), group: String::new() };
    InvalidRequest {
        object: info.metadata.contains_key("kind").then(|| Box::new(object)),
        item: text("item").parse().ok(),
        field: text("field"),
        problem: violation.description,
    }
}
