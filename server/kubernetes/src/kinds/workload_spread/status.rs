//! Writing a spread's status, in the form that OpenKruise reads.

use std::collections::BTreeMap;

use podplan_planner::{Time, printable};
use serde_json::{Map, Value, json};

use super::roster::Roster;
use crate::{
    input::format_time,
    plan::{Planning, remove_at, set_at},
    workload::{
        conditions::{self, Condition},
        layout::{
            ledger::{BY_VERSION, CREATING, DELETING, Entry, FAILED_ON, Ledger, OVERALL, SCHEDULABLE, rows},
            membership,
            spec::Spread,
        },
    },
};

#[derive(Clone, Default)]
struct Row {
    replicas: u32,
    creating: Map<String, Value>,
    deleting: Map<String, Value>,
}

/// The rows of each version.
struct Versions<'v> {
    subsets: usize,
    rows: BTreeMap<&'v str, Vec<Row>>,
}

impl<'v> Versions<'v> {
    fn of(spread: &Spread<'_>, ledger: &Ledger<'v>) -> Self {
        let mut versions = Self { subsets: spread.subsets.len(), rows: BTreeMap::new() };
        versions.file(&ledger.reservations, |row| &mut row.creating);
        versions.file(&ledger.deletions, |row| &mut row.deleting);
        versions
    }

    fn file(&mut self, entries: &BTreeMap<String, Entry<'v>>, map: fn(&mut Row) -> &mut Map<String, Value>) {
        for (key, entry) in entries {
            for version in entry.versions() {
                map(&mut self.list(version)[entry.subset]).insert(key.clone(), format_time(entry.at).into());
            }
        }
    }

    fn list(&mut self, version: &'v str) -> &mut [Row] {
        self.rows.entry(version).or_insert_with(|| vec![Row::default(); self.subsets])
    }

    fn write(&self, status: &mut Value, render: impl Fn(&[Row]) -> Value) {
        remove_at(status, &[BY_VERSION]);
        for (version, rows) in &self.rows {
            set_at(status, &[BY_VERSION, version], render(rows));
        }
    }
}

/// The stored status with the ledger's reservations. Counts stay the recount's: this view of the pods may be older.
pub fn with_reservations<'v>(spread: &Spread<'_>, roster: &Roster<'_>, ledger: &Ledger<'v>) -> Value {
    let (mut status, mut versions) = (ledger.status.clone(), Versions::of(spread, ledger));
    for (version, list) in ledger.status[BY_VERSION].as_object().into_iter().flatten() {
        for (subset, row) in rows(list, spread) {
            let replicas = row["replicas"].as_u64().and_then(|pods| pods.try_into().ok());
            versions.list(version)[subset].replicas = replicas.unwrap_or(0);
        }
    }
    let conditions = stored_conditions(spread, ledger);
    versions.write(&mut status, |rows| render(spread, roster, rows, &conditions));
    status
}

/// The status of a recount. The ledger holds what is to be kept.
pub fn recounted<'v>(spread: &Spread<'_>, roster: &Roster<'v>, ledger: &Ledger<'v>, plan: &Planning<'_>) -> Value {
    let (mut status, mut versions, now) = (ledger.status.clone(), Versions::of(spread, ledger), plan.now);
    let mut overall = vec![Row::default(); spread.subsets.len()];
    for member in &roster.members {
        let list = versions.list(membership::version(member.pod));
        if let Some(subset) = member.subset {
            list[subset].replicas += 1;
            overall[subset].replicas += 1;
        }
    }
    let conditions = stored_conditions(spread, ledger).into_iter().zip(&ledger.closed_since).zip(&ledger.failed_on);
    let conditions: Vec<_> = conditions
        .map(
            |((stored, &since), &nodes)| {
                if spread.patience.is_some() { schedulable(stored, since, nodes, now) } else { Value::Null }
            },
        )
        .collect();
    conditions::observe(&mut status, spread.object.meta.generation, plan);
    set_at(&mut status, &[OVERALL], render(spread, roster, &overall, &conditions));
    versions.write(&mut status, |rows| render(spread, roster, rows, &conditions));
    status
}

fn stored_conditions(spread: &Spread<'_>, ledger: &Ledger<'_>) -> Vec<Value> {
    let mut conditions = vec![Value::Null; spread.subsets.len()];
    for (subset, row) in rows(&ledger.status[OVERALL], spread) {
        conditions[subset] = row["conditions"].clone();
    }
    conditions
}

/// A subset's conditions, saying whether it takes new pods.
fn schedulable(stored: Value, closed_since: Option<Time>, failed_on: Option<u64>, now: Time) -> Value {
    let (status, reason, message) = match closed_since {
        Some(_) => ("False", "PodUnschedulable", "a pod found no node in time, so new pods go to later subsets"),
        None => ("True", "Sufficient", "the subset takes new pods"),
    };
    // A subset can be closed again without having been open, so the time is always the ledger's.
    let mut row = if closed_since.is_some() { json!({}) } else { json!({"conditions": stored}) };
    let note = failed_on.map(|nodes| format!("{FAILED_ON}{nodes:x}")).unwrap_or_default();
    let wanted = Condition { kind: SCHEDULABLE, status, reason, message: &format!("{message}{note}") };
    conditions::set(&mut row, wanted, &format_time(closed_since.unwrap_or(now)));
    remove_at(&mut row, &["conditions"]).unwrap_or_default()
}

fn render(spread: &Spread<'_>, roster: &Roster<'_>, rows: &[Row], conditions: &[Value]) -> Value {
    let rendered = rows.iter().enumerate().map(|(subset, row)| {
        let taken = (row.replicas as usize + row.creating.len()).saturating_sub(row.deleting.len());
        let missing = roster.limits[subset].map_or(json!(-1), |limit| json!((limit as usize).saturating_sub(taken)));
        let mut status =
            json!({"name": printable(spread.subsets[subset].name), "replicas": row.replicas, "missingReplicas": missing});
        for (key, entries) in [(CREATING, &row.creating), (DELETING, &row.deleting)] {
            if !entries.is_empty() {
                set_at(&mut status, &[key], entries.clone());
            }
        }
        if !conditions[subset].is_null() {
            set_at(&mut status, &["conditions"], conditions[subset].clone());
        }
        status
    });
    rendered.collect()
}
