//! A Deployment under a release, with ReplicaSets that act late and delete whichever ready pod they like.

use podplan_planner::{
    Time,
    replica_sets::{Deployment, ReplicaSet, Resizes, SetPod, Target},
    rollout::{Health, Limits, Pod, Revision, Standing},
};

use super::{Findings, reach};
use crate::model::name;

const REVISIONS: [Revision; 3] = [Revision::Other, Revision::Stable, Revision::Update];
const CURRENT: usize = 2;
/// The places of a set's counts.
const HEALTHS: [Health; 3] = [Health::Down, Health::Ready, Health::Available];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Set {
    size: u32,
    pods: [u32; 3],
    terminating: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct State {
    replicas: u32,
    max_surge: u32,
    max_unavailable: u32,
    is_recreate: bool,
    /// The updated pods that the step allows.
    step: u32,
    may_edit: bool,
    /// A pod has turned ready between a shrink and its deletions. The set may then delete an available one in its place.
    has_raced: bool,
    sets: [Set; 3],
}

impl Set {
    fn live(self) -> u32 {
        self.pods.iter().sum()
    }

    /// What the ReplicaSet's controller and the kubelets may do next. Only `Recreate` waits for terminating pods.
    fn successors(self, is_recreate: bool) -> Vec<Self> {
        let moved = |from: Option<usize>, to: Option<usize>| {
            let mut set = self;
            from.inspect(|&from| set.pods[from] -= 1);
            to.inspect(|&to| set.pods[to] += 1);
            Self { terminating: set.terminating + u32::from(is_recreate && to.is_none()), ..set }
        };
        let occupied = || (0..3).filter(|&health| self.pods[health] > 0);
        let mut next: Vec<Self> = occupied().filter(|&at| at < 2).map(|at| moved(Some(at), Some(at + 1))).collect();
        if self.live() < self.size {
            next.push(moved(None, Some(0)));
        } else if self.live() > self.size {
            next.extend(occupied().filter(|&at| at == 0 || self.pods[0] == 0).map(|at| moved(Some(at), None)));
        }
        next.extend(self.terminating.checked_sub(1).map(|terminating| Self { terminating, ..self }));
        next
    }

    fn lower(self, position: usize) -> ReplicaSet<'static> {
        let live = HEALTHS.into_iter().zip(self.pods).flat_map(|(health, count)| vec![Some(health); count as usize]);
        let pods = live.chain(vec![None; self.terminating as usize]).enumerate().map(|(number, state)| {
            let health = state.unwrap_or(Health::Down);
            let pod = Pod {
                standing: if state.is_some() { Standing::Active } else { Standing::Terminating },
                ready_since: (health != Health::Down).then_some(Time(0)),
                ..Pod::new(name(20 * position + number), REVISIONS[position], health)
            };
            SetPod { pod, looks_ready: health != Health::Down, is_stuck: false }
        });
        ReplicaSet {
            name: ["other", "stable", "current"][position],
            revision: REVISIONS[position],
            size: self.size,
            sized_for: None,
            reported: self.live(),
            reported_ready: self.live() - self.pods[0],
            is_refused: false,
            is_backed_off: false,
            pods: pods.collect(),
        }
    }
}

