//! Removing pods from crowded nodes and zones first. Pods of every revision count.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{Rank, Ranking};
use crate::pod::Pod;

/// Scores are compared as integers, to this many parts of one.
const PRECISION: f64 = 1e6;

/// The value of one node label, by node name.
#[derive(Clone, Debug, Default)]
pub struct Topology<'a> {
    pub key: String,
    pub domains: BTreeMap<&'a str, &'a str>,
}

impl<'a> Topology<'a> {
    pub fn domain_of(&self, pod: &Pod<'_>) -> Option<&'a str> {
        self.domains.get(pod.node).copied()
    }
}

/// Sorts ranks that are already in order again, by how many neighbours would outlive each pod.
pub(super) fn rerank(ranking: &Ranking<'_>, ranks: &mut [Rank<'_>]) {
    let mut outlives_all: Vec<bool> =
        ranking.pods.iter().zip(ranking.untouched).map(|(pod, &left)| pod.is_staying() && left > 0).collect();
    for rank in &*ranks {
        outlives_all[rank.index] = false;
    }
    let survivors = || (0..outlives_all.len()).filter(|&index| outlives_all[index]);

    // Nodes come first even under a topology: inside a zone, the crowded node gives its pod.
    let (on_node, _) =
        neighbours(ranking.pods, ranks, survivors(), |pod| Some(pod.node).filter(|node| !node.is_empty()));
    sort_by_scores(ranks, on_node.into_iter().map(f64::from));
    if ranking.topologies.is_empty() {
        return;
    }
    let mut scores = vec![0.0; ranks.len()];
    for topology in ranking.topologies {
        let (in_domain, domains) = neighbours(ranking.pods, ranks, survivors(), |pod| topology.domain_of(pod));
        let weight = (2.0 + domains as f64).ln();
        scores.iter_mut().zip(in_domain).for_each(|(score, count)| *score += f64::from(count) * weight);
    }
    sort_by_scores(ranks, scores.into_iter());
}

/// For each rank, its pod and those of its domain that would outlive it; and the number of occupied domains.
fn neighbours<'p>(
    pods: &'p [Pod<'p>],
    ranks: &[Rank<'_>],
    survivors: impl Iterator<Item = usize>,
    domain_of: impl Fn(&Pod<'p>) -> Option<&'p str>,
) -> (Vec<u32>, usize) {
    let mut occupants: BTreeMap<&str, u32> = BTreeMap::new();
    let mut enter = |index: usize| {
        let pod = &pods[index];
        let Some(domain) = domain_of(pod) else { return 0 };
        let count = occupants.entry(domain).or_default();
        *count = count.saturating_add(pod.count);
        *count
    };
    for index in survivors {
        enter(index);
    }
    let mut counts: Vec<u32> = ranks.iter().rev().map(|rank| enter(rank.index)).collect();
    counts.reverse();
    (counts, occupants.len())
}

fn sort_by_scores(ranks: &mut [Rank<'_>], scores: impl Iterator<Item = f64>) {
    for (rank, score) in ranks.iter_mut().zip(scores) {
        rank.crowding = Reverse((score * PRECISION) as u64);
    }
    ranks.sort_unstable();
}
