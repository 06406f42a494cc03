//! A Deployment: the rollout algorithm for pods that can only be asked for, by the sizes of their ReplicaSets.
//!
//! A ReplicaSet creates its pods some time after it has grown, and picks for itself those that go when it shrinks.
//! [`Deployment::lower`] allows for both, and [`Deployment::resize`] sums the decision up for each set.

mod resize;
mod step;

use std::cmp::Reverse;

pub use resize::{Awaited, Resize, Resizes};
pub use step::Sizes;

use crate::rollout::{Health, Hold, Limits, Pace, Phase, Pod, Revision, RollingUpdate, Stable, Standing};

#[derive(Clone, Debug)]
pub struct Deployment<'a> {
    /// Its partition is not read: the target says how many pods are to be updated.
    pub limits: Limits,
    /// The strategy `Recreate`: no pod starts while one of another revision is on its way out.
    pub is_recreate: bool,
    /// Kubernetes' own Deployment controller runs too.
    pub is_native: bool,
    pub target: Target,
    /// At most one has [`Revision::Update`], the current set, and at most one [`Revision::Stable`].
    pub sets: Vec<ReplicaSet<'a>>,
}

/// How far the pods are to move towards the template.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target {
    pub updated: u32,
    pub is_paused: bool,
    /// Whether a release holds the Deployment.
    pub is_held: bool,
    /// Updated pods beyond the target go back to the stable revision.
    pub steps_back: bool,
    /// Pods on top of the replicas. `None`: the new pods take the places of old ones.
    pub surplus: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct ReplicaSet<'a> {
    pub name: &'a str,
    pub revision: Revision,
    pub size: u32,
    /// The Deployment's replicas when the set was last sized.
    pub sized_for: Option<u32>,
    /// The pods that its status counts, and the ready ones among them.
    pub reported: u32,
    pub reported_ready: u32,
    /// Its status says that it cannot create pods.
    pub is_refused: bool,
    /// A write to it has just failed.
    pub is_backed_off: bool,
    pub pods: Vec<SetPod<'a>>,
}

#[derive(Clone, Debug)]
pub struct SetPod<'a> {
    pub pod: Pod<'a>,
    /// Its `Ready` condition, which is all that its ReplicaSet goes by.
    pub looks_ready: bool,
    /// It is unavailable, and unlikely to recover by itself.
    pub is_stuck: bool,
}

/// A Deployment as the algorithm sees it. The real pods come first, set by set; then one entry for each set that lacks some.
#[derive(Clone, Debug)]
pub struct Lowered<'a> {
    pub rollout: RollingUpdate<'a>,
    /// For each of the rollout's pods, the position of its set.
    pub set_of: Vec<usize>,
}

