//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use podplan_api::v1::ObjectRef;

use crate::{kinds, remote::Remote};

const EXIT_STATUS: &str =
    "Exit status: 0 for a plan, 2 for bad input or usage, 3 for a refused pod, 1 for anything else.";

/// Decides what a Kubernetes rollout does next, and says why. It changes nothing.
///
/// Installed or linked as kubectl-podplan on the PATH, it is a kubectl plugin: `kubectl podplan why deploy/web`.
#[derive(Debug, Parser)]
#[command(name = "podplan", version, after_help = EXIT_STATUS)]
pub struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Plan the next steps of a CloneSet, a SidecarSet's upgrade, a Deployment or a Rollout
    #[command(after_help = "Example:\n  kubectl get clonesets,pods,controllerrevisions -o yaml | podplan update -f -")]
    Update {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        subject: Subject,
    },
    /// Show which sidecars a new pod gets, and why each SidecarSet applies or not
    #[command(after_help = "Example:\n  podplan inject -f sidecarsets.yaml --pod deployment.yaml")]
    Inject {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        admission: Admission,
    },
    /// Place a new pod in a subset of its WorkloadSpread or, without --pod, plan the WorkloadSpread's upkeep
    #[command(after_help = "Example:\n  podplan spread -f cluster.yaml --pod cloneset.yaml")]
    Spread {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        subject: Subject,
        #[command(flatten)]
        admission: Admission,
    },
    /// Play a rollout against a cluster in virtual time, and check that it ends within its limits
    #[command(after_help = crate::simulate::AFTER_HELP)]
    Simulate(crate::simulate::Simulate),
    /// Ask a live cluster why a rollout is not moving, and what would move it; it only reads
    #[command(after_help = crate::why::HELP)]
    Why(crate::why::Why),
}

#[derive(Debug, Args)]
pub struct Common {
    /// YAML or JSON files, folders of them, or - for standard input; or one request saved with -o request. A manifest
    /// is applied over the object of the same name in another file
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true, num_args = 1..)]
    pub files: Vec<PathBuf>,
    /// The subject's namespace, and that of objects that have none [default: the one the others share, else default]
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub namespace: Option<String>,
    /// The time to plan at, such as 2026-01-31T09:30:00Z [default: the clock]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub now: Option<prost_types::Timestamp>,
    /// Set a planner option; may be repeated
    #[arg(long = "option", value_name = "NAME=VALUE", value_parser = parse_option)]
    pub options: Vec<(String, String)>,
    #[command(flatten)]
    pub remote: Remote,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t = Format::Text)]
    pub output: Format,
    /// In text, list every operation
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Debug, Default, Args)]
pub struct Subject {
    /// What to plan for, where several objects could be meant
    #[arg(long = "for", value_name = "KIND/NAME", value_parser = parse_subject)]
    pub named: Option<ObjectRef>,
    /// The most operations that the plan may hold [default: 1000]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_operations: Option<u32>,
}

#[derive(Debug, Default, Args)]
pub struct Admission {
    /// The pod being admitted, or a workload whose template makes it; - for standard input
    #[arg(long, value_name = "FILE")]
    pub pod: Option<PathBuf>,
    /// Tells this admission from others, as an AdmissionReview's uid does
    #[arg(long, value_name = "ID", requires = "pod")]
    pub request_id: Option<String>,
    /// Reserve nothing for the pod
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    /// The plan, for people
    Text,
    /// The plan, for scripts
    Json,
    /// The request, ready for `grpcurl -d @`; nothing is planned
    Request,
    /// The pod as it is admitted, in JSON
    Pod,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rpc {
    Update,
    Injection,
    Spread,
}

/// Any of the three planning commands.
#[derive(Debug)]
pub struct Task {
    pub rpc: Rpc,
    pub common: Common,
    pub subject: Subject,
    pub admission: Admission,
}

impl Command {
    pub fn run(self) -> Result<std::process::ExitCode, crate::error::Error> {
        let (rpc, common, subject, admission) = match self {
            Self::Update { common, subject } => (Rpc::Update, common, subject, Admission::default()),
            Self::Inject { common, admission } => (Rpc::Injection, common, Subject::default(), admission),
            Self::Spread { common, subject, admission } => (Rpc::Spread, common, subject, admission),
            Self::Simulate(args) => return crate::simulate::run(&args),
            Self::Why(why) => return crate::why::run(&why),
        };
        crate::plan::run(&Task { rpc, common, subject, admission })
    }
}

fn parse_time(text: &str) -> Result<prost_types::Timestamp, String> {
    let time: jiff::Timestamp = text.parse().map_err(|_| "expected an RFC 3339 time, such as 2026-01-31T09:30:00Z")?;
    Ok(prost_types::Timestamp { seconds: time.as_second(), nanos: time.subsec_nanosecond() }.normalized())
}

pub fn parse_option(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn parse_subject(text: &str) -> Result<ObjectRef, String> {
    let parts = text.split_once('/').filter(|(_, name)| !name.is_empty() && !name.contains('/'));
    let (kind, name) = parts.ok_or("expected KIND/NAME, such as cloneset/web; give a namespace with -n")?;
    Ok(ObjectRef { kind: kinds::subject_kind(kind)?.to_owned(), namespace: String::new(), name: name.to_owned() })
}
