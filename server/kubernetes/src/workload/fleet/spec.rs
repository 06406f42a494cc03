//! The parts of a spec that the fleets' kinds have in common.

use std::collections::BTreeSet;

use podplan_planner::{Code, Selector};
use serde_json::Value;

use crate::{
    Result, cost,
    custom::Review,
    input::Field,
    plan::Planning,
    podspec::{Shape, canonical},
    workload::{in_place::change::Change, pod_rules, revisions::Defaults, switches},
};

pub const IMMUTABLE_SELECTOR: &str = "cannot be changed, because the running pods would be let go";
const PRE_DOWNLOAD_FIELDS: [&str; 3] =
    ["imagePreDownloadParallelism", "imagePreDownloadTimeoutSeconds", "imagePreDownloadMinUpdatedReadyPods"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Recreate,
    InPlaceIfPossible,
    InPlaceOnly,
}

pub const POLICIES: [(&str, Policy); 3] = [
    ("ReCreate", Policy::Recreate),
    ("InPlaceIfPossible", Policy::InPlaceIfPossible),
    ("InPlaceOnly", Policy::InPlaceOnly),
];

pub fn read_template(template: &Field<'_>, selector: &Selector, plan: &mut Planning<'_>) -> Result<Value> {
    let value = template.value().ok_or_else(|| template.invalid("is required"))?;
    let stored = canonical(Shape::PodTemplate, value).map_err(|malformed| template.malformed(malformed))?;
    let labels = template.get("metadata.labels");
    if let Some(unmet) = cost::unmet_by_template(selector, &labels, plan.allowance)? {
        return Err(labels.invalid(format!("must match spec.selector, which requires {unmet}")));
    }
    let containers = template.get("spec.containers");
    if containers.items()?.is_empty() {
        return Err(containers.invalid("must list at least one container"));
    }
    for container in containers.items()? {
        container.get("name").required_text()?;
        container.get("image").required_text()?;
    }
    pod_rules::check_template(template)?;
    template.get("spec.restartPolicy").one_of(&[("Always", ())])?;
    plan.warn_all(switches::ignored_in_template(template));
    Ok(stored)
}

pub fn read_claims<'a>(templates: &Field<'a>) -> Result<Vec<(&'a str, &'a Value)>> {
    let (mut claims, mut names) = (Vec::new(), BTreeSet::new());
    for template in templates.items()? {
        let field = template.get("metadata.name");
        let name = field.required_text()?;
        if !names.insert(name) {
            return Err(field.mistaken("must differ from the names of the other claim templates"));
        }
        claims.push((name, template.value().unwrap_or(&Value::Null)));
    }
    Ok(claims)
}

/// The grace period in an `inPlaceUpdateStrategy`.
pub fn read_grace(in_place: &Field<'_>, plan: &mut Planning<'_>) -> Result<u32> {
    let pre_downloads = PRE_DOWNLOAD_FIELDS.map(|name| in_place.get(name)).into_iter().filter(Field::is_set);
    plan.warn_all(pre_downloads.map(|field| field.ignored("pulling images early needs OpenKruise's node daemon")));
    Ok(in_place.get("gracePeriodSeconds").count()?.unwrap_or(0))
}

pub fn check_selector_is_kept(Review { object, stored }: Review<'_>) -> Result<()> {
    let before = stored.and_then(|stored| stored.root().ok()?.get("spec.selector").required_selector().ok());
    let selector = object.root()?.get("spec.selector");
    if before.is_some_and(|before| selector.required_selector() != Ok(before)) {
        return Err(selector.invalid(IMMUTABLE_SELECTOR));
    }
    Ok(())
}

/// For a workload that is updated only in place.
pub fn warn_of_new_pods_only(Review { object, stored }: Review<'_>, template: &Value, plan: &mut Planning<'_>) {
    let Some(earlier) = stored.and_then(|stored| stored.value().ok()?.pointer("/spec/template")) else { return };
    let [earlier, template] = [earlier, template].map(|template| Defaults::OpenKruise.comparable(template));
    if let Err(obstacle) = Change::between(&earlier, &template, &plan.options) {
        let message = format!("{}: InPlaceOnly cannot bring this change to running pods: {obstacle}", object.name());
        plan.warn(Code::NewPodsOnly, message);
    }
}
