//! A budget's spec, in any API version.

use podplan_planner::{Amount, Round, Selector, disruption::Limit};

use crate::{
    Invalid, Result, cost,
    input::{Field, Object, Pod},
    resources::UNAVAILABLE_BUDGET,
    workload::{layout::spec::target_of, owners::Reference},
};

/// How `v1alpha1` spells `protectOperations` and `protectTotalReplicas`.
pub const OPERATIONS_ANNOTATION: &str = "kruise.io/pub-protect-operations";
pub const TOTAL_ANNOTATION: &str = "pub.kruise.io/protect-total-replicas";
const UNPROTECTED: &str = "pub.kruise.io/no-protect";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disruption {
    Delete,
    Evict,
    Update,
    /// A change of CPU or memory that restarts nothing.
    Resize,
}

pub const DISRUPTIONS: [(&str, Disruption); 4] = [
    ("DELETE", Disruption::Delete),
    ("EVICT", Disruption::Evict),
    ("UPDATE", Disruption::Update),
    ("RESIZE", Disruption::Resize),
];

#[derive(Debug, PartialEq, Eq)]
pub enum Scope<'a> {
    Selector(Selector),
    /// With its `apiVersion`.
    Target(Reference<'a>, &'a str),
}

#[derive(Debug)]
pub struct Budget<'a> {
    pub object: &'a Object<'a>,
    pub scope: Scope<'a>,
    pub limit: Limit,
    /// The total to go by, whatever the workloads say.
    pub total: Option<u32>,
    /// The first field that is wrong. It is read so as to guard more, and a limit that is wrong allows no disruption.
    pub mistake: Option<Invalid>,
    /// Empty: the usual ones.
    guarded: Vec<Disruption>,
    ignored: Option<Selector>,
}

impl<'a> Budget<'a> {
    /// Fails only if it cannot be told which pods are meant.
    pub fn read(object: &'a Object<'a>) -> Result<Self> {
        let spec = object.root()?.get("spec");
        let (selector, target) = (spec.get("selector"), spec.get("targetRef"));
        let scope = match (selector.is_set(), target.is_set()) {
            (_, true) => Scope::Target(target_of(object)?, target.get("apiVersion").text()?),
            (false, false) => return Err(spec.invalid("must have one of selector and targetRef")),
            _ if object.is(&UNAVAILABLE_BUDGET) => Scope::Selector(selector.required_selector()?),
            _ => Scope::Selector(selector.selector()?.unwrap_or_default()),
        };
        let mut mistake = (selector.is_set() && target.is_set())
            .then(|| spec.invalid("must have one of selector and targetRef, not both"));
        let limit = sound(limit(&spec, object), &mut mistake).unwrap_or(Limit::MaxUnavailable(Amount::ZERO));
        let guarded = sound(guarded(object), &mut mistake).unwrap_or_default();
        let total = sound(total(object), &mut mistake).flatten();
        let ignored = sound(ignored(object), &mut mistake).flatten();
        Ok(Self { object, scope, limit, total, mistake, guarded, ignored })
    }

    pub fn is_kruise(&self) -> bool {
        self.object.is(&UNAVAILABLE_BUDGET)
    }

    /// What matching one pod costs.
    pub fn terms(&self) -> usize {
        let selector = if let Scope::Selector(selector) = &self.scope { Some(selector) } else { None };
        1 + selector.into_iter().chain(&self.ignored).map(|it| cost::terms(it.requirements())).sum::<usize>()
    }

    pub fn guards(&self, disruption: Disruption) -> bool {
        if self.guarded.is_empty() { disruption != Disruption::Resize } else { self.guarded.contains(&disruption) }
    }

    pub fn exempts(&self, pod: &Pod<'_>) -> bool {
        let has_opted_out = pod
            .meta
            .annotations
            .get(UNPROTECTED)
            .is_some_and(|flag| ["1", "t", "T", "true", "True", "TRUE"].contains(&flag));
        self.is_kruise()
            && (has_opted_out || self.ignored.as_ref().is_some_and(|selector| selector.matches(&pod.meta.labels)))
    }
}

fn sound<T>(read: Result<T>, mistake: &mut Option<Invalid>) -> Option<T> {
    read.map_err(|invalid| _ = mistake.get_or_insert(invalid)).ok()
}

fn limit(spec: &Field<'_>, object: &Object<'_>) -> Result<Limit> {
    let amount = |key| match spec.get(key).amount()? {
        Some(share @ Amount::Share(_)) if share.of(100, Round::Up) > 100 => {
            Err(spec.get(key).mistaken("must be at most 100%"))
        }
        amount => Ok(amount),
    };
    match (amount("maxUnavailable")?, amount("minAvailable")?) {
        (Some(down), None) => Ok(Limit::MaxUnavailable(down)),
        (None, Some(up)) => Ok(Limit::MinAvailable(up)),
        (None, None) if !object.is(&UNAVAILABLE_BUDGET) => Ok(Limit::MinAvailable(Amount::ZERO)),
        _ => Err(spec.invalid("must have exactly one of maxUnavailable and minAvailable")),
    }
}

fn annotation<'o>(object: &'o Object<'_>, key: &str) -> Result<Field<'o>> {
    Ok(object.root()?.get("metadata.annotations").key(key))
}

/// As in OpenKruise, the annotation counts in either version where the field is empty.
fn guarded(object: &Object<'_>) -> Result<Vec<Disruption>> {
    let (listed, spelt) =
        (object.beta_field("protectOperations")?.items()?, annotation(object, OPERATIONS_ANNOTATION)?);
    if !listed.is_empty() {
        return listed
            .iter()
            .map(|word| word.one_of(&DISRUPTIONS)?.ok_or_else(|| word.invalid("must not be empty")))
            .collect();
    }
    let named = |word: &str| DISRUPTIONS.iter().find(|(name, _)| *name == word).map(|&(_, disruption)| disruption);
    let words = spelt.text()?.split(',').map(str::trim).filter(|word| !word.is_empty());
    words
        .map(|word| {
            named(word).ok_or_else(|| spelt.mistaken("must list some of DELETE, EVICT, UPDATE and RESIZE, with commas"))
        })
        .collect()
}

fn total(object: &Object<'_>) -> Result<Option<u32>> {
    const RULE: &str = "must be a whole number from 1";
    let (field, spelt) = (object.beta_field("protectTotalReplicas")?, annotation(object, TOTAL_ANNOTATION)?);
    let parse =
        |text: &str| text.parse::<i32>().ok().and_then(|total| u32::try_from(total).ok()).filter(|&total| total > 0);
    let by_annotation = spelt.is_set().then(|| parse(spelt.text()?).ok_or_else(|| spelt.mistaken(RULE))).transpose()?;
    match (field.count()?, by_annotation) {
        (Some(0), _) => Err(field.mistaken(RULE)),
        (Some(total), Some(other)) if total != other => {
            Err(spelt.mistaken("must equal spec.protectTotalReplicas, or be left out"))
        }
        (total, other) => Ok(total.or(other)),
    }
}

fn ignored(object: &Object<'_>) -> Result<Option<Selector>> {
    let field = object.beta_field("ignoredPodSelector")?;
    field.is_set().then(|| field.required_selector()).transpose()
}
