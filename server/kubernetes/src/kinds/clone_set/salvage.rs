//! Planning for a stored CloneSet that has a mistake. It is planned as paused, with the parts of its spec that are sound.

use podplan_planner::{Selector, rollout::Pace};
use serde_json::Value;

use super::{
    claims::instance_id,
    definition::DEFINITION,
    spec::{Salvaged, Spec, Update, read_claims, read_template},
};
use crate::{
    Result,
    custom::Version,
    input::{Field, Object},
    plan::{Listing, Planning, remove_at},
    podspec::{Shape, Unknown, canonical, check_fields},
    resources::{CLAIM, CONTROLLER_REVISION},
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
    let own = sound_template(&fields.get("template"), &selector, plan);
    let has_template = own.is_some();
    let Some(template) = own.or_else(|| recorded_template(set, last, plan)) else { return Ok(false) };

    let mut spec = Spec::bare(&fields, selector, template, plan)?;
    let update = Update::read(&fields.get("updateStrategy"), set.is_beta()?, spec.update.limits.replicas, plan);
    // Without its own limits, a surge could not be told from a scale-in.
    let knows_limits = (update.is_ok() && is_sound(set, &fields, |key| key == "updateStrategy")?)
        || root.get("status.currentRevision").text()? == last;
    if let Ok(update) = update {
        spec.update = update;
    }
    // A fault leaves these with their defaults.
    let _ = (spec.read_template_parts(&fields), spec.read_times(&fields));
    // An unknown field anywhere else may be a misspelt hook or claim.
    let may_remove = spec.read_removal(set, &fields, plan).is_ok()
        && is_sound(set, &fields, |key| !["template", "updateStrategy"].contains(&key))?
        && knows_limits;
    let has_claim_templates = may_remove || keep_claims(&mut spec, set, plan)?;
    (spec.update.pace, spec.replaces_changed_claims) = (Pace::Paused, false);
    spec.salvaged = Some(Salvaged { has_template, has_claim_templates, may_remove });
    plan.options.store_defaults = false;
    super::plan_with(set, &spec, plan).map(|()| true)
}

fn sound_template(template: &Field<'_>, selector: &Selector, plan: &mut Planning<'_>) -> Option<Value> {
    check_fields(Shape::PodTemplate, template.value()?, Unknown::Misspelt).ok()?;
    read_template(template, selector, plan).ok()
}

fn recorded_template(set: &Object<'_>, name: &str, plan: &Planning<'_>) -> Option<Value> {
    let revision = plan.objects.get(&CONTROLLER_REVISION, &set.meta.namespace, name)?;
    let mut template = revision.value().ok()?.pointer("/data/spec/template")?.clone();
    remove_at(&mut template, &["$patch"]);
    canonical(Shape::PodTemplate, &template).ok()
}

/// Whether the chosen fields of the spec are free of unknown ones.
fn is_sound(set: &Object<'_>, spec: &Field<'_>, is_chosen: impl Fn(&str) -> bool) -> Result<bool> {
    let all = spec.value().and_then(Value::as_object).into_iter().flatten();
    let chosen = all.filter(|(key, _)| is_chosen(key)).map(|(key, value)| (key.clone(), value.clone())).collect();
    Ok(DEFINITION.schema(Version::of(set)?).check_spec(&Field::root(&set.name(), &chosen)).is_ok())
}

/// Says whether the spec's claim templates are used. If not, the claims that pods have stand in for them, so that no
/// pod comes up without its volumes.
fn keep_claims<'a>(spec: &mut Spec<'a>, set: &'a Object<'a>, plan: &Planning<'a>) -> Result<bool> {
    const KEY: &str = "volumeClaimTemplates";
    let fields = set.root()?.get("spec");
    spec.reuses_claims = true;
    spec.pods_to_delete.clear();
    spec.claim_templates = read_claims(&fields.as_meant(KEY)).unwrap_or_default();
    if !spec.claim_templates.is_empty() && is_sound(set, &fields, |key| key == KEY)? {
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
