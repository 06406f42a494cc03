//! How a [`Trial`] is stored: in one annotation, which no manifest has, so that applying one again leaves it alone.

use podplan_planner::{
    Time,
    trial::{Ruling, Tally, Trial},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    input::{Object, format_time, parse_time},
    plan::set_at,
};

pub const TRIAL: &str = "podplan.state/trial";

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// Rises with each write. Admission takes no lower one, so a saved copy of the workload cannot lift an abort.
    serial: u64,
    revision: String,
    stable: String,
    since: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    ruling: Option<Ruled>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    gated: bool,
    /// From 1.
    step: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    serving_since: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    settled_since: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    watched_since: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    best: Option<(u32, String)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Counted>,
    proved: Vec<String>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
enum Ruled {
    Approved,
    Undone,
    Aborting,
    Aborted(String),
    Retrying,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Counted {
    key: String,
    passed: u32,
    failed: u32,
    missed: u32,
    measured_at: Option<String>,
    last: String,
}

impl From<Trial> for Record {
    fn from(trial: Trial) -> Self {
        let counted = |Tally { key, passed, failed, missed, measured_at, last }| Counted {
            key,
            passed,
            failed,
            missed,
            measured_at: measured_at.map(format_time),
            last,
        };
        Self {
            serial: 0,
            revision: trial.revision,
            stable: trial.stable,
            since: format_time(trial.since),
            ruling: trial.ruling.map(|ruling| match ruling {
                Ruling::Approved => Ruled::Approved,
                Ruling::Undone => Ruled::Undone,
                Ruling::Aborting => Ruled::Aborting,
                Ruling::Aborted { reason } => Ruled::Aborted(reason),
                Ruling::Retrying => Ruled::Retrying,
            }),
            gated: trial.is_gated,
            step: trial.step + 1,
            serving_since: trial.serving_since.map(format_time),
            settled_since: trial.settled_since.map(format_time),
            watched_since: trial.watched_since.map(format_time),
            best: trial.best.map(|(pods, since)| (pods, format_time(since))),
            checks: trial.tallies.into_iter().map(counted).collect(),
            proved: trial.proved,
        }
    }
}

impl From<Record> for Trial {
    fn from(record: Record) -> Self {
        let time = |text: Option<String>| parse_time(&text?);
        let tally = |Counted { key, passed, failed, missed, measured_at, last }| Tally {
            key,
            passed,
            failed,
            missed,
            measured_at: time(measured_at),
            last,
        };
        let trial = Self {
            revision: record.revision,
            stable: record.stable,
            since: parse_time(&record.since).unwrap_or(Time(0)),
            ruling: record.ruling.map(|ruling| match ruling {
                Ruled::Approved => Ruling::Approved,
                Ruled::Undone => Ruling::Undone,
                Ruled::Aborting => Ruling::Aborting,
                Ruled::Aborted(reason) => Ruling::Aborted { reason },
                Ruled::Retrying => Ruling::Retrying,
            }),
            is_gated: record.gated,
            step: record.step.saturating_sub(1),
            serving_since: time(record.serving_since),
            settled_since: time(record.settled_since),
            watched_since: time(record.watched_since),
            best: record.best.and_then(|(pods, since)| Some((pods, parse_time(&since)?))),
            tallies: record.checks.into_iter().map(tally).collect(),
            proved: record.proved,
        };
        // An abort needs another revision to go back to.
        if trial.is_aborted() && trial.is_passed() { trial.passed() } else { trial }
    }
}

fn stored(workload: &Object<'_>) -> Option<Record> {
    serde_json::from_str(workload.meta.annotations.get(TRIAL)?).ok()
}

/// A damaged one is as good as none.
pub fn read(workload: &Object<'_>) -> Option<Trial> {
    stored(workload).map(Trial::from)
}

/// Puts the trial into `body`, a copy of the workload, unless that has it already.
pub fn write(trial: &Trial, workload: &Object<'_>, body: &mut Value) {
    let earlier = stored(workload);
    let serial = earlier.as_ref().map_or(0, |earlier| earlier.serial).saturating_add(1);
    if earlier.map(Trial::from).as_ref() != Some(trial) {
        set_at(body, &["metadata", "annotations", TRIAL], json!(Record { serial, ..trial.clone().into() }).to_string());
    }
}

/// Puts the stored record back into `body`, a copy of the edited workload, unless the edit brings a later one.
pub fn keep(edited: &Object<'_>, before: &Object<'_>, body: &mut Value) {
    let serial = |workload| stored(workload).map(|record| record.serial);
    if serial(before).is_some() && serial(edited) <= serial(before) {
        set_at(body, &["metadata", "annotations", TRIAL], before.meta.annotations.get(TRIAL));
    }
}
