//! What a release's step means for a Deployment.

use super::Target;
use crate::release::{ReleaseLimit, Style};

/// A Deployment in the few numbers that a release goes by.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub replicas: u32,
    /// The size of the current set. `None`: it does not exist yet.
    pub updated: Option<u32>,
    /// The sizes of all sets but the stable one.
    pub unstable: u32,
    /// Whether another set has a size above 0.
    pub has_old_sets: bool,
    /// Whether another set has pods, terminating ones included.
    pub has_old_pods: bool,
    pub is_recreate: bool,
    /// Kubernetes' own Deployment controller runs too.
    pub is_native: bool,
}

impl Sizes {
    /// Whether reaching this many updated pods means a `Recreate` of all of them, which is not over yet.
    pub fn recreates_all(self, updated: u32) -> bool {
        self.is_recreate && updated > 0 && updated == self.replicas && (self.has_old_sets || self.has_old_pods)
    }

    /// The limit to store, and the target to drive the sets to. No target: Kubernetes' controller does the step.
    pub fn take_step(self, limit: &ReleaseLimit) -> (ReleaseLimit, Option<Target>) {
        let (wanted, has) = (limit.wanted(self.replicas), self.updated.unwrap_or(0));
        if limit.is_still || limit.keeps_old {
            return (limit.clone(), Some(self.beside_old_pods(limit)));
        }
        // While a Deployment is paused, Kubernetes fills its last ReplicaSet as soon as the others are empty, without
        // waiting for their pods. So it is left to do a whole Recreate itself, once the current set exists.
        let is_native_recreate = self.is_native && limit.paused_at.is_none() && self.recreates_all(wanted);
        // It also gives all of a scale-out to a current set that is alone. Those pods go back.
        let steps_back = limit.steps_back || (self.is_native && !self.has_old_sets && has > wanted);
        let is_recreating = is_native_recreate && self.updated.is_some();
        let updated = if is_native_recreate { 0 } else { wanted };
        let is_paused = limit.paused_at.is_some() && !(steps_back && has > updated);
        let target = Target { updated, is_paused, is_held: true, steps_back, surplus: None };
        (ReleaseLimit { is_recreating, steps_back, ..limit.clone() }, (!is_recreating).then_some(target))
    }

    /// The target of a step that takes no old pod, or that waits for its routes.
    pub fn beside_old_pods(self, limit: &ReleaseLimit) -> Target {
        let (wanted, has) = (limit.wanted(self.replicas), self.updated.unwrap_or(0));
        let held = Target { is_held: true, ..Target::default() };
        let is_still = limit.is_still || (limit.has_surplus() && limit.paused_at.is_some());
        match (is_still, limit.has_surplus()) {
            (true, true) => Target { updated: has, is_paused: true, surplus: Some(self.unstable), ..held },
            (true, false) if self.has_old_sets && limit.keeps_one_more(self.replicas, has) => {
                Target { updated: self.replicas, is_paused: true, surplus: Some(1), ..held }
            }
            (true, false) => {
                let most = if limit.style == Style::Partition { wanted } else { self.replicas };
                Target { updated: has.min(most), is_paused: true, ..held }
            }
            (false, true) => Target { updated: wanted, steps_back: true, surplus: Some(wanted), ..held },
            (false, false) => Target { steps_back: true, ..held },
        }
    }
}
