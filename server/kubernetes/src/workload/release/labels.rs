//! The labels by which `kubectl kruise` tells which release, and which of its steps, a pod belongs to.

use podplan_planner::{
    Code,
    release::{Course, ReleaseState, Running},
    steps::State,
};

use super::{Release, status::CANARY};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{Draft, Planning, Write},
    resources::POD,
    workload::diagnosis,
};

const ID_LABEL: &str = "rollouts.kruise.io/rollout-id";
const BATCH_LABEL: &str = "rollouts.kruise.io/rollout-batch-id";

/// The workload's label. Without that, the id that the release has had so far, or else its revision.
pub fn rollout_id(release: &Release<'_>, workload: &Object<'_>, running: &Running) -> String {
    let stored = |key: &str| release.object.value().ok()?["status"][CANARY][key].as_str().filter(|it| !it.is_empty());
    let revision = stored("canaryRevision").filter(|_| !running.is_fresh).unwrap_or(&running.limit.revision);
    let prefix = if running.is_rollback() { "rollback-" } else { "" };
    let own = workload.meta.labels.get(ID_LABEL).filter(|id| !id.is_empty());
    own.map_or_else(|| format!("{prefix}{revision}"), str::to_owned)
}

/// Gives new pods the open places of the steps so far, the latest step's first.
pub fn write<'a>(
    release: &Release<'_>,
    workload: &Object<'_>,
    state: &ReleaseState,
    pods_of: &dyn Fn(&str) -> Vec<&'a Pod<'a>>,
    plan: &mut Planning<'_>,
) -> Result<()> {
    let ReleaseState::Running(running) = state else { return Ok(()) };
    let is_stepless = running.is_rollback() && !release.strategy.rolls_back_in_steps;
    if running.course != Course::Steps || is_stepless {
        return Ok(());
    }
    let (id, mut open) = (rollout_id(release, workload, running), shares(release, running));
    let mut unlabelled = pods_of(&running.limit.revision);
    unlabelled.retain(|pod| {
        let batch = pod.meta.labels.get(BATCH_LABEL).and_then(|batch| batch.parse::<usize>().ok()?.checked_sub(1));
        let batch =
            batch.filter(|&batch| batch <= release.strategy.steps.last() && pod.meta.labels.get(ID_LABEL) == Some(&id));
        batch.and_then(|batch| open.get_mut(batch)).into_iter().for_each(|places| *places = places.saturating_sub(1));
        batch.is_none()
    });
    // While a pod starts, its kubelet and its workload write to it, and those writes would clash with this one.
    unlabelled.retain(|pod| running.is_over || pod.ready_since().is_some() || diagnosis::is_failing(pod));
    let places =
        open.into_iter().enumerate().rev().flat_map(|(step, places)| std::iter::repeat_n(step + 1, places as usize));
    for (pod, batch) in unlabelled.into_iter().zip(places) {
        if plan.has_written(&POD, &pod.meta) || plan.is_full() {
            continue;
        }
        let mut draft = Draft::of_pod(pod)?;
        draft.set_label(ID_LABEL, &id);
        draft.set_label(BATCH_LABEL, &batch.to_string());
        plan.patch(&mut draft, Write::housekeeping(Code::BatchLabel, format!("it belongs to step {batch}")));
    }
    Ok(())
}

/// How many pods each step so far adds.
fn shares(release: &Release<'_>, running: &Running) -> Vec<u32> {
    let steps = &release.strategy.steps.steps;
    let begun = if running.position.state == State::Completed { steps.len() } else { running.position.index + 1 };
    let ends = steps.iter().take(begun).map(|step| running.progress.wanted(step.size));
    ends.scan(0, |reached: &mut u32, end| Some(end.saturating_sub(std::mem::replace(reached, end.max(*reached)))))
        .collect()
}
