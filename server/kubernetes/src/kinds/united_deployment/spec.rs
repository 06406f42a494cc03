//! A UnitedDeployment's spec, validated. It is the same in both API versions.

use std::collections::BTreeSet;

use podplan_planner::{Amount, Round, Selector, names::LONGEST_LABEL, shares::Strategy};
use serde_json::Value;

use super::{form::Form, render, schema};
use crate::{
    Result,
    input::{Field, Object},
    plan::Planning,
    workload::{
        nodes::{self, Term},
        past::drop_nulls,
        pod_rules,
    },
};

const MOST_SUBSETS: usize = 1000;
const DEFAULT_PATIENCE_SECONDS: u32 = 30;
const DEFAULT_CLOSED_SECONDS: u32 = 300;

pub struct Spec<'a> {
    pub replicas: u32,
    pub selector: Selector,
    pub form: Form,
    /// The workload's `metadata` and `spec` as they are given.
    pub given: Field<'a>,
    /// The same in `v1beta1`.
    pub template: Value,
    pub subsets: Vec<Subset<'a>>,
    pub strategy: Strategy,
    /// How long a pod may be unschedulable.
    pub patience_seconds: u32,
    /// How long its subset then takes no more, or a reserved pod must be ready.
    pub closed_seconds: u32,
    pub history_limit: u32,
}

#[derive(Clone)]
pub struct Subset<'a> {
    pub field: Field<'a>,
    pub name: &'a str,
    pub term: Term<'a>,
    pub tolerations: Vec<&'a Value>,
    pub patch: Option<&'a Value>,
    pub exact: Option<Amount>,
    pub min: Option<Amount>,
    pub max: Option<Amount>,
    pub partition: u32,
}

impl<'a> Spec<'a> {
    pub fn read(object: &'a Object<'a>, plan: &mut Planning<'_>) -> Result<Self> {
        let spec = object.root()?.get("spec");
        object.is_beta()?;
        plan.warn_all(schema::SPEC.check_spec(&spec)?);
        spec.get("updateStrategy.type").one_of(&[("Manual", ())])?;
        let (form, subsets) = (form_of(&spec.get("template"))?, read_subsets(&spec)?);
        let (given, adaptive) = (spec.get("template").get(form.key()), spec.get("topology.scheduleStrategy.adaptive"));
        let mut template = given.value().cloned().unwrap_or_default();
        form.modernise(&mut template);
        let strategy = strategy_of(&spec.get("topology.scheduleStrategy"), form)?;
        check_modes(&subsets, strategy)?;
        let read = Self {
            replicas: spec.get("replicas").count()?.map_or_else(|| sum_of(&subsets, &spec), Ok)?,
            selector: spec.get("selector").required_selector()?,
            patience_seconds: adaptive.get("rescheduleCriticalSeconds").count()?.unwrap_or(DEFAULT_PATIENCE_SECONDS),
            closed_seconds: (adaptive
                .get("unschedulableDuration")
                .count()?
                .or(adaptive.get("unschedulableLastSeconds").count()?))
            .unwrap_or(DEFAULT_CLOSED_SECONDS),
            history_limit: spec.get("revisionHistoryLimit").count()?.unwrap_or(10),
            form,
            given,
            template,
            subsets,
            strategy,
        };
        render::check(object, &read, |_, _| Ok(()), plan)?;
        Ok(read)
    }

    /// After an abort: with the template that a revision has recorded, and no partition.
    pub fn go_back_to(&mut self, recorded: &Field<'a>) -> Result<()> {
        self.form = form_of(recorded)?;
        self.given = recorded.get(self.form.key());
        self.template = self.given.value().cloned().unwrap_or_default();
        drop_nulls(&mut self.template);
        self.form.modernise(&mut self.template);
        self.subsets.iter_mut().for_each(|subset| subset.partition = 0);
        Ok(())
    }
}

pub fn form_of(template: &Field<'_>) -> Result<Form> {
    match Form::ALL.into_iter().filter(|form| template.get(form.key()).is_set()).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        _ => Err(template.invalid(format!("must have exactly one of {}", Form::ALL.map(Form::key).join(", ")))),
    }
}

