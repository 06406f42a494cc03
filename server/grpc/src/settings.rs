//! The limits and timings of a server, which are also its flags.

use std::{num::NonZeroUsize, thread, time::Duration};

use crate::units::{count, duration, positive_duration, size, window};

/// How the server runs. Nothing here changes a plan.
#[derive(Clone, Debug, PartialEq, Eq, clap::Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct Settings {
    /// The largest request accepted
    #[arg(long, env = "PODPLAN_MAX_REQUEST_BYTES", help_heading = "Limits")]
    #[arg(value_name = "SIZE", value_parser = size, default_value = "512MiB")]
    pub max_request_bytes: usize,
    /// The most pods in one request, and the most other objects
    #[arg(long, env = "PODPLAN_MAX_PODS", help_heading = "Limits")]
    #[arg(value_name = "N", value_parser = count, default_value_t = podplan_service::DEFAULT_MAX_PODS)]
    pub max_pods: usize,
    /// Threads for large calls; small calls that take long have as many again. The default is one for each core
    #[arg(long, env = "PODPLAN_WORKERS", help_heading = "Limits")]
    #[arg(value_name = "N", value_parser = count, default_value_t = cores())]
    pub workers: usize,
    /// Large calls being received, planned or answered [default: 16, and 2 for each worker]
    #[arg(long, env = "PODPLAN_MAX_LARGE_CALLS_IN_FLIGHT", help_heading = "Limits")]
    #[arg(value_name = "N", value_parser = count)]
    pub max_large_calls_in_flight: Option<usize>,
    /// The bytes that those calls may hold. A call that is alone may exceed it
    #[arg(long, env = "PODPLAN_MAX_LARGE_BYTES_IN_FLIGHT", help_heading = "Limits")]
    #[arg(value_name = "SIZE", value_parser = size, default_value = "512MiB")]
    pub max_large_bytes_in_flight: usize,
    /// Threads for admissions. The default is one for each core
    #[arg(long, env = "PODPLAN_ADMISSION_WORKERS", help_heading = "Limits")]
    #[arg(value_name = "N", value_parser = count, default_value_t = cores())]
    pub admission_workers: usize,
    /// Admissions in flight, apart from those answered at once
    #[arg(long, env = "PODPLAN_MAX_ADMISSION_CALLS_IN_FLIGHT", help_heading = "Limits")]
    #[arg(value_name = "N", value_parser = count, default_value_t = 128)]
    pub max_admission_calls_in_flight: usize,
    /// The bytes that those admissions may hold
    #[arg(long, env = "PODPLAN_MAX_ADMISSION_BYTES_IN_FLIGHT", help_heading = "Limits")]
    #[arg(value_name = "SIZE", value_parser = size, default_value = "128MiB")]
    pub max_admission_bytes_in_flight: usize,
    /// Calls of up to 64 KiB in flight, apart from those answered at once
    #[arg(long, env = "PODPLAN_MAX_SMALL_CALLS_IN_FLIGHT", help_heading = "Limits")]
    #[arg(value_name = "N", value_parser = count, default_value_t = 128)]
    pub max_small_calls_in_flight: usize,
    /// The bytes that those calls may hold, mostly in their answers
    #[arg(long, env = "PODPLAN_MAX_SMALL_BYTES_IN_FLIGHT", help_heading = "Limits")]
    #[arg(value_name = "SIZE", value_parser = size, default_value = "64MiB")]
    pub max_small_bytes_in_flight: usize,
    /// How long a caller may pause in sending its request or taking its answer
    #[arg(long, env = "PODPLAN_STALL_TIMEOUT", help_heading = "Limits")]
    #[arg(value_name = "DURATION", value_parser = positive_duration, default_value = "5s")]
    pub stall_timeout: Duration,

    /// Open connections on each listener; more wait to be accepted
    #[arg(long, env = "PODPLAN_MAX_CONNECTIONS", help_heading = "Connections")]
    #[arg(value_name = "N", value_parser = count, default_value_t = 1024)]
    pub max_connections: usize,
    /// Calls at once on each connection; clients hold back the rest
    #[arg(long, env = "PODPLAN_MAX_CONCURRENT_STREAMS", help_heading = "Connections")]
    #[arg(value_name = "N", value_parser = count, default_value_t = 256)]
    pub max_concurrent_streams: usize,
    /// What a TCP client may send of a request unacknowledged, from 64KiB to 16MiB. It is also what a shed call wastes
    #[arg(long, env = "PODPLAN_STREAM_WINDOW", help_heading = "Connections")]
    #[arg(value_name = "SIZE", value_parser = window, default_value = "192KiB")]
    pub stream_window: u32,
    /// Ping a connection that has been silent for this long; 0 for never
    #[arg(long, env = "PODPLAN_KEEPALIVE_INTERVAL", help_heading = "Connections")]
    #[arg(value_name = "DURATION", value_parser = duration, default_value = "30s")]
    pub keepalive_interval: Duration,
    /// Close it if the ping goes unanswered for this long
    #[arg(long, env = "PODPLAN_KEEPALIVE_TIMEOUT", help_heading = "Connections")]
    #[arg(value_name = "DURATION", value_parser = positive_duration, default_value = "20s")]
    pub keepalive_timeout: Duration,
    /// Ask a TCP client to connect anew after this long, give or take 10%, so that new replicas get calls; 0 for never
    #[arg(long, env = "PODPLAN_MAX_CONNECTION_AGE", help_heading = "Connections")]
    #[arg(value_name = "DURATION", value_parser = duration, default_value = "5m")]
    pub max_connection_age: Duration,
    /// How long the calls on the old connection may then take
    #[arg(long, env = "PODPLAN_MAX_CONNECTION_AGE_GRACE", help_heading = "Connections")]
    #[arg(value_name = "DURATION", value_parser = positive_duration, default_value = "1m")]
    pub max_connection_age_grace: Duration,

    /// How long to go on serving after health has turned, so that balancers notice
    #[arg(long, env = "PODPLAN_DRAIN_DELAY", help_heading = "Shutdown")]
    #[arg(value_name = "DURATION", value_parser = duration, default_value = "0s")]
    pub drain_delay: Duration,
    /// How long calls in flight may then take to finish
    #[arg(long, env = "PODPLAN_DRAIN_TIMEOUT", help_heading = "Shutdown")]
    #[arg(value_name = "DURATION", value_parser = duration, default_value = "10s")]
    pub drain_timeout: Duration,
}

