//! The podplan gRPC server: the planner, health and reflection, with their limits and telemetry.

mod call;
mod codec;
mod connection;
mod deadline;
mod failure;
mod health;
mod lanes;
mod limit;
mod listener;
pub mod logs;
mod metrics;
mod settings;
mod stack;
mod stream;
#[cfg(test)]
mod tests;
mod tls;
mod traces;
mod units;

use std::{io, sync::Arc};

use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::sync::CancellationToken;

pub use listener::{Address, Listener};
pub use settings::Settings;
pub use tls::{Tls, TlsError, TlsFiles};
pub use traces::Traces;

use connection::Acceptor;
use health::Health;
use lanes::{Lanes, PlanFn};
use metrics::Metrics;

/// Why the server could not run.
#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot describe the API for reflection: {0}")]
    Reflection(#[from] tonic_reflection::server::Error),
    #[error("cannot prepare the workers: {0}")]
    Workers(#[from] io::Error),
}

/// Where the server listens.
#[derive(Default)]
pub struct Sockets {
    pub planner: Vec<Listener>,
    /// For the planner's TCP listeners.
    pub tls: Option<Tls>,
    /// Health alone, in plaintext: a kubelet's gRPC probe can use neither TLS nor a Unix socket.
    pub health: Option<Listener>,
    /// Prometheus metrics, over plain HTTP.
    pub metrics: Option<Listener>,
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
    serve_with(Arc::new(podplan_service::call), sockets.into(), settings, shutdown).await
}

async fn serve_with(
    plan: PlanFn,
    sockets: Sockets,
    settings: Settings,
    shutdown: impl Future<Output = ()>,
) -> Result<(), ServeError> {
    let lanes = Lanes::new(&settings)?;
    let metrics = Arc::new(Metrics::new(&lanes));
    let (mut health, probes, drain) = (Health::serving().await, Health::serving().await, CancellationToken::new());
    let routes = stack::with_reflection(stack::health_routes(&health))?;
    let routes = stack::with_planner(routes, &plan, &lanes, &settings, &metrics);

    // Dropping a set ends its tasks, and closes their sockets. These outlast the drain.
    let mut background = JoinSet::new();
    if let Some(listener) = sockets.metrics {
        background.spawn(metrics::serve(listener, metrics));
    }
    if let Some(listener) = sockets.health {
        let never = CancellationToken::new();
        background.spawn(Acceptor::new(stack::health_routes(&probes), None, &settings, never).serve(listener));
    }
    let calls = Acceptor::new(routes, sockets.tls, &settings, drain.clone());
    let listeners: JoinSet<()> = sockets.planner.into_iter().map(|socket| Arc::clone(&calls).serve(socket)).collect();

    shutdown.await;
    health.stop_serving().await;
    probes.stop_serving().await;
    tracing::info!("draining");
    tokio::time::sleep(settings.drain_delay).await;
    drain.cancel();
    health.end_watches().await;
    if tokio::time::timeout(settings.drain_timeout, listeners.join_all()).await.is_err() {
        tracing::warn!("connections were still open at the end of --drain-timeout");
    }
    Ok(())
}
