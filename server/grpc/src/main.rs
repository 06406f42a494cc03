//! The `podplan-server` command.

use std::{error::Error, ffi::c_long, io, path::PathBuf, process::ExitCode, time::Duration};

use clap::Parser;
use podplan_server::{Address, Listener, Settings, Sockets, Tls, TlsFiles, logs};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
/// Freed memory goes back to the system after this long, so only calls that follow each other closely share it.
const KEPT_MILLISECONDS: c_long = 50;
/// A block of this size goes back at once. Kept, those of a large fleet's lists would add half to the peak of its next plan.
const RETURNED_KIB: c_long = 8 << 10;

#[derive(Parser)]
#[command(
    name = "podplan-server",
    version,
    about = "Serves podplan.v1.Planner and Kinds over gRPC, with health and reflection"
)]
#[command(after_help = "Traces are sent over OTLP once OTEL_EXPORTER_OTLP_ENDPOINT is set.")]
struct Args {
    /// HOST:PORT or unix:PATH to listen on; may be repeated. With port 0 a free one is taken, and logged
    #[arg(
        long,
        value_name = "ADDRESS",
        env = "PODPLAN_LISTEN",
        default_value = "127.0.0.1:50051",
        value_delimiter = ','
    )]
    listen: Vec<Address>,
    /// The PEM certificate chain for TLS over TCP. The TLS files are read again when they change
    #[arg(long, value_name = "FILE", env = "PODPLAN_TLS_CERT", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its PEM private key
    #[arg(long, value_name = "FILE", env = "PODPLAN_TLS_KEY", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Accept only clients with a certificate from a CA in this PEM file
    #[arg(long, value_name = "FILE", env = "PODPLAN_TLS_CLIENT_CA", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,
    /// Serve without TLS beyond loopback, although requests hold pods' secrets
    #[arg(long, env = "PODPLAN_ALLOW_PLAINTEXT")]
    allow_plaintext: bool,
    /// A further HOST:PORT that serves gRPC health alone, in plaintext, for a kubelet's probes
    #[arg(long, value_name = "ADDRESS", env = "PODPLAN_HEALTH_LISTEN")]
    health_listen: Option<Address>,
    /// A HOST:PORT that serves Prometheus metrics at /metrics, over plain HTTP
    #[arg(long, value_name = "ADDRESS", env = "PODPLAN_METRICS_LISTEN")]
    metrics_listen: Option<Address>,
    /// What to log on standard error; debug has a line for each call
    #[arg(long, value_name = "LEVEL", env = "PODPLAN_LOG_LEVEL", default_value = "info")]
    log_level: tracing::Level,
    /// How to write each line of the log
    #[arg(long, value_name = "FORMAT", env = "PODPLAN_LOG_FORMAT", default_value = "text")]
    log_format: logs::Format,
    #[command(flatten)]
    settings: Settings,
}

fn main() -> ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, KEPT_MILLISECONDS);
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_mult, 1);
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, RETURNED_KIB);
    let args = Args::parse();
    let runtime = match tokio::runtime::Runtime::new() {
        Ok(runtime) => runtime,
        Err(error) => {
            eprintln!("cannot start the server's threads: {error}");
            return ExitCode::FAILURE;
        }
    };
    let outcome = runtime.block_on(run(args));
    // A lookup of the collector's name may still hang.
    runtime.shutdown_background();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
    }
}

async fn run(args: Args) -> Result<(), Box<dyn Error>> {
    let traces = logs::start(args.log_level, args.log_format);
    // Before the address is logged, so that a signal sent on seeing it is already handled.
    let (first_signal, second_signal) = (signals(1)?, signals(2)?);
    tokio::spawn(release_unused_memory());
    let sockets = sockets(&args).await?;
    tokio::select! {
        served = podplan_server::serve(sockets, args.settings, first_signal) => {
            served?;
            if let Some(traces) = traces {
                traces.flush().await;
            }
        }
        () = second_signal => tracing::warn!("a second signal ended the drain"),
    }
    tracing::info!("stopped");
    Ok(())
}

/// The allocator gives back what has lain unused for a while, but only when it is called, which an idle server never does.
async fn release_unused_memory() {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        mimalloc::collect(false);
    }
}

async fn sockets(args: &Args) -> Result<Sockets, Box<dyn Error>> {
    let files = args.tls_cert.clone().zip(args.tls_key.clone());
    let files = files.map(|(certificate, key)| TlsFiles { certificate, key, client_ca: args.tls_client_ca.clone() });
    let mut sockets = Sockets { tls: files.map(Tls::load).transpose()?, ..Sockets::default() };
    for address in &args.listen {
        if sockets.tls.is_none() && !args.allow_plaintext && address.is_exposed().await {
            return Err(format!(
                "{address} is not a loopback address; give --tls-cert and --tls-key, or --allow-plaintext"
            )
            .into());
        }
        sockets.planner.push(bind(address, "--listen").await?);
    }
    if let Some(address) = &args.health_listen {
        sockets.health = Some(bind(address, "--health-listen").await?);
    }
    if let Some(address) = &args.metrics_listen {
        sockets.metrics = Some(bind(address, "--metrics-listen").await?);
    }
    for listener in &sockets.planner {
        tracing::info!("podplan {} listening on {}", podplan_service::VERSION, listener.address()?);
    }
    if let Some(listener) = &sockets.health {
        tracing::info!("health is served on {}", listener.address()?);
    }
    if let Some(listener) = &sockets.metrics {
        tracing::info!("metrics are served on {}", listener.address()?);
    }
    Ok(sockets)
}

async fn bind(address: &Address, flag: &str) -> Result<Listener, String> {
    let bound = Listener::bind(address).await;
    bound.map_err(|error| format!("cannot listen on {address}: {error}; choose another address with {flag}"))
}

/// Completes once the process has been asked to stop `count` times.
#[cfg(unix)]
fn signals(count: usize) -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        for _ in 0..count {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        }
    })
}

#[cfg(windows)]
fn signals(count: usize) -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        for _ in 0..count {
            interrupt.recv().await;
        }
    })
}
