//! The answer, for people and for scripts. Operations are only counted: their bodies hold env values.

use std::collections::{BTreeMap, BTreeSet};

use podplan_api::v1;
use serde_json::{Value, json};

use super::{pod::Account, remedy::Remedy};
use crate::{call::Answer, error::Error, live::standing::Standing, output, terminal};

pub fn text(standing: &Standing, pod: Option<&Account>, remedies: &[Remedy]) -> Result<String, Error> {
    let mut answer = account(standing);
    for pod in answer.plan.waits.iter_mut().flat_map(|wait| &mut wait.pods) {
        if let Some(since) = pod.since.and_then(|since| jiff::Timestamp::from_second(since.seconds).ok()) {
            pod.cause = format!("{}, since {since}", pod.cause);
        }
    }
    let mut page = output::text::render(&answer, &[], false)?;
    pod.inspect(|pod| section(&mut page, &terminal::line(&pod.heading()), pod.lines()));
    let due = due(standing).into_iter().map(|(code, count)| format!("{count} for {code}"));
    section(&mut page, "Writes that podplan would make now (if they do not happen, check the controller):", due);
    section(&mut page, "The controller reports:", standing.reported().map(|why| format!("Stuck: {why}")).into_iter());
    for (heading, changes) in [("To look closer:", false), ("To unblock it:", true)] {
        let chosen = remedies.iter().filter(|remedy| remedy.changes == changes);
        section(&mut page, heading, chosen.flat_map(|it| [format!("# {}", it.purpose), it.command.clone()]));
    }
    Ok(page)
}

pub fn json(standing: &Standing, pod: Option<&Account>, remedies: &[Remedy]) -> Result<String, Error> {
    let mut fields = output::json::account(&account(standing).plan)?;
    fields.insert("due".to_owned(), json!(due(standing)));
    fields.extend(standing.reported().map(|why| ("controller".to_owned(), format!("Stuck: {why}").into())));
    fields.extend(pod.map(|pod| ("pod".to_owned(), json!(pod))));
    fields.insert("commands".to_owned(), json!(remedies));
    Ok(terminal::json(&format!("{:#}", Value::Object(fields))))
}

/// The plan without what is meant for a controller.
fn account(standing: &Standing) -> Answer {
    let mut plan =
        v1::Plan { operations: Vec::new(), requeue_after: None, queries: Vec::new(), ..standing.plan.clone() };
    let warning = |gap: &String| v1::Reason { code: v1::ReasonCode::InputIncomplete.into(), message: gap.clone() };
    plan.warnings
        .extend(standing.snapshots().flat_map(|it| &it.gaps).collect::<BTreeSet<_>>().into_iter().map(warning));
    Answer { plan, ..Answer::default() }
}

/// The operations that start or stop something, counted by reason.
fn due(standing: &Standing) -> BTreeMap<&'static str, usize> {
    let mut counts = BTreeMap::new();
    for reason in standing.plan.operations.iter().filter(|it| !it.housekeeping).filter_map(|it| it.reason.as_ref()) {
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
