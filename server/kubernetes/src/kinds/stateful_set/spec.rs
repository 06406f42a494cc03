//! An Advanced StatefulSet's spec, validated, in either API version.

use podplan_planner::{
    Amount, Round, Selector,
    order::Ordering,
    rollout::{Pace, Slots},
};
use serde_json::Value;

use super::definition::DEFINITION;
use crate::{
    Result,
    custom::Version,
    input::{Field, Object},
    plan::Planning,
    workload::{
        fleet::{
            Identity, Rules, UNNAMED,
            salvage::Trust,
            spec::{POLICIES, Policy, read_claims, read_grace, read_template},
        },
        hooks::Hooks,
        ordering,
        ordinals::Ordinals,
        revisions::Defaults,
    },
};

#[derive(Debug)]
pub struct Spec<'a> {
    pub replicas: u32,
    pub selector: Selector,
    pub match_labels: Vec<(&'a str, &'a str)>,
    /// As Go would store it, without defaults.
    pub template: Value,
    pub service_name: &'a str,
    pub is_parallel: bool,
    pub ordinals: Ordinals,
    pub claim_templates: Vec<(&'a str, &'a Value)>,
    pub claims: ClaimPolicy,
    pub hooks: Hooks<'a>,
    pub max_starting: Option<u32>,
    pub history_limit: u32,
    pub update: Update,
    pub trust: Trust,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ClaimPolicy {
    pub goes_with_set: bool,
    pub goes_with_scale_in: bool,
    pub expands: bool,
}

#[derive(Debug)]
pub struct Update {
    pub partition: u32,
    pub max_unavailable: u32,
    pub pace: Pace,
    pub policy: Policy,
    /// `None`: by ordinal.
    pub ordering: Option<Ordering>,
    pub grace_seconds: u32,
    pub min_ready_seconds: u32,
}

impl<'a> Spec<'a> {
    pub fn read(object: &'a Object<'a>, plan: &mut Planning<'_>) -> Result<Self> {
        let spec = &object.root()?.get("spec");
        plan.warn_all(DEFINITION.schema(Version::of(object)?).check_spec(spec)?);
        let selector = spec.get("selector").required_selector()?;
        let template = read_template(&spec.get("template"), &selector, plan)?;
        let mut read = Self::bare(object, selector, template)?;
        read.update = Update::read(&spec.get("updateStrategy"), &read, plan)?;
        read.claim_templates = read_claims(&spec.get("volumeClaimTemplates"))?;
        read.read_removal(object)?;
        Ok(read)
    }

    /// With only what says who its pods are. It is paused.
    pub fn bare(object: &'a Object<'a>, selector: Selector, template: Value) -> Result<Self> {
        let spec = object.root()?.get("spec");
        let management = spec.as_meant("podManagementPolicy").one_of(&[("OrderedReady", false), ("Parallel", true)])?;
        Ok(Self {
            replicas: spec.get("replicas").count()?.unwrap_or(1),
            match_labels: spec.get("selector.matchLabels").pairs()?,
            service_name: spec.as_meant("serviceName").text()?,
            is_parallel: management.unwrap_or(false),
            ordinals: Ordinals::of(Some(object))?,
            selector,
            template,
            claim_templates: Vec::new(),
            claims: ClaimPolicy::default(),
            hooks: Hooks::default(),
            max_starting: None,
            history_limit: u32::MAX,
            update: Update {
                partition: 0,
                max_unavailable: 1,
                pace: Pace::Paused,
                policy: Policy::Recreate,
                ordering: None,
                grace_seconds: 0,
                min_ready_seconds: 0,
            },
            trust: Trust::FULL,
        })
    }

    /// The hooks, the scale strategy, and what becomes of claims and revisions.
    pub fn read_removal(&mut self, object: &'a Object<'a>) -> Result<()> {
        let retention = object.beta_field("persistentVolumeClaimRetentionPolicy")?;
        let deletes = |key| Ok(retention.get(key).one_of(&[("Retain", false), ("Delete", true)])?.unwrap_or(false));
        let growth = object.beta_field("volumeClaimUpdateStrategy")?.get("type");
        self.claims = ClaimPolicy {
            goes_with_set: deletes("whenDeleted")?,
            goes_with_scale_in: deletes("whenScaled")?,
            expands: growth.one_of(&[("OnDelete", false), ("OnPodRollingUpdate", true)])?.unwrap_or(false),
        };
        self.hooks = Hooks::read(&object.beta_field("lifecycle")?)?;
        self.max_starting = self.budget(&object.beta_field("scaleStrategy")?.get("maxUnavailable"))?;
        self.history_limit = object.root()?.get("spec.revisionHistoryLimit").count()?.unwrap_or(10);
        Ok(())
    }

    fn budget(&self, field: &Field<'_>) -> Result<Option<u32>> {
        match field.amount()? {
            Some(amount) if amount.is_zero() => {
                Err(field.mistaken("must be above 0, since a StatefulSet has no surge"))
            }
            Some(amount) if amount != Amount::Pods(1) && !self.is_parallel => {
                Err(field.mistaken("must be 1 unless spec.podManagementPolicy is Parallel"))
            }
            amount => Ok(amount.map(|amount| amount.of(self.replicas, Round::Down).max(1))),
        }
    }

    pub fn slots(&self) -> Slots {
        match (self.is_parallel, &self.update.ordering) {
            (false, _) => Slots::Ordered,
            (true, None) => Slots::Parallel,
            (true, Some(_)) => Slots::Unordered,
        }
    }

    pub fn rules(&self) -> Rules<'_> {
        Rules {
            identity: Identity::Ordinal,
            defaults: Defaults::OpenKruise,
            selector: &self.selector,
            hooks: &self.hooks,
            policy: self.update.policy,
            grace_seconds: self.update.grace_seconds,
            min_ready_seconds: self.update.min_ready_seconds,
            pods_to_delete: (self.update.pace == Pace::Rolling).then_some(&UNNAMED),
        }
    }
}

impl Update {
    pub fn read(strategy: &Field<'_>, spec: &Spec<'_>, plan: &mut Planning<'_>) -> Result<Self> {
        let is_manual = strategy.get("type").one_of(&[("RollingUpdate", false), ("OnDelete", true)])? == Some(true);
        let (rolling, unordered) = (strategy.get("rollingUpdate"), strategy.get("rollingUpdate.unorderedUpdate"));
        if unordered.is_set() && !spec.is_parallel {
            return Err(unordered.invalid("needs spec.podManagementPolicy: Parallel"));
        }
        Ok(Self {
            partition: rolling.get("partition").count()?.filter(|_| !is_manual).unwrap_or(0),
            max_unavailable: spec.budget(&rolling.get("maxUnavailable"))?.unwrap_or(1),
            pace: match (is_manual, rolling.get("paused").flag()?) {
                (_, true) => Pace::Paused,
                (true, false) => Pace::Manual,
                (false, false) => Pace::Rolling,
            },
            policy: rolling.get("podUpdatePolicy").one_of(&POLICIES)?.unwrap_or(Policy::Recreate),
            ordering: unordered.is_set().then(|| ordering::read(&unordered)).transpose()?,
            grace_seconds: read_grace(&rolling.get("inPlaceUpdateStrategy"), plan)?,
            min_ready_seconds: rolling.get("minReadySeconds").count()?.unwrap_or(0),
        })
    }
}
