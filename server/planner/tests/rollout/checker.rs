//! What holds for every decision, found by replaying it one pod at a time and counting.

use podplan_planner::{
    Code, Verdict, Wait,
    rollout::{Action, Decision, Health, Hold, Method, Pace, Pod, Revision, RollingUpdate, Standing},
};

type Outcome = Result<(), String>;

macro_rules! require {
    ($holds:expr, $($fault:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($fault)+));
        }
    };
}

pub fn stays(pod: &Pod<'_>) -> bool {
    [Standing::Active, Standing::Begun].contains(&pod.standing)
}

pub fn is_at_least(pod: &Pod<'_>, health: Health) -> bool {
    [Standing::Active, Standing::Marked].contains(&pod.standing) && pod.health >= health
}

pub fn is_old(pod: &Pod<'_>) -> bool {
    stays(pod) && pod.revision != Revision::Update
}

pub fn is_new(pod: &Pod<'_>) -> bool {
    stays(pod) && pod.revision == Revision::Update
}

pub fn check(rollout: &RollingUpdate<'_>, decision: &Decision, waits: &[Wait]) -> Outcome {
    let mut replay = Replay::new(rollout);
    for step in &decision.steps {
        require!(step.count > 0, "an empty step");
        (0..step.count).try_for_each(|_| replay.step(step.pod, step.action, step.code))?;
    }
    for creation in &decision.creations {
        (0..creation.count).try_for_each(|_| replay.create(creation.revision))?;
    }
    require!(rollout.max_steps.is_none_or(|most| replay.operations <= most), "more than max_steps");
    check_failing_deletions(rollout, decision)?;
    replay.check_partition()?;
    // Each deletion may set a step aside for a replacement, which a later step can make needless.
    let is_cut_short = waits.iter().any(|wait| wait.code == Code::OperationLimit);
    require!(!is_cut_short || rollout.max_steps.is_some_and(|most| most <= 2 * replay.operations), "cut short early");
    if !is_cut_short {
        replay.check_no_pod_could_go()?;
        replay.check_no_pod_could_come()?;
    }
    replay.check_explanation(decision, waits)
}

/// Whichever deletions fail, the creations that do not depend on them stay under the ceiling.
fn check_failing_deletions(rollout: &RollingUpdate<'_>, decision: &Decision) -> Outcome {
    let created = decision.creations.iter().map(|creation| creation.count as usize).sum();
    let freeing = decision.steps.iter().filter(|step| step.frees_room);
    let freeing: Vec<usize> = freeing.flat_map(|step| (0..step.count).map(|_| step.pod)).collect();
    require!(
        (0..created).all(|nth| decision.deletions_before(nth).end <= freeing.len()),
        "needs an unplanned deletion"
    );
    if created == 0 {
        return Ok(());
    }
    for failing in (0..freeing.len()).map(|one| one..one + 1).chain((0..freeing.len()).map(|all| all..freeing.len())) {
        let mut replay = Replay::new(rollout);
        for (_, &entry) in freeing.iter().enumerate().filter(|(at, _)| !failing.contains(at)) {
            let at = replay.next_of(entry)?;
            replay.delete(at);
        }
        let may_run = |nth: usize| decision.deletions_before(nth).all(|at| !failing.contains(&at));
        let made = (0..created).filter(|&nth| may_run(0) && may_run(nth)).count() as i64;
        require!(made == 0 || made <= replay.room(), "Ceiling: passed if deletions {failing:?} fail");
    }
    Ok(())
}

struct Replay<'r, 'a> {
    rollout: &'r RollingUpdate<'a>,
    pods: Vec<Pod<'a>>,
    /// For each pod that is still untouched, its entry in the rollout.
    entries: Vec<Option<usize>>,
    disruptions: Vec<u32>,
    floor: i64,
    operations: u32,
}

impl<'r, 'a> Replay<'r, 'a> {
    fn new(rollout: &'r RollingUpdate<'a>) -> Self {
        let singles = rollout.pods.iter().enumerate();
        let (entries, pods): (_, Vec<_>) =
            singles.flat_map(|(entry, pod)| (0..pod.count).map(move |_| (Some(entry), pod.clone()))).unzip();
        let is_excused =
            |pod: &&Pod<'_>| pod.excused && pod.standing != Standing::Terminating && !is_at_least(pod, Health::Ready);
        let floor = i64::from(rollout.limits.replicas)
            - i64::from(rollout.limits.max_unavailable)
            - pods.iter().filter(is_excused).count() as i64;
        Self { rollout, pods, entries, disruptions: vec![0; rollout.budgets.len()], floor, operations: 0 }
    }