impl State {
    fn plan(self, tamper: fn(&mut Deployment<'_>)) -> Resizes {
        let Self { replicas, max_surge, max_unavailable, is_recreate, .. } = self;
        let mut deployment = Deployment {
            limits: Limits { replicas, partition: 0, max_surge, max_unavailable },
            is_recreate,
            is_native: false,
            target: Target { updated: self.step, is_held: true, ..Target::default() },
            sets: (0..3).map(|position| self.sets[position].lower(position)).collect(),
        };
        tamper(&mut deployment);
        let lowered = deployment.lower();
        deployment.resize(&lowered, &lowered.rollout.decide())
    }

    /// After each of the plan's writes.
    fn written(self, resizes: &Resizes) -> Vec<Self> {
        let shrinks = (0..3).filter_map(|set| Some((set, -i64::from(resizes.shrinks[set].as_ref()?.pods))));
        let growths = resizes.stable_growth.iter().map(|(set, growth)| (*set, growth));
        let growths = growths.chain(resizes.current_growth.iter().map(|growth| (CURRENT, growth)));
        let growths = growths.filter(|(set, _)| resizes.shrinks[*set].is_none());
        let writes = shrinks.chain(growths.map(|(set, growth)| (set, growth.pods.into())));
        let states = writes.scan(self, |state, (set, by)| {
            state.sets[set].size = (i64::from(state.sets[set].size) + by).try_into().unwrap();
            Some(*state)
        });
        states.collect()
    }

    fn sum(self, of: impl Fn(Set) -> u32) -> u32 {
        self.sets.into_iter().map(of).sum()
    }

    fn successors(self, tamper: fn(&mut Deployment<'_>)) -> Result<Vec<Self>, &'static str> {
        let [other, stable, current] = self.sets;
        let mut next = self.written(&self.plan(tamper));
        let is_leaving = |set: Set| set.terminating > 0 || set.live() > set.size;
        let grows = next.iter().any(|state| state.sets[CURRENT].size > current.size);
        for (position, set) in self.sets.into_iter().enumerate() {
            next.extend(set.successors(self.is_recreate).into_iter().map(|after| {
                let mut state = self;
                state.has_raced |= set.live() > set.size && after.pods[1] > set.pods[1];
                state.sets[position] = after;
                state
            }));
        }
        let serving = self.sum(|set| set.pods[2] + if self.has_raced { set.pods[1] } else { 0 });
        if serving + self.max_unavailable < self.replicas {
            return Err("Floor: too few pods are available");
        } else if self.sum(|set| set.size) > self.replicas + self.max_surge {
            return Err("Ceiling: the sets are too large together");
        } else if current.size > self.step {
            return Err("Consent: the current set is larger than the step");
        } else if self.is_recreate && grows && (is_leaving(other) || is_leaving(stable)) {
            return Err("Recreate: new pods are ordered while old ones are on their way out");
        } else if next.is_empty() && (current.size, self.sum(|set| set.size)) != (self.step, self.replicas) {
            return Err("Convergence: it rests short of the step");
        }
        next.extend((self.step + 1..=self.replicas).map(|step| Self { step, ..self }));
        if self.may_edit {
            let sets = [current, stable, Set::default()];
            next.extend((1..=self.replicas).map(|step| Self { step, sets, may_edit: false, ..self }));
        }
        Ok(next)
    }
}

/// `tamper` changes what the planner is shown.
pub fn check(most_replicas: u32, tamper: fn(&mut Deployment<'_>)) -> Findings {
    let mut starts = Vec::new();
    for replicas in 1..=most_replicas {
        let stable = Set { size: replicas, pods: [0, 0, replicas], terminating: 0 };
        let sets = [Set::default(), stable, Set::default()];
        let recreate = State {
            replicas,
            max_surge: 0,
            max_unavailable: replicas,
            is_recreate: true,
            step: 1,
            may_edit: true,
            has_raced: false,
            sets,
        };
        let limits = (0..=2).flat_map(|surge| (0..=replicas.min(2)).map(move |unavailable| (surge, unavailable)));
        starts.push(recreate);
        starts.extend(limits.filter(|&limits| limits != (0, 0)).map(|(max_surge, max_unavailable)| State {
            max_surge,
            max_unavailable,
            is_recreate: false,
            ..recreate
        }));
    }
    reach(starts, |state| state.successors(tamper))
}

#[test]
fn a_planner_that_is_misled_about_a_deployment_is_caught() {
    let caught = |tamper| Vec::from_iter(check(2, tamper).faults.into_keys());
    assert_eq!(caught(|it| it.sets.iter_mut().for_each(|set| set.pods.retain(|it| it.pod.is_live()))), ["Recreate"]);
    assert_eq!(caught(|it| it.limits.max_unavailable += 1), ["Floor"]);
    assert_eq!(caught(|it| it.target.updated = it.limits.replicas), ["Consent"]);
}
