//! `podplan history`: a workload's revisions, and what changed in each.

use std::{process::ExitCode, time::SystemTime};

use clap::Args;
use podplan_api::v1::Release;
use podplan_service::verbs::{self, Change, Revision};
use prost_types::Timestamp;
use serde_json::{Value, json};

use crate::{
    error::Error,
    live::{self, Connection, Format, snapshot::Snapshot},
    output::{self, text},
    remote, terminal,
};

pub const HELP: &str = "Example:\n  podplan history cloneset/web

Values are shown for images, resources and labels. Others, such as those of variables, may be secret, and are not.";

#[derive(Debug, Args)]
pub struct History {
    #[arg(value_name = "KIND/NAME", num_args = 1..=2, required = true, help = live::SUBJECT_HELP)]
    subject: Vec<String>,
    #[command(flatten)]
    connection: Connection,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t = Format::Text, env = "PODPLAN_CLI_OUTPUT")]
    output: Format,
}

pub fn run(args: &History) -> Result<ExitCode, Error> {
    let named = live::subject(&args.subject)?;
    let (snapshot, revisions) = remote::runtime()?.block_on(async {
        let mut session = args.connection.open().await?;
        let subject = session.resolve(&named).await?;
        Snapshot::read_for(&mut session, &subject, verbs::history).await
    })?;
    let release = snapshot.plan.release.ok_or(Error::Failed(snapshot.plan.summary))?;
    match args.output {
        Format::Text => terminal::print(&table(&revisions, &release))?,
        Format::Json => {
            let revisions: Vec<Value> = revisions.iter().map(|revision| entry(revision, &release)).collect();
            live::print_json(&json!({"revisions": revisions}))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn roles(revision: &Revision, release: &Release) -> Vec<&'static str> {
    let (is_template, is_stable) = (revision.hash == release.revision, revision.hash == release.stable_revision);
    let roles = [
        ("template", is_template),
        ("aborted", is_template && !release.abort_reason.is_empty()),
        ("stable", is_stable),
        ("was stable", revision.was_stable && !is_stable),
    ];
    roles.into_iter().filter_map(|(role, holds)| holds.then_some(role)).collect()
}

fn table(revisions: &[Revision], release: &Release) -> String {
    let now = Timestamp::from(SystemTime::now()).seconds;
    let mut rows = vec![["REVISION", "HASH", "AGE", "PODS", "ROLE", "CHANGES"].map(str::to_owned)];
    for revision in revisions {
        let age = revision.created_at.map(|time| text::duration(now.saturating_sub(time.0).max(0))).unwrap_or_default();
        let cause = revision.cause.iter().map(|cause| format!("# {cause}"));
        let mut changes = cause.chain(revision.changes.iter().map(Change::to_string));
        let (number, pods, roles) = (revision.number.to_string(), revision.pods.to_string(), roles(revision, release));
        rows.push([number, revision.hash.clone(), age, pods, roles.join(", "), changes.next().unwrap_or_default()]);
        rows.extend(changes.map(|change| ["", "", "", "", "", &change].map(str::to_owned)));
    }
    text::table(rows).iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn entry(revision: &Revision, release: &Release) -> Value {
    let created_at = output::time(revision.created_at.map(|time| Timestamp { seconds: time.0, nanos: 0 }));
    let changes: Vec<Value> = revision.changes.iter().map(change).collect();
    let mut entry = json!({
        "number": revision.number, "hash": revision.hash, "pods": revision.pods,
        "roles": roles(revision, release), "changes": changes,
    });
    json_patch::merge(&mut entry, &json!({"createdAt": created_at, "cause": revision.cause}));
    entry
}

/// As `-o json` prints it.
pub fn change(Change { field, effect, from, to }: &Change) -> Value {
    let mut change = json!({"field": field, "effect": effect.as_str()});
    json_patch::merge(&mut change, &json!({"from": from, "to": to}));
    change
}
