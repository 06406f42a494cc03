//! The counts of pods over time, for reports and for limits that a caller sets.

use std::collections::{BTreeMap, HashMap};

use super::tally::Tally;
use super::{Guarantee, Verdict};
use crate::{Key, Seconds};

/// How one workload stands after a change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Figures {
    pub time: Seconds,
    /// `None` stands for all the pods of no workload that is updated.
    pub workload: Option<Key>,
    pub live: usize,
    pub available: usize,
    pub floor: usize,
    pub ceiling: usize,
}

/// The worst moments since the guard was set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extremes {
    pub fewest_available: usize,
    pub most_live: usize,
}

/// Limits on all pods of the cluster together, which a test states outright.
#[derive(Clone, Copy)]
pub(crate) struct Guard {
    pub floor: usize,
    pub ceiling: usize,
    pub min_ready: Seconds,
}

#[derive(Default)]
pub(super) struct Tallies {
    pub by_workload: BTreeMap<Option<Key>, Tally>,
    pub guard: Option<Guard>,
    pub extremes: Extremes,
    all: Tally,
    pods: HashMap<Key, (Option<Key>, Option<Seconds>)>,
}

impl Tallies {
    pub fn available(&self, now: Seconds) -> usize {
        self.all.available(self.guard.map_or(0, |guard| guard.min_ready), now)
    }

    pub fn set_guard(&mut self, guard: Guard, now: Seconds) {
        self.guard = Some(guard);
        self.extremes = Extremes { fewest_available: self.available(now), most_live: self.all.live };
    }

    /// Counts a pod anew: if it is live, with its workload and since when it serves. The verdict is the guard's.
    pub fn see_pod(&mut self, pod: &Key, live: Option<(Option<Key>, Option<Seconds>)>, now: Seconds) -> Verdict {
        let (live_before, ready_before, available_before) = (self.all.live, self.all.ready, self.available(now));
        let before = self.pods.remove(pod);
        for ((workload, since), sign) in before.iter().map(|it| (it, -1)).chain(live.iter().map(|it| (it, 1))) {
            self.all.count(*since, sign);
            self.by_workload.entry(workload.clone()).or_default().count(*since, sign);
        }
        self.pods.extend(live.map(|counted| (pod.clone(), counted)));
        let (live, available) = (self.all.live, self.available(now));
        self.extremes.fewest_available = self.extremes.fewest_available.min(available);
        self.extremes.most_live = self.extremes.most_live.max(live);

        let Some(Guard { floor, ceiling, .. }) = self.guard else { return Ok(()) };
        for (state, before, after) in
            [("ready", ready_before, self.all.ready), ("available", available_before, available)]
        {
            if after < before && after < floor {
                let problem =
                    format!("taking {pod} down left {after} pods {state}, below the guard's floor of {floor}");
                return Err((Guarantee::Floor, problem));
            }
        }
        if live > live_before && live > ceiling {
            return Err((
                Guarantee::Ceiling,
                format!("creating {pod} made {live} pods, above the guard's ceiling of {ceiling}"),
            ));
        }
        Ok(())
    }
}
