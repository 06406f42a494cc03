//! WorkloadSpread as a custom kind: what is refused when one is applied, and its other API version.

use serde_json::Value;

use super::{mutation, target};
use crate::{
    Result,
    custom::{Definition, Review, move_value},
    plan::{Listing, Planning},
    resources::WORKLOAD_SPREAD,
    workload::layout::{
        schema::{self, ALPHA_TERMS, BETA_TERMS},
        spec::{self, Spread},
    },
};

pub static DEFINITION: Definition = Definition {
    description: "How the pods of one workload are laid out over subsets of the nodes.",
    short_names: &["ws"],
    alpha: schema::ALPHA,
    beta: schema::BETA,
    status: &[],
    columns: &[["Kind", "string", ".spec.targetRef.kind"], ["Workload", "string", ".spec.targetRef.name"]],
    refine: |_| {},
    check,
    fill_defaults: |_, _, _| Ok(()),
    to_beta: |spread| rename_terms(spread, ALPHA_TERMS, BETA_TERMS),
    to_alpha: |spread| rename_terms(spread, BETA_TERMS, ALPHA_TERMS),
    markers: &[],
};

fn check<'a>(Review { object, stored }: Review<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let spread = Spread::read(object)?;
    plan.warn_all(spread.warnings.iter().cloned());
    if stored.and_then(|stored| spec::target_of(stored).ok()).is_some_and(|before| before != spread.target) {
        return Err(object.invalid("spec.targetRef", "cannot be changed, because its pods are placed already"));
    }
    plan.require_leniently(Listing::of(&WORKLOAD_SPREAD, spread.namespace()));
    let mut others = plan.objects.in_namespace(&WORKLOAD_SPREAD, spread.namespace());
    if let Some(rival) = others.find(|other| {
        let is_another = other.meta.name != object.meta.name && !other.meta.is_terminating();
        is_another && spec::target_of(other).is_ok_and(|target| target == spread.target)
    }) {
        return Err(spread.second_to(rival));
    }
    // A custom kind that is not allowed may be one that the controller has no right to list.
    if spread.target.is_custom() {
        return target::custom_kind(&spread, plan).map(drop);
    }
    if let Some(workload) = target::require_object(&spread, plan)? {
        plan.warn_all(mutation::check_patches(&spread, workload)?);
    }
    Ok(())
}

fn rename_terms(spread: &mut Value, from: [&str; 2], to: [&str; 2]) {
    for subset in spread.pointer_mut("/spec/subsets").and_then(Value::as_array_mut).into_iter().flatten() {
        from.into_iter().zip(to).for_each(|(from, to)| move_value(subset, &[from], &[to]));
    }
}