fn strategy_of(field: &Field<'_>, form: Form) -> Result<Strategy> {
    let reserves = field.get("adaptive.reserveUnschedulablePods");
    match (field.get("type").one_of(&[("Fixed", false), ("Adaptive", true)])?, reserves.flag()?) {
        (Some(true), true) if form.has_ordinals() => {
            Err(reserves.mistaken("needs a cloneSetTemplate or a deploymentTemplate"))
        }
        (Some(true), true) => Ok(Strategy::Reserving),
        (Some(true), false) => Ok(Strategy::Adaptive),
        _ => Ok(Strategy::Fixed),
    }
}

fn read_subsets<'a>(spec: &Field<'a>) -> Result<Vec<Subset<'a>>> {
    let (list, partitions) = (spec.get("topology.subsets"), spec.get("updateStrategy.manualUpdate.partitions"));
    let (fields, mut names) = (list.items()?, BTreeSet::new());
    // An empty list would retire every workload.
    if !(1..=MOST_SUBSETS).contains(&fields.len()) {
        return Err(list.invalid(format!("must list at least one subset, up to the limit of {MOST_SUBSETS}")));
    }
    let subsets = fields.into_iter().map(|field| Subset::read(field, &partitions)).collect::<Result<Vec<_>>>()?;
    if let Some(repeated) = subsets.iter().find(|subset| !names.insert(subset.name)) {
        return Err(repeated.field.get("name").mistaken("must differ from the names of the other subsets"));
    }
    match partitions.keys()?.into_iter().find(|name| !names.contains(name)) {
        Some(unknown) => Err(partitions.key(unknown).invalid("names no subset")),
        None => Ok(subsets),
    }
}

impl<'a> Subset<'a> {
    fn read(field: Field<'a>, partitions: &Field<'_>) -> Result<Self> {
        pod_rules::check_name(&field.get("name"), LONGEST_LABEL)?;
        let (name, patch) = (field.get("name").text()?, field.get("patch"));
        let amount = |key| match field.get(key).amount()? {
            Some(share @ Amount::Share(_)) if share.of(100, Round::Up) > 100 => {
                Err(field.get(key).mistaken("must be at most 100%"))
            }
            amount => Ok(amount),
        };
        Ok(Self {
            name,
            term: Term::read(&field.get("nodeSelectorTerm"))?,
            tolerations: field.get("tolerations").items()?.iter().map(nodes::toleration).collect::<Result<_>>()?,
            patch: if patch.keys()?.is_empty() { None } else { patch.value() },
            exact: amount("replicas")?,
            min: amount("minReplicas")?,
            max: amount("maxReplicas")?,
            partition: partitions.key(name).count()?.unwrap_or(0),
            field,
        })
    }
}

fn check_modes(subsets: &[Subset<'_>], strategy: Strategy) -> Result<()> {
    let has_bounds = subsets.iter().any(|subset| subset.min.is_some() || subset.max.is_some());
    match subsets.iter().find(|subset| subset.exact.is_some()).map(|subset| subset.field.get("replicas")) {
        Some(exact) if strategy != Strategy::Fixed => {
            Err(exact.invalid("must be left out with Adaptive; give minReplicas and maxReplicas"))
        }
        Some(exact) if has_bounds => {
            Err(exact.invalid("cannot be mixed with minReplicas or maxReplicas in one UnitedDeployment"))
        }
        _ => Ok(()),
    }
}

/// Without `spec.replicas`, the subsets say it. If none does, the default is 1.
fn sum_of(subsets: &[Subset<'_>], spec: &Field<'_>) -> Result<u32> {
    let add = |sum: u32, subset: &Subset<'_>| {
        if let Some(Amount::Pods(pods)) = subset.exact { sum.checked_add(pods) } else { None }
    };
    let is_unsized = subsets.iter().all(|subset| subset.exact.is_none());
    let sum = if is_unsized { Some(1) } else { subsets.iter().try_fold(0, add) };
    sum.ok_or_else(|| spec.get("replicas").invalid("is required unless every subset has a whole number of replicas"))
}
