//! `podplan.v1.Planner`: supplies the clock and a thread, and leaves the rest to the service.

use std::time::{Instant, SystemTime};

use podplan_api::v1::{self, planner_server::Planner};
use podplan_service::InvalidRequest;
use prost::Message;
use prost_types::Timestamp;
use tonic::{Request, Response, Status};

use crate::status;

/// A request up to this size is planned where it arrived, since handing it to another thread would cost much of its time.
const INLINE_BYTES: usize = 64 << 10;

pub struct PlannerService;

#[tonic::async_trait]
impl Planner for PlannerService {
    async fn plan_update(&self, request: Request<v1::PlanUpdateRequest>) -> Answer<v1::PlanUpdateResponse> {
        let mut request = request.into_inner();
        request.now.get_or_insert_with(now);
        answer("PlanUpdate", request, podplan_service::plan_update, |response| &response.plan).await
    }

    async fn plan_injection(&self, request: Request<v1::PlanInjectionRequest>) -> Answer<v1::PlanInjectionResponse> {
        let mut request = request.into_inner();
        request.now.get_or_insert_with(now);
        answer("PlanInjection", request, podplan_service::plan_injection, |response| &response.plan).await
    }

    async fn plan_spread(&self, request: Request<v1::PlanSpreadRequest>) -> Answer<v1::PlanSpreadResponse> {
        let mut request = request.into_inner();
        request.now.get_or_insert_with(now);
        answer("PlanSpread", request, podplan_service::plan_spread, |response| &response.plan).await
    }
}

type Answer<R> = Result<Response<R>, Status>;

fn now() -> Timestamp {
    SystemTime::now().into()
}

async fn answer<Q: Message + 'static, R: Send + 'static>(
    rpc: &'static str,
    request: Q,
    plan: fn(&Q) -> Result<R, InvalidRequest>,
    plan_of: fn(&R) -> &Option<v1::Plan>,
) -> Answer<R> {
    let (started, bytes) = (Instant::now(), request.encoded_len());
    let outcome = if bytes <= INLINE_BYTES {
        plan(&request)
    } else {
        tokio::task::spawn_blocking(move || plan(&request)).await.map_err(|_| {
            tracing::error!(rpc, bytes, "planning did not finish");
            Status::internal("planning did not finish")
        })?
    };
    // Only sizes and codes are logged. Even the text of an error may quote a secret from a pod.
    let elapsed = started.elapsed();
    match outcome {
        Ok(response) => {
            if let Some(plan) = plan_of(&response) {
                let (verdict, operations) = (plan.verdict().as_str_name(), plan.operations.len());
                tracing::debug!(rpc, bytes, ?elapsed, verdict, operations, "planned");
            }
            Ok(Response::new(response))
        }
        Err(invalid) => {
            tracing::info!(rpc, bytes, ?elapsed, item = invalid.item, "invalid request");
            Err(status::invalid_argument(&invalid))
        }
    }
}
