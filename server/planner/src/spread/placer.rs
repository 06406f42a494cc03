//! Where a new pod goes.

use std::collections::BTreeMap;

use super::{Subset, allocate};
use crate::Code;

/// The pods that hold a place, reservations included, by subset and revision. Pods that are leaving hold none.
#[derive(Clone, Debug, Default)]
pub struct Occupancy<'a> {
    all: Tally,
    by_revision: BTreeMap<&'a str, Tally>,
}

#[derive(Clone, Debug, Default)]
struct Tally {
    inside: Vec<u32>,
    outside: u32,
}

impl Tally {
    fn of(&self, subset: Option<usize>) -> u32 {
        subset.map_or(self.outside, |subset| self.inside.get(subset).copied().unwrap_or(0))
    }

    fn add(&mut self, subset: Option<usize>) {
        let pods = match subset {
            Some(subset) => {
                self.inside.resize(self.inside.len().max(subset + 1), 0);
                &mut self.inside[subset]
            }
            None => &mut self.outside,
        };
        *pods = pods.saturating_add(1);
    }
}

impl<'a> Occupancy<'a> {
    /// Counts a pod. `None`: it is in no subset.
    pub fn add(&mut self, subset: Option<usize>, revision: &'a str) {
        self.all.add(subset);
        self.by_revision.entry(revision).or_default().add(subset);
    }

    pub fn pods_in(&self, subset: Option<usize>) -> u32 {
        self.all.of(subset)
    }

    fn total(&self) -> u32 {
        self.all.inside.iter().fold(self.all.outside, |sum, &pods| sum.saturating_add(pods))
    }
}

impl<'a> FromIterator<(Option<usize>, &'a str)> for Occupancy<'a> {
    fn from_iter<I: IntoIterator<Item = (Option<usize>, &'a str)>>(pods: I) -> Self {
        let mut occupancy = Self::default();
        pods.into_iter().for_each(|(subset, revision)| occupancy.add(subset, revision));
        occupancy
    }
}

/// Places pods one after another, counting each.
#[derive(Clone, Debug)]
pub struct Placer<'a> {
    subsets: Vec<Subset>,
    allocation: Vec<u32>,
    /// The replicas that no subset has room for.
    overflow: u32,
    occupancy: Occupancy<'a>,
}

impl<'a> Placer<'a> {
    pub fn new(replicas: u32, subsets: &[Subset], occupancy: Occupancy<'a>) -> Self {
        let allocation = allocate(replicas, subsets, &occupancy);
        let overflow = replicas - allocation.iter().sum::<u32>();
        Self { subsets: subsets.to_vec(), allocation, overflow, occupancy }
    }

    pub fn allocation(&self) -> &[u32] {
        &self.allocation
    }

    /// With the pods placed so far.
    pub fn occupancy(&self) -> &Occupancy<'a> {
        &self.occupancy
    }

    /// The subset for one more pod, and why. `None`: no subset has room.
    pub fn place(&mut self, revision: &'a str) -> Option<(usize, Code)> {
        let choice = self.choose(revision);
        self.occupancy.add(choice.map(|(subset, _)| subset), revision);
        choice
    }

    fn choose(&self, revision: &str) -> Option<(usize, Code)> {
        let (all, nobody) = (&self.occupancy.all, Tally::default());
        if let Some(subset) = self.first_below(all, &self.allocation) {
            return Some((subset, Code::PlacedInVacancy));
        }
        // A pod that replaces one beyond all caps is no surge, and must not push a subset over its cap.
        if all.outside < self.overflow && self.occupancy.total() < self.allocation.iter().sum::<u32>() + self.overflow {
            return None;
        }
        let own = self.occupancy.by_revision.get(revision).unwrap_or(&nobody);
        if let Some(subset) = self.first_below(own, &self.allocation) {
            return Some((subset, Code::PlacedAsSurge));
        }
        // One revision has more pods than the replicas, so the workload has grown since it was read.
        let grown = allocate(self.occupancy.total().saturating_add(1), &self.subsets, &self.occupancy);
        self.first_below(all, &grown).map(|subset| (subset, Code::PlacedInVacancy))
    }

    fn first_below(&self, tally: &Tally, allocation: &[u32]) -> Option<usize> {
        let mut subsets = self.subsets.iter().zip(allocation).enumerate();
        subsets.position(|(index, (subset, &share))| !subset.is_closed && tally.of(Some(index)) < share)
    }
}
