//! What a UnitedDeployment waits for.

use podplan_planner::{Code, Verdict, Wait, count_of, shares::Strategy};

use super::{United, children::Child, spec::Subset, writes};
use crate::{
    Result,
    input::Pod,
    plan::{Planning, value_at},
    workload::{conditions, release::observe::unavailable},
};

/// Of each sort of wait, only those of the first subsets are given.
const SUBSETS_EXPLAINED: usize = 10;

pub fn explain(united: &United<'_, '_>, plan: &mut Planning<'_>) -> Result<()> {
    let (spec, sizing, mut waits) = (united.spec, &united.sizing, Vec::new());
    let mut counted: Vec<&Pod<'_>> = Vec::new();
    for ((subset, child), size) in spec.subsets.iter().zip(&united.children.of_subsets).zip(&sizing.subsets) {
        let Some(child) = child else { continue };
        let is_reserved = |position: usize| size.outlook.reserved.get(position) == Some(&true);
        counted
            .extend(child.pods.iter().enumerate().filter(|&(position, _)| !is_reserved(position)).map(|(_, pod)| *pod));
        waits.extend(progress_of(united, subset, child)?);
        if size.outlook.closed_since.is_some() {
            let effect = if spec.strategy == Strategy::Reserving {
                "others have stand-ins for them"
            } else {
                "it takes no more for now"
            };
            waits.push(Wait::new(
                Code::SubsetUnschedulable,
                Verdict::Held,
                format!("pods of subset {} have found no node, so {effect}", subset.name),
            ));
        }
    }
    let pods = unavailable(&counted, spec.form.min_ready_seconds(&spec.template), "pod", plan);
    // Whether the pods that these wait for will come up is for the wait about those to say.
    let is_blocked = plan.waits.iter().any(|wait| wait.code == Code::DisruptionBudget);
    let verdict = if pods.is_some() || is_blocked { Verdict::Held } else { Verdict::Progressing };
    waits.iter_mut().filter(|wait| wait.verdict == Verdict::Progressing).for_each(|wait| wait.verdict = verdict);
    plan.waits.extend(pods.into_iter().chain(moves(united, verdict)).chain(waits.into_iter().take(SUBSETS_EXPLAINED)));
    for child in united.children.all() {
        // Its pods hold up a move too, and may be waiting out another minReadySeconds.
        let wait = unavailable(&child.pods, child.form.min_ready_seconds(child.object.value()?), "pod", plan);
        wait.and_then(|wait| wait.until).into_iter().for_each(|time| plan.requeue_by(time));
    }
    let due = sizing.subsets.iter().fold(0_u32, |sum, size| sum.saturating_add(size.due));
    if due < spec.replicas {
        plan.warn(
            Code::CapsTooLow,
            format!("{}: its subsets take only {due} of its {} replicas", united.object.name(), spec.replicas),
        );
    }
    Ok(())
}

/// For the pods that are to go, and are still needed.
fn moves(united: &United<'_, '_>, verdict: Verdict) -> Option<Wait> {
    let sizing = &united.sizing;
    let kept = sizing
        .subsets
        .iter()
        .map(|size| u64::from(size.now - size.due))
        .chain(sizing.retiring.iter().map(|&size| size.into()));
    let (replicas, available, limit) = (united.spec.replicas, sizing.available, sizing.max_unavailable);
    match (kept.sum::<u64>(), united.children.retiring.first()) {
        (0, None) => None,
        (0, Some(child)) => Some(Wait::new(
            Code::PodsTerminating,
            Verdict::Progressing,
            format!("{} is being emptied and removed", child.object.name()),
        )),
        (pods, _) => {
            let why = format!("{available} available (replicas {replicas}, maxUnavailable {limit})");
            Some(Wait::new(
                Code::BudgetSpent,
                verdict,
                format!("{} will go once others have taken over: {why}", count_of(pods, "pod")),
            ))
        }
    }
}

/// Why the subset's workload has not reached its spec, by its own status.
fn progress_of(united: &United<'_, '_>, subset: &Subset<'_>, child: &Child<'_>) -> Result<Option<Wait>> {
    let (whole, name) = (child.object.value()?, child.object.name());
    let wait =
        |code, verdict, what: String| Ok(Some(Wait::new(code, verdict, format!("subset {}: {what}", subset.name))));
    let is_observed = whole["status"]["observedGeneration"].as_i64() >= Some(child.object.meta.generation);
    let (all, updated) = (child.reported("replicas"), child.reported("updatedReplicas"));
    let kept = if child.form.has_partition(whole) { subset.partition.min(child.size) } else { 0 };
    let is_paused =
        whole["spec"]["paused"] == true || *value_at(whole, &child.form.rolling(child.is_beta(), "paused")) == true;
    let stalled = conditions::find(&whole["status"], "Stalled").filter(|it| it["status"] == "True" && is_observed);
    let counts = format!("{name} has {updated} of {} updated", count_of(child.size, "pod"));
    if child.object.meta.is_terminating() {
        wait(Code::PodsTerminating, Verdict::Progressing, format!("{name} is being deleted, and will be made again"))
    } else if let Some(condition) = stalled {
        wait(
            Code::WorkloadBehind,
            Verdict::Stuck,
            format!("{name} is stuck: {}", crate::input::shortened(condition["message"].as_str().unwrap_or_default())),
        )
    } else if is_observed && is_paused && updated < child.size {
        wait(Code::Paused, Verdict::Held, format!("{counts}, and its template pauses it"))
    } else if !is_observed || all != child.size || child.pods.len() != child.size as usize {
        wait(Code::WorkloadBehind, Verdict::Progressing, counts)
    } else if writes::is_kept_whole(subset, child) && writes::is_outdated(united, subset, child) {
        wait(
            Code::Partition,
            Verdict::Held,
            format!("a Deployment has no partition, so any keeps all of {name} on its revision"),
        )
    } else if super::parking::is_parked(united, subset, child) {
        wait(Code::Partition, Verdict::Held, format!("the partition keeps {name} on its revision while it has no pods"))
    } else if updated >= child.size {
        Ok(None)
    } else if whole["spec"]["updateStrategy"]["type"] == "OnDelete" {
        wait(Code::ManualUpdate, Verdict::Held, format!("{counts}; its strategy leaves the others to you"))
    } else if updated.saturating_add(kept) >= child.size {
        wait(
            Code::Partition,
            Verdict::Held,
            format!("the partition keeps {} on an old revision", count_of(child.size - updated, "pod")),
        )
    } else {
        wait(Code::WorkloadBehind, Verdict::Progressing, counts)
    }
}
