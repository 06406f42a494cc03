//! How many pods there are, and how many of each revision there should be.

use super::{Health, Hold, Method, Pace, Pod, Revision, RollingUpdate, Standing, clamp};
use crate::count_of;

/// A rollout in numbers, before its decision is acted on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub replicas: u32,
    pub partition: u32,
    pub floor: u32,
    pub ceiling: u32,
    pub live: u32,
    pub ready: u32,
    pub available: u32,
    pub updated: u32,
    pub updated_ready: u32,
    pub updated_available: u32,
    pub terminating: u32,
}

impl Counts {
    pub fn of(rollout: &RollingUpdate<'_>) -> Self {
        // One pass, since a fleet's pods do not stay in the cache. Each row is by health: down, ready and available.
        let (mut live, mut updated, mut excused, mut terminating) = ([0_i64; 3], [0_i64; 3], 0_i64, 0_i64);
        for pod in &rollout.pods {
            let (count, health) = (i64::from(pod.count), pod.serving());
            if !pod.is_live() {
                terminating += count;
                continue;
            }
            live[health as usize] += count;
            updated[health as usize] += if pod.is_updated() { count } else { 0 };
            excused += if pod.excused && health == Health::Down { count } else { 0 };
        }
        let at_least = |row: [i64; 3], health: Health| clamp(row[health as usize..].iter().sum());
        let limits = rollout.limits;
        Self {
            replicas: limits.replicas,
            partition: limits.partition.min(limits.replicas),
            floor: limits.replicas.saturating_sub(limits.max_unavailable).saturating_sub(clamp(excused)),
            ceiling: limits.replicas.saturating_add(limits.max_surge),
            live: at_least(live, Health::Down),
            ready: at_least(live, Health::Ready),
            available: at_least(live, Health::Available),
            updated: at_least(updated, Health::Down),
            updated_ready: at_least(updated, Health::Ready),
            updated_available: at_least(updated, Health::Available),
            terminating: clamp(terminating),
        }
    }

    /// The counts in one line, for people.
    pub fn summary(&self) -> String {
        let wanted = self.replicas - self.partition;
        if self.updated > wanted {
            return format!(
                "{} updated and {wanted} wanted, {} available",
                count_of(self.updated, "pod"),
                self.available
            );
        }
        format!("{} of {wanted} pods updated, {} available", self.updated, self.available)
    }
}

/// The distance of the old or the updated pods from their target.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Gap {
    pub have: i64,
    pub excess: i64,
    pub missing: i64,
    /// The pods that an update can move, now or later.
    pub movable: i64,
}

impl Gap {
    /// The part of the excess that an update will get rid of.
    pub fn leaving(&self) -> i64 {
        self.excess.min(self.movable)
    }
}

/// The targets that the partition sets. Only staying pods count.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Targets {
    pub old: Gap,
    pub new: Gap,
    /// Pods beyond the replicas that belong to the update, and are not left over from scaling in.
    pub surge_in_use: i64,
}

impl Targets {
    pub fn of(rollout: &RollingUpdate<'_>) -> Self {
        let (mut by_revision, mut movable, mut begun) = ([0_i64; 3], [0_i64; 2], 0_i64);
        for pod in rollout.pods.iter().filter(|pod| pod.is_staying()) {
            by_revision[pod.revision as usize] += i64::from(pod.count);
            movable[usize::from(pod.is_updated())] += if pod.is_movable() { i64::from(pod.count) } else { 0 };
            let is_begun = pod.standing == Standing::Begun && !pod.is_updated() && pod.hold == Hold::None;
            begun += i64::from(pod.count) * i64::from(is_begun && pod.is_movable());
        }
        let new = by_revision[Revision::Update as usize];
        let old = by_revision.iter().sum::<i64>() - new;
        let replicas = i64::from(rollout.limits.replicas);
        let partition = i64::from(rollout.limits.partition).min(replicas);

        // Unless it rolls back, a raised partition steers creations and surplus, and touches no running pod.
        let old_target = match rollout.stable {
            None => partition.min(old),
            Some(stable) if stable.rolls_back => partition,
            Some(_) => partition.min(old.max(replicas - new)),
        };
        let stable_floor = i64::from(rollout.stable_floor()).min(replicas);
        let gap = |have: i64, target: i64, movable: i64| Gap {
            have,
            excess: (have - target).max(0),
            missing: (target - have).max(0),
            movable,
        };
        let new = gap(new, replicas - old_target, movable[1]);
        // A pod whose update has begun holds a place among the updated ones, so a lost old pod returns as an old one.
        let leaving =
            if rollout.stable.is_some() && rollout.pace == Pace::Rolling { begun.min(new.missing) } else { 0 };
        let staying = gap(old - leaving, old_target.max(stable_floor), movable[0]);
        let old = Gap { have: old, excess: staying.excess + leaving, ..staying };

        let moving = match rollout.pace {
            Pace::Rolling => {
                old.leaving().min(new.have).max(if rollout.rolls_back() { new.leaving().min(old.have) } else { 0 })
            }
            Pace::Paused => {
                // A template edited during the pause has no pods yet; the surge is then of an earlier revision.
                let largest = by_revision.into_iter().max().unwrap_or(0);
                old.leaving().min(old.have + new.have - largest)
            }
            Pace::Manual => 0,
        };
        Self { old, new, surge_in_use: moving.min(rollout.limits.max_surge.into()) }
    }

    pub fn staying(&self) -> i64 {
        self.old.have + self.new.have
    }

    pub fn excess(&self) -> u32 {
        clamp(self.old.excess + self.new.excess)
    }

    pub fn own(&self, pod: &Pod<'_>) -> &Gap {
        if pod.is_updated() { &self.new } else { &self.old }
    }

    pub fn own_mut(&mut self, pod: &Pod<'_>) -> &mut Gap {
        if pod.is_updated() { &mut self.new } else { &mut self.old }
    }

    pub fn other_mut(&mut self, pod: &Pod<'_>) -> &mut Gap {
        if pod.is_updated() { &mut self.old } else { &mut self.new }
    }

    /// Whether the pod's revision has too many pods, and this one may be touched.
    pub fn may_remove(&self, pod: &Pod<'_>) -> bool {
        pod.is_staying() && pod.hold == Hold::None && self.own(pod).excess > 0
    }

    pub fn may_update(&self, pod: &Pod<'_>) -> bool {
        self.may_remove(pod) & (pod.method != Method::Impossible)
    }
}
