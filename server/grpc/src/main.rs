//! The `podplan-server` command.

use std::{
    error::Error,
    io::{self, IsTerminal},
    process::ExitCode,
};

use clap::Parser;
use podplan_server::Settings;
use tokio::net::TcpListener;
use tracing_subscriber::EnvFilter;

/// Serves podplan.v1.Planner over gRPC, with health and reflection.
#[derive(Parser)]
#[command(name = "podplan-server", version)]
struct Args {
    /// HOST:PORT to listen on. With port 0 a free one is taken, and logged
    #[arg(long, value_name = "ADDRESS", env = "PODPLAN_LISTEN", default_value = "127.0.0.1:50051", value_parser = address)]
    listen: String,
    /// The largest request accepted
    #[arg(long, value_name = "BYTES", env = "PODPLAN_MAX_REQUEST_BYTES", default_value_t = Settings::DEFAULT_MAX_REQUEST_BYTES)]
    max_request_bytes: usize,
    /// What to log on standard error; debug has a line for each call
    #[arg(long, value_name = "LEVEL", env = "PODPLAN_LOG_LEVEL", default_value = "info")]
    log_level: tracing::Level,
}

fn address(text: &str) -> Result<String, &'static str> {
    let is_valid = text.rsplit_once(':').is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok());
    is_valid.then(|| text.to_owned()).ok_or("expected HOST:PORT, such as 127.0.0.1:50051")
}

#[tokio::main]
async fn main() -> ExitCode {
    let args = Args::parse();
    // The libraries stay at "warn": their verbose levels can quote what is on the wire.
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::new(format!("warn,podplan_server={}", args.log_level)))
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        .log_internal_errors(false)
        .init();
    match run(args).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
    }
}

async fn run(args: Args) -> Result<(), Box<dyn Error>> {
    // Before the address is logged, so that a signal sent on seeing it is already handled.
    let shutdown = shutdown_signal()?;
    let listener = TcpListener::bind(&args.listen)
        .await
        .map_err(|error| format!("cannot listen on {}: {error}; choose another address with --listen", args.listen))?;
    tracing::info!("podplan {} listening on {}", podplan_service::VERSION, listener.local_addr()?);
    let mut settings = Settings::default();
    settings.max_request_bytes = args.max_request_bytes;
    podplan_server::serve(listener, settings, shutdown).await?;
    tracing::info!("stopped");
    Ok(())
}

#[cfg(unix)]
fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or(()) })
}
