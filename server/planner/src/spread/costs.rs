//! Which pods go first, for workloads that choose by deletion cost.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{
    Subset,
    allocation::{share_of, whole},
};
use crate::pod::{Hold, Pod};

const STEP: i64 = 100;
/// Graded costs count down from here, far above the plain ones.
const TOP_GRADE: i64 = 2_000_000_000;
/// What one more replica takes off a graded cost.
const GRADE_STEP: u128 = 1_000;

/// Pods with [`Hold::LeftAlone`] have a cost that somebody else chose, which stays.
#[derive(Clone, Copy, Debug)]
pub struct Costs<'r> {
    pub subsets: &'r [Subset],
    pub allocation: &'r [u32],
    /// The workload chooses by cost alone, and scales in before costs can be changed. Under percentages its pods then
    /// get costs that interleave the subsets, so that any number of removals keeps the shares.
    pub is_sole_guide: bool,
}

impl Costs<'_> {
    /// One cost for each pod. Pods that are not staying keep theirs.
    pub fn of(&self, pods: &[Pod<'_>]) -> Vec<i32> {
        let mut costs: Vec<i32> = pods.iter().map(|pod| pod.deletion_cost).collect();
        let count = self.subsets.len();
        let is_graded = self.is_sole_guide && self.subsets.iter().any(|subset| share_of(subset).is_some());
        for (subset, members) in by_subset(count, pods).iter().enumerate() {
            let share = self.allocation.get(subset).map_or(0, |&share| share as usize);
            let (surplus, kept) = members.split_at(members.len().saturating_sub(share));
            // Outdated pods leave the first subset first, because that is where a surge goes.
            let position =
                |pod: &Pod<'_>| if pod.is_updated() || subset == count { subset } else { count - 1 - subset };
            let is_ours = |index: &usize| pods[*index].hold != Hold::LeftAlone;
            for index in surplus.iter().copied().filter(is_ours) {
                costs[index] = -steps(position(&pods[index]) + 1);
            }
            for index in kept.iter().copied().filter(is_ours) {
                costs[index] = steps(count - position(&pods[index]));
            }
            if is_graded && !kept.is_empty() {
                let updated = kept.iter().rev().copied().filter(|index| is_ours(index) && pods[*index].is_updated());
                self.grade(subset, &updated.collect::<Vec<_>>(), pods, &mut costs);
            }
        }
        costs
    }

    /// Gives the subset's `k`-th pod a cost by the number of replicas at which it is due. A pod that already has one
    /// of the costs keeps it, so that replacing a pod changes no other.
    fn grade(&self, subset: usize, members: &[usize], pods: &[Pod<'_>], costs: &mut [i32]) {
        let rest = || whole().saturating_sub(self.subsets.iter().filter_map(share_of).fold(0, u64::saturating_add));
        let share = u128::from(share_of(&self.subsets[subset]).unwrap_or_else(rest).max(1));
        let grade = |k: usize| {
            let due = (2 * k as u128 + 1) * u128::from(whole()) * GRADE_STEP / (2 * share) + subset as u128;
            narrow(TOP_GRADE - i64::try_from(due).unwrap_or(TOP_GRADE).min(TOP_GRADE / 2))
        };
        let mut free: BTreeSet<i32> = (0..members.len()).map(grade).collect();
        let mut ungraded = Vec::new();
        for &index in members {
            let cost = pods[index].deletion_cost;
            if free.remove(&cost) {
                costs[index] = cost;
            } else {
                ungraded.push(index);
            }
        }
        for index in ungraded {
            costs[index] = free.pop_last().unwrap_or(narrow(TOP_GRADE / 2));
        }
    }
}

/// The pods whose replacement would mend the layout: as many from beyond the allocation as there are vacancies that no
/// missing pod will fill. Pods in no subset come first.
pub fn misplaced(replicas: u32, allocation: &[u32], pods: &[Pod<'_>], may_move: impl Fn(usize) -> bool) -> Vec<usize> {
    let members = by_subset(allocation.len(), pods);
    let overflow = allocation.iter().fold(replicas, |left, &share| left.saturating_sub(share));
    let shares: Vec<usize> = allocation.iter().chain([&overflow]).map(|&share| share as usize).collect();
    // Only subsets have vacancies. A pod that is admitted to none may land on a subset's node, and be adopted again.
    let vacancy = |(&share, pods): (&u32, &Vec<usize>)| (share as usize).saturating_sub(pods.len());
    let vacancies: usize = allocation.iter().zip(&members).map(vacancy).sum();
    let missing = (replicas as usize).saturating_sub(members.iter().map(Vec::len).sum());
    let surplus = shares.iter().zip(&members).rev().flat_map(|(&share, pods)| {
        pods.iter().copied().filter(|&index| may_move(index)).take(pods.len().saturating_sub(share))
    });
    surplus.take(vacancies.saturating_sub(missing)).collect()
}

/// The staying pods of each subset, and then those of none, each with the most dispensable first.
fn by_subset(count: usize, pods: &[Pod<'_>]) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); count + 1];
    for (index, pod) in pods.iter().enumerate().filter(|(_, pod)| pod.is_staying()) {
        members[pod.subset.unwrap_or(count).min(count)].push(index);
    }
    for subset in &mut members {
        subset.sort_by_cached_key(|&index| {
            let pod = &pods[index];
            let is_protected = pod.hold == Hold::LeftAlone && pod.deletion_cost >= 0;
            let health = (!pod.node.is_empty(), pod.phase, pod.ready_since.is_some());
            let age = (Reverse(pod.ready_since), Reverse(pod.restarts), Reverse(pod.created_at));
            (pod.is_updated(), is_protected, health, pod.deletion_cost, age, pod.name)
        });
    }
    members
}

fn steps(count: usize) -> i32 {
    narrow(i64::try_from(count).unwrap_or(i64::MAX).saturating_mul(STEP))
}

fn narrow(cost: i64) -> i32 {
    i32::try_from(cost).unwrap_or(i32::MAX)
}
