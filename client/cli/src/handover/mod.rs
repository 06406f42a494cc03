//! `podplan adopt` and `hand-back`. Each step makes sure of one state, so a run can be repeated or reversed at any point.

mod checks;
mod definitions;
mod installation;
mod losses;
mod record;
mod rivals;
mod run;
mod whole;
mod workloads;

use std::{process::ExitCode, time::Duration};

use clap::Args;
use podplan_api::v1::ObjectRef;

use self::run::Run;
use crate::{
    error::Error,
    live::{self, Connection, Format, managers::HAND_BACK_MANAGER},
    remote,
};

pub const ADOPT_HELP: &str = "Examples:
  podplan adopt --check
  podplan adopt cloneset/web -n shop
  podplan adopt -n shop
  podplan adopt --all --dry-run

If it is interrupted, run it again, or run hand-back.
Exit status: 0 if all is adopted, now or before; 1 if something is refused or fails; 2 for bad usage.";
pub const HAND_BACK_HELP: &str = "Examples:
  podplan hand-back cloneset/web -n shop
  podplan hand-back --all

If it is interrupted, run it again, or run adopt.
Exit status: 0 if all is handed back, now or before; 1 if something is refused or fails; 2 for bad usage.";

#[derive(Debug, Args)]
pub struct Move {
    /// KIND/NAME or KIND NAME: a CloneSet (clone), an Advanced StatefulSet (asts) or DaemonSet (ads). Without it, give -n or --all
    #[arg(value_name = "KIND/NAME", num_args = 1..=2)]
    subject: Vec<String>,
    /// The whole cluster, with OpenKruise's webhooks and conversion
    #[arg(long, conflicts_with = "subject")]
    all: bool,
    /// Go on although what it lists will stop working
    #[arg(long)]
    accept_losses: bool,
    /// Make the checks, print the steps, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// How long each step may wait, such as 90s or 5m
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = crate::args::parse_seconds)]
    timeout: u32,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Debug, Args)]
pub struct Adopt {
    /// Only say of each workload whether it is ready to move. It needs nothing installed [default: every namespace]
    #[arg(long, conflicts_with_all = ["dry_run", "accept_losses"])]
    check: bool,
    /// What --check prints
    #[arg(short, long, value_name = "FORMAT", value_enum, requires = "check")]
    output: Option<Format>,
    #[command(flatten)]
    moving: Move,
}

/// What a command is about.
pub enum Extent {
    One(ObjectRef),
    /// The workloads of a namespace, or with an empty name of all.
    Namespace(String),
    Cluster,
}

impl Adopt {
    pub fn run(&self) -> Result<ExitCode, Error> {
        self.moving.with_run(self.check, async |run, extent| match extent {
            _ if self.check => checks::report(run, &extent, self.output.unwrap_or(Format::Text)).await,
            Extent::Cluster => whole::adopt(run, self.moving.accept_losses).await,
            _ => workloads::adopt(run, &extent).await,
        })
    }
}

impl Move {
    pub fn hand_back(&self) -> Result<ExitCode, Error> {
        self.with_run(false, async |run, extent| {
            run.session.cluster.field_manager = HAND_BACK_MANAGER;
            match extent {
                Extent::Cluster => whole::hand_back(run, self.accept_losses).await,
                _ => workloads::hand_back(run, &extent, self.accept_losses).await,
            }
        })
    }

    fn with_run(
        &self,
        only_reads: bool,
        work: impl AsyncFnOnce(&mut Run, Extent) -> Result<(), Error>,
    ) -> Result<ExitCode, Error> {
        let named = (!self.subject.is_empty()).then(|| live::subject(&self.subject)).transpose()?;
        let namespace = self.connection.namespace.clone();
        if self.all && namespace.is_some() {
            return Err(Error::Input("--all moves the whole cluster; give either that or a namespace".into()));
        } else if !self.all && named.is_none() && namespace.is_none() && !only_reads {
            return Err(Error::Input("say what to move: KIND/NAME, -n NAMESPACE or --all".into()));
        }
        remote::runtime()?.block_on(async {
            let mut run =
                Run::new(self.connection.open().await?, self.dry_run, Duration::from_secs(self.timeout.into()));
            let extent = match named {
                Some(named) => Extent::One(run.session.resolve(&named).await?),
                None if self.all => Extent::Cluster,
                None => Extent::Namespace(namespace.unwrap_or_default()),
            };
            work(&mut run, extent).await
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
