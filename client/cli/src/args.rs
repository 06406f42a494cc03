//! The command line.

use std::{env, ffi::OsString, path::PathBuf};

use clap::{Arg, Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use podplan_api::v1::ObjectRef;

use crate::{kinds, remote::Remote};

const EXIT_STATUS: &str =
    "Exit status: 0 for a plan, 2 for bad input or usage, 3 for a refused pod, 1 for anything else.";

const COMPLETION_EXAMPLES: &str = "Examples:
  source <(podplan completions bash)
  podplan completions zsh > \"${fpath[1]}/_podplan\"
  podplan completions fish > ~/.config/fish/completions/podplan.fish";

/// Decides what a Kubernetes rollout does next, and says why. It changes nothing.
///
/// Installed or linked as kubectl-podplan on the PATH, it is a kubectl plugin: `kubectl podplan why deploy/web`.
#[derive(Debug, Parser)]
#[command(name = "podplan", version, after_help = EXIT_STATUS)]
pub struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

impl Cli {
    /// Reads the command line and the environment, where a variable that is empty counts as unset.
    pub fn read(arguments: Vec<OsString>) -> Self {
        let is_empty = |flag: &Arg| flag.get_env().and_then(env::var_os).is_some_and(|value| value.is_empty());
        let command = Self::command()
            .mut_subcommands(|command| command.mut_args(|flag| if is_empty(&flag) { flag.env(None) } else { flag }));
        Self::from_arg_matches(&command.get_matches_from(arguments)).unwrap_or_else(|error| error.exit())
    }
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
    /// Call a podplan-server at a fixed rate or concurrency, and report throughput, latency and errors
    #[command(after_help = crate::load::AFTER_HELP, override_usage = "podplan load --server <ADDRESS> [OPTIONS]")]
    Load(crate::load::Load),
    /// Print the script that completes podplan's commands and flags in a shell
    #[command(after_help = COMPLETION_EXAMPLES)]
    Completions { shell: clap_complete::Shell },
}

#[derive(Debug, Args)]
pub struct Common {
    /// YAML or JSON files, folders of them, or - for standard input; or one request saved with -o request. A manifest
    /// is applied over the object of the same name in another file
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true, num_args = 1..)]
    pub files: Vec<PathBuf>,
    /// The subject's namespace, and that of objects that have none [default: the one the others share, else default]
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new(), env = "PODPLAN_CLI_NAMESPACE")]
    pub namespace: Option<String>,
    /// The time to plan at, such as 2026-01-31T09:30:00Z [default: the clock]
    #[arg(long, value_name = "TIME", value_parser = parse_time, env = "PODPLAN_CLI_NOW")]
    pub now: Option<prost_types::Timestamp>,
    /// Set a planner option; may be repeated
    #[arg(long = "option", value_name = "NAME=VALUE", value_parser = parse_option)]
    #[arg(env = "PODPLAN_CLI_OPTION", value_delimiter = ',')]
    pub options: Vec<(String, String)>,
    #[command(flatten)]
    pub remote: Remote,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t = Format::Text, env = "PODPLAN_CLI_OUTPUT")]
    pub output: Format,
    /// In text, list every operation
    #[arg(short, long, env = "PODPLAN_CLI_VERBOSE", value_parser = clap::builder::BoolishValueParser::new())]
    pub verbose: bool,
}

#[derive(Debug, Default, Args)]
pub struct Subject {
    /// What to plan for, where several objects could be meant
    #[arg(long = "for", value_name = "KIND/NAME", value_parser = parse_subject)]
    pub named: Option<ObjectRef>,
    /// The most operations that the plan may hold [default: 1000]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    #[arg(env = "PODPLAN_CLI_MAX_OPERATIONS")]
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

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Rpc {
    Update,
    Injection,
    Spread,
}

impl Rpc {
    pub fn method(self) -> &'static str {
        match self {
            Self::Update => "PlanUpdate",
            Self::Injection => "PlanInjection",
            Self::Spread => "PlanSpread",
        }
    }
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
            Self::Load(load) => return crate::load::run(&load),
            Self::Completions { shell } => return print_completions(shell),
        };
        crate::plan::run(&Task { rpc, common, subject, admission })
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<std::process::ExitCode, crate::error::Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "podplan", &mut script);
    crate::terminal::print(&String::from_utf8_lossy(&script)).map(|()| std::process::ExitCode::SUCCESS)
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
