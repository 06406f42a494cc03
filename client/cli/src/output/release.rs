//! A release's revisions, steps and checks, in a few lines.

use podplan_api::v1::{CheckState, Release, Step, StepState};

use super::text::duration;

/// Whether there is more to say than the counts of pods do.
pub fn is_notable(release: &Release) -> bool {
    release.rollout.is_some() || !release.checks.is_empty() || !release.abort_reason.is_empty()
}

pub fn lines(release: &Release) -> Vec<String> {
    let Release { revision, stable_revision: stable, .. } = release;
    let revisions = match () {
        () if !release.abort_reason.is_empty() => format!("{revision} is aborted, and {stable} is stable"),
        () if revision == stable => revision.clone(),
        () => format!("{revision}, from {stable}"),
    };
    let holder = release.rollout.as_ref().zip(release.workload.as_ref());
    let holder = holder.map(|(rollout, workload)| format!("{}, for {} {}", rollout.name, workload.kind, workload.name));
    let steps = (1..).zip(&release.steps).map(|(number, it)| step(release, number, it)).collect::<Vec<_>>().join("  ");
    let traffic = release.traffic.map(|weight| match weight {
        0 => "the requests that match go to the new version".to_owned(),
        weight => format!("{weight}% goes to the new version"),
    });
    let rows = [
        ("Revision:", Some(revisions)),
        ("Rollout:", holder),
        ("Steps:", Some(steps).filter(|it| !it.is_empty())),
        ("Traffic:", traffic),
    ];
    let is_measured = |check: &&CheckState| revision != stable || check.passed + check.failed > 0;
    let checks = release.checks.iter().filter(is_measured).map(|it| ("Check:", Some(check(it))));
    rows.into_iter().chain(checks).filter_map(|(label, text)| Some(format!("  {label:<10}{}", text?))).collect()
}

/// Such as "2/3". Empty without a release in steps.
pub fn position(release: &Release) -> String {
    let is_under_way =
        release.step > 0 && release.abort_reason.is_empty() && release.step_state() != StepState::Completed;
    if is_under_way { format!("{}/{}", release.step, release.steps.len()) } else { String::new() }
}

fn step(release: &Release, number: u32, step: &Step) -> String {
    let pause = step.pause_seconds.map(|seconds| format!(" +{}", duration(seconds.into()))).unwrap_or_default();
    let traffic = if step.traffic.is_empty() { String::new() } else { format!(" (traffic: {})", step.traffic) };
    let size = format!("{}{traffic}{pause}", step.replicas);
    match release.step_state() {
        _ if number != release.step || !release.abort_reason.is_empty() => size,
        StepState::Upgrading => format!("[{size}: updating]"),
        StepState::Paused if step.pause_seconds.is_none() => format!("[{size}: awaits approval]"),
        StepState::Paused => format!("[{size}: pausing]"),
        StepState::Approved => format!("[{size}: approved]"),
        StepState::Completed | StepState::Unspecified => format!("{size}  [finishing]"),
    }
}

fn check(CheckState { name, passed, count, failed, failure_limit, last }: &CheckState) -> String {
    let last = if last.is_empty() { String::new() } else { format!("; last: {last}") };
    format!("{name} has passed {passed} of {count}, and failed {failed} ({failure_limit} tolerated){last}")
}
