//! Holds a workload in the very admission of its edit, before any controller can act on it.

use podplan_planner::{Code, release::ReleaseLimit};
use serde_json::Value;

use super::{expected, spec::Spec};
use crate::{
    Result,
    input::Object,
    kinds,
    plan::{Listing, PatchStep, Planning, json_patch},
    resources::ROLLOUT,
    workload::{
        handle::{Edit, replicas},
        keys::IN_RELEASE,
        release::{
            hold, is_off,
            limit::{self, LIMIT},
            rollout_of,
        },
        trial,
    },
};

/// The JSON Patch for the edited workload; empty if there is nothing to hold. `reserves`: the caller writes the
/// plan's operations first.
pub fn hold_edit(
    edited: &Object<'_>,
    stored: &Object<'_>,
    reserves: bool,
    plan: &mut Planning<'_>,
) -> Result<Vec<PatchStep>> {
    let Some((_, workload)) = kinds::held().find(|(kind, _)| edited.is(kind)) else {
        return Err(edited.invalid("kind", format!("must be {} in an edit", kinds::held_in_words())));
    };
    if !plan.require_leniently(Listing::of(&ROLLOUT, &edited.meta.namespace)) {
        return Ok(Vec::new());
    }
    let clashes = workload.clashes_with_hold(edited.value()?, stored);
    let Some(rollout) = rollout_of(plan.objects, edited).filter(|rollout| clashes || !is_off(rollout)) else {
        return Ok(Vec::new());
    };
    let changes_template = workload.template(stored).ok() != Some(workload.template(edited)?);
    let mut held = edited.value()?.clone();
    trial::record::keep(edited, stored, &mut held);
    if !changes_template && (!hold::is_marked(stored) || hold::is_hand_back(edited, stored)) {
        return Ok(json_patch(edited.value()?, &held));
    }
    let is_driven = match Spec::read(rollout, plan) {
        Ok(spec) => spec.workload.is_ok(),
        Err(invalid) => {
            plan.warn(Code::ObjectInvalid, invalid.to_string());
            false
        }
    };
    let edit = Edit { edited, stored, rollout, changes_template, is_driven };
    let is_lifted = changes_template && replicas(stored)? == 0;
    if !is_lifted {
        workload.hold(&edit, &mut held, plan)?;
    } else if hold::is_marked(stored) {
        workload.lift(&edit, &mut held)?;
        hold::unmark(&mut held, stored);
    }
    note_replicas(&edit, &mut held)?;
    if reserves && changes_template && is_driven && !is_off(rollout) {
        expected::reserve(rollout, stored, plan)?;
    }
    let patch = json_patch(edited.value()?, &held);
    if is_lifted {
        plan.summary = format!("{} has no pods, so its new template takes no steps", edited.name());
    } else if !patch.is_empty() {
        plan.summary = format!("{} is held for {}", edited.name(), rollout.name());
    }
    Ok(patch)
}

/// An edit that also scales in must not make a step cover all pods. See [`ReleaseLimit::most_replicas`].
fn note_replicas(edit: &Edit<'_>, workload: &mut Value) -> Result<()> {
    let (most_replicas, annotations) = (replicas(edit.stored)?, &workload["metadata"]["annotations"]);
    let is_newly_held = annotations[IN_RELEASE].is_string() && annotations[LIMIT].is_null();
    if edit.is_driven && edit.changes_template && is_newly_held && replicas(edit.edited)? < most_replicas {
        hold::annotate(workload, LIMIT, limit::text(&ReleaseLimit { most_replicas, ..ReleaseLimit::default() }));
    }
    Ok(())
}
