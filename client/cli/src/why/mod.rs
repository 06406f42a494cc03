//! `podplan why`: reads a live cluster, and says what a rollout waits for and what would move it.

mod pod;
mod remedy;
mod report;
mod save;

use std::{path::PathBuf, process::ExitCode};

use clap::Args;

use crate::{
    error::Error,
    live::{self, Connection, Format, standing::Standing},
    remote, terminal,
};

pub const HELP: &str = "Examples:
  podplan why deploy/web -n shop
  podplan why pod web-x7k2p
  podplan why cloneset/web --context production --save web.json

Installed or linked as kubectl-podplan on the PATH, this is a kubectl plugin:
  kubectl podplan why rollout/web";

#[derive(Debug, Args)]
pub struct Why {
    #[arg(value_name = "KIND/NAME", num_args = 1..=2, required = true)]
    #[arg(help = format!("{}; or a Pod, WorkloadSpread (ws) or PodUnavailableBudget (pub)", live::SUBJECT_HELP))]
    subject: Vec<String>,
    #[command(flatten)]
    connection: Connection,
    /// Write what was read, with what may be secret masked, as a file for `podplan update -f` or a bug report
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t = Format::Text, env = "PODPLAN_CLI_OUTPUT")]
    output: Format,
}

pub fn run(why: &Why) -> Result<ExitCode, Error> {
    let (kind, name) = live::split(&why.subject)?;
    let named = if pod::is_meant(kind) { None } else { Some(live::subject(&why.subject)?) };
    let (standing, pod, kubectl) = remote::runtime()?.block_on(async {
        let mut session = why.connection.open().await?;
        let (subject, pod) = match named {
            Some(named) => (session.resolve(&named).await?, None),
            None => pod::read(&mut session, name).await.map(|(subject, pod)| (subject, Some(pod)))?,
        };
        Ok::<_, Error>((Standing::read(&mut session, &subject).await?, pod, session.kubectl))
    })?;
    let remedies = remedy::for_plan(&standing, &kubectl);
    let pod = pod.map(|pod| pod::Account::of(&pod, &standing.plan, &kubectl));
    terminal::print(&match why.output {
        Format::Text => report::text(&standing, pod.as_ref(), &remedies)?,
        Format::Json => report::json(&standing, pod.as_ref(), &remedies)?,
    })?;
    if let Some(file) = &why.save {
        save::write(standing.decisive(), file)?;
    }
    Ok(ExitCode::SUCCESS)
}
