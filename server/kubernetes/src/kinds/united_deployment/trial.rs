//! A UnitedDeployment's newest revision on trial.

use podplan_planner::{as_count, rollout::Health, steps::Progress, trial::Stage};

use super::{United, render::REVISION_LABEL, writes};
use crate::{
    Result,
    input::Pod,
    plan::{Draft, Planning},
    resources::UNITED_DEPLOYMENT,
    workload::{
        keys::short_hash,
        release::observe::health,
        trial::{self, Candidate},
    },
};

fn has_revision(pod: &Pod<'_>, hash: &str) -> bool {
    pod.meta.labels.get(REVISION_LABEL).map(short_hash) == Some(hash)
}

/// Its workloads move their pods by themselves, so a gate can abort the revision and cannot pause it.
pub fn try_out(united: &United<'_, '_>, plan: &mut Planning<'_>) -> Result<()> {
    let (spec, revisions) = (united.spec, &united.revisions);
    let pods_of = |hash: &str| {
        united
            .children
            .all()
            .flat_map(|child| &child.pods)
            .copied()
            .filter(|pod| has_revision(pod, hash))
            .collect::<Vec<_>>()
    };
    let (revision, soak) = (short_hash(&revisions.declared), spec.form.min_ready_seconds(&spec.template));
    let updated = pods_of(revision);
    let updated_available =
        as_count(updated.iter().filter(|pod| health(pod, soak, plan).0 == Health::Available).count());
    let candidate = Candidate {
        workload: united.object,
        revision,
        stable: revisions.stable().map_or(revision, short_hash),
        progress: Progress {
            replicas: spec.replicas,
            updated: as_count(updated.len()),
            updated_available,
            ..Progress::default()
        },
        pods_of: &pods_of,
        suspects: &trial::suspects,
    };
    if trial::is_recorded(united.object) {
        candidate.try_out(
            stage(united, updated_available),
            &mut Draft::of(&UNITED_DEPLOYMENT, united.object)?,
            plan,
        )?;
    } else {
        plan.outline = Some(candidate.outline(None));
    }
    Ok(())
}

fn stage(united: &United<'_, '_>, available: u32) -> Stage {
    let subsets = || united.spec.subsets.iter().zip(&united.children.of_subsets).zip(&united.sizing.subsets);
    let wanted = subsets().map(|((subset, child), size)| {
        let is_kept = child.as_ref().is_some_and(|child| writes::is_kept_whole(subset, child));
        if is_kept { 0 } else { size.due.saturating_sub(subset.partition) }
    });
    let wanted = wanted.fold(0, u32::saturating_add).min(united.spec.replicas);
    let (is_held, is_settled) =
        (subsets().any(|((subset, _), _)| subset.partition > 0), wanted > 0 && available >= wanted);
    Stage { step: usize::from(!is_held), is_settled, is_paused: wanted == 0, is_last: is_settled && !is_held }
}
