//! What keeps podplan from taking a subject over.

use podplan_planner::{Code, Verdict, count_of, retry::Verb};
use serde_json::Value;

use super::{Handover, refuse};
use crate::{
    Result, cost,
    input::Object,
    kinds::Entry,
    plan::{Listing, Plan, Planning},
    resources::{CLAIM, POD, ROLLOUT, UNAVAILABLE_BUDGET, WORKLOAD_SPREAD},
    workload::{
        budgets::spec::{Budget, Disruption, Scope},
        keys::short_hash,
        layout,
        owners::Reference,
        release::rollout_of,
    },
};

/// For each kind's status, the counts that are all equal once OpenKruise has nothing left to do.
const AT_REST: [&[&str]; 3] = [
    &["replicas", "readyReplicas", "updatedReplicas"],
    &["desiredNumberScheduled", "numberReady", "updatedNumberScheduled"],
    &["matchedPods", "readyPods", "updatedPods"],
];

pub fn check(handover: Handover, subject: &Object<'_>, usual: &Plan, plan: &mut Planning<'_>) -> Result<()> {
    if handover != Handover::AdoptAll {
        check_alone(subject, plan)?;
    }
    let ignored = usual.warnings.iter().filter(|it| it.code == Code::FieldIgnored).map(|it| &it.message);
    let is_fatal = |code| code == Code::Unsupported || (code == Code::SpecInvalid && handover != Handover::Keep);
    let unplanned = usual.waits.iter().filter(|(wait, _)| is_fatal(wait.code)).map(|(wait, _)| &wait.message);
    let is_comparable = plan.waits.is_empty() && unplanned.clone().next().is_none();
    ignored.chain(unplanned).for_each(|why| plan.wait(Code::Unsupported, Verdict::Stuck, why));
    if handover != Handover::Keep && is_comparable {
        check_agreement(subject, usual, plan)?;
    }
    Ok(())
}

/// OpenKruise's other controllers go on, and these would work against podplan.
fn check_alone(subject: &Object<'_>, plan: &mut Planning<'_>) -> Result<()> {
    if Entry::of(subject).is_none_or(|entry| entry.is_native || entry.kind.pod_owner.is_none()) {
        refuse(format!("a {} moves only with the whole cluster", subject.kind), plan);
        return Ok(());
    }
    let (objects, namespace) = (plan.objects, &subject.meta.namespace);
    for kind in [&WORKLOAD_SPREAD, &ROLLOUT, &UNAVAILABLE_BUDGET] {
        plan.require_leniently(Listing::of(kind, namespace));
    }
    let owner = subject.meta.controller().map(Reference::of).filter(|it| Entry::find(it.group, it.kind).is_some());
    let spread = layout::spec::by_target(objects, namespace).get(&Reference::to(subject)).map(|it| it.name());
    let mut obstacles = Vec::from_iter(owner.map(|owner| format!("it is part of {owner}, which OpenKruise runs")));
    obstacles.extend(spread.map(|it| format!("{it} would book places for pods that OpenKruise may no longer make")));
    obstacles
        .extend(rollout_of(objects, subject).map(|it| format!("{} releases it, through Kruise Rollouts", it.name())));
    for budget in objects.in_namespace(&UNAVAILABLE_BUDGET, namespace).filter_map(|it| Budget::read(it).ok()) {
        if [Disruption::Update, Disruption::Resize].into_iter().any(|it| budget.guards(it))
            && covers(&budget, subject, plan)?
        {
            let name = budget.object.name();
            obstacles.push(format!(
                "{name} guards updates, so OpenKruise would spend it; have it guard only DELETE and EVICT"
            ));
        }
    }
    obstacles.into_iter().for_each(|why| refuse(why, plan));
    Ok(())
}

fn covers(budget: &Budget<'_>, workload: &Object<'_>, plan: &Planning<'_>) -> Result<bool> {
    let pods = plan.objects.pods_in(&workload.meta.namespace);
    cost::charge_terms(budget.terms(), pods.iter().map(|pod| &pod.meta), plan.allowance)?;
    Ok(match &budget.scope {
        Scope::Target(target, _) => *target == Reference::to(workload),
        Scope::Selector(it) => {
            pods.iter().any(|pod| pod.meta.is_controlled_by(workload) && it.matches(&pod.meta.labels))
        }
    })
}

/// Both must see the same revision, and where OpenKruise is at rest, podplan must be too.
fn check_agreement(subject: &Object<'_>, usual: &Plan, plan: &mut Planning<'_>) -> Result<()> {
    let (status, replicas) = (subject.status(), subject.value()?["spec"]["replicas"].clone());
    let counts = AT_REST.into_iter().find(|keys| status.get(keys[0]).is_some());
    let has_pods = Entry::of(subject).is_some_and(|entry| entry.past.is_some() && !entry.is_native);
    if has_pods && status["observedGeneration"].as_i64().unwrap_or(0) < subject.meta.generation {
        plan.wait(Code::WorkloadBehind, Verdict::Progressing, "OpenKruise has not seen its latest spec yet");
        return Ok(());
    }
    if usual.operations.iter().any(|it| it.verb == Verb::Delete && it.target.name.kind == CLAIM.kind) {
        // OpenKruise marks the pods that it recreates as a user marks those whose claims are to go.
        plan.wait(Code::WorkloadBehind, Verdict::Progressing, "OpenKruise is deleting pods that have claims");
        return Ok(());
    }
    let theirs = ["updateRevision", "daemonSetHash"].into_iter().find_map(|key| status[key].as_str()).map(short_hash);
    let ours = usual.outline.as_ref().filter(|it| it.workload == Some(subject.name())).map(|it| it.revision.as_str());
    let touched: Vec<_> =
        usual.operations.iter().filter(|it| it.target.name.kind == POD.kind && !it.is_housekeeping).collect();
    let is_at_rest = counts.is_some_and(|keys| is_at_rest(&status, keys, &replicas));
    match (theirs.zip(ours).filter(|(theirs, ours)| !theirs.is_empty() && theirs != ours), touched.first()) {
        (Some((theirs, ours)), _) => {
            refuse(format!("podplan takes its template for revision {ours}, and OpenKruise for {theirs}"), plan);
        }
        (None, Some(first)) if is_at_rest => {
            let (writes, pod) = (count_of(touched.len(), "write"), &first.target.name.name);
            refuse(
                format!("it is at rest, and podplan has {writes} for its pods; {pod}: {}", first.reason.message),
                plan,
            );
        }
        (None, Some(_)) => "its update is under way, and podplan goes on with it".clone_into(&mut plan.summary),
        (None, None) => "podplan's plan touches no pod".clone_into(&mut plan.summary),
    }
    Ok(())
}

/// A partition counts as rest where the status says how many pods it lets through.
fn is_at_rest(status: &Value, keys: &[&str], replicas: &Value) -> bool {
    let count = |key: &str| status[key].as_u64().unwrap_or(0);
    let (all, expected) = (count(keys[0]), status["expectedUpdatedReplicas"].as_u64());
    replicas.as_u64().is_none_or(|it| it == all) && count(keys[1]) == all && count(keys[2]) >= expected.unwrap_or(all)
}
