//! A Deployment's spec, validated and with Kubernetes' defaults.

use podplan_planner::{Amount, Round, Selector, rollout::Limits};
use serde_json::Value;

use crate::{
    Result, cost,
    input::{Field, Object},
    plan::Planning,
    workload::{release::hold::SAVED_STRATEGY, switches, template},
};

const DEFAULT_LIMIT: Amount = Amount::percent(25);
const NO_DEADLINE: u32 = i32::MAX.unsigned_abs();
const FIELDS: [&str; 8] = [
    "replicas",
    "selector",
    "template",
    "strategy",
    "minReadySeconds",
    "revisionHistoryLimit",
    "progressDeadlineSeconds",
    "paused",
];

pub struct Spec<'a> {
    pub replicas: u32,
    pub selector: Selector,
    pub template: &'a Value,
    /// The template in the form in which it is compared and hashed.
    pub comparable: Value,
    pub strategy: Strategy,
    pub min_ready_seconds: u32,
    pub history_limit: u32,
    pub deadline_seconds: Option<u32>,
    pub is_paused: bool,
    /// Paused and `Recreate` with a saved strategy, which keeps Kubernetes' controller from rolling it.
    pub is_held: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Recreate,
    Rolling { max_surge: Amount, max_unavailable: Amount },
}

impl<'a> Spec<'a> {
    pub fn read(object: &'a Object<'_>, plan: &mut Planning<'_>) -> Result<Self> {
        let spec = object.root()?.get("spec");
        plan.warn_all(spec.mostly(&FIELDS)?);
        let (selector, template) = (spec.get("selector").required_selector()?, spec.get("template"));
        if cost::unmet_by_template(&selector, &template.get("metadata.labels"), plan.allowance)?.is_some() {
            return Err(spec.get("selector").invalid("must match spec.template.metadata.labels"));
        }
        if template.get("spec.containers").items()?.is_empty() {
            return Err(template.get("spec.containers").invalid("must list a container"));
        }
        plan.warn_all(switches::ignored_in_template(&template));
        let is_paused = spec.get("paused").flag()?;
        let own = Strategy::read(&spec.get("strategy"))?;
        let saved = saved_strategy(object).filter(|_| own == Strategy::Recreate);
        Ok(Self {
            replicas: spec.get("replicas").count()?.unwrap_or(1),
            selector,
            template: template.value().unwrap_or(&Value::Null),
            comparable: template::comparable(&template)?,
            strategy: saved.as_ref().map_or(Ok(own), |saved| Strategy::from_saved(object, saved))?,
            min_ready_seconds: spec.get("minReadySeconds").count()?.unwrap_or(0),
            history_limit: spec.get("revisionHistoryLimit").count()?.unwrap_or(10),
            deadline_seconds: Some(spec.get("progressDeadlineSeconds").count()?.unwrap_or(600))
                .filter(|&seconds| seconds != NO_DEADLINE),
            is_paused,
            is_held: is_paused && saved.is_some(),
        })
    }

    /// The limits with no partition.
    pub fn limits(&self) -> Limits {
        let replicas = self.replicas;
        let (max_surge, max_unavailable) = match self.strategy {
            Strategy::Recreate => (0, replicas),
            Strategy::Rolling { max_surge, max_unavailable } => {
                match (max_surge.of(replicas, Round::Up), max_unavailable.of(replicas, Round::Down)) {
                    (0, 0) => (0, 1),
                    limits => limits,
                }
            }
        };
        Limits { replicas, partition: 0, max_surge, max_unavailable: max_unavailable.min(replicas) }
    }
}

impl Strategy {
    fn read(strategy: &Field<'_>) -> Result<Self> {
        strategy.only(&["type", "rollingUpdate"])?;
        let (kind, limits) = (strategy.get("type"), strategy.get("rollingUpdate"));
        match kind.one_of(&[("RollingUpdate", false), ("Recreate", true)])? {
            Some(true) if limits.is_set() => Err(limits.invalid("must be left out when the type is Recreate")),
            Some(true) => Ok(Self::Recreate),
            _ => Self::rolling(&limits),
        }
    }

    fn rolling(limits: &Field<'_>) -> Result<Self> {
        limits.only(&["maxSurge", "maxUnavailable"])?;
        let max_surge = limits.get("maxSurge").amount()?.unwrap_or(DEFAULT_LIMIT);
        let max_unavailable = limits.get("maxUnavailable").amount()?.unwrap_or(DEFAULT_LIMIT);
        if max_surge.is_zero() && max_unavailable.is_zero() {
            return Err(limits.get("maxUnavailable").invalid("must be above 0 when maxSurge is 0, or no pod can move"));
        }
        Ok(Self::Rolling { max_surge, max_unavailable })
    }

    fn from_saved(object: &Object<'_>, saved: &Value) -> Result<Self> {
        let name = object.name();
        let limits = Field::root(&name, saved).get("rollingUpdate");
        if !limits.is_set() {
            return Ok(Self::Recreate);
        }
        Self::rolling(&limits).map_err(|fault| {
            object.invalid(format!("metadata.annotations[{SAVED_STRATEGY:?}].{}", fault.field), fault.problem)
        })
    }
}

pub fn saved_strategy(object: &Object<'_>) -> Option<Value> {
    serde_json::from_str(object.meta.annotations.get(SAVED_STRATEGY)?).ok().filter(Value::is_object)
}