impl<'a> Deployment<'a> {
    pub fn lower(&self) -> Lowered<'a> {
        let (mut pods, mut set_of) = (Vec::new(), Vec::new());
        for (index, set) in self.sets.iter().enumerate() {
            pods.extend(set.pods_with_any_victim());
            set_of.resize(pods.len(), index);
        }
        for (index, set) in self.sets.iter().enumerate() {
            pods.extend(set.unseen_pods());
            set_of.resize(pods.len(), index);
        }
        let replicas = self.limits.replicas;
        let is_saturated = updated_where(&pods, |pod| pod.health == Health::Available) >= replicas;
        let mut rollout = RollingUpdate {
            limits: Limits { partition: replicas.saturating_sub(self.target.updated), ..self.limits },
            pace: if self.target.is_paused && !is_saturated { Pace::Paused } else { Pace::Rolling },
            stable: self.position(Revision::Stable).map(|_| Stable { rolls_back: self.target.steps_back, floor: 0 }),
            pods,
            ..RollingUpdate::default()
        };
        if let Some(stable) = self.position(Revision::Stable).map(|at| &self.sets[at]).filter(|set| !set.is_broken()) {
            self.favour_stable(stable, &mut rollout);
        }
        Lowered { rollout, set_of }
    }

    fn position(&self, revision: Revision) -> Option<usize> {
        self.sets.iter().position(|set| set.revision == revision)
    }

    fn real_pods(&self) -> impl Iterator<Item = &SetPod<'a>> {
        self.sets.iter().flat_map(|set| &set.pods)
    }

    /// Keeps a working stable revision from being traded for an abandoned or an unproven one.
    fn favour_stable(&self, stable: &ReplicaSet<'_>, rollout: &mut RollingUpdate<'_>) {
        let Limits { replicas, partition, max_unavailable, .. } = rollout.limits;
        // A revision without a working pod may not start at all, and would be tried again and again.
        if self.target.is_held && !self.target.is_paused && partition > 0 && stable.has_working_pod() {
            let abandoned = rollout.pods.iter_mut().filter(|pod| pod.revision == Revision::Other && pod.is_staying());
            abandoned.for_each(|pod| pod.standing = Standing::Marked);
        }
        if updated_where(&rollout.pods, |pod| pod.health != Health::Available) == 0 || stable.size > replicas {
            return;
        }
        if stable.size > 0 && stable.sized_for.is_some_and(|earlier| earlier < replicas) {
            let serving = updated_where(&rollout.pods, |pod| pod.health == Health::Available);
            let floor = replicas.saturating_sub(max_unavailable).saturating_sub(serving);
            rollout.stable = Some(Stable { rolls_back: self.target.steps_back, floor });
        }
        // Without a floor, an old pod that is starting protects nothing.
        let are_stuck = self.real_pods().map(|pod| pod.is_stuck).chain(std::iter::repeat(stable.is_refused));
        for (pod, is_stuck) in rollout.pods.iter_mut().zip(are_stuck).filter(|_| max_unavailable < replicas) {
            if pod.revision == Revision::Stable && pod.health != Health::Available && !is_stuck {
                pod.hold = Hold::ForNow;
            }
        }
    }
}

impl<'a> ReplicaSet<'a> {
    fn live(&self) -> impl Iterator<Item = &SetPod<'a>> {
        self.pods.iter().filter(|it| it.pod.is_live())
    }

    fn has_working_pod(&self) -> bool {
        self.live().any(|it| it.pod.ready_since.is_some())
    }

    fn is_broken(&self) -> bool {
        self.live().any(|it| it.is_stuck) && !self.has_working_pod()
    }

    /// A ReplicaSet deletes its unready pods first, and then any. So the available ones are taken to be next, both for
    /// the pods that it is about to delete and for a further shrink.
    fn pods_with_any_victim(&self) -> Vec<Pod<'a>> {
        let mut pods: Vec<Pod<'a>> =
            self.pods.iter().map(|it| Pod { revision: self.revision, ..it.pod.clone() }).collect();
        let mut live: Vec<usize> = (0..pods.len()).filter(|&at| pods[at].is_live()).collect();
        let surplus = live.len().saturating_sub(self.size as usize);
        if surplus > 0 {
            live.sort_by_key(|&at| (self.pods[at].looks_ready, Reverse(pods[at].health), pods[at].deletion_cost));
        }
        let (doomed, staying) = live.split_at(surplus);
        doomed.iter().for_each(|&at| pods[at].standing = Standing::Terminating);
        let has_available = staying.iter().any(|&at| pods[at].health == Health::Available);
        for &at in staying {
            let is_uncertain = has_available && self.pods[at].looks_ready && pods[at].health != Health::Available;
            pods[at].hold = if self.is_backed_off || is_uncertain { Hold::ForNow } else { Hold::None };
        }
        pods
    }

    /// One entry for the pods that the set has been asked for, and that are not in view.
    fn unseen_pods(&self) -> Option<Pod<'a>> {
        let live = u32::try_from(self.live().count()).unwrap_or(u32::MAX);
        let count = self.size.checked_sub(live).filter(|&count| count > 0)?;
        // Pods that the set reports as ready and the view lacks may well be serving.
        let hold = if self.is_backed_off || self.reported_ready > live { Hold::ForNow } else { Hold::None };
        Some(Pod { count, hold, phase: Phase::Pending, ..Pod::new(self.name, self.revision, Health::Down) })
    }
}

fn updated_where(pods: &[Pod<'_>], wanted: impl Fn(&Pod<'_>) -> bool) -> u32 {
    let pods = pods.iter().filter(|pod| pod.is_updated() && pod.is_staying() && wanted(pod));
    pods.fold(0, |sum, pod| sum.saturating_add(pod.count))
}
