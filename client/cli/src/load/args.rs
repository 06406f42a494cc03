//! The flags of `podplan load`.

use std::{path::PathBuf, time::Duration};

use clap::{Args, ValueEnum, value_parser};

use super::generate::Kind;
use crate::{args::Rpc, remote::Tls};

pub const AFTER_HELP: &str = "Examples:
  podplan load --server 127.0.0.1:50051 --pods 1000 --concurrency 4
  podplan load --server unix:planner.sock --mix cloneset:10000=1,injection=99 --rate 500 --duration 1m
  podplan load --server 127.0.0.1:50051 -f saved-requests/ --calls 1000 -o json

A TIME is in seconds, or such as 250ms or 5m.
Exit status: 0 if every call succeeded, 4 if any failed or was not sent, 130 after Ctrl-C, 2 for bad input or usage,
1 for a server that cannot be reached at the start.";

/// Kubernetes' own limit.
const MOST_PODS: u32 = 150_000;

#[derive(Debug, Args)]
pub struct Load {
    /// The podplan-server to call, at HOST:PORT or unix:PATH. Required; repeat it for replicas, which take turns
    #[arg(long = "server", value_name = "ADDRESS")]
    pub servers: Vec<String>,
    /// Connections to each server
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1000))]
    #[arg(env = "PODPLAN_CLI_CONNECTIONS")]
    pub connections: u32,
    #[command(flatten)]
    pub tls: Tls,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t = Format::Text, env = "PODPLAN_CLI_OUTPUT")]
    pub output: Format,

    /// Send these saved requests in turn: files, folders of them, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", num_args = 1.., help_heading = "Requests")]
    pub files: Vec<PathBuf>,
    /// The RPC of the saved requests that could be for two
    #[arg(long, value_enum, requires = "files", help_heading = "Requests")]
    pub rpc: Option<Rpc>,
    /// Generate requests about a fleet of this many pods
    #[arg(long, value_name = "COUNT", default_value_t = 100, value_parser = parse_pods)]
    #[arg(conflicts_with = "files", help_heading = "Requests")]
    pub pods: u32,
    /// What to generate: cloneset, sidecarset, update-facts, injection, spread-upkeep, spread-admission, spread-facts
    #[arg(long, value_name = "KIND[:PODS][=WEIGHT],...", default_value = "cloneset", value_parser = parse_share)]
    #[arg(value_delimiter = ',', conflicts_with = "files", help_heading = "Requests")]
    pub mix: Vec<Share>,

    /// Start this many calls a second, however slowly they end. Latency counts from when each was due
    #[arg(long, value_name = "CALLS", value_parser = parse_rate, help_heading = "Pace")]
    pub rate: Option<f64>,
    /// With --rate: a call that is due while this many are open is counted as not sent
    #[arg(long, value_name = "COUNT", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=100_000))]
    #[arg(help_heading = "Pace", env = "PODPLAN_CLI_MAX_OUTSTANDING")]
    pub max_outstanding: u32,
    /// Without --rate: keep this many calls open
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = value_parser!(u32).range(1..=100_000))]
    #[arg(conflicts_with = "rate", help_heading = "Pace")]
    pub concurrency: u32,
    /// Start calls for this long
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_positive_time, help_heading = "Pace")]
    pub duration: Duration,
    /// Make this many calls instead
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(u64).range(1..))]
    #[arg(conflicts_with = "duration", help_heading = "Pace")]
    pub calls: Option<u64>,
    /// First call for this long without counting
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = parse_time, help_heading = "Pace")]
    #[arg(env = "PODPLAN_CLI_WARM_UP")]
    pub warm_up: Duration,
    /// The deadline of each call, which the server is told
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_positive_time, help_heading = "Pace")]
    #[arg(env = "PODPLAN_CLI_TIMEOUT")]
    pub timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    /// The report, for people
    Text,
    /// The report, for scripts
    Json,
    /// The requests, ready for -f or `grpcurl -d @`; nothing is sent, and no server is needed
    Request,
}

/// One entry of `--mix`.
#[derive(Clone, Debug)]
pub struct Share {
    /// As typed, without the weight.
    pub name: String,
    pub kind: Kind,
    pub pods: Option<u32>,
    pub weight: u32,
}

fn parse_share(text: &str) -> Result<Share, String> {
    let (name, weight) = text.trim().split_once('=').unwrap_or((text.trim(), "1"));
    let (kind, pods) = name.split_once(':').map_or((name, None), |(kind, pods)| (kind, Some(pods)));
    let kind = Kind::from_str(kind, true).map_err(|_| {
        let kinds = Kind::value_variants().iter().filter_map(Kind::to_possible_value);
        format!("expected one of {}", kinds.map(|kind| kind.get_name().to_owned()).collect::<Vec<_>>().join(", "))
    })?;
    let weight = weight.parse().ok().filter(|&weight| weight > 0).ok_or("expected a whole weight of 1 or more")?;
    Ok(Share { name: name.to_owned(), kind, pods: pods.map(parse_pods).transpose()?, weight })
}

fn parse_pods(text: &str) -> Result<u32, String> {
    let pods = text.parse().ok().filter(|pods| (1..=MOST_PODS).contains(pods));
    pods.ok_or_else(|| format!("expected 1 to {MOST_PODS} pods"))
}

fn parse_rate(text: &str) -> Result<f64, &'static str> {
    let rate = text.parse().ok().filter(|rate| (0.001..=1e6).contains(rate));
    rate.ok_or("expected 0.001 to 1000000 calls a second")
}

fn parse_time(text: &str) -> Result<Duration, &'static str> {
    const DAY: Duration = Duration::from_secs(24 * 3600);
    let time = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text.parse::<jiff::SignedDuration>().ok().and_then(|span| span.try_into().ok()),
    };
    time.filter(|time| *time <= DAY).ok_or("expected a time up to a day, such as 30, 250ms or 5m")
}

fn parse_positive_time(text: &str) -> Result<Duration, &'static str> {
    Some(parse_time(text)?).filter(|time| !time.is_zero()).ok_or("expected more than 0")
}
