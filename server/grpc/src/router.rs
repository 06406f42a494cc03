//! Which service a request is for.

use std::{convert::Infallible, sync::Arc, time::Instant};

use http::{Request, Response, StatusCode, header::CONTENT_TYPE};
use hyper::body::Incoming;
use podplan_api::v1::planner_server::SERVICE_NAME;
use podplan_service::Rpc;
use tokio::sync::Notify;
use tonic::{body::Body, service::Routes};
use tonic_health::{
    ServingStatus,
    pb::health_server::HealthServer,
    server::{HealthReporter, HealthService},
};
use tower::Service;

use crate::{ServeError, call::Planner};

/// Requests for health and reflection hold one name.
const MAX_OTHER_BYTES: usize = 16 << 10;
const HEALTH_NAMES: [&str; 2] = ["", SERVICE_NAME];

pub struct Router {
    planner: Option<Arc<Planner>>,
    health: HealthServer<HealthService>,
    /// It answers UNIMPLEMENTED to what it does not know.
    others: Routes,
}

impl Router {
    pub fn new(planner: Arc<Planner>, health: &Health) -> Result<Self, ServeError> {
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(podplan_api::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                // So that grpcurl can print the details of an error.
                .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
        };
        let others = Routes::new(reflection().build_v1()?.max_decoding_message_size(MAX_OTHER_BYTES))
            .add_service(reflection().build_v1alpha()?.max_decoding_message_size(MAX_OTHER_BYTES));
        Ok(Self { planner: Some(planner), others: others.prepare(), ..Self::health_only(health) })
    }

    pub fn health_only(health: &Health) -> Self {
        let health = HealthServer::new(HealthService::from_health_reporter(health.0.clone()));
        Self { planner: None, health: health.max_decoding_message_size(MAX_OTHER_BYTES), others: Routes::default() }
    }

    /// `hang_up` closes the request's connection.
    pub async fn route(
        &self,
        request: Request<Incoming>,
        arrived: Instant,
        hang_up: &Arc<Notify>,
    ) -> Result<Response<Body>, Infallible> {
        if !request.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc")) {
            let mut response = Response::new(Body::empty());
            *response.status_mut() = StatusCode::UNSUPPORTED_MEDIA_TYPE;
            return Ok(response);
        }
        let path = request.uri().path();
        match self.planner.as_ref().zip(rpc_at(path)) {
            Some((planner, rpc)) => Ok(planner.answer(rpc, request, arrived, hang_up).await),
            // Both of these are always ready.
            None if path.starts_with("/grpc.health.v1.Health/") => self.health.clone().call(request).await,
            None => self.others.clone().call(request).await,
        }
    }
}

fn rpc_at(path: &str) -> Option<Rpc> {
    match path {
        "/podplan.v1.Planner/PlanUpdate" => Some(Rpc::PlanUpdate),
        "/podplan.v1.Planner/PlanInjection" => Some(Rpc::PlanInjection),
        "/podplan.v1.Planner/PlanSpread" => Some(Rpc::PlanSpread),
        _ => None,
    }
}

/// What the health service says, of the server and of the planner alike.
pub struct Health(HealthReporter);

impl Health {
    pub async fn serving() -> Self {
        let health = Self(HealthReporter::new());
        health.set(ServingStatus::Serving).await;
        health
    }

    pub async fn stop_serving(&self) {
        self.set(ServingStatus::NotServing).await;
    }

    /// A watch never ends by itself, and would keep its connection open for the whole drain.
    pub async fn end_watches(&mut self) {
        for name in HEALTH_NAMES {
            self.0.clear_service_status(name).await;
        }
        self.stop_serving().await;
    }

    async fn set(&self, status: ServingStatus) {
        for name in HEALTH_NAMES {
            self.0.set_service_status(name, status).await;
        }
    }
}
