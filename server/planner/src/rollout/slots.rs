//! Slots: places, such as ordinals or nodes, that each want one pod. They are numbered from 0, and the first `replicas`
//! are wanted.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::{Health, Pod};

/// How a rollout goes through its slots. In each case an update begins with the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slots {
    /// One at a time, and none while an earlier one has no available pod. There is no surge.
    Ordered,
    /// As many at once as the limits allow. The partition keeps the first slots.
    Parallel,
    /// The same, but by the rollout's ordering. The partition keeps whichever slots are left.
    Unordered,
}

/// The pods of one slot, as positions in the rollout's.
#[derive(Debug, Default)]
pub(super) struct Slot {
    /// The healthiest of those that stay.
    pub keeper: Option<usize>,
    /// An updated pod that will replace an outdated keeper once it is as healthy.
    pub successor: Option<usize>,
    /// Any further pods that stay.
    pub extras: Vec<usize>,
    /// Those that are marked or draining.
    pub leaving: Vec<usize>,
    pub terminating: Vec<usize>,
}

impl Slot {
    /// Only the slots that have a pod, so that a plan costs no more for a huge number of replicas.
    pub fn all(pods: &[Pod<'_>]) -> BTreeMap<u32, Self> {
        let mut best_first: Vec<usize> = (0..pods.len()).collect();
        best_first.sort_unstable_by_key(|&index| {
            let pod = &pods[index];
            // The new revision comes first. The stable one comes before an abandoned one, since routes may depend on it.
            (pod.slot, Reverse(pod.serving()), pod.revision, pod.created_at, pod.name)
        });
        let slots = best_first.chunk_by(|&a, &b| pods[a].slot == pods[b].slot);
        slots.map(|members| (pods[members[0]].slot, Self::of(members, pods))).collect()
    }

    fn of(best_first: &[usize], pods: &[Pod<'_>]) -> Self {
        let mut slot = Self::default();
        for &index in best_first {
            let pod = &pods[index];
            match slot.keeper {
                _ if !pod.is_live() => slot.terminating.push(index),
                _ if !pod.is_staying() => slot.leaving.push(index),
                None => slot.keeper = Some(index),
                Some(keeper) if pod.is_updated() && !pods[keeper].is_updated() && slot.successor.is_none() => {
                    slot.successor = Some(index);
                }
                Some(_) => slot.extras.push(index),
            }
        }
        slot
    }

    pub fn live(&self) -> impl Iterator<Item = usize> + '_ {
        self.keeper.iter().chain(&self.successor).chain(&self.extras).chain(&self.leaving).copied()
    }

    /// The one pod that the floor counts: the healthiest, and of equals the keeper.
    pub fn serving(&self, pods: &[Pod<'_>]) -> Option<usize> {
        self.live().min_by_key(|&index| Reverse(pods[index].serving()))
    }

    pub fn is_available(&self, pods: &[Pod<'_>]) -> bool {
        self.live().any(|index| pods[index].serving() == Health::Available)
    }

    /// Its keeper, if that is outdated and has no successor yet.
    pub fn outdated(&self, pods: &[Pod<'_>]) -> Option<usize> {
        self.keeper.filter(|&keeper| self.successor.is_none() && !pods[keeper].is_updated())
    }
}

/// The lowest partition by slot, from `partition` up, at which no more pods are updated than at `partition` by count.
/// A scale-out leaves `updated` slots below the partition, and those count against a step too.
pub fn keep_within(partition: u32, replicas: u32, updated: impl Iterator<Item = u32>) -> u32 {
    let updated: BTreeSet<u32> = updated.filter(|&slot| slot < replicas).collect();
    // It is found once it has as many slots below it that are not updated.
    updated.into_iter().fold(partition, |kept, slot| kept.saturating_add((slot < kept).into())).min(replicas)
}
