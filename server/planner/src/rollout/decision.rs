//! What a rollout does next, and why.

use std::ops::Range;

use super::{Counts, Revision, counts::Targets};
use crate::{Code, Reason, count_of};

/// Act on the steps first and on the creations after them, so that a new pod can take a vacancy that a step leaves.
#[derive(Clone, Debug, Default)]
pub struct Decision {
    pub steps: Vec<Step>,
    pub creations: Vec<Creation>,
    pub counts: Counts,
    /// Room under the ceiling before any step; negative above it.
    pub(super) room: i64,
    /// The targets as the steps leave them.
    pub(super) left: Targets,
    /// Of each entry, the pods that no step takes.
    pub(super) untouched: Vec<u32>,
    pub(super) obstacles: Obstacles,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// A position in the rollout's pods.
    pub pod: usize,
    /// How many of the pods that it stands for.
    pub count: u32,
    pub action: Action,
    pub code: Code,
    /// The pod was not serving, or stays in service.
    pub is_free: bool,
    /// A creation can take its place in this plan.
    pub frees_room: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Delete,
    UpdateInPlace(Revision),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Creation {
    pub revision: Revision,
    pub count: u32,
    pub code: Code,
    /// In a rollout with slots, where its one pod goes.
    pub slot: Option<u32>,
}

/// What stopped work that was otherwise due.
#[derive(Clone, Debug, Default)]
pub(super) struct Obstacles {
    pub floor: bool,
    pub disruption_budget: Option<usize>,
    pub layout: bool,
    /// The domain whose turn it is.
    pub domain: Option<String>,
    pub step_limit: bool,
    pub ceiling: bool,
    pub throttle: bool,
    pub slot_order: bool,
    /// Positions of the terminating pods that keep a slot from being filled, or the next from being emptied.
    pub lingering: Vec<usize>,
}

impl Decision {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.creations.is_empty()
    }

    /// Which of the deletions that free room, counted from 0, the `nth` pod created needs to stay under the ceiling.
    /// That holds provided that no pod is created unless the first was.
    pub fn deletions_before(&self, nth: usize) -> Range<usize> {
        let beyond_room = i64::try_from(nth).unwrap_or(i64::MAX).saturating_sub(self.room - 1);
        let needed = usize::try_from(beyond_room).unwrap_or(0);
        if nth == 0 { 0..needed } else { needed.saturating_sub(1)..needed }
    }

    pub fn reason_for_step(&self, step: &Step) -> Reason {
        let Counts { replicas, live, available, floor, .. } = self.counts;
        let why = match (step.code, step.action) {
            (Code::ScaleIn, _) => &pods_for(live, replicas),
            (Code::MarkedForDeletion, _) => "marked for deletion",
            (Code::SlotRemoved, _) => "its slot is no longer wanted",
            (Code::SlotShared, _) => "another pod serves in its slot",
            (Code::RollBack, _) => "the partition moves it back to the stable revision",
            (_, Action::Delete) => "outdated",
            (_, Action::UpdateInPlace(_)) => "outdated, and can be updated in place",
        };
        if step.is_free {
            Reason::new(step.code, format!("{why}; costs no availability"))
        } else {
            Reason::new(step.code, format!("{why}; {available} available, floor {floor}"))
        }
    }

    pub fn reason_for_creation(&self, creation: &Creation) -> Reason {
        let Counts { replicas, live, ceiling, partition, .. } = self.counts;
        let why = match creation.code {
            Code::Surge => format!("surge ahead of a pod that is to go; ceiling {ceiling}"),
            Code::Replacement => "takes the place of a pod that goes".to_owned(),
            Code::SlotEmpty => "its slot has no pod".to_owned(),
            Code::StableGrows => return Reason::new(creation.code, "the new revision has unavailable pods"),
            _ => pods_for(live, replicas),
        };
        match creation.revision {
            Revision::Update => Reason::new(creation.code, why),
            _ if partition == 0 => {
                Reason::new(creation.code, format!("{why}; new pods get the stable revision in a pause"))
            }
            _ => Reason::new(creation.code, format!("{why}; the partition keeps {partition} on the stable revision")),
        }
    }
}

fn pods_for(live: u32, replicas: u32) -> String {
    format!("{} for {}", count_of(live, "pod"), count_of(replicas, "replica"))
}
