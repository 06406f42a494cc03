//! How full each subset is, so that removals leave no vacancy that no creation will fill.

use super::{Layout, Pod};

#[derive(Debug)]
pub(super) struct Fill {
    /// Pods beyond each subset's allocation, negative for a vacancy. The last entry is for pods in no subset.
    surplus: Vec<i64>,
    /// Of each subset, the old and the updated pods that can still be moved. A rollback moves the updated ones.
    movable: Vec<[i64; 2]>,
    overfill: i64,
}

impl Fill {
    pub fn new(layout: &Layout, replicas: u32, pods: &[Pod<'_>]) -> Self {
        let mut surplus: Vec<i64> = layout.allocation.iter().map(|&pods| -i64::from(pods)).collect();
        surplus.push(-(i64::from(replicas) + surplus.iter().sum::<i64>()).max(0));
        let mut fill = Self { movable: vec![[0, 0]; surplus.len()], surplus, overfill: 0 };
        for pod in pods.iter().filter(|pod| pod.is_staying()) {
            let subset = fill.subset_of(pod);
            fill.surplus[subset] += i64::from(pod.count);
            fill.movable[subset][usize::from(pod.is_updated())] +=
                if pod.is_movable() { i64::from(pod.count) } else { 0 };
        }
        fill.overfill = fill.surplus.iter().map(|surplus| surplus.max(&0)).sum();
        fill
    }

    fn subset_of(&self, pod: &Pod<'_>) -> usize {
        pod.subset.unwrap_or(usize::MAX).min(self.surplus.len() - 1)
    }

    /// Whether all of the `remaining` removals are needed to drain overfull subsets.
    pub fn is_tight(&self, remaining: u32) -> bool {
        i64::from(remaining) <= self.overfill
    }

    pub fn is_overfull(&self, pod: &Pod<'_>) -> bool {
        self.surplus[self.subset_of(pod)] > 0
    }

    /// Whether updating this pod in place would leave its subset too few outdated pods to drain its overfill.
    pub fn needs_deleted(&self, pod: &Pod<'_>) -> bool {
        let subset = self.subset_of(pod);
        self.movable[subset][usize::from(pod.is_updated())] <= self.surplus[subset]
    }

    pub fn note_update(&mut self, pod: &Pod<'_>, count: u32) {
        let subset = self.subset_of(pod);
        self.movable[subset][usize::from(pod.is_updated())] -= if pod.is_movable() { i64::from(count) } else { 0 };
    }

    pub fn note_deletion(&mut self, pod: &Pod<'_>, count: u32) {
        self.note_update(pod, count);
        let subset = self.subset_of(pod);
        self.overfill -= self.surplus[subset].clamp(0, count.into());
        self.surplus[subset] -= i64::from(count);
    }
}
