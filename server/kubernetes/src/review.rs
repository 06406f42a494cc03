//! What is asked about one object outside any plan: whether it may be stored, and how it reads in another version.

use podplan_planner::{Code, Reason};
use serde_json::Value;

use crate::{
    Allowance, Cost, Invalid, Result,
    custom::{Definition, Review, Version},
    input::{Object, Pod},
    kinds::Entry,
    plan::{Context, PatchStep, Plan, Planning, json_patch, set_at, text_weight},
    podspec::Unknown,
    resources::ROLLOUT,
    workload::trial,
};

/// A conversion holds so many copies of an object at once.
const COPIES: usize = 5;

#[derive(Debug)]
pub struct Reviewed {
    /// Its warnings and needs.
    pub plan: Plan,
    pub refusal: Option<Reason>,
    pub patch: Vec<PatchStep>,
}

/// Reads an object to review, or the one that it replaces.
pub fn reviewable<'a>(json: &'a str, allowance: &'a Allowance<'a>) -> Result<Object<'a>> {
    Object::parse(json).map(|object| object.charged_to(allowance))
}

/// A pod that is being evicted, deleted or changed.
#[derive(Clone, Copy, Debug)]
pub struct PodChange<'a> {
    pub stored: &'a Pod<'a>,
    /// `None`: it is being evicted or deleted.
    pub submitted: Option<&'a Pod<'a>>,
    pub subresource: &'a str,
    pub is_dry_run: bool,
}

/// Holds a change of a pod against its budgets.
pub fn review_pod<'a>(context: Context<'a>, change: &PodChange<'a>) -> Result<Reviewed> {
    let mut plan = Planning::for_admission(context);
    let refusal = crate::kinds::guard(change, &mut plan)?.filter(|_| !plan.lacks_objects());
    Ok(Reviewed { plan: plan.finish(), refusal, patch: Vec::new() })
}

/// Checks an object that a plan would make, as its own review will.
pub(crate) fn check_made(made: &Value, plan: &mut Planning<'_>) -> Result<()> {
    let json = made.to_string();
    let object = reviewable(&json, plan.allowance)?;
    let Some(definition) = Entry::of(&object).and_then(|entry| entry.definition) else { return Ok(()) };
    check(definition, Review { object: &object, stored: None }, &mut plan.aside())
}

/// Reviews an object that is created, or that replaces `stored`. A kind that is not podplan's passes.
pub fn review<'a>(
    context: Context<'a>,
    object: Option<&'a Object<'a>>,
    stored: Option<&'a Object<'a>>,
) -> Result<Reviewed> {
    let (mut plan, mut patch, mut refusal) = (Planning::for_admission(context), Vec::new(), None);
    if let Some((object, definition)) = object.and_then(|it| Some((it, Entry::of(it)?.definition?))) {
        let review = Review { object, stored };
        match check(definition, review, &mut plan) {
            Ok(()) => patch = defaults(definition, review, &plan)?,
            Err(invalid) if is_known(definition, review, &invalid, context) => {
                // An unknown field may be all that is wrong, and OpenKruise needs the defaults all the same.
                patch = defaults_if_planned(definition, review, context).unwrap_or_default();
                plan.warn(Code::ObjectInvalid, invalid.to_string());
            }
            Err(invalid) => refusal = Some(Reason::new(Code::SpecInvalid, invalid.to_string())),
        }
    }
    Ok(Reviewed { plan: plan.finish(), refusal, patch })
}

fn check<'a>(definition: &Definition, review: Review<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let (object, root) = (review.object, review.object.root()?);
    let spec = root.only(&["apiVersion", "kind", "metadata", "spec", "status"])?.get("spec");
    if object.meta.name.is_empty() {
        root.get("metadata.generateName")
            .required_text()
            .map_err(|_| object.invalid("metadata.name", "is required"))?;
    }
    spec.value().ok_or_else(|| spec.invalid("is required"))?;
    plan.options = plan.options.for_object(object)?;
    crate::options::check_prefixes(object)?;
    if !object.is(&ROLLOUT) && Entry::of(object).is_some_and(|entry| entry.past.is_none()) {
        trial::gates::refuse_any(object)?;
    }
    definition.schema(Version::of(object)?).check(&spec, Unknown::All)?;
    (definition.check)(review, plan)
}

