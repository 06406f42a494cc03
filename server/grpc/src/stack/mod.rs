//! The tower stack in front of the planner, and the routes of a listener.

mod trace;

use std::sync::Arc;

use axum::{Router, extract::Request, response::IntoResponse};
use podplan_service::Rpc;
use tonic::{codec::CompressionEncoding::Gzip, service::Routes};
use tonic_reflection::server::{Builder, Error};
use tower::{ServiceBuilder, ServiceExt, service_fn};
use tower_http::catch_panic::CatchPanicLayer;

use crate::{
    call::{Call, Next, observe},
    failure::Failure,
    health::Health,
    lanes::{self, Lanes, PlanFn},
    metrics::Metrics,
    settings::Settings,
};

/// Requests for health and reflection hold one name at most.
const MAX_OTHER_BYTES: usize = 16 << 10;

/// Adds the RPCs of `podplan.v1`. A call passes the layers from top to bottom.
pub fn with_planner(
    routes: Routes,
    plan: &PlanFn,
    lanes: &Lanes,
    settings: &Settings,
    metrics: &Arc<Metrics>,
) -> Routes {
    let route = |router: Router, rpc: Rpc| {
        let stack = ServiceBuilder::new()
            .map_request(move |request| Call::begin(rpc, request))
            .layer_fn(traced)
            .layer_fn(|next| measured(next, Arc::clone(metrics)))
            .layer_fn(within_deadline)
            .map_response(IntoResponse::into_response)
            // A plan shares nothing with any other, so a panic leaves nothing broken behind.
            .layer(CatchPanicLayer::custom(|_| Failure::Panicked.into_response()))
            .layer_fn(|plan| lanes::service(plan, lanes, settings))
            .service(Arc::clone(plan));
        router.route_service(&format!("/{}/{}", rpc.service(), rpc.name()), stack)
    };
    Rpc::ALL.into_iter().fold(routes.into_axum_router(), route).into()
}

fn traced(next: impl Next) -> impl Next {
    service_fn(move |request| trace::trace(request, next.clone()))
}

fn measured(next: impl Next, metrics: Arc<Metrics>) -> impl Next {
    service_fn(move |request| {
        let metrics = Arc::clone(&metrics);
        observe(request, next.clone(), move |call, outcome| metrics.record(call, outcome))
    })
}

/// tonic's own timer runs out just after this one, and would answer CANCELLED.
fn within_deadline(next: impl Next) -> impl Next {
    service_fn(move |request: Request| {
        let answer = Call::of(&request).deadline.limit(next.clone().oneshot(request));
        async { answer.await.unwrap_or_else(|| Ok(Failure::DeadlinePassed.into_response())) }
    })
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
