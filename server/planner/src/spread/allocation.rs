//! How many pods each subset should hold.

use std::cmp::Reverse;

use super::{Occupancy, Subset};
use crate::{Amount, Round};

/// The most pods that each subset may hold at rest. `None`: unlimited.
///
/// Percentages are rounded up together, not one by one, and the odd pods go to the largest remainders. Otherwise the
/// first subsets would use up the share of the last.
pub fn limits(replicas: u32, subsets: &[Subset]) -> Vec<Option<u32>> {
    let mut limits: Vec<_> = subsets.iter().map(|subset| subset.cap.map(|cap| cap.of(replicas, Round::Down))).collect();
    let mut shares: Vec<_> =
        subsets.iter().enumerate().filter_map(|(index, subset)| Some((index, share_of(subset)?))).collect();
    let remainder = |share: u64| u128::from(share) * u128::from(replicas) % u128::from(whole());
    let odd_pods = shares.iter().map(|&(_, share)| remainder(share)).sum::<u128>().div_ceil(whole().into());
    shares.sort_by_key(|&(_, share)| Reverse(remainder(share)));
    for (&(index, _), _) in shares.iter().zip(0..odd_pods) {
        limits[index] = limits[index].map(|limit| limit.saturating_add(1));
    }
    limits
}

/// The replicas, laid over the subsets in order and up to their limits. Those beyond all limits are left out.
///
/// `occupancy` matters only for closed subsets, which get no more than they hold.
pub fn allocate(replicas: u32, subsets: &[Subset], occupancy: &Occupancy<'_>) -> Vec<u32> {
    let mut left = replicas;
    let allocation = limits(replicas, subsets).into_iter().zip(subsets).enumerate().map(|(index, (limit, subset))| {
        let reach = if subset.is_closed { occupancy.pods_in(Some(index)) } else { u32::MAX };
        let pods = limit.unwrap_or(u32::MAX).min(reach).min(left);
        left -= pods;
        pods
    });
    allocation.collect()
}

pub(super) fn share_of(subset: &Subset) -> Option<u64> {
    if let Some(Amount::Share(share)) = subset.cap { Some(share) } else { None }
}

/// The share that stands for all pods.
pub(super) const fn whole() -> u64 {
    match Amount::ALL {
        Amount::Share(share) => share,
        Amount::Pods(_) => 1,
    }
}
