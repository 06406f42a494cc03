//! `podplan approve`, `abort` and `undo`: the commands that change a release.

mod consent;

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use clap::Args;
use podplan_api::v1::{self, ObjectRef};
use podplan_service::verbs::{self, Acted, Action, Outcome, Verb};
use serde_json::{Value, json};

use crate::{
    error::Error,
    live::{self, Connection, Format, Session, cluster::Written, managers, snapshot::Snapshot},
    output, remote, terminal,
};

pub const APPROVE_HELP: &str = "Examples:
  podplan approve rollout/web
  podplan approve rollout/web --step 1 --revision 65bd69c875
  podplan approve deploy/web --retry

It asks first, unless --revision is given with --step, --all or --retry. Without a terminal those are required, so that a \
job that runs late or again approves no other step or template.
Exit status: 0 if it is approved, now or before; 1 if it cannot be; 2 for bad input or usage.";
pub const ABORT_HELP: &str = "Example:\n  podplan abort cloneset/web

A new template, or approve --retry, starts again. Applying the same manifest again does not.
Exit status: 0 if it is aborted, now or before; 1 if it cannot be; 2 for bad input or usage.";
pub const UNDO_HELP: &str = "Examples:\n  podplan undo cloneset/web\n  podplan undo deploy/web --to-revision 3

This changes the template, so revert it in Git too, or a GitOps tool will put it back.";

/// How long to go on while a controller catches up, or others write first.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(200);

#[derive(Debug, Args)]
pub struct Steering {
    #[arg(value_name = "KIND/NAME", num_args = 1..=2, required = true, help = live::SUBJECT_HELP)]
    subject: Vec<String>,
    /// Act only while the template has this revision, as status and history show it
    #[arg(long, value_name = "HASH", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    revision: Option<String>,
    /// Say what would be done, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    connection: Connection,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t = Format::Text, env = "PODPLAN_CLI_OUTPUT")]
    output: Format,
}

#[derive(Debug, Args)]
pub struct Approve {
    /// The step to approve, from 1 [default: ask about the one that awaits approval]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    step: Option<u16>,
    /// Approve every later step too. Their gates still apply
    #[arg(long)]
    all: bool,
    /// Start an aborted revision again, from its first step
    #[arg(long, conflicts_with_all = ["step", "all"])]
    retry: bool,
    #[command(flatten)]
    pub steering: Steering,
}

#[derive(Debug, Args)]
pub struct Undo {
    /// The revision's number, as history shows it; 0 is the default [default: the last one that was stable]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
    to_revision: Option<i64>,
    #[command(flatten)]
    pub steering: Steering,
}

impl Approve {
    pub fn verb(&self) -> Verb {
        if self.retry { Verb::Retry } else { Verb::Approve { step: self.step.map(usize::from), all: self.all } }
    }
}

impl Undo {
    pub fn verb(&self) -> Verb {
        Verb::Undo { to: self.to_revision.filter(|&number| number > 0) }
    }
}

impl Steering {
    pub fn run(&self, verb: Verb) -> Result<ExitCode, Error> {
        let named = live::subject(&self.subject)?;
        let acted = remote::runtime()?.block_on(async {
            let mut session = self.connection.open().await?;
            let subject = session.resolve(&named).await?;
            let mut action = Action { verb, revision: self.revision.clone() };
            if consent::is_vague(&action) && !self.dry_run {
                let proposed = act(&mut session, &subject, action, true).await?;
                if proposed.outcome != Outcome::Planned {
                    return Ok(proposed);
                }
                consent::ask(&proposed)?;
                action = proposed.pinned;
                session.cluster.forget();
            }
            act(&mut session, &subject, action, self.dry_run).await
        })?;
        let summary = &acted.plan.summary;
        let (outcome, line) = match acted.outcome {
            Outcome::Planned if self.dry_run => ("dry-run", format!("would {summary}")),
            Outcome::Planned => ("done", "done".to_owned()),
            Outcome::Unneeded => ("unneeded", format!("nothing to do: {summary}")),
            Outcome::Refused | Outcome::Early => ("refused", String::new()),
        };
        match self.output {
            Format::Json => live::print_json(&report(&acted, outcome)?)?,
            Format::Text if line.is_empty() => {}
            Format::Text => terminal::print(&(terminal::line(&line) + "\n"))?,
        }
        match acted.outcome {
            Outcome::Refused => Err(Error::Failed(summary.clone())),
            Outcome::Early => Err(Error::Failed(format!("{summary}; check that the controller runs"))),
            _ => Ok(ExitCode::SUCCESS),
        }
    }
}

/// After the first look, the action is pinned to the step and the revision that were seen.
async fn act(session: &mut Session, subject: &ObjectRef, mut action: Action, dry_run: bool) -> Result<Acted, Error> {
    let (deadline, mut has_said) = (Instant::now() + PATIENCE, false);
    loop {
        let plan = |request: &v1::PlanUpdateRequest| verbs::act(request, &action).map(|it| (it.plan.clone(), it));
        let (snapshot, acted) = Snapshot::read_for(session, subject, plan).await?;
        if let Some(gap) = snapshot.gaps.iter().find(|gap| gap.contains("no Rollout")) {
            return Err(Error::failed("cannot tell whether a Rollout holds it", gap));
        }
        let is_late = Instant::now() > deadline;
        match acted.outcome {
            Outcome::Early if !is_late => {}
            Outcome::Planned if !dry_run => {
                if !std::mem::replace(&mut has_said, true) {
                    terminal::tell("about to", &acted.plan.summary);
                }
                match perform(session, &acted).await? {
                    None => return Ok(acted),
                    Some(cause) if is_late => return Err(Error::failed("others keep writing first", cause)),
                    Some(_) => {}
                }
            }
            _ => return Ok(acted),
        }
        action = acted.pinned;
        tokio::time::sleep(PAUSE).await;
        session.cluster.forget();
    }
}

/// The first operation does it, and the others keep records. Gives the API server's words if somebody wrote first.
async fn perform(session: &mut Session, acted: &Acted) -> Result<Option<String>, Error> {
    let [main, records @ ..] = &acted.plan.operations[..] else { return Ok(None) };
    let object = match session.cluster.perform(main).await? {
        Written::Done(object) => object,
        Written::Overtaken(cause) => return Ok(Some(cause)),
    };
    for record in records {
        if let Err(error) = session.cluster.perform(record).await {
            terminal::tell("warning", &format!("it is done, but no Event records it: {error}"));
        }
    }
    if matches!(acted.pinned.verb, Verb::Undo { .. })
        && let Err(error) = managers::hand_over(session, main, object).await
    {
        terminal::tell("warning", &format!("it is done, but the next server-side apply may conflict: {error}"));
    }
    Ok(None)
}

fn report(acted: &Acted, outcome: &str) -> Result<Value, Error> {
    let mut report = json!({"outcome": outcome, "summary": acted.plan.summary});
    if let Some(release) = output::json::account(&acted.plan)?.remove("release") {
        report["release"] = release;
    }
    if let Verb::Approve { step: Some(step), .. } = acted.pinned.verb {
        report["step"] = step.into();
    }
    Ok(report)
}
