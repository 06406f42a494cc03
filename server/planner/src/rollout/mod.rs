//! The one rollout algorithm.
//!
//! [`Rollout::decide`] fixes the old and new targets from the partition, walks the ordered candidates with two budgets
//! (ready and available), skipping those that do not fit, and then creates what the ceiling has room for.

mod budget;
mod counts;
mod decision;
mod fill;
mod fleet;
mod pod;
mod waits;
mod walk;

use std::collections::BTreeMap;

pub use counts::Counts;
pub use decision::{Action, Creation, Decision, Step};
pub use fleet::{Fleet, Maturity, State};
pub use pod::{Guards, Health, Hold, Method, Phase, Pod, Revision, Standing};
pub use waits::Diagnose;

use crate::{
    Amount, Round,
    order::{Census, Ordering},
};

/// What is wanted, and the pods there are. Pod names are unique; the decision does not depend on their order.
#[derive(Clone, Debug, Default)]
pub struct Rollout<'a, Pods = Vec<Pod<'a>>> {
    pub limits: Limits,
    pub pace: Pace,
    /// Whether pods can be created with [`Revision::Stable`].
    pub has_stable: bool,
    /// Raising the partition moves updated pods back to the stable revision.
    pub rolls_back: bool,
    /// Old pods to have at least, whatever the partition, so that a broken revision does not get all of a scale-out.
    pub stable_floor: u32,
    /// Terminating pods count against the ceiling.
    pub counts_terminating: bool,
    /// Draining pods do not count against the ceiling.
    pub replaces_draining: bool,
    /// No pod is created while this many are unavailable.
    pub max_starting: Option<u32>,
    /// The most deletions, updates and creations in one decision.
    pub max_steps: Option<u32>,
    pub ordering: Ordering,
    /// What [`Rollout::census`] last returned for this update revision.
    pub recorded_census: Option<Census>,
    /// Whether `recorded_census` was taken of these very pods, by [`Rollout::take_census`].
    pub is_census_taken: bool,
    /// Removals keep pods even over these. Without any, over nodes.
    pub topologies: Vec<Topology<'a>>,
    /// Update one of its domains at a time.
    pub one_domain_at_a_time: Option<Topology<'a>>,
    pub layout: Option<Layout>,
    pub guards: Vec<Guard>,
    pub pods: Pods,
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

/// The value of one node label, by node name.
#[derive(Clone, Debug, Default)]
pub struct Topology<'a> {
    pub key: String,
    pub domains: BTreeMap<&'a str, &'a str>,
}

/// How many pods each subset should hold at rest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    pub allocation: Vec<u32>,
}

/// A disruption budget of someone else's, which the pods that name it also spend.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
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

impl<Pods: Fleet> Rollout<'_, Pods> {
    pub fn decide(&self) -> Decision {
        walk::decide(self)
    }

    /// The census to record before acting on the decision. `None`: no scattered rollout is under way.
    pub fn census(&self) -> Option<Census> {
        if self.is_census_taken {
            return self.recorded_census.clone();
        }
        self.ordering.census(&self.pods, self.recorded_census.as_ref())
    }

    /// As [`Rollout::census`], and records it, so that deciding need not count the pods again.
    pub fn take_census(&mut self) -> Option<&Census> {
        (self.recorded_census, self.is_census_taken) = (self.census(), true);
        self.recorded_census.as_ref()
    }
}

impl<'a> Topology<'a> {
    pub fn domain_of(&self, pod: &Pod<'_>) -> Option<&'a str> {
        self.domains.get(pod.node).copied()
    }
}

/// Counts are summed as `i64`, so that no input overflows them.
fn clamp(count: i64) -> u32 {
    u32::try_from(count.max(0)).unwrap_or(u32::MAX)
}