/// A mistake that is stored already must not keep its object from being scaled, held, labelled, tidied or deleted. Any
/// other edit must mend it, since a second mistake could hide behind the first.
fn is_known<'a>(definition: &Definition, review: Review<'a>, invalid: &Invalid, context: Context<'a>) -> bool {
    let substance = |object: &'a Object<'a>| {
        let mut filled = object.value().ok()?.clone();
        // A spec that cannot take its defaults is compared without.
        let _ = (definition.fill_defaults)(object, &mut filled, &Planning::for_admission(context));
        Some(without_controls(filled["spec"].take()))
    };
    review.stored.is_some_and(|stored| {
        let unchanged = Review { object: stored, stored: Some(stored) };
        check(definition, unchanged, &mut Planning::for_admission(context)).as_ref().err() == Some(invalid)
            && substance(stored) == substance(review.object)
    })
}

/// A spec without the fields that scale, hold or tidy its object.
fn without_controls(mut spec: Value) -> Value {
    const CONTROLS: [&str; 5] = ["replicas", "partition", "paused", "disabled", "podsToDelete"];
    if let Value::Object(fields) = &mut spec {
        fields.retain(|key, value| {
            if key.ends_with("Strategy") || ["strategy", "rollingUpdate"].contains(&key.as_str()) {
                *value = without_controls(value.take());
            }
            !CONTROLS.contains(&key.as_str()) && value.as_object().is_none_or(|inner| !inner.is_empty())
        });
    }
    spec
}

fn defaults_if_planned<'a>(
    definition: &Definition,
    review: Review<'a>,
    context: Context<'a>,
) -> Result<Vec<PatchStep>> {
    let (object, mut plan) = (review.object, Planning::for_admission(context));
    plan.options = plan.options.for_object(object)?;
    (definition.check)(Review { object, stored: None }, &mut plan)?;
    defaults(definition, review, &plan)
}

/// With them comes the record of a trial, where the edit would drop that.
fn defaults(
    definition: &Definition,
    Review { object, stored }: Review<'_>,
    plan: &Planning<'_>,
) -> Result<Vec<PatchStep>> {
    let mut filled = object.value()?.clone();
    (definition.fill_defaults)(object, &mut filled, plan)?;
    stored.inspect(|stored| trial::record::keep(object, stored, &mut filled));
    Ok(json_patch(object.value()?, &filled))
}

/// The object in this version, given as `v1beta1` or with its group. Any other kind stays as it is.
pub fn convert(json: &str, version: &str, allowance: &Allowance<'_>) -> Result<Value> {
    const PURPOSE: &str = "objects to convert";
    let (group, name) = version.rsplit_once('/').unwrap_or(("", version));
    let to = Version::named(name).ok_or_else(|| Invalid::request("version", "must be v1alpha1 or v1beta1"))?;
    let weight = text_weight(json);
    allowance.borrow(weight * COPIES, PURPOSE)?;
    allowance.charge(Cost::Work, &[weight, COPIES], PURPOSE)?;
    allowance.charge(Cost::Answer, &[json.len()], PURPOSE)?;
    // No limit on one object applies: a list is converted whole, so one failure would hide every object of the kind.
    let mut object: Value = serde_json::from_str(json).map_err(|_| Invalid::request("", "must be a JSON object"))?;
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap_or_default().to_owned());
    let Some((own_group, from)) = api_version.split_once('/').filter(|(own, _)| ["", own].contains(&group)) else {
        return Ok(object);
    };
    let entry = Entry::find(own_group, &kind).filter(|entry| entry.kind.versions().len() > 1);
    let Some(definition) = entry.and_then(|entry| entry.definition) else { return Ok(object) };
    let from =
        Version::named(from).ok_or_else(|| Invalid::request("apiVersion", "must end in /v1alpha1 or /v1beta1"))?;
    if from != to {
        object = definition.convert(object, to);
        set_at(&mut object, &["apiVersion"], format!("{own_group}/{}", to.name()));
    }
    Ok(object)
}
