//! Lowers a Deployment to the planner's, and says in words what its decision waits for.

use podplan_planner::{
    Blocker, Code, Time, Verdict, Wait, count_of,
    replica_sets::{self, Awaited, Lowered, ReplicaSet, Resizes, SetPod, Target},
    rollout::{Decision, Diagnose, Limits, Revision},
};

use super::{Deployment, sets::Set, spec::Strategy};
use crate::{
    Result,
    input::Pod,
    plan::Planning,
    resources::REPLICA_SET,
    workload::{diagnosis, layout, lowering, release::hold::SAVED_STRATEGY},
};

/// The pods that must be the ones to go, each with the position of its set.
pub type Victims<'a> = Vec<(usize, &'a Pod<'a>)>;

/// Where the rollout's pods come from.
struct Origins<'d, 'a> {
    deployment: &'d Deployment<'a>,
    lowered: Lowered<'a>,
    pods: Vec<&'a Pod<'a>>,
    now: Time,
}

/// `stable` is the hash of the stable revision, where a Rollout or a pause remembers it.
pub fn decide<'a>(
    deployment: &Deployment<'a>,
    target: Target,
    stable: Option<&str>,
    plan: &mut Planning<'a>,
) -> Result<(Resizes, Victims<'a>)> {
    let Deployment { spec, sets, .. } = deployment;
    let stable = stable_set(deployment, target, stable);
    let revision = |index: Option<usize>| match index {
        _ if index == sets.current => Revision::Update,
        _ if index == stable => Revision::Stable,
        _ => Revision::Other,
    };
    let lower = |(index, set)| lower_set(set, revision(Some(index)), spec.min_ready_seconds, plan);
    let input = replica_sets::Deployment {
        limits: Limits { replicas: spec.replicas.saturating_add(target.surplus.unwrap_or(0)), ..spec.limits() },
        is_recreate: spec.strategy == Strategy::Recreate,
        is_native: plan.options.native_deployments,
        target,
        sets: sets.all.iter().enumerate().map(lower).collect(),
    };
    let (mut lowered, pods): (_, Vec<_>) =
        (input.lower(), sets.all.iter().flat_map(|set| &set.pods).copied().collect());
    lowering::apply_options(&mut lowered.rollout, &pods, plan)?;
    layout::apply(deployment.object, &mut lowered.rollout, &pods, plan);

    let decision = lowered.rollout.decide();
    let resizes = input.resize(&lowered, &decision);
    let victims = resizes.victims.iter().filter_map(|&pod| Some((lowered.set_of[pod], *pods.get(pod)?))).collect();
    Origins { deployment, lowered, pods, now: plan.now }.explain(&decision, &resizes, target, plan);
    Ok((resizes, victims))
}

/// The set that old pods are added to.
fn stable_set(deployment: &Deployment<'_>, target: Target, hash: Option<&str>) -> Option<usize> {
    let sets = &deployment.sets;
    let usable = || sets.old().filter(|(_, set)| !set.object.meta.is_terminating());
    let named = || usable().find(|(_, set)| Some(set.hash()) == hash);
    let latest = || usable().last().filter(|_| target.is_paused && sets.current.is_none());
    let is_reverted = target.is_paused && hash == Some(&sets.hash);
    named().or_else(|| sets.earliest_active()).or_else(latest).map(|(index, _)| index).filter(|_| !is_reverted)
}

fn lower_set<'a>(set: &Set<'a>, revision: Revision, min_ready_seconds: u32, plan: &Planning<'_>) -> ReplicaSet<'a> {
    let lower_pod = |&pod: &&'a Pod<'a>| SetPod {
        pod: lowering::pod(pod, revision, min_ready_seconds, plan),
        looks_ready: pod.condition("Ready").is_some_and(|ready| ready.is_true()),
        is_stuck: diagnosis::is_stuck(pod, plan.now),
    };
    ReplicaSet {
        name: set.name(),
        revision,
        size: set.size,
        sized_for: set.sized_for(),
        reported: set.reported.replicas,
        reported_ready: set.reported.ready,
        is_refused: set.reported.failure.is_some(),
        is_backed_off: plan.failures.is_backed_off(REPLICA_SET.kind, &set.object.meta.namespace, set.name()),
        pods: set.pods.iter().map(lower_pod).collect(),
    }
}

impl<'a> Origins<'_, 'a> {
    fn set_of(&self, pod: usize) -> &Set<'a> {
        &self.deployment.sets.all[self.lowered.set_of[pod]]
    }

    fn explain(&self, decision: &Decision, resizes: &Resizes, target: Target, plan: &mut Planning<'_>) {
        let Deployment { sets, object, .. } = self.deployment;
        plan.waits.extend(resizes.awaited.as_ref().map(|awaited| self.recreate_wait(awaited)));
        if resizes.deferred > 0 {
            let message =
                format!("no room for {} until the ReplicaSets have shrunk", count_of(resizes.deferred, "more pod"));
            plan.wait(Code::SurgeFull, Verdict::Progressing, message);
        }
        self.deployment.explain_refusals(plan);
        // The partition stands for a step or a pause, and those are explained in their own terms.
        let waits = decision.waits(&self.lowered.rollout, self).into_iter();
        plan.waits.extend(waits.filter(|wait| !matches!(wait.code, Code::Partition | Code::Paused)));
        if target.is_paused && !target.is_held && (sets.has_active_old() || sets.current.is_none()) {
            let advice = match object.meta.annotations.get(SAVED_STRATEGY) {
                Some(_) => {
                    "is held for a Rollout that was not given; create that again, or restore its strategy as you resume it"
                }
                None => "is paused; set spec.paused to false",
            };
            plan.wait(Code::Paused, Verdict::Held, format!("{} {advice}", object.name()));
        }
        plan.counts = Some(decision.counts);
    }

    fn recreate_wait(&self, awaited: &Awaited) -> Wait {
        let pods = awaited.sets.iter().flat_map(|&set| &self.deployment.sets.all[set].pods);
        let pods: Vec<_> = pods.filter(|pod| !awaited.only_terminating || !pod.is_active()).collect();
        let what = if pods.is_empty() { "the old pods".to_owned() } else { count_of(pods.len(), "old pod") };
        let blockers = pods.iter().map(|pod| diagnosis::blocker(pod, "not gone yet", pod.meta.deletion_timestamp.0));
        Wait::new(
            Code::PodsTerminating,
            Verdict::Progressing,
            format!("the strategy Recreate waits for {what} to be gone"),
        )
        .about(pods.len(), blockers)
    }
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
