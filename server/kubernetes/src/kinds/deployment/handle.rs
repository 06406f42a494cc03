//! A Deployment as a Rollout and a WorkloadSpread see it.

use podplan_planner::{Amount, Round, release::ReleaseState};
use serde_json::Value;

use super::{
    Deployment, Sets, Spec,
    hold::{give_up_control, resume_if_recreating, set_stable, take_control},
    release,
    spec::saved_strategy,
};
use crate::{
    Result,
    input::Object,
    plan::{After, Draft, Planning, set_at},
    workload::{
        handle::{Edit, Hold, Workload, replicas},
        keys::TEMPLATE_HASH_LABEL,
        release::{Release, hold},
        template,
    },
};

pub struct Handle;

impl Workload for Handle {
    fn max_unavailable(&self, workload: &Object<'_>, replicas: u32) -> Result<Option<u32>> {
        let strategy = workload.root()?.get("spec.strategy");
        if strategy.get("type").text()? == "Recreate" {
            return Ok(None);
        }
        let amount = |key| strategy.get("rollingUpdate").get(key).amount();
        let [unavailable, surge] =
            [amount("maxUnavailable")?, amount("maxSurge")?].map(|given| given.unwrap_or(Amount::percent(25)));
        // As in Kubernetes, limits that both round to zero allow one pod.
        Ok(Some(unavailable.of(replicas, Round::Down).max(surge.is_zero().into())))
    }

    fn as_held(&self) -> Option<&dyn Hold> {
        Some(self)
    }
}

impl Hold for Handle {
    fn template(&self, workload: &Object<'_>) -> Result<Value> {
        template::comparable(&workload.root()?.get("spec.template"))
    }

    fn hold(&self, edit: &Edit<'_>, held: &mut Value, plan: &mut Planning<'_>) -> Result<()> {
        if hold::is_marked(edit.stored) && (edit.is_driven || saved_strategy(edit.stored).is_some()) {
            hold::restore_marks(held, edit.stored.value()?);
            take_control(held, None, edit.changes_template.then_some(true));
            if !edit.changes_template && replicas(edit.edited)? <= replicas(edit.stored)? {
                resume_if_recreating(held);
            }
            return Ok(());
        }
        if !edit.changes_template {
            return Ok(());
        }
        let spec = Spec::read(edit.edited, plan)?;
        Sets::require(edit.stored, &spec, plan)?;
        if plan.lacks_objects() {
            return Ok(());
        }
        let sets = Sets::read(edit.stored, &spec, plan)?;
        let Some((_, stable)) = sets.earliest_active() else { return Ok(()) };
        hold::mark(held, edit.rollout);
        set_stable(held, stable.hash());
        set_at(held, &["spec", "paused"], true);
        if edit.is_driven {
            take_control(held, Some(0.into()), Some(false));
        }
        Ok(())
    }

    fn lift(&self, edit: &Edit<'_>, held: &mut Value) -> Result<()> {
        hold::restore_marks(held, edit.stored.value()?);
        give_up_control(held);
        Ok(())
    }

    fn release<'a>(
        &self,
        release: &Release<'a>,
        workload: &'a Object<'a>,
        rollout: &mut Draft,
        plan: &mut Planning<'a>,
    ) -> Result<Option<(ReleaseState, After)>> {
        release::plan(release, workload, rollout, plan)
    }

    /// A manifest's limits, merged into the hold's `Recreate`, are refused by the API server.
    fn clashes_with_hold(&self, edited: &Value, stored: &Object<'_>) -> bool {
        let strategy = &edited["spec"]["strategy"];
        strategy["type"] == "Recreate" && strategy["rollingUpdate"].is_object() && saved_strategy(stored).is_some()
    }

    fn clear_away(&self, release: &Release<'_>, name: &str, plan: &mut Planning<'_>) -> Result<()> {
        super::canary::delete_all(release, name, plan)
    }

    fn has_canary_style(&self) -> bool {
        true
    }

    fn has_blue_green_style(&self) -> bool {
        true
    }

    fn revision_label(&self) -> &'static str {
        TEMPLATE_HASH_LABEL
    }

    fn take_over<'a>(
        &self,
        workload: &'a Object<'a>,
        saved: &Value,
        draft: &mut Draft,
        plan: &mut Planning<'a>,
    ) -> Result<Vec<After>> {
        let Some(deployment) = Deployment::read(workload, plan)? else { return Ok(Vec::new()) };
        for key in ["minReadySeconds", "progressDeadlineSeconds"] {
            draft.set_or_remove(&["spec", key], &saved[key]);
        }
        for key in ["maxSurge", "maxUnavailable"] {
            draft.set_or_remove(&["spec", "strategy", "rollingUpdate", key], &saved[key]);
        }
        take_control(&mut draft.body, None, None);
        super::resize::hide_sizes(&deployment, plan)
    }
}
