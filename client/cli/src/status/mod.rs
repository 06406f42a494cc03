//! `podplan status`: where releases stand, once or until they end.

mod row;
mod screen;

use std::{
    collections::HashSet,
    process::ExitCode,
    time::{Duration, Instant},
};

use clap::Args;
use podplan_api::v1::ObjectRef;
use podplan_service::kinds::TABLE;

use self::{
    row::{Row, State},
    screen::Screen,
};
use crate::{
    args::parse_seconds,
    error::{Error, NOT_PASSED},
    kinds,
    live::{self, Connection, Format, Session, cluster::Listed, standing::Standing},
    remote, terminal,
};

pub const HELP: &str = "Examples:
  podplan status deploy/web --timeout 10m
  podplan status -A

Exit status: 0 if done or held on purpose; 4 if stuck or aborted; 1 if still under way, or at the timeout; 2 for bad \
input or usage.";

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// A watch pauses this many times as long as a look took, so that a large fleet does not load the API server.
const PAUSE_FACTOR: u32 = 4;

#[derive(Debug, Args)]
pub struct Status {
    #[arg(value_name = "KIND/NAME", num_args = 1..=2)]
    #[arg(help = format!("{} [default: every subject of the namespace]", live::SUBJECT_HELP))]
    subject: Vec<String>,
    /// Every subject of the cluster, SidecarSets included
    #[arg(short = 'A', long, conflicts_with = "subject")]
    all_namespaces: bool,
    /// Follow it until it is done, held on purpose, stuck or aborted
    #[arg(short, long)]
    watch: bool,
    /// Watch for at most this long, such as 90s or 10m; 0 is without end
    #[arg(long, value_name = "TIME", value_parser = parse_seconds)]
    timeout: Option<u32>,
    /// Take a pause, a partition or a step that awaits approval for unfinished
    #[arg(long, env = "PODPLAN_CLI_REQUIRE_DONE", value_parser = clap::builder::BoolishValueParser::new())]
    require_done: bool,
    #[command(flatten)]
    connection: Connection,
    /// What to print. A watch prints JSON as one line for each change
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t = Format::Text, env = "PODPLAN_CLI_OUTPUT")]
    output: Format,
}

pub fn run(args: &Status) -> Result<ExitCode, Error> {
    let named = (!args.subject.is_empty()).then(|| live::subject(&args.subject)).transpose()?;
    remote::runtime()?.block_on(async {
        let mut session = args.connection.open().await?;
        let subject = match named {
            Some(named) => Some(session.resolve(&named).await?),
            None => None,
        };
        let mut screen = Screen::new(args.output, subject.is_some(), args.watches());
        let mut rows = args.look(&mut session, subject.as_ref(), &mut screen).await?;
        let limit = args.timeout.filter(|&seconds| seconds > 0).map(|seconds| Duration::from_secs(seconds.into()));
        let following = args.follow(&mut session, subject.as_ref(), &mut rows, &mut screen);
        // The rows of the last look stand if the time runs out.
        tokio::time::timeout(limit.unwrap_or(Duration::MAX), following).await.unwrap_or(Ok(()))?;
        screen.finish(&rows)?;
        if rows.is_empty() && (args.require_done || args.watches()) {
            let place = if args.all_namespaces {
                "the cluster".to_owned()
            } else {
                format!("the namespace {}", session.namespace)
            };
            return Err(Error::Input(format!("{place} has nothing to wait for")));
        }
        args.conclude(&rows)
    })
}

impl Status {
    fn watches(&self) -> bool {
        self.watch || self.timeout.is_some()
    }

    fn is_unfinished(&self, row: &Row) -> bool {
        row.state == State::Progressing || (row.state == State::Held && self.require_done)
    }

    async fn follow(
        &self,
        session: &mut Session,
        subject: Option<&ObjectRef>,
        rows: &mut Vec<Row>,
        screen: &mut Screen,
    ) -> Result<(), Error> {
        let mut pause = SHORTEST_PAUSE;
        while self.watches() && !rows.iter().any(Row::has_failed) && rows.iter().any(|row| self.is_unfinished(row)) {
            screen.show(rows)?;
            tokio::time::sleep(pause).await;
            let began = Instant::now();
            session.cluster.forget();
            match self.look(session, subject, screen).await {
                Ok(latest) => *rows = latest,
                // An API server that restarts is no reason to fail a release.
                Err(Error::Failed(cause)) => screen.warn(format!("{cause}; trying again")),
                Err(error) => return Err(error),
            }
            pause = (began.elapsed() * PAUSE_FACTOR).max(SHORTEST_PAUSE);
        }
        Ok(())
    }

    fn conclude(&self, rows: &[Row]) -> Result<ExitCode, Error> {
        if let Some(failed) = rows.iter().find(|row| row.has_failed()) {
            terminal::tell("error", &format!("{} is {}: {}", failed.title(), failed.state.word(), failed.wait));
            return Ok(ExitCode::from(NOT_PASSED));
        }
        let Some(row) = rows.iter().find(|row| self.is_unfinished(row)) else { return Ok(ExitCode::SUCCESS) };
        if self.watches() {
            return Err(Error::Failed(format!("the time is up, and {} is still {}", row.title(), row.state.word())));
        }
        terminal::tell("note", &format!("{} is not done yet; --watch waits for it", row.title()));
        Ok(ExitCode::FAILURE)
    }

    async fn look(
        &self,
        session: &mut Session,
        subject: Option<&ObjectRef>,
        screen: &mut Screen,
    ) -> Result<Vec<Row>, Error> {
        let subjects = match subject {
            Some(subject) => vec![subject.clone()],
            None => self.subjects(session, screen).await?,
        };
        let (mut rows, mut covered) = (Vec::new(), HashSet::new());
        for id in subjects {
            if covered.contains(&id) {
                continue;
            }
            let row = match Standing::read(session, &id).await {
                Ok(standing) => {
                    standing.snapshots().flat_map(|it| &it.gaps).for_each(|gap| screen.warn(gap.clone()));
                    Row::of(id, &standing)
                }
                // One object's mistake hides no other.
                Err(Error::Input(mistake)) if subject.is_none() => Row::mistaken(id, mistake),
                Err(error) => return Err(error),
            };
            covered
                .extend(row.plan.release.as_ref().filter(|it| it.rollout.is_some()).and_then(|it| it.workload.clone()));
            rows.push(row);
        }
        rows.sort_by_key(|row| (row.subject.namespace.clone(), kinds::spell(&row.subject)));
        Ok(rows)
    }

    /// Rollouts come first, since each stands for its workload too.
    async fn subjects(&self, session: &mut Session, screen: &mut Screen) -> Result<Vec<ObjectRef>, Error> {
        let namespace = if self.all_namespaces { String::new() } else { session.namespace.clone() };
        let (mut subjects, mut refusals) = (Vec::new(), Vec::new());
        for entry in TABLE.into_iter().filter(|entry| entry.kind.is_namespaced || self.all_namespaces) {
            match session.cluster.list(&live::listing(entry.kind, &namespace, "")).await? {
                Listed::Objects(objects) => subjects.extend(objects.iter().map(kinds::identify)),
                Listed::Forbidden(message) => refusals.push(message),
                Listed::Unserved => {}
            }
        }
        // Nothing that can be seen is not the same as nothing wrong.
        if let Some(refusal) = refusals.first().filter(|_| subjects.is_empty()) {
            return Err(Error::Failed(refusal.clone()));
        }
        refusals.into_iter().for_each(|refusal| screen.warn(refusal));
        subjects.sort_by_key(|id| !kinds::is_holder(id));
        Ok(subjects)
    }
}
