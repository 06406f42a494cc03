//! Lowers a Deployment to the rollout algorithm, and sums its decision up for each ReplicaSet.

use podplan_planner::{
    Blocker, Code, Reason, Time, Verdict, count_of,
    rollout::{self, Decision, Diagnose, Health, Hold, Limits, Pace, Revision, Rollout, Stable, Standing},
};

use super::{Aim, Deployment, recreate, sets::Set, spec::Strategy};
use crate::{
    Result,
    input::Pod,
    kinds::REPLICA_SET,
    plan::Planning,
    shared::{diagnosis, lowering},
    spread,
};

/// A change of one set's size.
#[derive(Clone, Debug)]
pub struct Change {
    pub pods: u32,
    pub reason: Reason,
}

#[derive(Default)]
pub struct Moves<'a> {
    /// For each set, in their order.
    pub shrinks: Vec<Option<Change>>,
    pub stable_growth: Option<(usize, Change)>,
    pub current_growth: Option<Change>,
    /// The pods that must be the ones to go, where that matters, each with its set.
    pub victims: Vec<(usize, &'a Pod<'a>)>,
    /// Room under the ceiling before any set shrinks; negative above it.
    pub room: i64,
    /// Whether the current set may be created, or become the latest revision.
    pub may_begin: bool,
    /// The stable set, while the current one has pods that are to go back to it.
    pub going_back: Option<usize>,
}

impl Moves<'_> {
    pub fn is_empty(&self) -> bool {
        self.shrinks.iter().all(Option::is_none) && self.stable_growth.is_none() && self.current_growth.is_none()
    }
}

/// Where the rollout's pods come from. Real pods come first, then one entry for each set that lacks some.
struct Origins<'d, 'a> {
    deployment: &'d Deployment<'a>,
    sets: Vec<usize>,
    pods: Vec<&'a Pod<'a>>,
    now: Time,
}

pub fn decide<'a>(deployment: &Deployment<'a>, aim: Aim<'_>, plan: &mut Planning<'a>) -> Result<Moves<'a>> {
    let Deployment { spec, sets, .. } = deployment;
    let stable = stable_set(deployment, aim);
    let (mut rollout, origins) = lower(deployment, stable, plan);
    let limits = spec.limits();
    let is_saturated = updated_where(&rollout, |pod| pod.health == Health::Available) >= spec.replicas;
    rollout.limits = Limits { partition: spec.replicas.saturating_sub(aim.updated), ..limits };
    rollout.pace = if aim.is_paused && !is_saturated { Pace::Paused } else { Pace::Rolling };
    rollout.stable = stable.map(|_| Stable { rolls_back: aim.steps_back, floor: 0 });
    if let Some(stable) = stable.map(|index| &sets.all[index]).filter(|set| !is_broken(set, plan.now)) {
        favour_stable(&mut rollout, stable, |pod| origins.is_stuck(pod), aim);
    }
    lowering::apply_options(&mut rollout, &origins.pods, plan)?;
    spread::apply_layout(deployment.object, &mut rollout, &origins.pods, plan);

    let decision = rollout.decide();
    let mut moves = origins.moves(&rollout, &decision, stable);
    moves.may_begin = !aim.is_paused;
    moves.going_back = stable.filter(|_| aim.steps_back && sets.updated() > aim.updated);
    if aim.is_paused && sets.current.is_none() {
        moves.current_growth = None;
    }
    if spec.strategy == Strategy::Recreate {
        recreate::await_old_pods(deployment, aim, &mut moves, plan);
    }
    if plan.options.native_deployments {
        await_room(&origins, &rollout, &mut moves, plan);
    }
    explain(&origins, &rollout, &decision, aim, plan);
    Ok(moves)
}

/// The set that old pods are added to.
fn stable_set(deployment: &Deployment<'_>, aim: Aim<'_>) -> Option<usize> {
    let sets = &deployment.sets;
    let usable = || sets.old().filter(|(_, set)| !set.object.meta.is_terminating());
    let named = || usable().find(|(_, set)| Some(set.hash()) == aim.stable);
    let latest = || usable().last().filter(|_| aim.is_paused && sets.current.is_none());
    let is_reverted = aim.is_paused && aim.stable == Some(&sets.hash);
    named().or_else(|| sets.earliest_active()).or_else(latest).map(|(index, _)| index).filter(|_| !is_reverted)
}

/// Whether it has failing pods and no working one.
fn is_broken(set: &Set<'_>, now: Time) -> bool {
    let live = || set.pods.iter().filter(|pod| pod.is_active());
    live().any(|pod| diagnosis::is_stuck(pod, now)) && live().all(|pod| pod.ready_since().is_none())
}

fn updated_where(rollout: &Rollout<'_>, wanted: impl Fn(&rollout::Pod<'_>) -> bool) -> u32 {
    let pods = rollout.pods.iter().filter(|pod| pod.is_updated() && pod.is_staying() && wanted(pod));
    pods.fold(0, |sum, pod| sum.saturating_add(pod.count))
}

