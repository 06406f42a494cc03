//! `podplan why`: reads a live cluster, and says what a rollout waits for and what would move it.

mod cluster;
mod kubectl;
mod remedy;
mod report;
mod save;
mod snapshot;

use std::{path::PathBuf, process::ExitCode};

use clap::{Args, ValueEnum};
use podplan_api::v1::ObjectRef;

use crate::{args, error::Error, kinds, remote, terminal};
use cluster::Cluster;
use snapshot::Snapshot;

pub const HELP: &str = "Examples:
  podplan why deploy/web -n shop
  podplan why cloneset/web --context production --save web.json

Installed or linked as kubectl-podplan on the PATH, this is a kubectl plugin:
  kubectl podplan why rollout/web";

#[derive(Debug, Args)]
pub struct Why {
    /// A CloneSet (clone), Advanced StatefulSet (asts) or DaemonSet (ads), UnitedDeployment (ud), SidecarSet,
    /// Deployment (deploy), Rollout (ro), WorkloadSpread (ws) or PodUnavailableBudget (pub)
    #[arg(value_name = "KIND/NAME", value_parser = args::parse_subject)]
    subject: ObjectRef,
    /// The subject's namespace [default: the context's]
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new(), env = "PODPLAN_CLI_NAMESPACE")]
    namespace: Option<String>,
    /// The kubeconfig context to use [default: the current one]
    #[arg(long, value_name = "NAME", env = "PODPLAN_CLI_CONTEXT")]
    context: Option<String>,
    /// The kubeconfig to use [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Set a planner option, as the cluster's controller has it; may be repeated
    #[arg(long = "option", value_name = "NAME=VALUE", value_parser = args::parse_option)]
    #[arg(env = "PODPLAN_CLI_OPTION", value_delimiter = ',')]
    options: Vec<(String, String)>,
    /// Write what was read, with env values masked, as a file for `podplan update -f` or a bug report
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t = Format::Text, env = "PODPLAN_CLI_OUTPUT")]
    output: Format,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    /// For people
    Text,
    /// For scripts
    Json,
}

pub fn run(why: &Why) -> Result<ExitCode, Error> {
    let (snapshot, context) = remote::runtime()?.block_on(async {
        let mut cluster = Cluster::connect(why.kubeconfig.as_deref(), why.context.clone()).await?;
        let mut subject = why.subject.clone();
        if kinds::is_namespaced(&subject.kind) {
            subject.namespace = why.namespace.clone().unwrap_or_else(|| cluster.namespace().to_owned());
        }
        let snapshot = Snapshot::read(&mut cluster, subject, why.options.iter().cloned().collect()).await?;
        Ok::<_, Error>((snapshot, cluster.context))
    })?;
    let kubectl = kubectl::Kubectl { context, kubeconfig: why.kubeconfig.clone() };
    let remedies = remedy::for_plan(&snapshot, &kubectl);
    terminal::print(&match why.output {
        Format::Text => report::text(&snapshot, &remedies)?,
        Format::Json => report::json(&snapshot, &remedies)?,
    })?;
    if let Some(file) = &why.save {
        save::write(&snapshot, file)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The string at a JSON pointer; empty if there is none.
fn text_at<'v>(object: &'v serde_json::Value, pointer: &str) -> &'v str {
    object.pointer(pointer).and_then(serde_json::Value::as_str).unwrap_or_default()
}
