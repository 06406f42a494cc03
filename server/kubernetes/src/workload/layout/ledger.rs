//! What a spread's status holds that its pods cannot tell: reservations, announced deletions and closed subsets.

use std::collections::BTreeMap;

use podplan_planner::{
    Time,
    spread::{Subset, reschedule},
};
use serde_json::Value;

use super::{membership::UNVERSIONED, spec::Spread};
use crate::{Result, input::parse_time, workload::conditions};

pub const RESERVATION_SECONDS: u32 = 30;
pub const DELETION_SECONDS: u32 = 15;
pub const SCHEDULABLE: &str = "Schedulable";
/// Ends the condition's message, before the digest of [`Ledger::failed_on`].
pub const FAILED_ON: &str = "; rebalancing waits for a change of its nodes, now ";
pub const OVERALL: &str = "subsetStatuses";
pub const BY_VERSION: &str = "versionedSubsetStatuses";
pub const CREATING: &str = "creatingPods";
pub const DELETING: &str = "deletingPods";

pub struct Ledger<'a> {
    pub status: &'a Value,
    /// By pod name, or by ticket.
    pub reservations: BTreeMap<String, Entry<'a>>,
    /// By pod name.
    pub deletions: BTreeMap<String, Entry<'a>>,
    pub closed_since: Vec<Option<Time>>,
    /// For each subset in which a pod has found no node, a digest of the nodes that it had.
    pub failed_on: Vec<Option<u64>>,
    /// The pods of each subset at the last recount. `None`: there was none for these subsets.
    pub recounted: Option<Vec<u32>>,
}

/// OpenKruise looks for an entry under the pod's version. Where that is not its revision, it is filed under both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Entry<'a> {
    pub subset: usize,
    pub version: &'a str,
    pub revision: &'a str,
    pub at: Time,
}

impl<'a> Ledger<'a> {
    /// What cannot be read is left out: the next recount replaces it.
    pub fn read(spread: &Spread<'a>) -> Result<Self> {
        let status = &spread.object.value()?["status"];
        let mut ledger = Self {
            status,
            reservations: BTreeMap::new(),
            deletions: BTreeMap::new(),
            closed_since: vec![None; spread.subsets.len()],
            failed_on: vec![None; spread.subsets.len()],
            recounted: None,
        };
        let mut recounted = vec![None; spread.subsets.len()];
        for (subset, row) in rows(&status[OVERALL], spread) {
            recounted[subset] = Some(row["replicas"].as_u64().and_then(|pods| pods.try_into().ok()).unwrap_or(0));
            ledger.read_condition(subset, row);
            let note = conditions::find(row, SCHEDULABLE).and_then(|it| it["message"].as_str()?.split_once(FAILED_ON));
            ledger.failed_on[subset] = note.and_then(|(_, nodes)| u64::from_str_radix(nodes, 16).ok());
        }
        ledger.recounted = recounted.into_iter().collect();
        for (version, list) in status[BY_VERSION].as_object().into_iter().flatten() {
            for (subset, row) in rows(list, spread) {
                read_entries(&row[CREATING], subset, version, &mut ledger.reservations);
                read_entries(&row[DELETING], subset, version, &mut ledger.deletions);
                ledger.read_condition(subset, row);
            }
        }
        Ok(ledger)
    }

    fn read_condition(&mut self, subset: usize, row: &Value) {
        let closed = conditions::find(row, SCHEDULABLE).filter(|condition| condition["status"] == "False");
        let since = closed.and_then(|condition| parse_time(condition["lastTransitionTime"].as_str()?));
        self.closed_since[subset] = self.closed_since[subset].max(since);
    }

    /// The subsets as they stand now. One opens on time, whether or not a recount has said so.
    pub fn subsets(&self, spread: &Spread<'_>, now: Time) -> Vec<Subset> {
        let closed_since = reschedule(spread.patience, &self.closed_since, &[], now).closed_since;
        let subsets = spread.subsets.iter().zip(closed_since);
        subsets.map(|(subset, since)| Subset { cap: subset.cap, is_closed: since.is_some() }).collect()
    }
}

impl<'a> Entry<'a> {
    pub fn lasts(&self, seconds: u32, now: Time) -> bool {
        now < self.at.plus(seconds)
    }

    /// The keys of `versionedSubsetStatuses` that it is filed under.
    pub fn versions(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        [self.version].into_iter().chain((self.revision != self.version).then_some(self.revision))
    }
}

/// The rows of a list of subset statuses, each with the position that its subset has now.
pub fn rows<'v>(list: &'v Value, spread: &Spread<'_>) -> Vec<(usize, &'v Value)> {
    let rows = list.as_array().into_iter().flatten();
    rows.filter_map(|row| Some((spread.position(row["name"].as_str()?)?, row))).collect()
}

fn read_entries<'a>(map: &Value, subset: usize, version: &'a str, entries: &mut BTreeMap<String, Entry<'a>>) {
    for (key, stamp) in map.as_object().into_iter().flatten() {
        let Some(at) = stamp.as_str().and_then(parse_time) else { continue };
        let entry = entries.entry(key.clone()).or_insert(Entry { subset, version, revision: version, at });
        if version == UNVERSIONED {
            entry.version = version;
        } else {
            entry.revision = version;
        }
    }
}
