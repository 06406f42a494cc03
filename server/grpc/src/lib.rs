//! The podplan gRPC server: the planner, health and reflection on one listener.

mod planner;
mod status;

use std::time::Duration;

use podplan_api::v1::planner_server::{PlannerServer, SERVICE_NAME};
use tokio::{net::TcpListener, sync::oneshot};
use tonic::transport::{Server, server::Router, server::TcpIncoming};
use tonic_health::{ServingStatus, server::HealthReporter};

use planner::PlannerService;

/// How the server runs. Nothing here changes a plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The largest request accepted.
    pub max_request_bytes: usize,
    /// How long calls in flight may take to finish after a shutdown begins.
    pub drain_timeout: Duration,
}

impl Settings {
    /// gRPC's usual 4 MiB holds only a few hundred whole pods.
    pub const DEFAULT_MAX_REQUEST_BYTES: usize = 256 << 20;
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_request_bytes: Self::DEFAULT_MAX_REQUEST_BYTES, drain_timeout: Duration::from_secs(10) }
    }
}

/// Why the server could not run.
#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot describe the API for reflection: {0}")]
    Reflection(#[from] tonic_reflection::server::Error),
    #[error("cannot serve: {0}")]
    Transport(#[from] tonic::transport::Error),
}

/// Serves on `listener` until `shutdown` completes. Health then turns to NOT_SERVING, and calls in flight finish.
///
/// Pass [`std::future::pending`] to serve for as long as the runtime lives.
pub async fn serve(
    listener: TcpListener,
    settings: Settings,
    shutdown: impl Future<Output = ()>,
) -> Result<(), ServeError> {
    let (router, health) = stack(&settings)?;
    set_health(&health, ServingStatus::Serving).await;

    let (stop, stopped) = oneshot::channel();
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    let serving = router.serve_with_incoming_shutdown(incoming, async { stopped.await.unwrap_or(()) });
    let draining = async {
        shutdown.await;
        tracing::info!("draining");
        set_health(&health, ServingStatus::NotServing).await;
        let _ = stop.send(());
        // A health watch or a reflection stream never ends by itself.
        tokio::time::sleep(settings.drain_timeout).await;
    };
    tokio::select! {
        result = serving => result?,
        () = draining => tracing::warn!("calls were still open at the end of the drain"),
    }
    Ok(())
}

/// The whole tower stack, apart from the transport: layers and services are added here and nowhere else.
fn stack(settings: &Settings) -> Result<(Router, HealthReporter), ServeError> {
    let (health, health_service) = tonic_health::server::health_reporter();
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(podplan_api::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            // So that grpcurl can print the details of an error.
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    let router = Server::builder()
        .add_service(PlannerServer::new(PlannerService).max_decoding_message_size(settings.max_request_bytes))
        .add_service(health_service)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?);
    Ok((router, health))
}

async fn set_health(health: &HealthReporter, status: ServingStatus) {
    for service in ["", SERVICE_NAME] {
        health.set_service_status(service, status).await;
    }
}
