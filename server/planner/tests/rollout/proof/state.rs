//! A rollout as a few numbers, and all that can happen to it. Pods of one revision and health are interchangeable, so
//! only their count is kept. A deleted pod is gone at once.

use podplan_planner::rollout::{Action, Decision, Health, Limits, Method, Pace, Pod, Revision, RollingUpdate, Stable};

use crate::model::name;

const REVISIONS: [Revision; 3] = [Revision::Update, Revision::Stable, Revision::Other];
const HEALTHS: [Health; 3] = [Health::Down, Health::Ready, Health::Available];

/// The part of a spec that no edit changes.
#[derive(Clone, Copy, Debug)]
pub struct Strategy {
    pub max_surge: u8,
    pub max_unavailable: u8,
    pub method: Method,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    pub replicas: u8,
    pub partition: u8,
    pub is_paused: bool,
    pub rolls_back: bool,
    pub has_stable: bool,
    /// By revision (update, stable, other), then by health (down, ready, available).
    pub pods: [[u8; 3]; 3],
}

impl State {
    /// A healthy workload whose template has just changed.
    pub fn start(replicas: u8, partition: u8) -> Self {
        let pods = [[0; 3], [0, 0, replicas], [0; 3]];
        Self { replicas, partition, has_stable: true, pods, ..Self::default() }
    }

    pub fn of_revision(self, revision: Revision) -> u8 {
        self.pods[revision as usize].iter().sum()
    }

    pub fn of_health(self, health: Health) -> u8 {
        self.pods.iter().map(|healths| healths[health as usize]).sum()
    }

    fn kinds(self) -> impl Iterator<Item = (Revision, Health, u8)> {
        let kinds = REVISIONS.into_iter().flat_map(|revision| HEALTHS.map(|health| (revision, health)));
        kinds
            .map(move |(revision, health)| (revision, health, self.pods[revision as usize][health as usize]))
            .filter(|kind| kind.2 > 0)
    }

    fn with(mut self, revision: Revision, health: Health) -> Self {
        self.pods[revision as usize][health as usize] += 1;
        self
    }

    fn without(mut self, revision: Revision, health: Health) -> Self {
        self.pods[revision as usize][health as usize] -= 1;
        self
    }

    pub fn rollout(self, strategy: Strategy) -> RollingUpdate<'static> {
        let mut pods = Vec::with_capacity(self.kinds().map(|kind| usize::from(kind.2)).sum());
        for (revision, health, count) in self.kinds() {
            for _ in 0..count {
                pods.push(Pod { method: strategy.method, ..Pod::new(name(pods.len()), revision, health) });
            }
        }
        RollingUpdate {
            limits: Limits {
                replicas: self.replicas.into(),
                partition: self.partition.into(),
                max_surge: strategy.max_surge.into(),
                max_unavailable: strategy.max_unavailable.into(),
            },
            pace: if self.is_paused { Pace::Paused } else { Pace::Rolling },
            stable: self.has_stable.then_some(Stable { rolls_back: self.rolls_back, floor: 0 }),
            pods,
            ..RollingUpdate::default()
        }
    }

    /// The state after each operation: wherever a controller may stop.
    pub fn after_each_operation(mut self, rollout: &RollingUpdate<'_>, decision: &Decision) -> Vec<Self> {
        let mut states = Vec::new();
        for step in &decision.steps {
            let pod = &rollout.pods[step.pod];
            self = self.without(pod.revision, pod.health);
            if let Action::UpdateInPlace(revision) = step.action {
                self = self.with(revision, Health::Down);
            }
            states.push(self);
        }
        for creation in decision.creations.iter().flat_map(|run| (0..run.count).map(move |_| run)) {
            self = self.with(creation.revision, Health::Down);
            states.push(self);
        }
        states
    }

    /// Any one pod turns ready, or available.
    pub fn after_time(self) -> impl Iterator<Item = Self> {
        self.kinds().filter_map(move |(revision, health, _)| {
            Some(self.without(revision, health).with(revision, *HEALTHS.get(health as usize + 1)?))
        })
    }

    pub fn after_a_loss(self) -> impl Iterator<Item = Self> {
        self.kinds().map(move |(revision, health, _)| self.without(revision, health))
    }

    /// A new template, the stable one again, a pause or its end, any replicas, or any partition.
    pub fn after_an_edit(self, most_replicas: u8) -> Vec<Self> {
        let [update, stable, other] = self.pods;
        let superseded = [0, 1, 2].map(|health| update[health] + other[health]);
        let mut states = vec![Self { is_paused: !self.is_paused, ..self }];
        if self.has_stable {
            states.push(Self { pods: [[0; 3], stable, superseded], ..self });
            states.push(Self { pods: [stable, [0; 3], superseded], has_stable: false, rolls_back: false, ..self });
        } else {
            states.push(Self { pods: [[0; 3], update, other], has_stable: true, ..self });
        }
        for replicas in 0..=most_replicas {
            states.push(Self { replicas, partition: self.partition.min(replicas), ..self });
        }
        for partition in 0..=self.replicas {
            states.push(Self { partition, rolls_back: false, ..self });
            if partition > self.partition && self.has_stable {
                states.push(Self { partition, rolls_back: true, ..self });
            }
        }
        states
    }
}
