//! The flags of `podplan simulate`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::args::parse_seconds;

pub const AFTER_HELP: &str = "Example:\n  podplan simulate -f web.yaml --then web-v2.yaml --jitter 5 --lose-zone a@30\n\n\
    A TIME is in seconds, or such as 90s or 5m. Faults count it from the first --then.\n\
    Exit status: 0 if done or held on purpose, 4 for a stall, a broken limit or an abort by a gate, \
     2 for bad input or usage.";

#[derive(Debug, Args)]
pub struct Simulate {
    /// Where to start: manifests or a snapshot, as files, folders or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true, num_args = 1..)]
    pub files: Vec<PathBuf>,
    /// Files or folders to apply in turn, each once the cluster has settled
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub then: Vec<PathBuf>,
    /// A script of timed edits and faults to play instead, which also sets how the kubelets and the controller behave
    #[arg(long, value_name = "FILE", conflicts_with_all = ["then", "lose_pod", "lose_zone", "scale", "abort"])]
    pub events: Option<PathBuf>,
    /// The namespace of objects that have none [default: the one the others share, else default]
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new(), env = "PODPLAN_CLI_NAMESPACE")]
    pub namespace: Option<String>,
    /// Set a planner option; may be repeated
    #[arg(long = "option", value_name = "NAME=VALUE", value_parser = crate::args::parse_option)]
    #[arg(env = "PODPLAN_CLI_OPTION", value_delimiter = ',')]
    pub options: Vec<(String, String)>,
    /// How long a pod takes to turn ready
    #[arg(long, value_name = "TIME", default_value = "10", value_parser = parse_seconds)]
    #[arg(env = "PODPLAN_CLI_START_TIME")]
    pub start_time: u32,
    /// Each start takes up to this much longer
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = parse_seconds, env = "PODPLAN_CLI_JITTER")]
    pub jitter: u32,
    /// The same seed gives the same jitter
    #[arg(long, default_value_t = 1, env = "PODPLAN_CLI_SEED")]
    pub seed: u64,
    /// How many nodes to make up, each for 110 pods [default: those in the files, else enough]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..=5000))]
    #[arg(env = "PODPLAN_CLI_NODES")]
    pub nodes: Option<u32>,
    /// The zones of made-up nodes [default: those that the manifests name, else a,b,c]
    #[arg(long, value_name = "ZONE,...", value_delimiter = ',', value_parser = clap::builder::NonEmptyStringValueParser::new())]
    #[arg(env = "PODPLAN_CLI_ZONES")]
    pub zones: Vec<String>,
    /// Approve each waiting step of a Rollout after this long, or never
    #[arg(long, value_name = "TIME|never", default_value = "0", value_parser = parse_approval)]
    #[arg(env = "PODPLAN_CLI_APPROVE")]
    pub approve: Approval,
    /// Containers with this image never start; may be repeated
    #[arg(long, value_name = "IMAGE", help_heading = "Faults")]
    pub broken_image: Vec<String>,
    /// Lose the pod of this name, or the first whose name starts with NAME-
    #[arg(long, value_name = "NAME@TIME", value_parser = parse_lost_pod, help_heading = "Faults")]
    pub lose_pod: Vec<Timed>,
    /// Lose a zone's nodes and pods for good
    #[arg(long, value_name = "ZONE@TIME", value_parser = parse_lost_zone, help_heading = "Faults")]
    pub lose_zone: Vec<Timed>,
    /// Change the replicas; name the workload where there are several
    #[arg(long, value_name = "[KIND/NAME=]COUNT@TIME", value_parser = parse_scale, help_heading = "Faults")]
    pub scale: Vec<Timed>,
    /// Abort the release; name its workload or Rollout where there are several
    #[arg(long, value_name = "[KIND/NAME@]TIME", value_parser = parse_abort, help_heading = "Faults")]
    pub abort: Vec<Timed>,
    /// What the queries of checks find, from the first --then
    #[arg(long, value_name = "STATE", value_enum, default_value_t = Metrics::Healthy, help_heading = "Faults")]
    pub metrics: Metrics,
    /// Fail also when the rollout ends held by a pause, a partition or a step, or aborted on request
    #[arg(long, env = "PODPLAN_CLI_REQUIRE_DONE", value_parser = clap::builder::BoolishValueParser::new())]
    pub require_done: bool,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t = Format::Text, env = "PODPLAN_CLI_OUTPUT")]
    pub output: Format,
    /// Also write the run as one self-contained page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// In text, list every step of a long timeline
    #[arg(short, long, env = "PODPLAN_CLI_VERBOSE", value_parser = clap::builder::BoolishValueParser::new())]
    pub verbose: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    /// A timeline, for people
    Text,
    /// The report, for scripts
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Metrics {
    /// A value within the range
    Healthy,
    /// A value outside it
    Failing,
    /// No data
    Missing,
}

#[derive(Clone, Copy, Debug)]
pub enum Approval {
    After(u32),
    Never,
}

#[derive(Clone, Debug)]
pub enum Fault {
    LosePod(String),
    LoseZone(String),
    Abort(Option<String>),
    Scale { workload: Option<String>, replicas: u32 },
}

#[derive(Clone, Debug)]
pub struct Timed {
    pub at: u32,
    pub fault: Fault,
}

fn parse_approval(text: &str) -> Result<Approval, String> {
    if text == "never" {
        return Ok(Approval::Never);
    }
    parse_seconds(text).map(Approval::After).map_err(|problem| format!("{problem}; or never"))
}

fn split_time<'a>(text: &'a str, example: &str) -> Result<(&'a str, u32), String> {
    let parts = text.rsplit_once('@').filter(|(what, _)| !what.is_empty());
    let (what, time) = parts.ok_or_else(|| format!("expected a time after @, such as {example}"))?;
    Ok((what, parse_seconds(time)?))
}

fn parse_lost_pod(text: &str) -> Result<Timed, String> {
    split_time(text, "web@30").map(|(name, at)| Timed { at, fault: Fault::LosePod(name.to_owned()) })
}

fn parse_lost_zone(text: &str) -> Result<Timed, String> {
    split_time(text, "a@30").map(|(zone, at)| Timed { at, fault: Fault::LoseZone(zone.to_owned()) })
}

fn parse_abort(text: &str) -> Result<Timed, String> {
    let (subject, time) = text.rsplit_once('@').map_or((None, text), |(name, time)| (Some(name.to_owned()), time));
    Ok(Timed { at: parse_seconds(time)?, fault: Fault::Abort(subject) })
}

fn parse_scale(text: &str) -> Result<Timed, String> {
    let (what, at) = split_time(text, "12@30 or cloneset/web=12@30")?;
    let (workload, count) = what.split_once('=').map_or((None, what), |(name, count)| (Some(name.to_owned()), count));
    let replicas = count.parse().ok().filter(|&count| count <= super::MOST_PODS);
    let replicas = replicas.ok_or_else(|| format!("expected 0 to {} replicas, not {count:?}", super::MOST_PODS))?;
    Ok(Timed { at, fault: Fault::Scale { workload, replicas } })
}
