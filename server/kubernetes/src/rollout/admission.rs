//! Holds a workload in the very admission of its edit, before any controller can act on it.

use podplan_planner::{Code, release::ReleaseLimit};
use serde_json::Value;

use super::{
    hold,
    limit::{self, LIMIT},
    rollout_of,
    spec::{self, Spec},
};
use crate::{
    Result, clone_set,
    deployment::{self, Sets, comparable, saved_strategy},
    input::Object,
    kinds::{CLONE_SET, DEPLOYMENT, ROLLOUT},
    plan::{Listing, PatchStep, Planning, json_patch, remove_at, set_at},
    shared::keys::IN_RELEASE,
};

struct Edit<'e> {
    edited: &'e Object<'e>,
    stored: &'e Object<'e>,
    rollout: &'e Object<'e>,
    changes_template: bool,
    /// Whether podplan will walk the steps. If not, the edit is stopped, and the user can let it go on.
    is_driven: bool,
}

/// The JSON Patch for the edited workload; empty if there is nothing to hold.
pub fn hold_edit(edited: &Object<'_>, stored: &Object<'_>, plan: &mut Planning<'_>) -> Result<Vec<PatchStep>> {
    if !edited.is(&DEPLOYMENT) && !edited.is(&CLONE_SET) {
        return Err(edited.invalid("kind", "must be Deployment or CloneSet in an edit"));
    }
    if !plan.require_leniently(Listing::of(&ROLLOUT, &edited.meta.namespace)) {
        return Ok(Vec::new());
    }
    // A manifest's limits, merged into a hold that is about to end, would make the Deployment invalid.
    let strategy = &edited.value()?["spec"]["strategy"];
    let clashes =
        strategy["type"] == "Recreate" && strategy["rollingUpdate"].is_object() && saved_strategy(stored).is_some();
    let Some(rollout) = rollout_of(plan.objects, edited).filter(|rollout| clashes || !spec::is_off(rollout)) else {
        return Ok(Vec::new());
    };
    let changes_template = template(stored).ok() != Some(template(edited)?);
    if !changes_template && (!hold::is_marked(stored) || hold::is_hand_back(edited, stored)) {
        return Ok(Vec::new());
    }
    let is_driven = match Spec::read(rollout, plan) {
        Ok(spec) => spec.unsupported.is_none(),
        Err(invalid) => {
            plan.warn(Code::ObjectInvalid, invalid.to_string());
            false
        }
    };
    let (edit, mut held) = (Edit { edited, stored, rollout, changes_template, is_driven }, edited.value()?.clone());
    let is_lifted = changes_template && replicas(stored)? == 0;
    if is_lifted {
        edit.lift(&mut held)?;
    } else if edited.is(&DEPLOYMENT) {
        edit.hold_deployment(&mut held, plan)?;
    } else {
        edit.hold_clone_set(&mut held)?;
    }
    edit.note_replicas(&mut held)?;
    let patch = json_patch(edited.value()?, &held);
    if is_lifted {
        plan.summary = format!("{} has no pods, so its new template takes no steps", edited.name());
    } else if !patch.is_empty() {
        plan.summary = format!("{} is held for {}", edited.name(), rollout.name());
    }
    Ok(patch)
}

/// With the defaults of its kind, which a manifest may leave out.
fn template(workload: &Object<'_>) -> Result<Value> {
    let template = workload.root()?.get("spec.template");
    let valid = comparable(&template)?;
    let of_clone_set = template.value().filter(|_| workload.is(&CLONE_SET)).map(clone_set::comparable);
    Ok(of_clone_set.map_or(valid, |template| Value::clone(&template)))
}

fn replicas(workload: &Object<'_>) -> Result<u32> {
    Ok(workload.root()?.get("spec.replicas").count()?.unwrap_or(1))
}

impl Edit<'_> {
    fn lift(&self, workload: &mut Value) -> Result<()> {
        if !hold::is_marked(self.stored) {
            return Ok(());
        }
        if self.edited.is(&DEPLOYMENT) {
            hold::restore_marks(workload, self.stored.value()?);
            hold::give_up_control(workload);
        } else {
            remove_at(workload, hold::partition_path(self.edited.is_beta()?));
        }
        hold::unmark(workload, self.stored);
        Ok(())
    }

    /// An edit that also scales in must not make a step cover all pods. See [`ReleaseLimit::most_replicas`].
    fn note_replicas(&self, workload: &mut Value) -> Result<()> {
        let (most_replicas, annotations) = (replicas(self.stored)?, &workload["metadata"]["annotations"]);
        let is_newly_held = annotations[IN_RELEASE].is_string() && annotations[LIMIT].is_null();
        if self.is_driven && self.changes_template && is_newly_held && replicas(self.edited)? < most_replicas {
            hold::annotate(workload, LIMIT, limit::text(&ReleaseLimit { most_replicas, ..ReleaseLimit::default() }));
        }
        Ok(())
    }

    fn hold_deployment(&self, held: &mut Value, plan: &mut Planning<'_>) -> Result<()> {
        let is_marked = hold::is_marked(self.stored);
        if is_marked && (self.is_driven || saved_strategy(self.stored).is_some()) {
            hold::restore_marks(held, self.stored.value()?);
            hold::take_control(held, None, self.changes_template.then_some(true));
            if !self.changes_template && replicas(self.edited)? <= replicas(self.stored)? {
                hold::resume_if_recreating(held);
            }
            return Ok(());
        }
        if !self.changes_template {
            return Ok(());
        }
        let spec = deployment::Spec::read(self.edited, plan)?;
        Sets::require(self.stored, &spec, plan)?;
        if plan.lacks_objects() {
            return Ok(());
        }
        let sets = Sets::read(self.stored, &spec, plan)?;
        let Some((_, stable)) = sets.earliest_active() else { return Ok(()) };
        hold::mark(held, self.rollout);
        hold::set_stable(held, stable.hash());
        set_at(held, &["spec", "paused"], true);
        if self.is_driven {
            hold::take_control(held, Some(0.into()), Some(false));
        }
        Ok(())
    }

    fn hold_clone_set(&self, held: &mut Value) -> Result<()> {
        let path = hold::partition_path(self.edited.is_beta()?);
        let replicas = replicas(self.edited)?;
        if self.changes_template {
            hold::restore_marks(held, self.stored.value()?);
            hold::mark(held, self.rollout);
            set_at(held, path, "100%");
        } else if self.is_driven {
            hold::restore_marks(held, self.stored.value()?);
            let partition = |workload: &Value| path.iter().fold(workload, |value, key| &value[key]).clone();
            let ordered = limit::of(self.edited).map(|limit| replicas - limit.wanted(replicas));
            let before = partition(self.stored.value()?);
            if ordered.is_none_or(|ordered| partition(held) != ordered) && !before.is_null() {
                set_at(held, path, before);
            }
        }
        Ok(())
    }
}
