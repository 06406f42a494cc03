//! What a Rollout or a TrafficRouting remembers of its routes: which they are, and since when they are as they are.
//!
//! A wait starts when a plan first sees a change, which is after that was made. So no restart shortens one. The ledger
//! is an annotation, because OpenKruise's definitions would drop a field of the status.

use podplan_planner::Time;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::routing::Routing;
use crate::{
    input::{Object, format_time, parse_time},
    plan::Draft,
};

const LEDGER: &str = "podplan.state/traffic";
pub const MOST_ENTRIES: usize = 16;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Entry {
    pub routing: Routing,
    /// `None`: that part has not been touched.
    pub pin: Option<Mark>,
    pub canary: Option<Mark>,
    pub routes: Option<Mark>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Mark {
    state: String,
    since: String,
}

impl Mark {
    /// The mark for a part that is seen in this state.
    pub fn seen(earlier: Option<&Self>, state: &str, is_touched: bool, now: Time) -> Option<Self> {
        let same = earlier.filter(|mark| mark.state == state && parse_time(&mark.since).is_some()).cloned();
        same.or_else(|| {
            (is_touched || earlier.is_some()).then(|| Self { state: state.to_owned(), since: format_time(now) })
        })
    }

    pub fn since(&self) -> Time {
        parse_time(&self.since).unwrap_or_default()
    }
}

/// A damaged one is as good as none.
pub fn read(owner: &Object<'_>) -> Vec<Entry> {
    let entries = owner.meta.annotations.get(LEDGER).and_then(|text| serde_json::from_str::<Vec<Entry>>(text).ok());
    entries.filter(|entries| entries.len() <= MOST_ENTRIES).unwrap_or_default()
}

pub fn write(entries: &[Entry], owner: &mut Draft) {
    if entries.is_empty() {
        owner.remove_annotation(LEDGER);
    } else {
        owner.set_annotation(LEDGER, &json!(entries).to_string());
    }
}
