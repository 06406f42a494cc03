//! From a decision about pods to the sizes of ReplicaSets.

use super::{Deployment, Lowered, ReplicaSet};
use crate::{
    Code, Reason,
    rollout::{Decision, Revision},
};

/// A change of one set's size.
#[derive(Clone, Debug)]
pub struct Resize {
    pub pods: u32,
    pub reason: Reason,
}

/// Apply them in this order: the seed, the shrinks, the stable set's growth, the current set's.
#[derive(Debug, Default)]
pub struct Resizes {
    /// A growth of the current set that must precede the shrinks. It takes the place of `current_growth`.
    pub seed: Option<Resize>,
    /// For each set, in their order.
    pub shrinks: Vec<Option<Resize>>,
    pub stable_growth: Option<(usize, Resize)>,
    pub current_growth: Option<Resize>,
    /// The pods that must be the ones to go, where that matters, by their position among the rollout's.
    pub victims: Vec<usize>,
    /// Room under the ceiling before any set shrinks; negative above it.
    pub room: i64,
    /// Whether the current set may be created, or become the latest revision.
    pub may_begin: bool,
    /// The stable set, while the current one has pods that are to go back to it.
    pub going_back: Option<usize>,
    /// Pods that are wanted, and have no room until sets have really shrunk.
    pub deferred: u32,
    pub awaited: Option<Awaited>,
}

/// What the strategy `Recreate` waits for.
#[derive(Debug)]
pub struct Awaited {
    pub sets: Vec<usize>,
    /// Only their terminating pods, since the others are to stay.
    pub only_terminating: bool,
}

impl Resizes {
    pub fn is_empty(&self) -> bool {
        self.shrinks.iter().all(Option::is_none) && self.stable_growth.is_none() && self.current_growth.is_none()
    }

    fn lost_by(&self, set: usize) -> u32 {
        self.shrinks[set].as_ref().map_or(0, |shrink| shrink.pods)
    }
}

fn add(resize: &mut Option<Resize>, pods: u32, reason: impl FnOnce() -> Reason) {
    let resize = resize.get_or_insert_with(|| Resize { pods: 0, reason: reason() });
    resize.pods = resize.pods.saturating_add(pods);
}

