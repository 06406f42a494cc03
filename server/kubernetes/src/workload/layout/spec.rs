//! A WorkloadSpread's spec, validated, from either API version.

use std::{borrow::Cow, collections::BTreeMap};

use podplan_planner::{Amount, Reason, Selector, printable};

use super::schema::{self, ALPHA_TERMS, BETA_TERMS};
use crate::{
    Invalid, Result,
    input::{Field, Object, Objects, Pod},
    resources::WORKLOAD_SPREAD,
    spelling,
    workload::{
        nodes::{self, Term},
        owners::Reference,
        switches,
    },
};

/// How long an Adaptive spread that names no time lets a pod stay unschedulable.
const DEFAULT_PATIENCE_SECONDS: u32 = 30;

pub struct Spread<'a> {
    pub object: &'a Object<'a>,
    pub target: Reference<'a>,
    pub target_version: &'a str,
    pub replicas_paths: Vec<Field<'a>>,
    /// At least one.
    pub subsets: Vec<Subset<'a>>,
    /// Seconds for which a pod may be unschedulable. `None`: for ever.
    pub patience: Option<u32>,
    pub warnings: Vec<Reason>,
    pub filter: Selector,
    /// By name as the spec has it, and as the status shows it.
    positions: BTreeMap<Cow<'a, str>, usize>,
}

pub struct Subset<'a> {
    pub name: &'a str,
    pub cap: Option<Amount>,
    pub required: Option<Term<'a>>,
    pub preferred: Vec<(u32, Term<'a>)>,
    /// The preferred terms as a pod has them.
    pub preferences: Vec<&'a serde_json::Value>,
    pub tolerations: Vec<&'a serde_json::Value>,
    pub patch: Field<'a>,
}

/// The spread that governs each target in a namespace: the oldest of those that are not being deleted.
pub fn by_target<'a>(objects: &'a Objects<'a>, namespace: &str) -> BTreeMap<Reference<'a>, &'a Object<'a>> {
    let mut spreads: Vec<_> =
        objects.in_namespace(&WORKLOAD_SPREAD, namespace).filter(|spread| !spread.meta.is_terminating()).collect();
    // A manifest that is not stored yet is the youngest.
    spreads.sort_by_key(|spread| (spread.meta.creation_timestamp.0.is_none(), spread.meta.creation_timestamp.0));
    spreads.into_iter().rev().filter_map(|spread| Some((target_of(spread).ok()?, spread))).collect()
}

pub fn target_of<'a>(spread: &'a Object<'a>) -> Result<Reference<'a>> {
    let [api_version, kind, name] = spread.target("targetRef")?;
    let missing = api_version.is_empty().then(|| "is required".to_owned());
    if let Some(problem) = missing.or_else(|| spelling::group_problem(api_version, kind)) {
        return Err(spread.invalid("spec.targetRef.apiVersion", problem));
    }
    if let Some(meant) = spelling::intended_kind(api_version, kind) {
        return Err(spread.invalid("spec.targetRef.kind", format!("is {kind:?}; did you mean {meant}?")));
    }
    Ok(Reference::new(api_version, kind, name))
}

/// Without a selector, it selects every pod of the target.
pub fn filter_of(spread: &Object<'_>) -> Result<Selector> {
    Ok(spread.root()?.get("spec.targetFilter.selector").selector()?.unwrap_or_default())
}

impl<'a> Spread<'a> {
    pub fn read(object: &'a Object<'a>) -> Result<Self> {
        let schema = if object.is_beta()? { schema::BETA } else { schema::ALPHA };
        Self::read_known_fields(object, schema.check_spec(&object.root()?.get("spec"))?)
    }

    /// A stored spread that has been valid, without its unknown fields. It moves no pod. `None` if that does not help.
    pub fn salvage(object: &'a Object<'a>) -> Option<Self> {
        let has_been_valid = object.is_stored() && object.status()["subsetStatuses"].is_array();
        let spread = Self::read_known_fields(object, Vec::new()).ok().filter(|_| has_been_valid)?;
        Some(Self { patience: None, ..spread })
    }

