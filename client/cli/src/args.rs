//! The flags that the planning commands share.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use podplan_api::v1::ObjectRef;

use crate::{kinds, remote::Remote};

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
    /// What to plan for, where several objects could be meant. KIND may be written KIND.GROUP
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
    kinds::subject(kind, name)
}

pub fn parse_seconds(text: &str) -> Result<u32, String> {
    const DAY: u32 = 24 * 3600;
    let with_unit = || {
        let span = text.parse::<jiff::SignedDuration>().ok().filter(|span| span.subsec_nanos() == 0)?;
        u32::try_from(span.as_secs()).ok()
    };
    let seconds = text.parse().ok().or_else(with_unit).filter(|&seconds| seconds <= DAY);
    seconds.ok_or_else(|| "expected whole seconds up to a day, such as 30, 90s or 5m".to_owned())
}