fn lower<'d, 'a>(
    deployment: &'d Deployment<'a>,
    stable: Option<usize>,
    plan: &Planning<'a>,
) -> (Rollout<'a>, Origins<'d, 'a>) {
    let Deployment { spec, sets, object, .. } = deployment;
    let mut origins = Origins { deployment, sets: Vec::new(), pods: Vec::new(), now: plan.now };
    let (mut pods, mut ordered) = (Vec::new(), Vec::new());
    for (index, set) in sets.all.iter().enumerate() {
        let revision = match Some(index) {
            index if index == sets.current => Revision::Update,
            index if index == stable => Revision::Stable,
            _ => Revision::Other,
        };
        let is_backed_off = plan.failures.is_backed_off(REPLICA_SET.kind, &object.meta.namespace, set.name());
        let first = pods.len();
        pods.extend(set.pods.iter().map(|pod| lowering::pod(pod, revision, spec.min_ready_seconds, plan)));
        let live = allow_for_any_victim(set, &mut pods[first..], is_backed_off);
        origins.pods.extend(&set.pods);
        origins.sets.resize(pods.len(), index);
        if set.size > live {
            // Pods that the set reports as ready and the view lacks may well be serving.
            let hold = if is_backed_off || set.reported.ready > live { Hold::ForNow } else { Hold::None };
            let entry = rollout::Pod::new(set.name(), revision, Health::Down);
            ordered
                .push((index, rollout::Pod { count: set.size - live, hold, phase: rollout::Phase::Pending, ..entry }));
        }
    }
    for (index, entry) in ordered {
        origins.sets.push(index);
        pods.push(entry);
    }
    (Rollout { pods, ..Rollout::default() }, origins)
}

/// A ReplicaSet deletes its unready pods first, and then any. So the available ones are taken to be next, both for the
/// pods that it is about to delete and for a further shrink. Returns how many pods are live.
fn allow_for_any_victim(set: &Set<'_>, pods: &mut [rollout::Pod<'_>], is_backed_off: bool) -> u32 {
    let looks_ready = |at: usize| set.pods[at].condition("Ready").is_some_and(|ready| ready.is_true());
    let mut live: Vec<usize> = (0..pods.len()).filter(|&at| pods[at].is_live()).collect();
    let count = u32::try_from(live.len()).unwrap_or(u32::MAX);
    let surplus = live.len().saturating_sub(set.size as usize);
    if surplus > 0 {
        live.sort_by_key(|&at| (looks_ready(at), std::cmp::Reverse(pods[at].health), pods[at].deletion_cost));
    }
    let (doomed, staying) = live.split_at(surplus);
    doomed.iter().for_each(|&at| pods[at].standing = Standing::Terminating);
    let has_available = staying.iter().any(|&at| pods[at].health == Health::Available);
    for &at in staying {
        let is_uncertain = has_available && looks_ready(at) && pods[at].health != Health::Available;
        pods[at].hold = if is_backed_off || is_uncertain { Hold::ForNow } else { Hold::None };
    }
    count
}

/// Keeps a working stable revision from being traded for an abandoned or an unproven one.
fn favour_stable(rollout: &mut Rollout<'_>, stable: &Set<'_>, is_stuck: impl Fn(usize) -> bool, aim: Aim<'_>) {
    let Limits { replicas, partition, max_unavailable, .. } = rollout.limits;
    // A revision without a working pod may not start at all, and would be tried again and again.
    let is_working = stable.pods.iter().any(|pod| pod.is_active() && pod.ready_since().is_some());
    if aim.is_held && !aim.is_paused && partition > 0 && is_working {
        let abandoned = rollout.pods.iter_mut().filter(|pod| pod.revision == Revision::Other && pod.is_staying());
        abandoned.for_each(|pod| pod.standing = Standing::Marked);
    }
    if updated_where(rollout, |pod| pod.health != Health::Available) == 0 || stable.size > replicas {
        return;
    }
    if stable.size > 0 && stable.sized_for().is_some_and(|earlier| earlier < replicas) {
        let serving = updated_where(rollout, |pod| pod.health == Health::Available);
        rollout.stable =
            Some(Stable { rolls_back: aim.steps_back, floor: (replicas - max_unavailable).saturating_sub(serving) });
    }
    // Without a floor, an old pod that is starting protects nothing.
    for (at, pod) in rollout.pods.iter_mut().enumerate().filter(|_| max_unavailable < replicas) {
        if pod.revision == Revision::Stable && pod.health != Health::Available && !is_stuck(at) {
            pod.hold = Hold::ForNow;
        }
    }
}

