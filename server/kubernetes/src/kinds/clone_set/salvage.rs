//! Planning for a stored CloneSet that has a mistake. It is planned as paused, with the parts of its spec that are sound.

use podplan_planner::rollout::Pace;

use super::{
    claims::instance_id,
    definition::DEFINITION,
    spec::{Salvaged, Spec, Update},
};
use crate::{
    Result,
    input::Object,
    plan::{Listing, Planning},
    resources::{CLAIM, CONTROLLER_REVISION},
    workload::fleet::{salvage, spec::read_claims},
};

pub fn plan<'a>(set: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<bool> {
    let (root, namespace) = (set.root()?, &set.meta.namespace);
    let (fields, last) = (root.get("spec"), root.get("status.updateRevision").required_text()?);
    let selector = fields.get("selector").required_selector()?;
    plan.require(Listing::of(&CONTROLLER_REVISION, namespace).matching(&selector))?;
    plan.require(Listing::of(&CLAIM, namespace).owned_by(set))?;
    if plan.lacks_objects() {
        return Ok(true);
    }
    let Some((template, has_template)) = salvage::template(set, &selector, last, plan) else { return Ok(false) };
    let mut spec = Spec::bare(&fields, selector, template, plan)?;
    let update = Update::read(&fields.get("updateStrategy"), set.is_beta()?, spec.update.limits.replicas, plan);
    // Without its own limits, a surge could not be told from a scale-in.
    let knows_limits = (update.is_ok() && DEFINITION.is_sound(set, |key| key == "updateStrategy")?)
        || root.get("status.currentRevision").text()? == last;
    if let Ok(update) = update {
        spec.update = update;
    }
    // A fault leaves these with their defaults.
    let _ = (spec.read_template_parts(&fields), spec.read_times(&fields));
    // An unknown field anywhere else may be a misspelt hook or claim.
    let may_remove = spec.read_removal(set, &fields, plan).is_ok()
        && DEFINITION.is_sound(set, |key| !["template", "updateStrategy"].contains(&key))?
        && knows_limits;
    let has_claim_templates = may_remove || keep_claims(&mut spec, set, plan)?;
    (spec.update.pace, spec.replaces_changed_claims) = (Pace::Paused, false);
    spec.salvaged = Some(Salvaged { has_template, has_claim_templates, may_remove });
    plan.options.store_defaults = false;
    super::plan_with(set, &spec, plan).map(|()| true)
}

/// Says whether the spec's claim templates are used. If not, the claims that pods have stand in for them, so that no
/// pod comes up without its volumes.
fn keep_claims<'a>(spec: &mut Spec<'a>, set: &'a Object<'a>, plan: &Planning<'a>) -> Result<bool> {
    const KEY: &str = "volumeClaimTemplates";
    let fields = set.root()?.get("spec");
    spec.reuses_claims = true;
    spec.pods_to_delete.clear();
    spec.claim_templates = read_claims(&fields.as_meant(KEY)).unwrap_or_default();
    if !spec.claim_templates.is_empty() && DEFINITION.is_sound(set, |key| key == KEY)? {
        return Ok(true);
    }
    let claims = plan.objects.in_namespace(&CLAIM, &set.meta.namespace).filter(|it| it.meta.is_controlled_by(set));
    let mut templates = std::collections::BTreeMap::new();
    for claim in claims {
        let volume = claim.meta.name.strip_suffix(&format!("-{}-{}", set.meta.name, instance_id(&claim.meta)));
        if let Some(volume) = volume.filter(|volume| !templates.contains_key(volume)) {
            templates.extend(claim.value().ok().map(|claim| (volume, claim)));
        }
    }
    spec.claim_templates = templates.into_iter().collect();
    Ok(spec.claim_templates.is_empty())
}
