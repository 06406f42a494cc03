//! What the layers of the stack know of one call: how it began, in its request, and how it ended, in its response.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use axum::{
    extract::Request,
    response::{IntoResponse, Response},
};
use podplan_service::{Rpc, Summary};
use scopeguard::ScopeGuard;
use tonic::Code;
use tower::{Service, ServiceExt};

use crate::{deadline::Deadline, failure::Failure, stream::Connection};

/// A caller's clock starts before the server's, so one that gives up at its deadline seems to leave a little early.
const CLOCK_LEAD: Duration = Duration::from_millis(10);

/// The layers below one.
pub trait Next: Service<Request, Response = Response, Error = Infallible, Future: Send> + Clone + Send + Sync {}
impl<S: Service<Request, Response = Response, Error = Infallible, Future: Send> + Clone + Send + Sync> Next for S {}

/// When a request's headers were read, which may be long before its task runs.
#[derive(Clone, Copy)]
pub struct Arrived(pub Instant);

pub struct Call {
    pub rpc: Rpc,
    pub arrived: Instant,
    pub deadline: Deadline,
    pub connection: Connection,
    request_bytes: Mutex<Option<usize>>,
}

impl Call {
    /// Attaches a call to its request.
    pub fn begin(rpc: Rpc, mut request: Request) -> Request {
        let arrived = request.extensions().get().map_or_else(Instant::now, |&Arrived(arrived)| arrived);
        let connection = request.extensions_mut().remove().unwrap_or_default();
        let deadline = Deadline::of(request.headers(), arrived);
        let call = Self { rpc, arrived, deadline, connection, request_bytes: Mutex::default() };
        request.extensions_mut().insert(Arc::new(call));
        request
    }

    #[expect(clippy::expect_used, reason = "no input decides whether the stack's first layer has run")]
    pub fn of(request: &Request) -> Arc<Self> {
        Arc::clone(request.extensions().get().expect("the stack starts with Call::begin"))
    }

    /// The inflated size, once the request has announced it.
    pub fn request_bytes(&self) -> Option<usize> {
        *self.request_bytes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_request_bytes(&self, bytes: usize) {
        *self.request_bytes.lock().unwrap_or_else(PoisonError::into_inner) = Some(bytes);
    }

    fn abandoned(&self) -> Outcome {
        let is_late = self.deadline.has_passed_at(Instant::now() + CLOCK_LEAD);
        Outcome::Failed(if is_late { Failure::DeadlinePassed } else { Failure::CallerLeft })
    }
}

pub enum Outcome {
    Answered(Summary),
    Failed(Failure),
}

impl Outcome {
    pub fn attach(self, mut response: Response) -> Response {
        response.extensions_mut().insert(Arc::new(self));
        response
    }

    pub fn code(&self) -> Code {
        match self {
            Self::Answered(_) => Code::Ok,
            Self::Failed(failure) => failure.code(),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let response = self.status().into_http();
        Outcome::Failed(self).attach(response)
    }
}

/// Runs the layers below, and reports how the call ended. A call whose caller goes away ends by being dropped.
pub async fn observe(
    request: Request,
    next: impl Next,
    report: impl FnOnce(&Call, &Outcome),
) -> Result<Response, Infallible> {
    let call = Call::of(&request);
    let report = scopeguard::guard(report, |report| report(&call, &call.abandoned()));
    let response = next.oneshot(request).await?;
    match response.extensions().get::<Arc<Outcome>>().map(Arc::as_ref) {
        Some(Outcome::Failed(Failure::CallerLeft)) | None => drop(report),
        Some(outcome) => ScopeGuard::into_inner(report)(&call, outcome),
    }
    Ok(response)
}