    fn count(&self, wanted: impl Fn(&Pod<'a>) -> bool) -> i64 {
        self.pods.iter().filter(|pod| wanted(pod)).count() as i64
    }

    fn replicas(&self) -> i64 {
        self.rollout.limits.replicas.into()
    }

    fn partition(&self) -> i64 {
        self.replicas().min(self.rollout.limits.partition.into())
    }

    /// The old pods that the partition or the stable floor protects.
    fn kept(&self) -> i64 {
        let stable_floor = self.rollout.stable_floor();
        self.partition().max(self.replicas().min(stable_floor.into()))
    }

    fn ceiling(&self) -> i64 {
        self.replicas() + i64::from(self.rollout.limits.max_surge)
    }

    fn room(&self) -> i64 {
        let is_exempt = |pod: &Pod<'_>| {
            pod.standing == Standing::Terminating && !self.rollout.counts_terminating
                || pod.standing == Standing::Draining && self.rollout.replaces_draining
        };
        self.ceiling() - self.count(|pod| !is_exempt(pod))
    }

    fn is_throttled(&self) -> bool {
        let starting = self.count(|pod| pod.standing != Standing::Terminating && !is_at_least(pod, Health::Available));
        self.rollout.max_starting.is_some_and(|most| starting >= most.into())
    }

    fn next_of(&mut self, entry: usize) -> Result<usize, String> {
        let at = self.entries.iter().position(|&own| own == Some(entry)).ok_or("a pod is taken twice")?;
        self.entries[at] = None;
        Ok(at)
    }

    fn may_leave_service(&self, pod: &Pod<'_>) -> bool {
        let holds = |health| !is_at_least(pod, health) || self.count(|pod| is_at_least(pod, health)) > self.floor;
        let allows = |budget: usize| self.disruptions[budget] < self.rollout.budgets[budget].disruptions_allowed;
        !is_at_least(pod, Health::Ready)
            || holds(Health::Ready) && holds(Health::Available) && pod.budgets.iter().copied().all(allows)
    }

    fn delete(&mut self, at: usize) {
        self.pods[at].standing = if self.pods[at].lingers { Standing::Draining } else { Standing::Terminating };
    }

    fn step(&mut self, entry: usize, action: Action, code: Code) -> Outcome {
        let at = self.next_of(entry)?;
        let pod = self.pods[at].clone();
        let (name, is_marked) = (pod.name, pod.standing == Standing::Marked);
        require!(
            is_marked && pod.hold != Hold::ForNow || stays(&pod) && pod.hold == Hold::None,
            "{name} is off limits"
        );
        let is_surplus = action == Action::Delete && (is_marked || self.count(stays) > self.replicas());
        require!(is_surplus || self.rollout.pace == Pace::Rolling, "Pause: {name} is updated");
        require!(is_surplus || pod.method != Method::Impossible, "{name} cannot be updated");
        require!(is_surplus || is_old(&pod) || self.rollout.rolls_back(), "{name} is rolled back");
        require!(is_marked == (code == Code::MarkedForDeletion), "{name} has the reason {code:?}");
        if action == Action::Delete || pod.method != Method::Harmless {
            require!(self.may_leave_service(&pod), "Floor: {name} is taken");
            for budget in pod.budgets.iter().copied().filter(|_| is_at_least(&pod, Health::Ready)) {
                self.disruptions[budget] += 1;
            }
            self.pods[at].health = Health::Down;
        }
        match action {
            Action::Delete => self.delete(at),
            Action::UpdateInPlace(revision) => {
                require!(pod.method != Method::Recreate && pod.revision != revision, "{name} is updated in place");
                self.pods[at].revision = revision;
            }
        }
        self.operations += 1;
        Ok(())
    }

