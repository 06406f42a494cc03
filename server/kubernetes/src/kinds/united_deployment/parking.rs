//! A subset's native StatefulSet that is scaled to 0 under a partition.
//!
//! Kubernetes takes the template of a set without replicas for the current one, and would give it to every pod that
//! returns. So the set has its old template while it is empty, and gets the new one in the write that scales it out.

use super::{United, children::Child, form::Form, spec::Subset};
use crate::{
    Result,
    plan::{Draft, Listing, Planning},
    resources::CONTROLLER_REVISION,
    workload::{release::hold, revisions::recorded_template},
};

/// On such a set: the revision that it is kept from.
pub const PARKED: &str = "podplan.state/parked";

fn is_partitioned(subset: &Subset<'_>, child: &Child<'_>) -> bool {
    let has_partition = child.object.value().is_ok_and(|set| child.form.has_partition(set));
    child.form == Form::StatefulSet && subset.partition > 0 && has_partition && !hold::is_marked(child.object)
}

/// A template that is changed while there are no pods replaces nothing, so that ends the parking.
pub fn is_parked(united: &United<'_, '_>, subset: &Subset<'_>, child: &Child<'_>) -> bool {
    is_partitioned(subset, child) && child.object.meta.annotations.get(PARKED) == Some(&united.revisions.update)
}

/// For a set that is due no pods. Says whether it must keep the template that its `draft` then has.
pub fn park(
    united: &United<'_, '_>,
    (subset, child): (&Subset<'_>, &Child<'_>),
    is_outdated: bool,
    draft: &mut Draft,
    plan: &mut Planning<'_>,
) -> Result<bool> {
    let status = child.object.root()?.get("status");
    let current = status.get("currentRevision").text()?;
    let is_between = is_outdated
        || current != status.get("updateRevision").text()?
        || status.get("observedGeneration").integer()? < Some(child.object.meta.generation);
    if child.size == 0 || current.is_empty() || !is_between || !is_partitioned(subset, child) {
        return Ok(is_parked(united, subset, child));
    }
    plan.require(Listing::of(&CONTROLLER_REVISION, &child.object.meta.namespace).owned_by(child.object))?;
    let Some(template) = recorded_template(child.object, current, plan) else { return Ok(false) };
    draft.set(&["spec", "template"], template);
    draft.set_annotation(PARKED, &united.revisions.update);
    Ok(true)
}