impl Deployment<'_> {
    /// `decision` is that of `lowered`.
    pub fn resize(&self, lowered: &Lowered<'_>, decision: &Decision) -> Resizes {
        let mut resizes = self.sum_up(lowered, decision);
        if self.target.is_paused && self.position(Revision::Update).is_none() {
            resizes.current_growth = None;
        }
        if self.is_recreate {
            self.await_old_pods(&mut resizes);
        }
        if self.is_native || lowered.rollout.pods.iter().any(|pod| !pod.budgets.is_empty()) {
            self.await_room(lowered, &mut resizes);
        }
        if self.is_native {
            resizes.seed = self.seed(&resizes);
        }
        resizes
    }

    fn updated(&self) -> u32 {
        self.position(Revision::Update).map_or(0, |current| self.sets[current].size)
    }

    fn old_sets(&self) -> impl Iterator<Item = (usize, &ReplicaSet<'_>)> {
        self.sets.iter().enumerate().filter(|(_, set)| set.revision != Revision::Update)
    }

    fn sum_up(&self, Lowered { rollout, set_of }: &Lowered<'_>, decision: &Decision) -> Resizes {
        let (counts, stable) = (decision.counts, self.position(Revision::Stable));
        let terminating = if rollout.counts_terminating { counts.terminating } else { 0 };
        let mut resizes = Resizes {
            shrinks: vec![None; self.sets.len()],
            room: i64::from(counts.ceiling) - i64::from(counts.live) - i64::from(terminating),
            may_begin: !self.target.is_paused,
            going_back: stable.filter(|_| self.target.steps_back && self.updated() > self.target.updated),
            ..Resizes::default()
        };
        // The pods that cost availability explain a shrink best.
        for step in decision.steps.iter().rev() {
            add(&mut resizes.shrinks[set_of[step.pod]], step.count, || match step.code {
                Code::MarkedForDeletion => Reason::new(Code::Outdated, "a later revision has taken its release over"),
                _ => decision.reason_for_step(step),
            });
            if rollout.one_domain_at_a_time.is_some() && !step.is_free {
                resizes.victims.push(step.pod);
            }
        }
        let mut stable_growth = None;
        for creation in &decision.creations {
            let is_updated = creation.revision == Revision::Update;
            let growth = if is_updated { &mut resizes.current_growth } else { &mut stable_growth };
            add(growth, creation.count, || decision.reason_for_creation(creation));
        }
        resizes.stable_growth = stable.zip(stable_growth);
        resizes
    }

    fn await_old_pods(&self, resizes: &mut Resizes) {
        let (target, current) = (self.target, self.position(Revision::Update));
        for (index, set) in self.old_sets().filter(|(_, set)| set.size > 0 && !target.is_paused) {
            if let Some(shrink) = resizes.shrinks[index].as_mut().filter(|shrink| shrink.pods == set.size) {
                shrink.reason = Reason::new(Code::Outdated, "the strategy Recreate removes the old pods first");
            }
        }
        // A step or a pause keeps some old pods on purpose. Otherwise they are all to go.
        let keeps_old = target.is_paused || target.updated < self.limits.replicas;
        let is_leaving = |&index: &usize| {
            let set = &self.sets[index];
            let must_empty = !keeps_old && Some(index) != current && set.size > 0;
            let has_surplus = set.pods.len() > set.size as usize || set.reported > set.size;
            must_empty || has_surplus || resizes.shrinks[index].is_some() || set.pods.iter().any(|it| !it.pod.is_live())
        };
        let mut leaving: Vec<usize> = (0..self.sets.len()).filter(is_leaving).collect();
        let is_blocked = |growing: Option<usize>| leaving.iter().any(|&index| Some(index) != growing);
        let stable_waits = resizes.stable_growth.take_if(|(index, _)| !keeps_old || is_blocked(Some(*index))).is_some();
        let current_waits = is_blocked(current) && (resizes.current_growth.take().is_some() || !keeps_old);
        resizes.may_begin &= !current_waits || target.is_held;
        if stable_waits || current_waits {
            leaving.retain(|&index| stable_waits || Some(index) != current);
            resizes.awaited = Some(Awaited { sets: leaving, only_terminating: keeps_old });
        }
    }

    /// Kubernetes works on several ReplicaSets at once, so a growth could overtake the shrink that makes its room.
    /// And a disruption budget may refuse the shrink. There, sets grow only into room that deleted pods have left.
    fn await_room(&self, Lowered { rollout, .. }: &Lowered<'_>, resizes: &mut Resizes) {
        if !rollout.counts_terminating {
            let pods = self.real_pods().zip(&rollout.pods);
            resizes.room -=
                pods.map(|(real, lowered)| i64::from(real.pod.is_live() && !lowered.is_live())).sum::<i64>();
        }
        let mut room = u32::try_from(resizes.room.max(0)).unwrap_or(u32::MAX);
        for growth in resizes.stable_growth.iter_mut().map(|(_, growth)| growth).chain(&mut resizes.current_growth) {
            resizes.deferred = resizes.deferred.saturating_add(growth.pods.saturating_sub(room));
            growth.pods = growth.pods.min(room);
            room -= growth.pods;
        }
        resizes.stable_growth.take_if(|(_, growth)| growth.pods == 0);
        resizes.current_growth.take_if(|growth| growth.pods == 0);
    }

    /// Kubernetes' controller sets a lone active set to the replicas, paused or not. Where the shrinks would leave an
    /// old one alone, or none at all, the current set must be there before them.
    fn seed(&self, resizes: &Resizes) -> Option<Resize> {
        let left = self.old_sets().map(|(at, set)| set.size.saturating_sub(resizes.lost_by(at)));
        let left: Vec<u32> = left.filter(|&pods| pods > 0).collect();
        let shrinks = resizes.shrinks.iter().any(Option::is_some);
        if self.updated() > 0 || !shrinks || !resizes.may_begin || resizes.stable_growth.is_some() {
            return None;
        }
        let least = match left[..] {
            [] if self.position(Revision::Update).is_none() => 0,
            [lone] if lone < self.limits.replicas => 1,
            _ => return None,
        };
        let growth = resizes.current_growth.as_ref().map_or(0, |growth| growth.pods);
        let pods = u32::try_from(resizes.room.max(0)).unwrap_or(u32::MAX).min(growth).max(least);
        let why = "it goes first, or Kubernetes' controller would fill the old ReplicaSet again";
        Some(Resize { pods, reason: Reason::new(Code::Surge, why) })
    }
}
