//! What Kubernetes' controller does besides sizing: ownership, revision numbers and history.

use podplan_planner::{Code, replica_sets::Target};
use serde_json::Value;

use super::{
    Deployment,
    sets::{REVISION, Set},
};
use crate::{
    Result,
    plan::{Draft, Planning, Write, remove_at, set_at},
    resources::REPLICA_SET,
    workload::history,
};

const REVISION_HISTORY: &str = "deployment.kubernetes.io/revision-history";
const LONGEST_HISTORY: usize = 2000;
/// Annotations of a Deployment that say nothing about one revision.
const NOT_INHERITED: [&str; 4] = [
    "deployment.kubernetes.io/",
    "deprecated.deployment.rollback.to",
    "rollouts.kruise.io/",
    "batchrelease.rollouts.kruise.io/",
];
const OWNERS: [&str; 2] = ["metadata", "ownerReferences"];

/// A set with all that is due apart from its size, so that one write does both.
pub fn draft_of(deployment: &Deployment<'_>, index: usize, plan: &Planning<'_>) -> Result<Draft> {
    let set = &deployment.sets.all[index];
    let mut draft = Draft::of(&REPLICA_SET, set.object)?;
    if plan.options.native_deployments {
        return Ok(draft);
    }
    if set.object.meta.controller().is_none() {
        let mut owners = owners_but(&draft.body, deployment);
        owners.push(deployment.object.controller_reference());
        draft.set(&OWNERS, owners);
    }
    if Some(index) == deployment.sets.current {
        if (1..deployment.sets.current_revision()).contains(&set.revision) {
            let earlier = set.object.meta.annotations.get(REVISION_HISTORY).unwrap_or_default();
            draft.set_annotation(REVISION_HISTORY, &extended_history(earlier, set.revision));
        }
        make_current(deployment, &mut draft.body);
    }
    Ok(draft)
}

fn owners_but(set: &Value, deployment: &Deployment<'_>) -> Vec<Value> {
    let name = deployment.object.meta.name.as_str();
    let owners = set["metadata"]["ownerReferences"].as_array().into_iter().flatten();
    owners.filter(|owner| owner["kind"] != "Deployment" || owner["name"] != name).cloned().collect()
}

fn extended_history(earlier: &str, revision: u64) -> String {
    let whole = format!("{earlier},{revision}");
    let mut kept = whole.trim_start_matches(',');
    while let Some((_, rest)) = kept.split_once(',').filter(|_| kept.len() > LONGEST_HISTORY) {
        kept = rest;
    }
    kept.to_owned()
}

/// Gives a set what the one with the Deployment's template takes from it.
pub fn make_current(deployment: &Deployment<'_>, set: &mut Value) {
    for (key, value) in history::inherited(&deployment.object.meta.annotations) {
        if !NOT_INHERITED.iter().any(|prefix| key.starts_with(prefix)) {
            set_at(set, &["metadata", "annotations", &key], value);
        }
    }
    set_at(set, &["metadata", "annotations", REVISION], deployment.sets.current_revision().to_string());
    match deployment.spec.min_ready_seconds {
        seconds if set["spec"]["minReadySeconds"] == seconds => {}
        0 => drop(remove_at(set, &["spec", "minReadySeconds"])),
        seconds => set_at(set, &["spec", "minReadySeconds"], seconds),
    }
}

pub fn tidy(
    deployment: &mut Deployment<'_>,
    target: Target,
    stable: Option<&str>,
    plan: &mut Planning<'_>,
) -> Result<()> {
    if deployment.sets.current.is_some() {
        deployment.draft.set_annotation(REVISION, &deployment.sets.current_revision().to_string());
        plan.patch(&mut deployment.draft, Write::housekeeping(Code::Bookkeeping, "note the latest revision"));
    }
    let Deployment { object, spec, sets, .. } = &*deployment;
    for set in plan.objects.in_namespace(&REPLICA_SET, &object.meta.namespace) {
        if set.meta.is_controlled_by(object) && !spec.selector.matches(&set.meta.labels) {
            let mut draft = Draft::of(&REPLICA_SET, set)?;
            draft.set(&OWNERS, owners_but(&draft.body, deployment));
            plan.patch(&mut draft, Write::housekeeping(Code::Released, "it no longer matches the selector"));
        }
    }
    // A release may still need any of them, and so may a paused Deployment that has no current set.
    let is_complete = sets.current().is_some_and(|set| set.reported.available >= spec.replicas);
    let is_at_rest = (is_complete && !sets.has_active_old()) || (target.is_paused && sets.current.is_some());
    if is_at_rest && stable.is_none() {
        prune(deployment, plan);
    }
    Ok(())
}

fn prune(deployment: &Deployment<'_>, plan: &mut Planning<'_>) {
    let limit = deployment.spec.history_limit;
    let old = deployment.sets.old().map(|(_, set)| set);
    let mut old: Vec<_> = old.filter(|set| !set.object.meta.is_terminating()).collect();
    old.sort_by_key(|set| set.revision);
    old.truncate(old.len().saturating_sub(limit as usize));
    // Without its set, a terminating pod would no longer be waited for.
    let is_empty = |set: &Set<'_>| set.size == 0 && set.reported.replicas == 0 && set.pods.is_empty();
    for set in old.iter().filter(|set| is_empty(set) && set.reported.is_observed) {
        let write = Write::housekeeping(Code::RevisionPruned, format!("beyond the revisionHistoryLimit of {limit}"));
        plan.delete(&REPLICA_SET, &set.object.meta, write);
    }
}
