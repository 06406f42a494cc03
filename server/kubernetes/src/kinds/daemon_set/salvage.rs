//! Planning for a stored DaemonSet that has a mistake. It is planned as paused, with the parts that are sound.

use podplan_planner::rollout::Pace;

use super::{
    definition::DEFINITION,
    spec::{Spec, Update},
    status,
};
use crate::{
    Result,
    input::{Field, Object},
    plan::{Listing, Planning},
    resources::CONTROLLER_REVISION,
    workload::{
        fleet::salvage::{self, Trust},
        placement,
        revisions::recorded_template,
    },
};

pub fn plan<'a>(set: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<bool> {
    let (fields, last) = (set.root()?.get("spec"), status::revision(set)?);
    let selector = fields.get("selector").required_selector()?;
    if last.is_empty() {
        return Ok(false);
    }
    if !plan.require(Listing::of(&CONTROLLER_REVISION, &set.meta.namespace).matching(&selector))? {
        return Ok(true);
    }
    let (last, name) = (format!("{}-{last}", set.meta.name), set.name());
    let found = salvage::template(set, &selector, &last, plan);
    let found = found.filter(|(template, _)| placement::fits(&Field::root(&name, template), &[], plan).is_ok());
    let Some((template, has_template)) = found.or_else(|| Some((recorded_template(set, &last, plan)?, false))) else {
        return Ok(false);
    };
    let mut spec = Spec::bare(selector, template);
    if let Ok(update) = Update::read(&fields.get("updateStrategy")) {
        spec.update = Update { pace: Pace::Paused, ..update };
    }
    // An unknown field anywhere else may be a misspelt hook.
    let may_remove = spec.read_others(set, plan).is_ok()
        && DEFINITION.is_sound(set, |key| !["template", "updateStrategy"].contains(&key))?;
    spec.trust = Trust { has_template, may_remove };
    super::plan_with(set, &spec, plan).map(|()| true)
}