/// Kubernetes works on several ReplicaSets at once, so a growth could overtake the shrink that makes its room. There,
/// sets grow only into room that deleted pods have already left.
fn await_room(origins: &Origins<'_, '_>, rollout: &Rollout<'_>, moves: &mut Moves<'_>, plan: &mut Planning<'_>) {
    if !rollout.counts_terminating {
        let pods = origins.pods.iter().zip(&rollout.pods);
        moves.room -= pods.map(|(pod, lowered)| i64::from(pod.is_active() && !lowered.is_live())).sum::<i64>();
    }
    let (mut room, mut deferred) = (u32::try_from(moves.room.max(0)).unwrap_or(u32::MAX), 0_u32);
    for growth in moves.stable_growth.iter_mut().map(|(_, growth)| growth).chain(&mut moves.current_growth) {
        deferred = deferred.saturating_add(growth.pods.saturating_sub(room));
        growth.pods = growth.pods.min(room);
        room -= growth.pods;
    }
    moves.stable_growth.take_if(|(_, growth)| growth.pods == 0);
    moves.current_growth.take_if(|growth| growth.pods == 0);
    if deferred > 0 {
        let message = format!("no room for {} until the ReplicaSets have shrunk", count_of(deferred, "more pod"));
        plan.wait(Code::SurgeFull, Verdict::Progressing, message);
    }
}

fn explain(
    origins: &Origins<'_, '_>,
    rollout: &Rollout<'_>,
    decision: &Decision,
    aim: Aim<'_>,
    plan: &mut Planning<'_>,
) {
    let Deployment { sets, object, .. } = origins.deployment;
    for set in sets.all.iter().filter(|set| set.size != set.reported.replicas) {
        if let Some(failure) = set.reported.failure {
            let why = failure["message"].as_str().unwrap_or("no reason is given");
            plan.wait(Code::OperationFailed, Verdict::Stuck, format!("ReplicaSet {} fails: {why}", set.name()));
        }
    }
    // The partition stands for a step or a pause, and those are explained in their own terms.
    let waits = decision.waits(rollout, origins).into_iter();
    plan.waits.extend(waits.filter(|wait| !matches!(wait.code, Code::Partition | Code::Paused)));
    if aim.is_paused && !aim.is_held && (sets.has_active_old() || sets.current.is_none()) {
        let advice = match object.meta.annotations.get(super::SAVED_STRATEGY) {
            Some(_) => {
                "is held for a Rollout that was not given; create that again, since resuming it by hand would recreate every pod"
            }
            None => "is paused; set spec.paused to false",
        };
        plan.wait(Code::Paused, Verdict::Held, format!("{} {advice}", object.name()));
    }
    plan.counts = Some(decision.counts);
}

impl<'a> Origins<'_, 'a> {
    fn set_of(&self, pod: usize) -> &Set<'a> {
        &self.deployment.sets.all[self.sets[pod]]
    }

    fn moves(&self, rollout: &Rollout<'_>, decision: &Decision, stable: Option<usize>) -> Moves<'a> {
        let counts = decision.counts;
        let terminating = if rollout.counts_terminating { counts.terminating } else { 0 };
        let room = i64::from(counts.ceiling) - i64::from(counts.live) - i64::from(terminating);
        let mut moves = Moves { shrinks: vec![None; self.deployment.sets.all.len()], room, ..Moves::default() };
        // The pods that cost availability explain a shrink best.
        for step in decision.steps.iter().rev() {
            let set = self.sets[step.pod];
            add(&mut moves.shrinks[set], step.count, || match step.code {
                Code::MarkedForDeletion => Reason::new(Code::Outdated, "a later revision has taken its release over"),
                _ => decision.reason_for_step(step),
            });
            if rollout.one_domain_at_a_time.is_some() && !step.is_free {
                moves.victims.extend(self.pods.get(step.pod).map(|pod| (set, *pod)));
            }
        }
        let mut stable_growth = None;
        for creation in &decision.creations {
            let is_updated = creation.revision == Revision::Update;
            let growth = if is_updated { &mut moves.current_growth } else { &mut stable_growth };
            add(growth, creation.count, || decision.reason_for_creation(creation));
        }
        moves.stable_growth = stable.zip(stable_growth);
        moves
    }
}

fn add(change: &mut Option<Change>, pods: u32, reason: impl FnOnce() -> Reason) {
    let change = change.get_or_insert_with(|| Change { pods: 0, reason: reason() });
    change.pods = change.pods.saturating_add(pods);
}

impl Diagnose for Origins<'_, '_> {
    fn describe(&self, pod: usize, _wait: Code) -> Blocker {
        let set = self.set_of(pod).object;
        self.pods.get(pod).map(|pod| diagnosis::unavailable(pod)).unwrap_or_else(|| Blocker {
            namespace: set.meta.namespace.to_string(),
            name: format!("{}-*", set.meta.name),
            cause: "ordered from its ReplicaSet, and not seen yet".to_owned(),
            since: None,
        })
    }

    fn is_stuck(&self, pod: usize) -> bool {
        let is_refused = || self.set_of(pod).reported.failure.is_some();
        self.pods.get(pod).map_or_else(is_refused, |pod| diagnosis::is_stuck(pod, self.now))
    }

    fn turns_stuck(&self, pod: usize) -> Option<Time> {
        diagnosis::turns_stuck(self.pods.get(pod)?, self.now)
    }
}