    fn read_known_fields(object: &'a Object<'a>, mut warnings: Vec<Reason>) -> Result<Self> {
        let (spec, is_beta) = (object.root()?.get("spec"), object.is_beta()?);
        let (target, listed) = (target_of(object)?, spec.get("subsets").items()?);
        if listed.is_empty() {
            return Err(spec.get("subsets").invalid("must list at least one subset"));
        }
        let (mut subsets, mut positions) = (Vec::new(), BTreeMap::new());
        for (position, field) in listed.iter().enumerate() {
            let subset = Subset::read(field, is_beta)?;
            if positions.insert(printable(subset.name), position).is_some() {
                return Err(field.get("name").mistaken("must differ from the names of the other subsets"));
            }
            positions.insert(subset.name.into(), position);
            warnings.extend(switches::ignored_in_template(&subset.patch));
            subsets.push(subset);
        }
        check_caps(&subsets, &listed, target)?;
        Ok(Self {
            object,
            target,
            target_version: spec.get("targetRef.apiVersion").text()?,
            replicas_paths: spec.get("targetFilter.replicasPathList").items()?,
            patience: patience(&spec.get("scheduleStrategy"), &subsets, &mut warnings)?,
            subsets,
            warnings,
            filter: filter_of(object)?,
            positions,
        })
    }

    pub fn second_to(&self, rival: &Object<'_>) -> Invalid {
        let problem = format!("names the target of {}; a workload can have only one", rival.name());
        self.object.invalid("spec.targetRef", problem)
    }

    pub fn name(&self) -> &'a str {
        &self.object.meta.name
    }

    pub fn namespace(&self) -> &'a str {
        &self.object.meta.namespace
    }

    pub fn position(&self, subset: &str) -> Option<usize> {
        self.positions.get(subset).copied()
    }

    pub fn selects(&self, pod: &Pod<'_>) -> bool {
        self.filter.matches(&pod.meta.labels)
    }

    /// Whether where a pod goes depends on the other pods.
    pub fn counts_pods(&self) -> bool {
        !self.target.is_stateful_set() && !matches!(&self.subsets[..], [only] if only.cap.is_none())
    }
}

impl<'a> Subset<'a> {
    fn read(field: &Field<'a>, is_beta: bool) -> Result<Self> {
        let [required, preferred] = if is_beta { BETA_TERMS } else { ALPHA_TERMS };
        let (preferred, patch) = (field.get(preferred).items()?, field.get("patch"));
        patch.keys()?;
        Ok(Self {
            name: field.get("name").required_text()?,
            cap: field.get("maxReplicas").amount()?,
            required: Some(Term::read(&field.get(required))?).filter(|term| !term.is_empty()),
            preferred: preferred.iter().map(nodes::preference).collect::<Result<_>>()?,
            preferences: preferred.iter().filter_map(Field::value).collect(),
            tolerations: field.get("tolerations").items()?.iter().map(nodes::toleration).collect::<Result<_>>()?,
            patch,
        })
    }
}

fn check_caps(subsets: &[Subset<'_>], fields: &[Field<'_>], target: Reference<'_>) -> Result<()> {
    let (mut total, mut are_shares) = (0_u64, None);
    for (position, (subset, field)) in subsets.iter().zip(fields).enumerate() {
        let (Some(cap), field) = (subset.cap, field.get("maxReplicas")) else { continue };
        let is_share = matches!(cap, Amount::Share(_));
        if *are_shares.get_or_insert(is_share) != is_share {
            return Err(field.mistaken("must be like the other caps: all whole numbers, or all percentages"));
        }
        let (Amount::Share(share), Amount::Share(whole)) = (cap, Amount::ALL) else { continue };
        total = total.saturating_add(share);
        if target.is_stateful_set() {
            return Err(field.mistaken("must be a whole number, because a StatefulSet's pods are placed by ordinal"));
        }
        if total > whole || (total < whole && position + 1 == subsets.len()) {
            let rule = "they must total 100%, or less if the last subset has no cap";
            return Err(field.invalid(format!("brings the percentages to {}; {rule}", Amount::Share(total))));
        }
    }
    Ok(())
}

fn patience(strategy: &Field<'_>, subsets: &[Subset<'_>], warnings: &mut Vec<Reason>) -> Result<Option<u32>> {
    let (kind, adaptive) = (strategy.get("type"), strategy.get("adaptive"));
    if kind.one_of(&[("Fixed", false), ("Adaptive", true)])? != Some(true) {
        return if adaptive.is_set() { Err(kind.mistaken("must be Adaptive where adaptive is set")) } else { Ok(None) };
    }
    let (seconds, moves) = (adaptive.get("rescheduleCriticalSeconds"), subsets.len().saturating_sub(1));
    if moves > 0 && subsets.last().is_some_and(|last| last.cap.is_some()) {
        if adaptive.is_set() {
            return Err(adaptive.invalid("needs a last subset without maxReplicas, for the pods that move"));
        }
        warnings.push(kind.ignored("pods can move only if the last subset has no maxReplicas"));
        return Ok(None);
    }
    let is_opted_out = adaptive.get("disableSimulationSchedule").flag()?;
    match seconds.count()? {
        None if !is_opted_out => Ok(Some(DEFAULT_PATIENCE_SECONDS)),
        given => Ok(given.filter(|&seconds| seconds > 0)),
    }
}
