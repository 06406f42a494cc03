//! Sharing replicas out among subsets that each have a workload of their own, and moving them without an outage.

use std::cmp::Reverse;

use crate::{Amount, Round};

/// What is asked of one subset, and how it stands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Share<'a> {
    pub name: &'a str,
    pub exact: Option<Amount>,
    pub min: Option<Amount>,
    pub max: Option<Amount>,
    /// Its replicas now.
    pub size: u32,
    /// Those of them that have a node, or may yet get one.
    pub placed: u32,
    /// It has lately had a pod that found no node.
    pub is_closed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Fixed,
    /// Pods that find no node move to another subset, and stay there.
    Adaptive,
    /// They stay, and another subset has stand-ins until they run.
    Reserving,
}

/// The size of each subset. They total `replicas`, but for stand-ins, and for those that no subset may take.
pub fn share_out(replicas: u32, shares: &[Share<'_>], strategy: Strategy) -> Vec<u32> {
    if strategy == Strategy::Fixed && shares.iter().all(|share| share.min.is_none() && share.max.is_none()) {
        return exactly(replicas, shares);
    }
    let min = |share: &Share<'_>| share.min.map_or(0, |min| min.of(replicas, Round::Nearest));
    let max = |share: &Share<'_>| share.max.map_or(u32::MAX, |max| max.of(replicas, Round::Nearest)).max(min(share));
    let mut filling = Filling {
        shares,
        sizes: vec![0; shares.len()],
        left: replicas,
        has_stand_ins: strategy == Strategy::Reserving,
    };
    filling.raise(min);
    if strategy == Strategy::Adaptive {
        filling.raise(|share| share.placed.min(max(share)));
    }
    filling.raise(|share| match (share.is_closed, strategy) {
        (true, Strategy::Adaptive) => 0,
        (true, Strategy::Reserving) => share.size.min(max(share)),
        _ => max(share),
    });
    // With no room anywhere, pods wait where they are, for an autoscaler to see.
    filling.has_stand_ins = false;
    filling.left = replicas.saturating_sub(filling.sizes.iter().fold(0, |sum, &size| size.saturating_add(sum)));
    filling.raise(|share| share.size.min(max(share)));
    filling.raise(max);
    filling.sizes
}

struct Filling<'f> {
    shares: &'f [Share<'f>],
    sizes: Vec<u32>,
    left: u32,
    /// Whether a closed subset's pods count only as far as they are placed.
    has_stand_ins: bool,
}

impl Filling<'_> {
    /// Brings the subsets up to their `goal` in turn, while replicas last.
    fn raise(&mut self, goal: impl Fn(&Share<'_>) -> u32) {
        for (share, size) in self.shares.iter().zip(&mut self.sizes) {
            let counted = |size: u32| if self.has_stand_ins && share.is_closed { size.min(share.placed) } else { size };
            let raised = *size + goal(share).saturating_sub(*size).min(self.left);
            self.left -= counted(raised) - counted(*size);
            *size = raised;
        }
    }
}

fn exactly(replicas: u32, shares: &[Share<'_>]) -> Vec<u32> {
    let rounded = |share: &Share<'_>, round| share.exact.map_or(0, |exact| exact.of(replicas, round));
    let mut sizes: Vec<u32> = shares.iter().map(|share| rounded(share, Round::Nearest)).collect();
    let mut unset: Vec<usize> = (0..shares.len()).filter(|&index| shares[index].exact.is_none()).collect();
    let mut excess = sizes.iter().map(|&size| i64::from(size)).sum::<i64>() - i64::from(replicas);
    // Percentages that are rounded one by one need not add up. The last give a pod back, or the first take one.
    for (size, share) in sizes.iter_mut().zip(shares).rev() {
        let spare = i64::from(*size - rounded(share, Round::Down)).min(excess.max(0));
        (*size, excess) = (*size - u32::from(spare > 0), excess - spare);
    }
    for (size, share) in sizes.iter_mut().zip(shares).filter(|_| unset.is_empty()) {
        let room = i64::from(rounded(share, Round::Up) - *size).min((-excess).max(0));
        (*size, excess) = (*size + u32::from(room > 0), excess + room);
    }
    let mut left = replicas;
    for size in &mut sizes {
        *size = left.min(*size);
        left -= *size;
    }
    unset.sort_by_key(|&index| Reverse((shares[index].size, shares[index].name)));
    let count = u32::try_from(unset.len()).unwrap_or(u32::MAX);
    for (&index, rank) in unset.iter().zip(0..) {
        sizes[index] = left / count + u32::from(rank < left % count);
    }
    sizes
}

/// A workload on its way to another size.
#[derive(Clone, Debug, Default)]
pub struct Move {
    pub size: u32,
    pub target: u32,
    /// In rising order, the sizes below which it would lose an available pod: that pod goes unless the size is above.
    pub available: Vec<u32>,
    /// No subset needs it any more, so it hands over to those that do.
    pub is_retiring: bool,
}

/// The sizes for now. Growing is free, and so is removing a pod that is not available. Any other pod goes only while
/// `replicas - max_unavailable` stay available, or in a hand-over all of the replicas.
pub fn pace(moves: &[Move], replicas: u32, max_unavailable: u32) -> Vec<u32> {
    let serving = |step: &Move| step.available.partition_point(|&place| place < step.size);
    let mut available: usize = moves.iter().map(serving).sum();
    let next = |step: &Move| {
        let floor =
            if step.is_retiring { replicas } else { replicas.saturating_sub(max_unavailable).max(replicas.min(1)) };
        for &place in step.available[..serving(step)].iter().rev().take_while(|&&place| place >= step.target) {
            if available <= floor as usize {
                return place + 1;
            }
            available -= 1;
        }
        step.target
    };
    moves.iter().map(next).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fixed_shares_add_up_and_are_each_within_one_pod() {
        for (replicas, first, second) in
            (0..40).flat_map(|all| (0..=100).step_by(5).map(move |it| (all, it, (100 - it) / 3)))
        {
            let percents = [first, second, 100 - first - second].map(Amount::percent);
            let sizes =
                share_out(replicas, &percents.map(|it| Share { exact: Some(it), ..Share::default() }), Strategy::Fixed);
            assert_eq!(sizes.iter().sum::<u32>(), replicas);
            let is_near = |(size, share): (&u32, Amount)| {
                (share.of(replicas, Round::Down)..=share.of(replicas, Round::Up)).contains(size)
            };
            assert!(sizes.iter().zip(percents).all(is_near), "{replicas} as {percents:?}: {sizes:?}");
        }
    }

    #[test]
    fn a_move_gives_up_only_the_pods_that_the_floor_can_spare() {
        let step = |size, target, available, is_retiring| Move {
            size,
            target,
            available: (0..available).collect(),
            is_retiring,
        };
        assert_eq!(pace(&[step(4, 0, 4, false), step(0, 4, 0, false)], 4, 1), [3, 4]);
        assert_eq!(pace(&[step(4, 0, 4, true), step(4, 4, 1, false)], 4, 1), [3, 4]);
        assert_eq!(pace(&[step(4, 0, 2, true), step(4, 4, 0, false)], 4, 1), [2, 4]);
    }
}
