//! A tiny cluster that performs decisions one pod at a time, and places new pods as admission does.

use std::{borrow::Cow, fmt, sync::LazyLock};

use podplan_planner::{
    Blocker, Code, Label, Verdict, Wait,
    rollout::{Action, Decision, Diagnose, Health, Limits, Method, Pod, Revision, RollingUpdate, Stable, Standing},
};

use crate::checker;

pub const NODES: [&str; 4] = ["a1", "a2", "b1", "c1"];
pub const LABELLED: &[Label<'static>] = &[(Cow::Borrowed("role"), Cow::Borrowed("leader"))];
const MOST_ROUNDS: usize = 200;

pub fn name(number: usize) -> &'static str {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| (0..4096).map(|n| format!("p{n:04}")).collect());
    &NAMES[number]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Delete(&'static str),
    Update(&'static str, Revision),
    Create(Revision),
}

/// The real planner, or one with a fault put in.
pub type Planner = fn(&RollingUpdate<'_>) -> Decision;
pub const REAL: Planner = |rollout| rollout.decide();

/// Chooses the subset of a new pod.
pub type Admission = fn(&Cluster, Revision) -> Option<usize>;

#[derive(Clone)]
pub struct Cluster {
    pub planner: Planner,
    pub admission: Admission,
    pub rollout: RollingUpdate<'static>,
    /// Pods of the update revision never turn ready.
    pub is_broken: bool,
    /// The pods that were deleted or updated, as they were, in order.
    pub taken: Vec<Pod<'static>>,
    born: usize,
}

impl Cluster {
    /// Names the pods by position.
    pub fn new(mut rollout: RollingUpdate<'static>) -> Self {
        rollout.pods.iter_mut().enumerate().for_each(|(number, pod)| pod.name = name(number));
        Self {
            planner: REAL,
            admission: Self::place,
            born: rollout.pods.len(),
            rollout,
            is_broken: false,
            taken: Vec::new(),
        }
    }

    /// Groups of pods under `[replicas, partition, maxSurge, maxUnavailable]`.
    pub fn of(limits: [u32; 4], groups: &[(u32, Revision, Health)]) -> Self {
        let [replicas, partition, max_surge, max_unavailable] = limits;
        let pods = groups.iter().flat_map(|&(n, revision, health)| (0..n).map(move |_| Pod::new("", revision, health)));
        let limits = Limits { replicas, partition, max_surge, max_unavailable };
        Self::new(RollingUpdate { limits, stable: stable(false, 0), pods: pods.collect(), ..RollingUpdate::default() })
    }

    pub fn count(&self, wanted: impl Fn(&Pod<'static>) -> bool) -> u32 {
        self.rollout.pods.iter().filter(|pod| wanted(pod)).map(|pod| pod.count).sum()
    }

    /// The next decision, which has passed the checker.
    pub fn decide(&self) -> Decision {
        let decision = (self.planner)(&self.rollout);
        if let Err(fault) = checker::check(&self.rollout, &decision, &decision.waits(&self.rollout, self)) {
            panic!("{fault}\n{self:?}{:?}", self.operations(&decision));
        }
        decision
    }

    pub fn plan(&self) -> Vec<Operation> {
        self.operations(&self.decide())
    }

    pub fn waits(&self) -> Vec<Wait> {
        self.decide().waits(&self.rollout, self)
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(!self.decide().is_empty(), &self.waits())
    }

    fn operations(&self, decision: &Decision) -> Vec<Operation> {
        let steps = decision.steps.iter().flat_map(|step| {
            let name = self.rollout.pods[step.pod].name;
            (0..step.count).map(move |_| match step.action {
                Action::Delete => Operation::Delete(name),
                Action::UpdateInPlace(revision) => Operation::Update(name, revision),
            })
        });
        let creations =
            decision.creations.iter().flat_map(|run| (0..run.count).map(|_| Operation::Create(run.revision)));
        steps.chain(creations).collect()
    }

    /// Plans, and performs at most the first `most` operations. Returns how many were planned.
    pub fn reconcile(&mut self, most: usize) -> usize {
        let operations = self.plan();
        self.rollout.recorded_census = self.rollout.census();
        operations.iter().take(most).for_each(|&operation| self.perform(operation));
        operations.len()
    }

    fn perform(&mut self, operation: Operation) {
        match operation {
            Operation::Delete(name) => {
                let pod = self.take(name);
                pod.standing = if pod.lingers { Standing::Draining } else { Standing::Terminating };
            }
            Operation::Update(name, revision) => {
                let pod = self.take(name);
                if pod.method != Method::Harmless || pod.standing == Standing::Begun {
                    pod.health = Health::Down;
                }
                (pod.revision, pod.standing) = (revision, Standing::Active);
            }
            Operation::Create(revision) => {
                let (node, subset) = (NODES[self.born % NODES.len()], (self.admission)(self, revision));
                self.rollout.pods.push(Pod { node, subset, ..Pod::new(name(self.born), revision, Health::Down) });
                self.born += 1;
            }
        }
    }

    fn take(&mut self, name: &str) -> &mut Pod<'static> {
        let pod = self.rollout.pods.iter_mut().find(|pod| pod.name == name).unwrap();
        self.taken.push(pod.clone());
        pod
    }

    /// A real vacancy first, otherwise the first subset where this revision is below the allocation.
    fn place(&self, revision: Revision) -> Option<usize> {
        let allocation = &self.rollout.layout.as_ref()?.allocation;
        let first_below = |only: Option<Revision>| {
            let counts = |pod: &Pod<'_>| checker::stays(pod) && only.is_none_or(|only| pod.revision == only);
            (0..allocation.len()).find(|&at| self.count(|pod| counts(pod) && pod.subset == Some(at)) < allocation[at])
        };
        first_below(None).or_else(|| first_below(Some(revision)))
    }

    /// Moves on by one stage the pods whose bit is set in `which`. False if none changed.
    pub fn pass_time(&mut self, which: u64) -> bool {
        let (mut changed, mut position, is_broken) = (false, 0, self.is_broken);
        self.rollout.pods.retain_mut(|pod| {
            position += 1;
            let before = (pod.standing, pod.health);
            match before {
                _ if which >> (position % 64) & 1 == 0 => {}
                (Standing::Terminating, _) => {
                    changed = true;
                    return false;
                }
                (Standing::Draining, _) => pod.standing = Standing::Terminating,
                (Standing::Begun, _) => (pod.standing, pod.health) = (Standing::Active, Health::Down),
                (_, Health::Down) if is_broken && pod.revision == Revision::Update => {}
                (_, Health::Down) => pod.health = Health::Ready,
                _ => pod.health = Health::Available,
            }
            changed |= before != (pod.standing, pod.health);
            true
        });
        changed
    }

    /// Rounds of a controller that is cut short after some operations, while only some pods move on.
    pub fn stumble(&mut self, rounds: &[(usize, u64)]) {
        for &(operations, which) in rounds {
            self.reconcile(operations);
            self.pass_time(which);
        }
    }

    /// Runs until neither the planner nor time changes anything.
    pub fn settle(&mut self) {
        for _ in 0..MOST_ROUNDS {
            let planned = self.reconcile(usize::MAX);
            if !self.pass_time(u64::MAX) && planned == 0 {
                return;
            }
        }
        panic!("Convergence: never comes to rest\n{self:?}{:?}", self.plan());
    }

    /// The user edits the template.
    pub fn edit_template(&mut self) {
        for pod in self.rollout.pods.iter_mut().filter(|pod| pod.revision == Revision::Update) {
            pod.revision = Revision::Other;
        }
        self.rollout.recorded_census = None;
    }
}

impl Diagnose for Cluster {
    fn describe(&self, pod: usize, _: Code) -> Blocker {
        Blocker { name: self.rollout.pods[pod].name.to_owned(), ..Blocker::default() }
    }

    fn turns_stuck(&self, _pod: usize) -> Option<podplan_planner::Time> {
        None
    }

    fn is_stuck(&self, pod: usize) -> bool {
        let pod = &self.rollout.pods[pod];
        self.is_broken && pod.revision == Revision::Update && pod.health == Health::Down
    }
}

/// One line for each pod, so that a counterexample can be read.
impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spec = format!("{:?}", RollingUpdate { pods: Vec::new(), ..self.rollout.clone() });
        writeln!(f, "{spec}, broken: {}", self.is_broken)?;
        for pod in &self.rollout.pods {
            let Pod { name, count, revision, health, standing, method, hold, node, subset, budgets, .. } = pod;
            let flags = [(pod.lingers, " lingers"), (pod.excused, " excused")];
            let flags: String = flags.iter().filter(|flag| flag.0).map(|flag| flag.1).collect();
            let place = format!("{node:?} {subset:?} {budgets:?} {:?}", pod.labels);
            writeln!(f, "  {name} x{count} {revision:?} {health:?} {standing:?} {method:?} {hold:?} {place}{flags}")?;
        }
        Ok(())
    }
}

pub fn stable(rolls_back: bool, floor: u32) -> Option<Stable> {
    Some(Stable { rolls_back, floor })
}
