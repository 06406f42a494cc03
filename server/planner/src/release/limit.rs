//! What a release allows its workload. It is stored on the workload, so that it holds through any scaling.

use crate::{Amount, steps::Progress};

/// Where the new pods of a step run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Style {
    /// In the place of old ones.
    #[default]
    Partition,
    /// In a second workload. After the last step the first is updated.
    Canary,
    /// Beside the old ones, which all go after the last step.
    BlueGreen,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReleaseLimit {
    /// The hash of the revision that this is meant for.
    pub revision: String,
    /// The step's size.
    pub size: Amount,
    /// See [`Progress::head_start`].
    pub head_start: u32,
    /// See [`Progress::most_replicas`].
    pub most_replicas: u32,
    /// The updated pods when the release was paused.
    pub paused_at: Option<u32>,
    /// The release has been sent back to a smaller step.
    pub steps_back: bool,
    /// Kubernetes' controller is replacing all of a `Recreate` Deployment's pods, so that is not paused.
    pub is_recreating: bool,
    pub style: Style,
    /// The new pods come on top of the replicas.
    pub keeps_old: bool,
    /// The hash of the stable revision. Empty where any old pod is as good as another.
    pub stable: String,
    /// Traffic depends on the pods' revisions. So an abort waits for the routes, and a scale-in leaves an old pod.
    pub is_routed: bool,
    /// The updated pods, while routes keep more from coming.
    pub capped_at: Option<u32>,
    /// While routes keep any pod from going, too.
    pub is_still: bool,
    /// The stable revision has too few pods to take the traffic, so those of other revisions go back to it first.
    pub restores: bool,
}

impl ReleaseLimit {
    /// The new pods that the step asks for at these replicas.
    fn step(&self, replicas: u32) -> u32 {
        Progress { replicas, head_start: self.head_start, ..Progress::default() }.wanted(self.size)
    }

    /// How many new pods there are to be at these replicas.
    pub fn wanted(&self, replicas: u32) -> u32 {
        let step = self.step(replicas).min(self.paused_at.unwrap_or(u32::MAX));
        let most = replicas.saturating_sub((self.is_routed && self.style == Style::Partition).into());
        self.capped_at.map_or(step, |pods| if self.is_still { pods } else { pods.min(step) }).min(most)
    }

    /// Whether a scale-in has made the step take every pod. The stable Service is pinned to the old ones until its
    /// Rollout has seen that, so one of them stays on top of the `updated` pods.
    pub fn keeps_one_more(&self, replicas: u32, updated: u32) -> bool {
        self.is_routed && self.style == Style::Partition && replicas > 0 && self.step(replicas).min(updated) >= replicas
    }

    /// How many of these replicas stay on old revisions.
    pub fn kept(&self, replicas: u32) -> u32 {
        if self.keeps_old { replicas } else { replicas - self.wanted(replicas) }
    }

    /// Whether it lets every pod have the revision.
    pub fn allows_all(&self) -> bool {
        self.size == Amount::ALL && self.paused_at.is_none() && self.capped_at.is_none() && !self.keeps_old
    }

    /// Whether the steps beside the old pods are over, and those may go.
    pub fn is_promoted(&self) -> bool {
        self.style != Style::Partition && self.size == Amount::ALL && !self.keeps_old
    }

    /// Whether the workload has pods of its own beyond its replicas.
    pub fn has_surplus(&self) -> bool {
        self.keeps_old && self.style == Style::BlueGreen
    }

    /// Whether pods were made under it that only its own style can deal with.
    pub fn binds_style(&self) -> bool {
        !self.size.is_zero() || self.keeps_old || self.is_still
    }
}
