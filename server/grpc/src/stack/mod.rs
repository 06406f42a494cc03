//! The tower stack in front of the planner, and the routes of a listener.

mod trace;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    middleware::{Next, from_fn, from_fn_with_state},
    response::{IntoResponse, Response},
};
use podplan_api::v1::{kinds_server::KindsServer, planner_server::SERVICE_NAME};
use podplan_service::Rpc;
use tonic::{codec::CompressionEncoding::Gzip, service::Routes};
use tonic_reflection::server::{Builder, Error};
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;

use crate::{
    call::{Call, observe},
    failure::Failure,
    health::Health,
    kinds::Kinds,
    lanes::{LanesLayer, PlanFn},
    metrics::Metrics,
};

/// Requests for health, reflection and kinds hold one name at most.
const MAX_OTHER_BYTES: usize = 16 << 10;

/// Adds the planner's RPCs. A call passes the layers from top to bottom.
pub fn with_planner(routes: Routes, plan: &PlanFn, lanes: &LanesLayer, metrics: &Arc<Metrics>) -> Routes {
    let route = |router: Router, rpc: Rpc| {
        let stack = ServiceBuilder::new()
            .map_request(move |request| Call::begin(rpc, request))
            .layer(from_fn(trace::trace))
            .layer(from_fn_with_state(Arc::clone(metrics), measure))
            .layer(from_fn(deadline))
            // A plan shares nothing with any other, so a panic leaves nothing broken behind.
            .layer(CatchPanicLayer::custom(|_| Failure::Panicked.into_response()))
            .layer(lanes)
            .service(Arc::clone(plan));
        router.route_service(&format!("/{SERVICE_NAME}/{}", rpc.name()), stack)
    };
    let kinds = KindsServer::new(Kinds).accept_compressed(Gzip).max_decoding_message_size(MAX_OTHER_BYTES);
    Rpc::ALL.into_iter().fold(routes.add_service(kinds).into_axum_router(), route).into()
}

async fn measure(State(metrics): State<Arc<Metrics>>, request: Request, next: Next) -> Response {
    observe(request, next, |call, outcome| metrics.record(call, outcome)).await
}

/// tonic's own timer runs out just after this one, and would answer CANCELLED.
async fn deadline(request: Request, next: Next) -> Result<Response, Failure> {
    let deadline = Call::of(&request).deadline;
    deadline.limit(next.run(request)).await.ok_or(Failure::DeadlinePassed)
}

pub fn health_routes(health: &Health) -> Routes {
    Routes::new(health.service().accept_compressed(Gzip).max_decoding_message_size(MAX_OTHER_BYTES))
}

pub fn with_reflection(routes: Routes) -> Result<Routes, Error> {
    let reflection = || {
        Builder::configure()
            .register_encoded_file_descriptor_set(podplan_api::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            // So that grpcurl can print the details of an error.
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    Ok(routes
        .add_service(reflection().build_v1()?.accept_compressed(Gzip).max_decoding_message_size(MAX_OTHER_BYTES))
        .add_service(reflection().build_v1alpha()?.accept_compressed(Gzip).max_decoding_message_size(MAX_OTHER_BYTES)))
}
