//! Planning for a stored StatefulSet that has a mistake. It is planned as paused, with the parts that are sound.

use std::collections::BTreeMap;

use podplan_planner::rollout::Pace;
use serde_json::Value;

use super::{
    claims::parse_name,
    definition::DEFINITION,
    spec::{Spec, Update},
};
use crate::{
    Result,
    input::Object,
    plan::{Listing, Planning},
    resources::{CLAIM, CONTROLLER_REVISION},
    workload::fleet::{
        salvage::{self, Trust},
        spec::read_claims,
    },
};

const CLAIMS: &str = "volumeClaimTemplates";

pub fn plan<'a>(set: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<bool> {
    let (root, namespace) = (set.root()?, &set.meta.namespace);
    let (fields, last) = (root.get("spec"), root.get("status.updateRevision").required_text()?);
    let selector = fields.get("selector").required_selector()?;
    plan.require(Listing::of(&CONTROLLER_REVISION, namespace).matching(&selector))?;
    plan.require(Listing::of(&CLAIM, namespace))?;
    if plan.lacks_objects() {
        return Ok(true);
    }
    let Some((template, has_template)) = salvage::template(set, &selector, last, plan) else { return Ok(false) };
    let mut spec = Spec::bare(set, selector, template)?;
    if let Ok(update) = Update::read(&fields.get("updateStrategy"), &spec, plan) {
        spec.update = Update { pace: Pace::Paused, ..update };
    }
    // An unknown field anywhere else may be a misspelt hook, ordinal or retention policy.
    let may_remove = spec.read_removal(set).is_ok()
        && DEFINITION.is_sound(set, |key| !["template", "updateStrategy"].contains(&key))?;
    if !may_remove {
        spec.claims = super::spec::ClaimPolicy::default();
    }
    let own = read_claims(&fields.as_meant(CLAIMS)).ok().filter(|claims| may_remove || !claims.is_empty());
    spec.claim_templates = match own {
        Some(claims) if DEFINITION.is_sound(set, |key| key == CLAIMS)? => claims,
        _ => stand_ins(set, &spec, plan),
    };
    spec.trust = Trust { has_template, may_remove };
    plan.options.store_defaults = false;
    super::plan_with(set, &spec, plan).map(|()| true)
}

/// The claims that pods have stand in for their templates, so that no pod comes up without its volumes.
fn stand_ins<'a>(set: &Object<'_>, spec: &Spec<'_>, plan: &Planning<'a>) -> Vec<(&'a str, &'a Value)> {
    let mut templates = BTreeMap::new();
    let is_labelled =
        |claim: &&Object<'_>| spec.match_labels.iter().all(|&(key, value)| claim.meta.labels.get(key) == Some(value));
    for claim in plan.objects.in_namespace(&CLAIM, &set.meta.namespace).filter(is_labelled) {
        if let Some((volume, _)) =
            parse_name(&claim.meta.name, &set.meta.name).filter(|(volume, _)| !templates.contains_key(volume))
        {
            templates.extend(claim.value().ok().map(|claim| (volume, claim)));
        }
    }
    templates.into_iter().collect()
}
