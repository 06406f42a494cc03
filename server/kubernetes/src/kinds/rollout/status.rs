//! Writing a Rollout's status.

use podplan_planner::{
    printable,
    release::{Course, ReleaseState, Running, events},
    steps::State,
};
use serde_json::Value;

use crate::{
    Result,
    input::{Object, format_time},
    plan::{Draft, Planning, fill_at, remove_at, set_at},
    workload::{
        conditions::{self, Condition},
        release::{
            Release, explain, labels,
            status::{
                BLUE_GREEN, CANARY, CANCELLING, EDIT_ADMITTED, OWN_HASH, PROGRESSING, RENAMED, ROUTING, STATES,
                SUCCEEDED,
            },
        },
    },
};

pub const ABORTED: &str = "Aborted";

pub fn write(
    release: &Release<'_>,
    workload: Option<&Object<'_>>,
    state: &ReleaseState,
    draft: &mut Draft,
    plan: &mut Planning<'_>,
) -> Result<()> {
    let (mut status, now) = (release.object.value()?["status"].clone(), plan.stamp());
    take_in_mirror(release, &mut status);
    let (phase, message) = match state {
        ReleaseState::Unknown => return Ok(()),
        // Forgetting the step would start a release again that only lost sight of its workload.
        ReleaseState::Absent if release.status.is_running => return Ok(()),
        ReleaseState::Absent => ("Initial", "there is no workload to drive".to_owned()),
        ReleaseState::Off => {
            end(&mut status, release.status.is_running.then_some(false), &now);
            ("Disabled", "the Rollout is disabled".to_owned())
        }
        ReleaseState::Idle { succeeded } => {
            end(&mut status, *succeeded, &now);
            ("Healthy", "no release is under way".to_owned())
        }
        ReleaseState::Running(running) => (PROGRESSING, record(release, running, &mut status, &now)),
    };
    if let (ReleaseState::Running(running), Some(workload)) = (state, workload) {
        set_at(&mut status, &[CANARY, "observedRolloutID"], labels::rollout_id(release, workload, running));
    }
    set_at(&mut status, &["phase"], phase);
    set_at(&mut status, &["message"], printable(message.as_str()));
    if super::expected::until(&status, workload, plan.now).is_none() {
        conditions::remove(&mut status, EDIT_ADMITTED);
    }
    conditions::observe(&mut status, release.object.meta.generation, plan);
    fill_canary(&mut status);
    remove_at(&mut status, &[BLUE_GREEN]);
    if release.object.root()?.get("spec.strategy.blueGreen").is_set() {
        let mirror = renamed(&status[CANARY], RENAMED);
        set_at(&mut status, &[BLUE_GREEN], mirror);
    }
    if release.object.is_beta()? {
        for (key, unset) in [("currentStepIndex", Value::from(0)), ("currentStepState", Value::from(""))] {
            let copy = Some(status[CANARY][key].clone()).filter(|copy| !copy.is_null());
            set_at(&mut status, &[key], copy.unwrap_or(unset));
        }
    }
    plan.announce_status(draft, status, message, events(&release.strategy, &release.status, state));
    Ok(())
}

fn renamed(block: &Value, names: [(&str, &str); 3]) -> Value {
    let mut copy = block.clone();
    names.into_iter().for_each(|(from, to)| crate::custom::move_value(&mut copy, &[from], &[to]));
    copy
}

/// Takes in what Kruise Rollouts, or a user, has written to `blueGreenStatus` alone.
fn take_in_mirror(release: &Release<'_>, status: &mut Value) {
    let Some(mirror) = status.get(BLUE_GREEN).filter(|mirror| mirror.is_object()).cloned() else { return };
    if status[CANARY]["podTemplateHash"].as_str().is_none_or(str::is_empty) {
        set_at(status, &[CANARY], renamed(&mirror, RENAMED.map(|(own, other)| (other, own))));
    }
    if release.status.position.state == State::Approved {
        set_at(status, &[CANARY, "currentStepState"], "StepReady");
    }
    release.status.jump.inspect(|step| set_at(status, &[CANARY, "nextStepIndex"], step + 1));
}

