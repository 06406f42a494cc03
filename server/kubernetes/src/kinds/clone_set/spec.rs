//! A CloneSet's spec, validated, in either API version.

use std::collections::BTreeSet;

use podplan_planner::{
    Amount, Round, Selector,
    order::Ordering,
    rollout::{Limits, Pace},
};
use serde_json::Value;

use super::{argo, definition::DEFINITION};
use crate::{
    Result,
    custom::Version,
    input::{Field, Object, Pod},
    plan::Planning,
    workload::{
        fleet::{
            FOR_UPDATE, Identity, Rules,
            spec::{POLICIES, Policy, read_claims, read_grace, read_template},
        },
        hooks::Hooks,
        keys::DELETE_LABEL,
        ordering,
        revisions::Defaults,
    },
};

pub const EXCLUDE_DRAINING_LABEL: &str = "apps.kruise.io/cloneset-scaling-exclude-preparing-delete";
const DEFAULT_UNAVAILABLE: Amount = Amount::percent(20);
const NO_DEADLINE: u32 = i32::MAX as u32;
#[derive(Debug)]
pub struct Spec<'a> {
    pub selector: Selector,
    pub match_labels: Vec<(&'a str, &'a str)>,
    /// As Go would store it, without defaults.
    pub template: Value,
    pub topology_keys: Vec<&'a str>,
    pub claim_templates: Vec<(&'a str, &'a Value)>,
    pub history_limit: u32,
    pub min_ready_seconds: u32,
    pub deadline_seconds: Option<u32>,
    pub hooks: Hooks<'a>,
    pub pods_to_delete: BTreeSet<&'a str>,
    pub max_starting: Option<u32>,
    pub reuses_claims: bool,
    pub replaces_changed_claims: bool,
    pub replaces_draining: bool,
    pub update: Update,
    /// `None` for a spec without a mistake.
    pub salvaged: Option<Salvaged>,
}

/// What a spec with a mistake can still be trusted for.
#[derive(Clone, Copy, Debug)]
pub struct Salvaged {
    /// If not, the last one that was recorded stands in.
    pub has_template: bool,
    /// If not, claims stand in.
    pub has_claim_templates: bool,
    /// Whether all that decides how a pod and its claims go is sound.
    pub may_remove: bool,
}

#[derive(Debug)]
pub struct Update {
    pub limits: Limits,
    /// Whether the partition keeps a pod at any number of replicas.
    pub has_partition: bool,
    pub pace: Pace,
    pub policy: Policy,
    pub ordering: Ordering,
    pub grace_seconds: u32,
}

impl<'a> Spec<'a> {
    pub fn read(object: &'a Object<'a>, plan: &mut Planning<'_>) -> Result<Self> {
        let spec = &object.root()?.get("spec");
        plan.warn_all(DEFINITION.schema(Version::of(object)?).check_spec(spec)?);
        let (selector, is_beta) = (spec.get("selector").required_selector()?, object.is_beta()?);
        if is_beta {
            argo::check(object)?;
        }
        let template = read_template(&spec.get("template"), &selector, plan)?;
        let mut read = Self::bare(spec, selector, template, plan)?;
        read.update = Update::read(&spec.get("updateStrategy"), is_beta, read.update.limits.replicas, plan)?;
        read.read_template_parts(spec)?;
        read.read_times(spec)?;
        read.read_removal(object, spec, plan)?;
        Ok(read)
    }

    /// With only what a CloneSet cannot be planned without. It keeps every claim.
    pub fn bare(spec: &Field<'a>, selector: Selector, template: Value, plan: &Planning<'_>) -> Result<Self> {
        Ok(Self {
            match_labels: spec.get("selector.matchLabels").pairs()?,
            update: Update::default_for(spec.get("replicas").count()?.unwrap_or(1)),
            selector,
            template,
            topology_keys: Vec::new(),
            claim_templates: Vec::new(),
            history_limit: u32::MAX,
            min_ready_seconds: 0,
            deadline_seconds: None,
            hooks: Hooks::default(),
            pods_to_delete: BTreeSet::new(),
            max_starting: None,
            reuses_claims: true,
            replaces_changed_claims: false,
            replaces_draining: plan.options.exclude_preparing_delete,
            salvaged: None,
        })
    }