    fn create(&mut self, revision: Revision) -> Outcome {
        require!(self.room() > 0, "Ceiling: a pod is created without room");
        require!(!self.is_throttled(), "a pod is created past max_starting");
        require!(
            revision == Revision::Update || self.rollout.stable.is_some(),
            "there is no stable revision to create"
        );
        let is_held = self.rollout.pace == Pace::Paused && self.rollout.stable.is_some();
        require!(!is_held || revision == Revision::Stable, "Pause: a pod is created with the update revision");
        require!(self.rollout.pace == Pace::Rolling || self.count(stays) < self.replicas(), "Pause: a surge");
        self.pods.push(Pod::new("", revision, Health::Down));
        self.entries.push(None);
        self.operations += 1;
        Ok(())
    }

    fn check_partition(&self) -> Outcome {
        let before = Replay::new(self.rollout);
        let (old, new) = (self.count(is_old), self.count(is_new));
        // Above the ceiling a sick pod goes whatever its revision.
        let is_crowded = before.count(stays) > self.ceiling();
        // A pod whose update has begun goes on, and a lost old pod's place is filled from the stable revision.
        let is_begun = |pod: &Pod<'_>| self.rollout.stable.is_some() && pod.standing == Standing::Begun;
        let settled = before.count(|pod| is_old(pod) && !is_begun(pod));
        require!(is_crowded || old >= settled.min(self.kept()), "Partition: {old} old pods are left");
        let kept = if self.rollout.stable.is_some() { self.partition() } else { self.partition().min(old) };
        require!(new <= before.count(is_new).max(self.replicas() - kept), "Partition: {new} updated pods");
        Ok(())
    }

    fn is_due(&self, pod: &Pod<'_>) -> bool {
        let rolls_back = self.rollout.rolls_back();
        is_old(pod) && self.count(is_old) > self.kept()
            || rolls_back && is_new(pod) && self.count(is_new) > self.replicas() - self.partition()
    }

    fn untouched(&self) -> impl Iterator<Item = &Pod<'a>> {
        self.pods.iter().zip(&self.entries).filter(|(_, entry)| entry.is_some()).map(|(pod, _)| pod)
    }

    fn is_candidate(&self, pod: &Pod<'_>) -> bool {
        let is_updatable = pod.hold == Hold::None && pod.method != Method::Impossible;
        self.rollout.pace == Pace::Rolling && is_updatable && self.is_due(pod)
    }

    fn check_no_pod_could_go(&self) -> Outcome {
        let is_choosy = self.rollout.layout.is_some() || self.rollout.one_domain_at_a_time.is_some();
        for pod in self.untouched().filter(|pod| self.may_leave_service(pod)) {
            let is_marked = pod.standing == Standing::Marked && pod.hold != Hold::ForNow;
            let may_wait = is_choosy && is_at_least(pod, Health::Ready);
            require!(!is_marked && (may_wait || !self.is_candidate(pod)), "Full speed: {} could go", pod.name);
        }
        Ok(())
    }

    fn check_no_pod_could_come(&self) -> Outcome {
        if self.room() <= 0 || self.is_throttled() {
            return Ok(());
        }
        require!(self.count(stays) >= self.replicas(), "Full speed: below the replicas, with room");
        let to_go = self.untouched().filter(|pod| is_old(pod) && self.is_candidate(pod)).count() as i64;
        let is_short = self.count(is_new) < self.replicas() - self.kept();
        require!(!is_short || self.count(stays) - to_go >= self.replicas(), "Full speed: the surge has room");
        Ok(())
    }

    fn check_explanation(&self, decision: &Decision, waits: &[Wait]) -> Outcome {
        require!(waits.iter().all(|wait| wait.verdict != Verdict::Done), "Explanation: a wait that is done");
        if self.rollout.pods.iter().any(|pod| pod.hold == Hold::ForNow) {
            return Ok(());
        }
        let is_undone = self.untouched().any(|pod| pod.standing == Standing::Marked || self.is_due(pod))
            || self.count(stays) < self.replicas()
            || self.count(stays) > self.replicas() && self.rollout.stable_floor() == 0;
        let is_explained = waits.iter().any(|wait| ![Code::Partition, Code::PodsUnavailable].contains(&wait.code));
        require!(!is_undone || is_explained, "Explanation: work is left without a wait: {waits:?}");
        let is_sick = |pod: &Pod<'_>| stays(pod) && !pod.excused && !is_at_least(pod, Health::Available);
        let is_done = decision.is_empty() && waits.is_empty();
        require!(!is_done || self.count(|pod| is_old(pod) || is_sick(pod)) == 0, "Explanation: done too early");
        Ok(())
    }
}
