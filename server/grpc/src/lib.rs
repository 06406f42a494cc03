//! The podplan gRPC server: the planner, health and reflection, with their limits and telemetry.

mod buffers;
mod call;
mod connection;
mod lanes;
mod limit;
mod listener;
pub mod logs;
mod metrics;
mod pool;
mod router;
mod settings;
mod stream;
#[cfg(test)]
mod tests;
mod tls;
mod traces;
mod units;

use std::{io, sync::Arc};

use tokio::{net::TcpListener, sync::watch, task::JoinSet};

pub use listener::{Address, Listener};
pub use settings::Settings;
pub use tls::{Tls, TlsError, TlsFiles};
pub use traces::{Traces, TracesError};

use call::{Plan, Planner};
use connection::Acceptor;
use router::{Health, Router};

/// Why the server could not run.
#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot describe the API for reflection: {0}")]
    Reflection(#[from] tonic_reflection::server::Error),
    #[error("cannot prepare the workers: {0}")]
    Workers(#[from] io::Error),
}

/// Where the server listens, and where it sends traces.
#[derive(Default)]
pub struct Sockets {
    pub planner: Vec<Listener>,
    /// For the planner's TCP listeners.
    pub tls: Option<Tls>,
    /// Health alone, in plaintext: a kubelet's gRPC probe can use neither TLS nor a Unix socket.
    pub health: Option<Listener>,
    /// Prometheus metrics, over plain HTTP.
    pub metrics: Option<Listener>,
    pub traces: Option<Traces>,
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
    serve_with(Box::new(podplan_service::call), sockets.into(), settings, shutdown).await
}

async fn serve_with(
    plan: Plan,
    sockets: Sockets,
    settings: Settings,
    shutdown: impl Future<Output = ()>,
) -> Result<(), ServeError> {
    let planner = Arc::new(Planner::new(plan, &settings, sockets.traces.as_ref())?);
    let (mut health, probes) = (Health::serving().await, Health::serving().await);
    let (drain, draining) = watch::channel(false);
    let acceptor = |router: Router, tls, draining| Arc::new(Acceptor::new(router, tls, &settings, draining));

    // Dropping a set ends its tasks, and closes their sockets. These outlast the drain.
    let mut background = JoinSet::new();
    background.spawn(Arc::clone(&planner.buffers).release_when_idle());
    if let Some(listener) = sockets.metrics {
        background.spawn(metrics::serve(listener, Arc::clone(&planner.metrics)));
    }
    let (_never, probes_draining) = watch::channel(false);
    if let Some(listener) = sockets.health {
        background.spawn(acceptor(Router::health_only(&probes), None, probes_draining).serve(listener));
    }
    let calls = acceptor(Router::new(planner, &health)?, sockets.tls, draining);
    let listeners: JoinSet<()> = sockets.planner.into_iter().map(|socket| Arc::clone(&calls).serve(socket)).collect();

    shutdown.await;
    health.stop_serving().await;
    probes.stop_serving().await;
    tracing::info!("draining");
    tokio::time::sleep(settings.drain_delay).await;
    drain.send_replace(true);
    health.end_watches().await;
    if tokio::time::timeout(settings.drain_timeout, listeners.join_all()).await.is_err() {
        tracing::warn!("connections were still open at the end of --drain-timeout");
    }
    if let Some(traces) = sockets.traces {
        traces.flush().await;
    }
    Ok(())
}
