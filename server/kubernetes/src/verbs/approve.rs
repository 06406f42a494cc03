//! Approving a step. The patch fails on any other step, revision or state, so it counts once.

use podplan_planner::{
    Code,
    retry::Verb,
    steps::{Position, State},
    trial::{Ruling, Trial},
};
use serde_json::json;

use super::{Answer, Outcome, Scene, refused, rulings};
use crate::{
    Result,
    input::Object,
    plan::{After, Body, PatchStep, Planning, Target, Write},
    resources::{EVENT, ROLLOUT},
    workload::release::status::{self, CANARY},
};

/// `step` is set to the one that is approved.
pub fn approve(scene: &Scene<'_>, step: &mut Option<usize>, all: bool, plan: &mut Planning<'_>) -> Result<Answer> {
    let Some(rollout) = scene.rollout else {
        return Ok(refused(format!("{} has no Rollout, so it has no steps to approve", scene.workload.name())));
    };
    let position = match awaited(scene, rollout, *step, all)? {
        Ok(position) => position,
        Err(answer) => return Ok(answer),
    };
    let (outline, number) = (&scene.outline, *step.insert(position.index + 1));
    let rest = if all { ", and every later one" } else { "" };
    let what = format!("step {number} of {} of revision {}{rest}", outline.steps.len(), outline.revision);
    let written = if all {
        rulings::write(scene, &Trial { ruling: Some(Ruling::Approved), ..rulings::trial_of(scene, plan) }, plan)?
    } else {
        let write = Write::new(Code::StepApproval, format!("approve {what}")).to_subresource("status");
        plan.push(Verb::Patch, Target::of_object(&ROLLOUT, rollout), patch(rollout)?, write)
    };
    announce(rollout, &format!("Approved {what}"), written, plan);
    Ok((Outcome::Planned, format!("approve {what}, in {}", rollout.name())))
}

/// The step that awaits this approval, or why none does.
fn awaited(
    scene: &Scene<'_>,
    rollout: &Object<'_>,
    named: Option<usize>,
    all: bool,
) -> Result<std::result::Result<Position, Answer>> {
    let (outline, stored) = (&scene.outline, status::read(rollout)?);
    let (steps, done) = (outline.steps.len(), |what: String| Ok(Err((Outcome::Unneeded, what))));
    let no = |why: String| Ok(Err(refused(why)));
    let position = match outline.position {
        _ if outline.is_aborted() => {
            return no(format!("revision {} is aborted; --retry starts it again", outline.revision));
        }
        _ if steps == 0 => return Ok(Err((Outcome::Early, format!("{} has yet to see the template", rollout.name())))),
        _ if named.is_some_and(|named| !(1..=steps).contains(&named)) => {
            return no(format!("the steps are 1 to {steps}"));
        }
        Some(position) if position.state != State::Completed => position,
        Some(_) => return done("every step is over".to_owned()),
        None if stored.has_released(&outline.revision) => return done("the release is complete".to_owned()),
        None => return no("no release is under way".to_owned()),
    };
    let (number, is_timed) =
        (position.index + 1, outline.steps.get(position.index).is_some_and(|it| it.pause_seconds.is_some()));
    let is_waived = outline.trial.as_ref().is_some_and(|trial| trial.ruling == Some(Ruling::Approved));
    let is_checked = !outline.progress.is_unchecked(position.index);
    match (named, position.state) {
        _ if is_waived => done("every step is approved already".to_owned()),
        // Earlier steps have proved the revision, so those to come can be approved ahead.
        (_, state)
            if all
                && named <= Some(number)
                && (state == State::Approved || (state == State::Upgrading && number > 1)) =>
        {
            Ok(Ok(position))
        }
        (Some(named), State::Pausing) if all && named < number && outline.is_settled && is_checked => Ok(Ok(position)),
        (Some(named), _) if named < number && !all => {
            done(format!("step {named} is over, and step {number} has begun"))
        }
        (Some(named), _) if named > number => no(format!("step {named} has not begun; this is step {number}")),
        (_, State::Approved) => done(format!("step {number} is approved already")),
        (None, State::Upgrading) if number > 1 => {
            done(format!("step {} is over, and step {number} awaits no approval yet", number - 1))
        }
        _ if outline.progress.is_unrouted(position.index)
            && position.state == State::Upgrading
            && outline.progress.updated_available > 0 =>
        {
            no(format!("step {number} does not have all its pods and its traffic yet"))
        }
        _ if outline.progress.updated == 0 => no(format!("step {number} has no new pod yet")),
        _ if !outline.is_settled => {
            let (available, updated) = (outline.progress.updated_available, outline.progress.updated);
            no(format!("step {number} does not have its pods: {available} of {updated} new ones are available"))
        }
        _ if !is_checked => no(format!("step {number} has not passed its checks")),
        (None, _) if is_timed => {
            no(format!("step {number} goes on by itself after its pause; --step {number} ends that now"))
        }
        _ if (stored.position.index, stored.position.state, stored.revision)
            != (position.index, State::Pausing, &*outline.revision) =>
        {
            Ok(Err((Outcome::Early, format!("the status of {} does not show the pause yet", rollout.name()))))
        }
        _ => Ok(Ok(position)),
    }
}

pub fn patch(rollout: &Object<'_>) -> Result<Body> {
    let (stored, path) = (&rollout.value()?["status"][CANARY], |key: &str| format!("/status/{CANARY}/{key}"));
    let pinned = ["canaryRevision", "podTemplateHash", "currentStepIndex", "currentStepState", "lastUpdateTime"];
    let tests = pinned.into_iter().filter_map(|key| Some(PatchStep::test(path(key), stored.get(key)?)));
    Ok(Body::JsonPatch(tests.chain([PatchStep::replace(path("currentStepState"), &"StepReady".into())]).collect()))
}

fn announce(rollout: &Object<'_>, message: &str, approval: After, plan: &mut Planning<'_>) {
    let (meta, now) = (&rollout.meta, plan.stamp());
    let name =
        podplan_planner::names::with_digest(&meta.name, &format!("{} {} {message}", meta.uid, meta.resource_version));
    let event = json!({
        "metadata": {"name": name, "namespace": &*meta.namespace},
        "involvedObject": {
            "apiVersion": &*rollout.api_version, "kind": &*rollout.kind, "namespace": &*meta.namespace,
            "name": &*meta.name, "uid": &*meta.uid,
        },
        "type": "Normal", "reason": "StepApproved", "message": message, "source": {"component": "podplan-cli"},
        "firstTimestamp": now, "lastTimestamp": now, "count": 1,
    });
    plan.create(&EVENT, event, Write::housekeeping(Code::Bookkeeping, "record the approval").after([approval]));
}