    pub fn rules(&self) -> Rules<'_> {
        Rules {
            identity: Identity::Instance,
            defaults: Defaults::OpenKruise,
            selector: &self.selector,
            hooks: &self.hooks,
            policy: self.update.policy,
            grace_seconds: self.update.grace_seconds,
            min_ready_seconds: self.min_ready_seconds,
            pods_to_delete: Some(&self.pods_to_delete),
        }
    }

    /// Whether the user has asked for this pod's deletion.
    pub fn names(&self, pod: &Pod<'_>) -> bool {
        pod.meta.labels.get(DELETE_LABEL).is_some_and(|value| value != FOR_UPDATE)
            || self.pods_to_delete.contains(pod.meta.name.as_str())
    }

    pub fn may_remove(&self) -> bool {
        self.salvaged.is_none_or(|salvaged| salvaged.may_remove)
    }

    pub fn read_template_parts(&mut self, spec: &Field<'a>) -> Result<()> {
        let constraints = spec.get("template.spec.topologySpreadConstraints").items()?;
        self.topology_keys = constraints.iter().map(|c| c.get("topologyKey").required_text()).collect::<Result<_>>()?;
        Ok(())
    }

    pub fn read_times(&mut self, spec: &Field<'a>) -> Result<()> {
        self.min_ready_seconds = spec.get("minReadySeconds").count()?.unwrap_or(0);
        self.history_limit = spec.get("revisionHistoryLimit").count()?.unwrap_or(10);
        self.deadline_seconds = spec.get("progressDeadlineSeconds").count()?.filter(|&seconds| seconds != NO_DEADLINE);
        Ok(())
    }

    /// The claims, the hooks and the scale strategy.
    pub fn read_removal(&mut self, object: &Object<'_>, spec: &Field<'a>, plan: &Planning<'_>) -> Result<()> {
        let (scale, is_beta, replicas) = (spec.get("scaleStrategy"), object.is_beta()?, self.update.limits.replicas);
        self.claim_templates = read_claims(&spec.get("volumeClaimTemplates"))?;
        self.hooks = Hooks::read(&spec.get("lifecycle"))?;
        self.pods_to_delete = scale.get("podsToDelete").texts()?.into_iter().collect();
        self.max_starting = scale.get("maxUnavailable").amount()?.map(|amount| amount.of(replicas, Round::Up));
        self.reuses_claims = scale.get(if is_beta { "enablePVCReuse" } else { "disablePVCReuse" }).flag()? == is_beta;
        self.replaces_draining |= scale.get("excludePreparingDelete").flag()?
            || object.meta.labels.get(EXCLUDE_DRAINING_LABEL) == Some("true");
        self.replaces_changed_claims =
            plan.options.recreate_on_claim_change && self.update.policy != Policy::InPlaceOnly;
        Ok(())
    }
}

impl Update {
    fn default_for(replicas: u32) -> Self {
        Self {
            limits: Limits::resolve(replicas, Amount::ZERO, Amount::ZERO, DEFAULT_UNAVAILABLE),
            has_partition: false,
            pace: Pace::Rolling,
            policy: Policy::Recreate,
            ordering: Ordering::default(),
            grace_seconds: 0,
        }
    }

    pub fn read(strategy: &Field<'_>, is_beta: bool, replicas: u32, plan: &mut Planning<'_>) -> Result<Self> {
        let (rolling, policy_field) =
            if is_beta { (strategy.get("rollingUpdate"), "podUpdatePolicy") } else { (strategy.clone(), "type") };
        let (is_manual, policy) = if is_beta {
            let is_manual = strategy.get("type").one_of(&[("RollingUpdate", false), ("OnDelete", true)])?;
            (is_manual.unwrap_or(false), rolling.get(policy_field).one_of(&POLICIES)?)
        } else {
            let [a, b, c] = POLICIES.map(|(word, policy)| (word, Some(policy)));
            let chosen = strategy.get("type").one_of(&[a, b, c, ("OnDelete", None)])?;
            (chosen == Some(None), chosen.flatten())
        };
        let policy = policy.unwrap_or(Policy::Recreate);

        Ok(Self {
            limits: read_limits(&rolling, replicas, policy, is_manual)?,
            has_partition: rolling.get("partition").amount()?.is_some_and(|kept| !kept.is_zero()),
            pace: match (is_manual, rolling.get("paused").flag()?) {
                (_, true) => Pace::Paused,
                (true, false) => Pace::Manual,
                (false, false) => Pace::Rolling,
            },
            policy,
            ordering: ordering::read(&rolling)?,
            grace_seconds: read_grace(&rolling.get("inPlaceUpdateStrategy"), plan)?,
        })
    }
}

fn read_limits(rolling: &Field<'_>, replicas: u32, policy: Policy, is_manual: bool) -> Result<Limits> {
    let (surge_field, unavailable_field) = (rolling.get("maxSurge"), rolling.get("maxUnavailable"));
    let surge = surge_field.amount()?.unwrap_or(Amount::ZERO);
    let unavailable = unavailable_field.amount()?.unwrap_or(DEFAULT_UNAVAILABLE);
    if surge.is_zero() && unavailable.is_zero() && replicas > 0 && !is_manual {
        return Err(
            unavailable_field.invalid("and maxSurge are both 0, so no pod could be updated; raise one to 1 or more")
        );
    }
    if policy == Policy::InPlaceOnly && !surge.is_zero() {
        return Err(surge_field.mistaken("must be 0 with InPlaceOnly, which never replaces a pod"));
    }
    Ok(Limits::resolve(replicas, rolling.get("partition").amount()?.unwrap_or(Amount::ZERO), surge, unavailable))
}
