//! The one rollout algorithm.
//!
//! [`RollingUpdate::decide`] fixes the old and new targets from the partition, walks the ordered candidates with two budgets
//! (ready and available), skipping those that do not fit, and then creates what the ceiling has room for.

mod budget;
mod counts;
mod decision;
mod fill;
mod slots;
mod waits;
mod walk;

pub use counts::Counts;
pub use decision::{Action, Creation, Decision, Step};
pub use slots::{Slots, keep_within};

use std::collections::BTreeSet;
pub use waits::Diagnose;

pub use crate::pod::{Health, Hold, Method, Phase, Pod, Revision, Standing};
use crate::{
    Amount, Round,
    order::{Census, Ordering, Ranking, Topology},
};

/// What is wanted, and the pods there are. Pod names are unique; the decision does not depend on their order.
#[derive(Clone, Debug, Default)]
pub struct RollingUpdate<'a> {
    pub limits: Limits,
    pub pace: Pace,
    /// `None`: no pod can be created with [`Revision::Stable`], or moved back to it.
    pub stable: Option<Stable>,
    /// Terminating pods count against the ceiling.
    pub counts_terminating: bool,
    /// Draining pods do not count against the ceiling.
    pub replaces_draining: bool,
    /// No pod is created while this many are unavailable.
    pub max_starting: Option<u32>,
    /// The most deletions, updates and creations in one decision.
    pub max_steps: Option<u32>,
    pub ordering: Ordering,
    /// What [`RollingUpdate::census`] last returned for this update revision.
    pub recorded_census: Option<Census>,
    /// Removals keep pods even over these. Without any, over nodes.
    pub topologies: Vec<Topology<'a>>,
    /// Update one of its domains at a time.
    pub one_domain_at_a_time: Option<Topology<'a>>,
    pub layout: Option<Layout>,
    /// `None`: any pod can stand in for any other. With slots there is no layout, and nothing is rolled back.
    pub slots: Option<Slots>,
    /// Empty slots that get no pod in this plan. The caller explains why.
    pub refused_slots: BTreeSet<u32>,
    /// The slots that had the new revision when a pause began, and get it again.
    pub updated_slots: BTreeSet<u32>,
    pub budgets: Vec<DisruptionBudget>,
    pub pods: Vec<Pod<'a>>,
}

/// How the stable revision is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stable {
    /// Raising the partition moves updated pods back to it.
    pub rolls_back: bool,
    /// Old pods to have at least, whatever the partition, so that a broken revision does not get all of a scale-out.
    pub floor: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub replicas: u32,
    /// Pods to keep on old revisions.
    pub partition: u32,
    pub max_surge: u32,
    pub max_unavailable: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pace {
    #[default]
    Rolling,
    /// No update starts. Scaling goes on, with the stable revision, and surge pods stay.
    Paused,
    /// As paused, but for good: a pod is updated when someone deletes it.
    Manual,
}

/// How many pods each subset should hold at rest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    pub allocation: Vec<u32>,
}

/// A disruption budget of someone else's, which the pods that name it also spend.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DisruptionBudget {
    /// With its kind, for messages.
    pub name: String,
    pub disruptions_allowed: u32,
}

impl Limits {
    /// Resolves amounts as a CloneSet does: `maxUnavailable` rounds up unless a surge already lets the update move.
    pub fn resolve(replicas: u32, partition: Amount, max_surge: Amount, max_unavailable: Amount) -> Self {
        let max_surge = max_surge.of(replicas, Round::Up);
        let max_unavailable = max_unavailable.of(replicas, if max_surge == 0 { Round::Up } else { Round::Down });
        Self { replicas, partition: partition.part_of(replicas), max_surge, max_unavailable }
    }

    /// Whether the update revision becomes the one to fall back on: every pod runs it, and enough of them serve. One
    /// sick pod in a large fleet must not keep a revision stable that no pod runs any more. Ask only if nothing holds
    /// the revision back, since scaling in can leave just the updated pods.
    pub fn is_proved_by(self, live: u32, updated: u32, available: u32) -> bool {
        let enough = self.replicas.saturating_sub(self.max_unavailable).max(self.replicas.div_ceil(2));
        live == self.replicas && updated == live && available >= enough
    }
}

impl RollingUpdate<'_> {
    /// Whether each wanted slot has a pod. True without slots.
    pub fn fills_its_slots(&self) -> bool {
        let live = self.pods.iter().filter(|pod| pod.is_live() && pod.slot < self.limits.replicas);
        self.slots.is_none() || BTreeSet::from_iter(live.map(|pod| pod.slot)).len() == self.limits.replicas as usize
    }

    pub fn decide(&self) -> Decision {
        walk::decide(self)
    }

    /// The census to record before acting on the decision. `None`: no scattered rollout is under way.
    pub fn census(&self) -> Option<Census> {
        self.ordering.census(&self.pods, self.recorded_census.as_ref())
    }

    pub fn rolls_back(&self) -> bool {
        self.stable.is_some_and(|stable| stable.rolls_back)
    }

    pub fn stable_floor(&self) -> u32 {
        self.stable.map_or(0, |stable| stable.floor)
    }

    /// The positions of the wanted pods that no step has taken whole.
    fn untouched_where(&self, untouched: &[u32], wanted: impl Fn(&Pod<'_>) -> bool) -> Vec<usize> {
        (0..self.pods.len()).filter(|&index| untouched[index] > 0 && wanted(&self.pods[index])).collect()
    }

    fn ranking<'r>(&'r self, untouched: &'r [u32]) -> Ranking<'r> {
        Ranking { pods: &self.pods, topologies: &self.topologies, untouched }
    }
}

/// Counts are summed as `i64`, so that no input overflows them.
fn clamp(count: i64) -> u32 {
    u32::try_from(count.max(0)).unwrap_or(u32::MAX)
}
