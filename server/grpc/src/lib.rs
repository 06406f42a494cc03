//! The podplan gRPC server: the planner, health and reflection.

mod listener;
mod planner;
mod status;
mod tls;

use std::{io, sync::Arc, time::Duration};

use podplan_api::v1::planner_server::{PlannerServer, SERVICE_NAME};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
    task::JoinSet,
};
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::{Server, server::Router};
use tonic_health::{ServingStatus, server::HealthReporter};

pub use listener::{Address, Listener};
pub use tls::{Tls, TlsError, TlsFiles};

use listener::Connection;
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

/// Where the server listens.
#[derive(Default)]
pub struct Sockets {
    pub planner: Vec<Listener>,
    /// For the planner's TCP listeners.
    pub tls: Option<Tls>,
    /// Health alone, in plaintext: a kubelet's gRPC probe can use neither TLS nor a Unix socket.
    pub health: Option<Listener>,
}

impl From<TcpListener> for Sockets {
    fn from(listener: TcpListener) -> Self {
        Self { planner: vec![listener.into()], ..Self::default() }
    }
}

/// Serves until `shutdown` completes. Health then turns to NOT_SERVING, and calls in flight finish.
///
/// Pass [`std::future::pending`] to serve for as long as the runtime lives.
pub async fn serve(
    sockets: impl Into<Sockets>,
    settings: Settings,
    shutdown: impl Future<Output = ()>,
) -> Result<(), ServeError> {
    let Sockets { planner, tls, health: probes } = sockets.into();
    let (health, health_service) = tonic_health::server::health_reporter();
    set_health(&health, ServingStatus::Serving).await;

    // Dropping the set ends its tasks, and closes their sockets.
    let mut tasks = JoinSet::new();
    if let Some(listener) = probes {
        let incoming = connections([listener], None, &mut tasks);
        let serving = Server::builder().add_service(health_service.clone()).serve_with_incoming(incoming);
        tasks.spawn(async {
            serving.await.unwrap_or_else(|error| tracing::error!(%error, "the health listener failed"))
        });
    }
    let mut accepting = JoinSet::new();
    let incoming = connections(planner, tls.map(Arc::new), &mut accepting);
    let (stop, stopped) = oneshot::channel();
    let serving = stack(&settings)?.add_service(health_service);
    let serving = serving.serve_with_incoming_shutdown(incoming, async { stopped.await.unwrap_or(()) });
    let draining = async {
        shutdown.await;
        tracing::info!("draining");
        set_health(&health, ServingStatus::NotServing).await;
        accepting.shutdown().await;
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

fn connections(
    listeners: impl IntoIterator<Item = Listener>,
    tls: Option<Arc<Tls>>,
    tasks: &mut JoinSet<()>,
) -> ReceiverStream<io::Result<Connection>> {
    let (sender, receiver) = mpsc::channel(1);
    for listener in listeners {
        tasks.spawn(listener.accept(tls.clone(), sender.clone()));
    }
    ReceiverStream::new(receiver)
}

/// The whole tower stack, apart from the transport: layers and services are added here and nowhere else.
fn stack(settings: &Settings) -> Result<Router, ServeError> {
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(podplan_api::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            // So that grpcurl can print the details of an error.
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    let router = Server::builder()
        .add_service(PlannerServer::new(PlannerService).max_decoding_message_size(settings.max_request_bytes))
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?);
    Ok(router)
}

async fn set_health(health: &HealthReporter, status: ServingStatus) {
    for service in ["", SERVICE_NAME] {
        health.set_service_status(service, status).await;
    }
}
