//! The answer, for people and for scripts. Operations are only counted: their bodies hold env values.

use std::collections::BTreeMap;

use podplan_api::v1;
use serde_json::{Map, Value, json};

use super::{remedy::Remedy, snapshot::Snapshot};
use crate::{call::Answer, error::Error, output, terminal};

pub fn text(snapshot: &Snapshot, remedies: &[Remedy]) -> Result<String, Error> {
    let mut answer = account(snapshot);
    for pod in answer.plan.waits.iter_mut().flat_map(|wait| &mut wait.pods) {
        if let Some(since) = pod.since.and_then(|since| jiff::Timestamp::from_second(since.seconds).ok()) {
            pod.cause = format!("{}, since {since}", pod.cause);
        }
    }
    let mut page = output::text::render(&answer, &[], false)?;
    let due = due(snapshot).into_iter().map(|(code, count)| format!("{count} for {code}"));
    section(&mut page, "Writes that podplan would make now (if they do not happen, check the controller):", due);
    section(&mut page, "The controller reports:", reported(snapshot).into_iter());
    for (heading, changes) in [("To look closer:", false), ("To unblock it:", true)] {
        let chosen = remedies.iter().filter(|remedy| remedy.changes == changes);
        section(&mut page, heading, chosen.flat_map(|it| [format!("# {}", it.purpose), it.command.clone()]));
    }
    Ok(page)
}

pub fn json(snapshot: &Snapshot, remedies: &[Remedy]) -> Result<String, Error> {
    let mut fields: Map<String, Value> = serde_json::from_str(&output::json::render(&account(snapshot))?)
        .map_err(|error| Error::failed("cannot print the answer", error))?;
    fields.insert("due".to_owned(), json!(due(snapshot)));
    fields.extend(reported(snapshot).map(|message| ("controller".to_owned(), message.into())));
    fields.insert("commands".to_owned(), json!(remedies));
    Ok(terminal::json(&format!("{:#}", Value::Object(fields))))
}

/// The plan without what is meant for a controller.
fn account(snapshot: &Snapshot) -> Answer {
    let mut plan = v1::Plan { operations: Vec::new(), requeue_after: None, ..snapshot.plan.clone() };
    let warning = |gap: &String| v1::Reason { code: v1::ReasonCode::InputIncomplete.into(), message: gap.clone() };
    plan.warnings.extend(snapshot.gaps.iter().map(warning));
    Answer { plan, ..Answer::default() }
}

/// An obstacle that only the controller knows of, since it has tried the writes.
fn reported(snapshot: &Snapshot) -> Option<String> {
    let subject = snapshot.subject_object().filter(|_| snapshot.plan.verdict() != v1::Verdict::Stuck)?;
    let planned = subject["status"]["conditions"].as_array()?.iter().find(|it| it["type"] == "Planned")?;
    let is_current = planned["observedGeneration"] == subject["metadata"]["generation"];
    let message = planned["message"].as_str().filter(|_| is_current && planned["reason"] == "Stuck")?;
    Some(format!("Stuck: {message}"))
}

/// The operations that start or stop something, counted by reason.
fn due(snapshot: &Snapshot) -> BTreeMap<&'static str, usize> {
    let mut counts = BTreeMap::new();
    for reason in snapshot.plan.operations.iter().filter(|it| !it.housekeeping).filter_map(|it| it.reason.as_ref()) {
        *counts.entry(reason.code().as_str_name().trim_start_matches("REASON_CODE_")).or_default() += 1;
    }
    counts
}

fn section(page: &mut String, heading: &str, lines: impl Iterator<Item = String>) {
    let lines: Vec<String> = lines.map(|line| terminal::line(&line)).collect();
    if !lines.is_empty() {
        *page += &format!("\n{heading}\n  {}\n", lines.join("\n  "));
    }
}
