//! `podplan diff`: what applying manifests to a live cluster would do. It reads the cluster, and plays a copy.

mod fates;
mod markdown;
mod rehearsal;
mod report;
mod stage;
mod text;

use std::{path::PathBuf, process::ExitCode};

use clap::{Args, ValueEnum};

pub use self::text::some_of;
use self::{rehearsal::Extent, report::Report, stage::Stage};
use crate::{
    error::{Error, NOT_PASSED},
    input::{self, Object},
    live::{self, Connection, Session},
    remote,
    simulate::report::Outcome,
    terminal,
};

pub const HELP: &str = "Examples:
  podplan diff -f web.yaml
  helm template shop ./chart | podplan diff -f - -n shop -o markdown

It takes new pods to come up, steps to be approved and checks to pass.
Exit status: 0 if it would end well or be held on purpose, 4 if it would stall or break a limit, 2 for bad input.";

/// Each round follows one more link between objects, and no chain of them is nearly this long.
const MOST_ROUNDS: usize = 32;

#[derive(Debug, Args)]
pub struct Diff {
    /// YAML or JSON files, folders of them, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true, num_args = 1..)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    connection: Connection,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t = Format::Text, env = "PODPLAN_CLI_OUTPUT")]
    output: Format,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    /// For people
    Text,
    /// For scripts, with the name of every pod
    Json,
    /// For a pull request
    Markdown,
}

pub fn run(args: &Diff) -> Result<ExitCode, Error> {
    let objects = input::objects(&input::read(&args.files)?)?;
    if objects.is_empty() {
        // As after a `helm template` that failed.
        return Err(Error::Input("-f holds no objects, so there is nothing to compare".into()));
    }
    let report = remote::runtime()?.block_on(async { predict(&mut args.connection.open().await?, objects).await })?;
    match args.output {
        Format::Text => terminal::print(&text::render(&report))?,
        Format::Markdown => terminal::print(&markdown::render(&report))?,
        Format::Json => live::print_json(&report)?,
    }
    if report.outcome <= Outcome::Held {
        return Ok(ExitCode::SUCCESS);
    }
    terminal::tell("error", &format!("{}: {}", report.outcome.words(), report.reason));
    Ok(ExitCode::from(NOT_PASSED))
}

/// Plans say what they read. So the copy is played, and played again with what it lacked, until it lacks nothing.
async fn predict(session: &mut Session, objects: Vec<Object>) -> Result<Report, Error> {
    // A manifest is compared with its object in its own version.
    session.cluster.reads_as_listed = true;
    let (mut stage, mut extent) = (Stage::set(session, objects).await?, Extent::Opening);
    for _ in 0..MOST_ROUNDS {
        let (reads, report) = rehearsal::play(&stage, &session.options, extent);
        if stage.take_up_routes(session, &reads).await? | stage.fetch(session, reads).await? {
            extent = Extent::Opening;
        } else if extent == Extent::Whole {
            return Ok(Report { passed_over: stage.others.iter().map(Object::title).collect(), ..report? });
        } else {
            extent = Extent::Whole;
        }
    }
    Err(Error::Failed(format!("the preview still lacks objects after {MOST_ROUNDS} rounds of listing")))
}