/// It respects a container's CPU limit.
fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            // 150,000 pods of 3.4 KiB.
            max_request_bytes: 512 << 20,
            max_pods: podplan_service::DEFAULT_MAX_PODS,
            workers: cores(),
            max_large_calls_in_flight: None,
            max_large_bytes_in_flight: 512 << 20,
            admission_workers: cores(),
            max_admission_calls_in_flight: 128,
            max_admission_bytes_in_flight: 128 << 20,
            max_small_calls_in_flight: 128,
            max_small_bytes_in_flight: 64 << 20,
            stall_timeout: Duration::from_secs(5),
            max_connections: 1024,
            max_concurrent_streams: 256,
            stream_window: 192 << 10,
            keepalive_interval: Duration::from_secs(30),
            keepalive_timeout: Duration::from_secs(20),
            max_connection_age: Duration::from_secs(300),
            max_connection_age_grace: Duration::from_secs(60),
            drain_delay: Duration::ZERO,
            drain_timeout: Duration::from_secs(10),
        }
    }
}

impl Settings {
    /// By default all of one controller's reconciles fit at once, even with a single worker.
    pub(crate) fn large_calls(&self) -> usize {
        self.max_large_calls_in_flight.unwrap_or(self.workers.saturating_mul(2).saturating_add(16))
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    use super::*;

    #[test]
    fn the_flags_default_to_the_default_settings() {
        let command = Settings::augment_args(Command::new("test")).mut_args(|flag| flag.env(None));
        assert_eq!(Settings::from_arg_matches(&command.get_matches_from(["test"])).unwrap(), Settings::default());
    }

    #[test]
    fn the_largest_cluster_fits_the_defaults() {
        let settings = Settings::default();
        assert!(settings.max_pods >= 150_000 && settings.max_request_bytes >= 150_000 * 3400);
    }
}
