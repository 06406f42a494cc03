//! Pods that were admitted with the latest revision under a partition, and may not be visible yet.
//!
//! The set lists a token for each, and the pod carries the same token, since it may have no name at admission.

use std::collections::{BTreeMap, BTreeSet};

use podplan_planner::{Time, names::digest};
use serde_json::json;

use super::marks;
use crate::{
    Admission,
    input::{Object, Pod},
    plan::Draft,
};

const ON_SET: &str = "podplan.state/reservations";
const ON_POD: &str = "podplan.state/sidecar-reservations";
const LAPSES_AFTER: u32 = 60;
/// An entry outlives the sight of its pod until it is this old, since a webhook may see the pod later.
const KEPT_AT_LEAST: u32 = 5;
/// Keeps the annotation far below the API server's limit.
const MOST_ENTRIES: usize = 2000;

#[derive(Debug)]
pub struct Reservations {
    /// When each was made.
    entries: BTreeMap<String, i64>,
    seen: BTreeSet<String>,
    now: Time,
}

impl Reservations {
    /// Those that still matter, given the set's pods. A damaged annotation holds none.
    pub fn read(set: &Object<'_>, pods: &[&Pod<'_>], now: Time) -> Self {
        let stored = set.meta.annotations.get(ON_SET).and_then(|text| serde_json::from_str(text).ok());
        let entries: BTreeMap<String, i64> = stored.unwrap_or_default();
        let pods = if entries.is_empty() { &[] } else { pods };
        let tokens = pods.iter().filter_map(|pod| pod.meta.annotations.get(ON_POD)).flat_map(|list| list.split(','));
        let seen = tokens.filter(|token| entries.contains_key(*token)).map(str::to_owned).collect();
        let mut found = Self { entries: BTreeMap::new(), seen, now };
        // One from the far future would never lapse.
        let holds =
            |(token, made): &(String, i64)| now < found.end(token, *made) && Time(*made) < now.plus(LAPSES_AFTER);
        found.entries = entries.into_iter().filter(holds).collect();
        found
    }

    fn end(&self, token: &str, made: i64) -> Time {
        Time(made).plus(if self.seen.contains(token) { KEPT_AT_LEAST } else { LAPSES_AFTER })
    }

    /// How many pods are still to appear.
    pub fn pending(&self) -> u32 {
        self.entries.keys().filter(|token| !self.seen.contains(*token)).count().try_into().unwrap_or(u32::MAX)
    }

    pub fn next_end(&self) -> Option<Time> {
        self.entries.iter().map(|(token, made)| self.end(token, *made)).min()
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() >= MOST_ENTRIES
    }

    /// The same for a repeated request, and otherwise different from every other.
    pub fn token(&self, set: &Object<'_>, admission: &Admission<'_>) -> String {
        let (meta, pod) = (&set.meta, &admission.pod.meta);
        let number = if admission.request_id.is_empty() {
            digest(&[&meta.name, &meta.resource_version, &self.now.0.to_string(), &self.entries.len().to_string()])
        } else {
            digest(&[&meta.name, admission.request_id, &pod.namespace, &pod.name])
        };
        format!("{number:016x}")
    }

    pub fn holds(&self, token: &str) -> bool {
        self.entries.contains_key(token)
    }

    pub fn add(&mut self, token: String) {
        self.entries.insert(token, self.now.0);
    }

    pub fn store(&self, set: &mut Draft) {
        if self.entries.is_empty() {
            set.remove_annotation(ON_SET);
        } else {
            set.set_annotation(ON_SET, &json!(self.entries).to_string());
        }
    }
}

pub fn mark(pod: &mut marks::Marker<'_>, token: &str) {
    let tokens: Vec<&str> = pod.get(ON_POD).into_iter().chain([token]).collect();
    let tokens = tokens.join(",");
    pod.set(ON_POD, tokens);
}
