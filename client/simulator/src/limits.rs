//! Checks the floor and the ceiling at every write. It judges by the pods alone, never by what a plan says.

use std::collections::BTreeMap;

use crate::api::Change;
use crate::object::{find, items, text};
use crate::{Actor, Object, Seconds};

/// The worst moments since the guard was set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extremes {
    pub fewest_available: usize,
    pub most_live: usize,
}

#[derive(Default)]
pub(crate) struct Watcher {
    floor: usize,
    ceiling: Option<usize>,
    min_ready: Seconds,
    live: usize,
    serving: usize,
    /// How many of the serving pods turned ready at each time.
    serving_by_time: BTreeMap<Seconds, usize>,
    pub extremes: Extremes,
}

impl Watcher {
    pub fn guard(&mut self, floor: usize, ceiling: usize, min_ready: Seconds, now: Seconds) {
        (self.floor, self.ceiling, self.min_ready) = (floor, Some(ceiling), min_ready);
        self.extremes = Extremes { fewest_available: self.available(now), most_live: self.live };
    }

    pub fn available(&self, now: Seconds) -> usize {
        let too_fresh = self.serving_by_time.range(now.saturating_sub(self.min_ready).saturating_add(1)..);
        self.serving - too_fresh.map(|(_, pods)| pods).sum::<usize>()
    }

    /// Counts a change of a pod, and says which limit it broke. Users and failing pods are bound by none.
    pub fn observe(&mut self, change: &Change, actor: Actor, now: Seconds) -> Option<String> {
        let (live_before, serving_before, available_before) = (self.live, self.serving, self.available(now));
        if let Some(old) = change.old.as_deref().filter(|pod| pod.is_live()) {
            self.live -= 1;
            if let Some(since) = serving_since(old) {
                self.serving -= 1;
                self.serving_by_time.entry(since).and_modify(|pods| *pods -= 1);
            }
        }
        if let Some(new) = change.new.as_deref().filter(|pod| pod.is_live()) {
            self.live += 1;
            if let Some(since) = serving_since(new) {
                self.serving += 1;
                *self.serving_by_time.entry(since).or_default() += 1;
            }
        }
        let available = self.available(now);
        self.extremes.fewest_available = self.extremes.fewest_available.min(available);
        self.extremes.most_live = self.extremes.most_live.max(self.live);
        if matches!(actor, Actor::User | Actor::System) {
            return None;
        }
        let (pod, floor) = (&change.key, self.floor);
        for (state, before, after) in
            [("ready", serving_before, self.serving), ("available", available_before, available)]
        {
            if after < before && after < floor {
                return Some(format!("taking down {pod} left {after} pods {state}, below the floor of {floor}"));
            }
        }
        let ceiling = self.ceiling.filter(|&ceiling| self.live > live_before && self.live > ceiling)?;
        Some(format!("creating {pod} made {} live pods, above the ceiling of {ceiling}", self.live))
    }
}

/// A pod is down from the write that closes a gate or changes an image, though its kubelet has yet to notice.
pub(crate) fn serving_since(pod: &Object) -> Option<Seconds> {
    let since = pod.ready_since()?;
    let runs_its_spec = pod.running_containers().all(|(statuses, container)| {
        find(&pod["status"][statuses], "name", text(&container["name"]))["image"] == container["image"]
    });
    let mut gates = items(&pod["spec"]["readinessGates"]).iter();
    (runs_its_spec && gates.all(|gate| pod.condition(text(&gate["conditionType"]))["status"] == "True"))
        .then_some(since)
}
