//! Which pods a PodUnavailableBudget counts as available, and the disruptions that its status has reserved.

use std::collections::BTreeMap;

use podplan_planner::Time;

use crate::{
    input::{Object, Pod, parse_time},
    workload::{
        in_place::{self, Progress, Update},
        restart::Restart,
    },
};

/// A label with this prefix declares its pod unavailable.
pub const UNAVAILABLE_PREFIX: &str = "unavailable-pod.kruise.io/";

/// A map of the status from pod names to times, and the seconds that each entry lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ledger {
    pub key: &'static str,
    pub seconds: u32,
}

pub const DISRUPTED: Ledger = Ledger { key: "disruptedPods", seconds: 20 };
pub const UPDATED: Ledger = Ledger { key: "unavailablePods", seconds: 10 };

/// The reservations that have not lapsed, by the name of their pod.
#[derive(Debug, Default)]
pub struct Records<'a>(pub BTreeMap<&'a str, Record>);

#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub ledger: Ledger,
    pub at: Time,
}

impl Record {
    pub fn lapses_at(self) -> Time {
        self.at.plus(self.ledger.seconds)
    }
}

impl<'a> Records<'a> {
    /// What cannot be read is left out.
    pub fn read(budget: &'a Object<'_>, now: Time) -> Self {
        let entries = |ledger: Ledger| {
            let map = budget.value().ok().and_then(|budget| budget["status"][ledger.key].as_object());
            map.into_iter()
                .flatten()
                .filter_map(move |(pod, at)| Some((pod.as_str(), Record { ledger, at: parse_time(at.as_str()?)? })))
        };
        Self(
            [UPDATED, DISRUPTED].into_iter().flat_map(entries).filter(|(_, record)| now < record.lapses_at()).collect(),
        )
    }

    /// A later pod of the same name has no part in the reservation.
    pub fn of(&self, pod: &Pod<'_>) -> Option<Record> {
        self.0.get(pod.meta.name.as_str()).copied().filter(|record| pod.meta.creation_timestamp.0 <= Some(record.at))
    }

    pub fn holds(&self, pod: &Pod<'_>) -> bool {
        self.of(pod).is_some()
    }
}

pub fn is_declared_unavailable(pod: &Pod<'_>) -> bool {
    pod.meta.labels.iter().any(|(key, _)| key.starts_with(UNAVAILABLE_PREFIX))
}

/// [`Restart::Done`] for an available pod: one that is ready, and not on its way to a restart.
pub fn restart(pod: &Pod<'_>, now: Time) -> Restart {
    if !pod.is_active() || pod.ready_since().is_none() || is_declared_unavailable(pod) {
        return Restart::Awaited;
    }
    let own = match Update::of(pod).progress(now) {
        Ok(Progress::Complete) | Err(_) => Restart::Done,
        // A resize that will never be made leaves the pod serving.
        Ok(Progress::Restarting { until: Some(time) }) if time <= now => Restart::Done,
        Ok(Progress::Restarting { until: Some(time) }) => Restart::DoneAt(time),
        Ok(_) => Restart::Awaited,
    };
    own.max(in_place::restart_of_sidecars(pod, now))
}