/// Argo CD reads `canaryStatus` before any release, and OpenKruise's schema requires these fields in it.
fn fill_canary(status: &mut Value) {
    for key in ["currentStepState", "finalisingStep", "podTemplateHash", "canaryRevision"] {
        fill_at(status, &[CANARY, key], "");
    }
    for (key, unset) in [("nextStepIndex", -1), ("canaryReplicas", 0), ("canaryReadyReplicas", 0)] {
        fill_at(status, &[CANARY, key], unset);
    }
}

fn end(status: &mut Value, succeeded: Option<bool>, now: &str) {
    // An approval that comes too late must not linger.
    set_at(status, &[CANARY, "currentStepState"], "Completed");
    let Some(succeeded) = succeeded else { return };
    let (truth, message) =
        if succeeded { ("True", "the release is complete") } else { ("False", "the release was cancelled") };
    conditions::set_dated(status, Condition { kind: PROGRESSING, status: "False", reason: "Completed", message }, now);
    conditions::set_dated(status, Condition { kind: SUCCEEDED, status: truth, reason: "Completed", message }, now);
}

/// Returns the status's message.
fn record(release: &Release<'_>, running: &Running, status: &mut Value, now: &str) -> String {
    let Running { position, limit, progress, .. } = running;
    let is_paused = limit.paused_at.is_some();
    let (reason, doing) = match position.state {
        _ if running.course == Course::Back => (ABORTED, "keeps the stable revision, until a new template or a retry"),
        _ if is_paused => ("Paused", "is paused"),
        State::Completed if running.is_rollback() => (CANCELLING, "is under way"),
        State::Completed => ("Finalising", "is under way"),
        State::Pausing if release.strategy.steps.pause_ends(*position).is_none() => ("InRolling", "awaits approval"),
        State::Pausing => ("InRolling", "is in its timed pause"),
        _ => ("InRolling", "is under way"),
    };
    let message = format!("{} {doing}", explain::stage(&release.strategy, running));
    conditions::set_dated(status, Condition { kind: PROGRESSING, status: "True", reason, message: &message }, now);
    if reason == ABORTED {
        conditions::set_dated(status, Condition { kind: SUCCEEDED, status: "False", reason, message: &message }, now);
    } else {
        conditions::remove(status, SUCCEEDED);
    }

    let has_revision = status[CANARY]["canaryRevision"].as_str().is_some_and(|revision| !revision.is_empty());
    let mut set = |key: &str, value: Value| set_at(status, &[CANARY, key], value);
    set("canaryReplicas", progress.updated.into());
    set("canaryReadyReplicas", progress.updated_available.into());
    // A pause keeps the step, a pending jump and the revision, in case an edit made during it is taken back.
    if is_paused && release.status.is_running {
        return message;
    }
    // OpenKruise would take another value than its own for a new release.
    if running.is_fresh || !has_revision {
        set("canaryRevision", limit.revision.as_str().into());
    }
    let state = STATES.iter().find(|(_, state)| *state == position.state).map(|(name, _)| *name);
    let state = if running.awaits_routes(&release.strategy.steps) { Some(ROUTING) } else { state };
    let has_next = position.index < release.strategy.steps.last();
    set("podTemplateHash", limit.revision.as_str().into());
    set("stableRevision", running.stable.as_str().into());
    set("rolloutHash", format!("{OWN_HASH}{}", release.strategy.steps.hash()).into());
    set("currentStepIndex", (position.index + 1).into());
    set("currentStepState", state.into());
    set("nextStepIndex", if has_next { (position.index + 2).into() } else { (-1).into() });
    set("lastUpdateTime", format_time(position.since).into());
    message
}
