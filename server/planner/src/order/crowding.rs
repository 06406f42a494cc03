//! Removing pods from crowded nodes and zones first. Pods of every revision count.

use std::collections::BTreeMap;

use super::{Rank, sort};
use crate::rollout::{Pod, Rollout};

/// Scores are compared as integers, to this many parts of one.
const PRECISION: f64 = 1e6;

/// Sorts ranks that are already in order again, by how many neighbours would outlive each pod.
pub(super) fn rerank(rollout: &Rollout<'_>, ranks: &mut [Rank], untouched: &[u32]) {
    let mut outlives_all: Vec<bool> =
        rollout.pods.iter().zip(untouched).map(|(pod, &left)| pod.is_staying() && left > 0).collect();
    for rank in &*ranks {
        outlives_all[rank.index] = false;
    }
    let survivors = || rollout.pods.iter().zip(&outlives_all).filter(|(_, stays)| **stays).map(|(pod, _)| pod);

    // Nodes come first even under a topology: inside a zone, the crowded node gives its pod.
    let (on_node, _) = neighbours(rollout, ranks, survivors(), |pod| Some(pod.node).filter(|node| !node.is_empty()));
    sort_by_scores(rollout, ranks, on_node.into_iter().map(f64::from));
    if rollout.topologies.is_empty() {
        return;
    }
    let mut scores = vec![0.0; ranks.len()];
    for topology in &rollout.topologies {
        let (in_domain, domains) = neighbours(rollout, ranks, survivors(), |pod| topology.domain_of(pod));
        let weight = (2.0 + domains as f64).ln();
        scores.iter_mut().zip(in_domain).for_each(|(score, count)| *score += f64::from(count) * weight);
    }
    sort_by_scores(rollout, ranks, scores.into_iter());
}

/// For each rank, its pod and those of its domain that would outlive it; and the number of occupied domains.
fn neighbours<'p, 'a: 'p>(
    rollout: &'p Rollout<'a>,
    ranks: &[Rank],
    survivors: impl Iterator<Item = &'p Pod<'a>>,
    domain_of: impl Fn(&Pod<'a>) -> Option<&'a str>,
) -> (Vec<u32>, usize) {
    let mut occupants: BTreeMap<&str, u32> = BTreeMap::new();
    let mut enter = |pod: &Pod<'a>| {
        let Some(domain) = domain_of(pod) else { return 0 };
        let count = occupants.entry(domain).or_default();
        *count = count.saturating_add(pod.count);
        *count
    };
    for pod in survivors {
        enter(pod);
    }
    let mut counts: Vec<u32> = ranks.iter().rev().map(|rank| enter(&rollout.pods[rank.index])).collect();
    counts.reverse();
    (counts, occupants.len())
}

fn sort_by_scores(rollout: &Rollout<'_>, ranks: &mut [Rank], scores: impl Iterator<Item = f64>) {
    for (rank, score) in ranks.iter_mut().zip(scores) {
        rank.set_crowding((score * PRECISION) as u64);
    }
    sort(rollout, ranks);
}
