//! Where a new pod goes.

use std::collections::BTreeMap;

use super::{Subset, allocate, limits};
use crate::{Code, Reason};

/// The pods that hold a place, reservations included, by subset and revision. Pods that are leaving hold none.
#[derive(Clone, Debug, Default)]
pub struct Occupancy<'a> {
    all: Tally,
    /// Only the subsets that a revision has pods in, since there may be many of both.
    by_revision: BTreeMap<&'a str, BTreeMap<usize, u32>>,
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
        if let Some(subset) = subset {
            let pods = self.by_revision.entry(revision).or_default().entry(subset).or_default();
            *pods = pods.saturating_add(1);
        }
    }

    fn of_revision(&self, revision: &str) -> Tally {
        let mut inside = vec![0; self.all.inside.len()];
        self.by_revision.get(revision).into_iter().flatten().for_each(|(&subset, &pods)| inside[subset] = pods);
        Tally { inside, outside: 0 }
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
    replicas: u32,
    allocation: Vec<u32>,
    occupancy: Occupancy<'a>,
    recorded: Option<Tally>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// `None`: no subset has room.
    pub subset: Option<usize>,
    pub code: Code,
    /// It rests on a count that may be stale, and should be checked once the workload is at rest.
    pub is_provisional: bool,
}

impl<'a> Placer<'a> {
    pub fn new(replicas: u32, subsets: &[Subset], occupancy: Occupancy<'a>) -> Self {
        let allocation = allocate(replicas, subsets, &occupancy);
        Self { subsets: subsets.to_vec(), replicas, allocation, occupancy, recorded: None }
    }

    /// Adds a second count of each subset, taken before or after the occupancy; nobody knows which.
    ///
    /// A workload creates as many pods as there are real vacancies. So filling first those on which both counts agree
    /// uses up its creations before a vacancy is reached that only the stale count shows.
    #[must_use]
    pub fn with_recorded(self, pods: Vec<u32>) -> Self {
        Self { recorded: Some(Tally { inside: pods, outside: 0 }), ..self }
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
        let Placement { subset, code, .. } = self.choose(revision);
        self.count(subset, revision);
        subset.map(|subset| (subset, code))
    }

    /// Counts a pod that has been placed.
    pub fn count(&mut self, subset: Option<usize>, revision: &'a str) {
        self.occupancy.add(subset, revision);
        if let Some(recorded) = &mut self.recorded {
            recorded.add(subset);
        }
    }

    /// Where one more pod would go.
    pub fn choose(&self, revision: &str) -> Placement {
        let seen = &self.occupancy.all;
        let recorded = self.recorded.as_ref().unwrap_or(seen);
        let placement = |subset: Option<usize>, code, is_provisional| Placement {
            subset,
            code: if subset.is_some() { code } else { Code::NoSubset },
            is_provisional,
        };
        let vacancy = |counts: &[&Tally]| self.first_below(counts, &self.allocation);
        if let agreed @ Some(_) = vacancy(&[seen, recorded]) {
            return placement(agreed, Code::PlacedInVacancy, false);
        }
        if let disputed @ Some(_) = vacancy(&[seen]).or_else(|| vacancy(&[recorded])) {
            return placement(disputed, Code::PlacedInVacancy, true);
        }
        // A replica beyond all caps is no surge, and must not push a subset over its cap.
        if self.occupancy.total() < self.replicas {
            return placement(None, Code::NoSubset, false);
        }
        if let surge @ Some(_) = vacancy(&[&self.occupancy.of_revision(revision)]) {
            return placement(surge, Code::PlacedAsSurge, true);
        }
        // One revision has more pods than the replicas: the workload has grown since it was read, or lost a pod.
        let grown = allocate(self.occupancy.total().saturating_add(1), &self.subsets, &self.occupancy);
        placement(self.first_below(&[seen], &grown), Code::PlacedInVacancy, true)
    }

    /// A placement in words. `subset` is the name of the subset chosen.
    pub fn reason(code: Code, subset: &str) -> Reason {
        let why = match code {
            Code::NoSubset => "every subset is at its cap, or closed".to_owned(),
            Code::PlacedAsSurge => format!("all subsets are full; {subset} is the first where its revision lacks pods"),
            Code::PlacedByOrdinal => format!("its ordinal belongs to subset {subset}"),
            _ => format!("{subset} is the first subset with room"),
        };
        Reason::new(code, why)
    }

    fn first_below(&self, counts: &[&Tally], allocation: &[u32]) -> Option<usize> {
        self.subsets.iter().zip(allocation).enumerate().position(|(index, (subset, &share))| {
            !subset.is_closed && counts.iter().all(|count| count.of(Some(index)) < share)
        })
    }
}

/// The subset of a StatefulSet's pod, the `rank`-th from 0. The pods of a closed subset go to the first open one that
/// has no cap, so that no other pod moves.
pub fn place_by_rank(rank: u32, subsets: &[Subset]) -> Option<usize> {
    let mut end = 0_u64;
    let home = limits(0, subsets).into_iter().position(|limit| {
        end += u64::from(limit.unwrap_or(u32::MAX));
        u64::from(rank) < end
    })?;
    let spare = || subsets.iter().position(|subset| !subset.is_closed && subset.cap.is_none());
    if subsets[home].is_closed { spare() } else { Some(home) }
}
