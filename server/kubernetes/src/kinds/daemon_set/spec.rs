//! An Advanced DaemonSet's spec, validated, in either API version.

use podplan_planner::{
    Amount, Round, Selector,
    rollout::{Limits, Pace},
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
            Identity, Rules,
            salvage::Trust,
            spec::{Policy, read_template},
        },
        hooks::Hooks,
        placement,
        revisions::Defaults,
    },
};

/// How `v1alpha1` spells `scaleStrategy.partitionedScaling`.
pub const PROGRESSIVE: &str = "daemonset.kruise.io/progressive-create-pod";
pub const DEFAULT_BURST: u32 = 250;

#[derive(Debug)]
pub struct Spec<'a> {
    pub selector: Selector,
    /// As Go would store it. It gets no defaults.
    pub template: Value,
    pub hooks: Hooks<'a>,
    pub min_ready_seconds: u32,
    pub history_limit: u32,
    /// Whether the nodes that the partition keeps get no pod at all.
    pub scales_by_partition: bool,
    pub update: Update,
    pub trust: Trust,
    burst: Amount,
}

#[derive(Clone, Debug)]
pub struct Update {
    pub pace: Pace,
    pub policy: Policy,
    pub partition: Amount,
    /// The nodes that are updated. `None`: all.
    pub nodes: Option<Selector>,
    pub max_surge: Amount,
    pub max_unavailable: Amount,
}

impl<'a> Spec<'a> {
    pub fn read(object: &'a Object<'a>, plan: &mut Planning<'_>) -> Result<Self> {
        let spec = &object.root()?.get("spec");
        plan.warn_all(DEFINITION.schema(Version::of(object)?).check_spec(spec)?);
        let selector = spec.get("selector").required_selector()?;
        let template = read_template(&spec.get("template"), &selector, plan)?;
        placement::fits(&spec.get("template"), &[], plan)?;
        let mut read = Self::bare(selector, template);
        read.update = Update::read(&spec.get("updateStrategy"))?;
        read.read_others(object, plan)?;
        Ok(read)
    }

    /// With only what says who its pods are. It is paused.
    pub fn bare(selector: Selector, template: Value) -> Self {
        let (one, none) = (Amount::Pods(1), Amount::ZERO);
        Self {
            selector,
            template,
            hooks: Hooks::default(),
            min_ready_seconds: 0,
            history_limit: u32::MAX,
            scales_by_partition: false,
            update: Update {
                pace: Pace::Paused,
                policy: Policy::Recreate,
                partition: none,
                nodes: None,
                max_surge: none,
                max_unavailable: one,
            },
            trust: Trust::FULL,
            burst: Amount::Pods(DEFAULT_BURST),
        }
    }

    /// All but the selector, the template and the update strategy.
    pub fn read_others(&mut self, object: &'a Object<'a>, plan: &mut Planning<'_>) -> Result<()> {
        let (spec, lifecycle) = (object.root()?.get("spec"), object.root()?.get("spec.lifecycle"));
        if lifecycle.get("inPlaceUpdate").is_set() {
            return Err(lifecycle
                .get("inPlaceUpdate")
                .invalid("must be left out; a DaemonSet has only the hook preDelete"));
        }
        let pre_normal = Some(lifecycle.get("preNormal")).filter(Field::is_set);
        plan.warn_all(pre_normal.map(|hook| hook.ignored("a DaemonSet has only the hook preDelete")));
        self.hooks = Hooks { pre_delete: Hooks::read(&lifecycle)?.pre_delete, ..Hooks::default() };
        self.min_ready_seconds = spec.get("minReadySeconds").count()?.unwrap_or(0);
        self.history_limit = spec.get("revisionHistoryLimit").count()?.unwrap_or(10);
        self.burst = spec.get("burstReplicas").amount()?.unwrap_or(self.burst);
        self.scales_by_partition = if object.is_beta()? {
            spec.get("scaleStrategy.partitionedScaling").flag()?
        } else {
            object.meta.annotations.get(PROGRESSIVE) == Some("true")
        };
        Ok(())
    }

    /// The most pods that one plan makes, updates or deletes.
    pub fn burst(&self, nodes: u32) -> u32 {
        self.burst.of(nodes, Round::Down).max(1)
    }

    pub fn rules(&self) -> Rules<'_> {
        Rules {
            identity: Identity::Node,
            defaults: Defaults::Kubernetes,
            selector: &self.selector,
            hooks: &self.hooks,
            policy: self.update.policy,
            grace_seconds: 0,
            min_ready_seconds: self.min_ready_seconds,
            pods_to_delete: None,
        }
    }
}

impl Update {
    pub fn read(strategy: &Field<'_>) -> Result<Self> {
        let is_manual = strategy.get("type").one_of(&[("RollingUpdate", false), ("OnDelete", true)])? == Some(true);
        let (rolling, method) = (strategy.get("rollingUpdate"), strategy.get("rollingUpdate.rollingUpdateType"));
        let methods = [
            ("Standard", Policy::Recreate),
            ("InPlaceIfPossible", Policy::InPlaceIfPossible),
            ("Surging", Policy::Recreate),
        ];
        let (policy, surges) = (method.one_of(&methods)?.unwrap_or(Policy::Recreate), method.text()? == "Surging");
        let max_surge = rolling.get("maxSurge").amount()?.unwrap_or(Amount::Pods(surges.into()));
        let max_unavailable =
            rolling.get("maxUnavailable").amount()?.unwrap_or(Amount::Pods(max_surge.is_zero().into()));
        if max_surge.is_zero() && max_unavailable.is_zero() && !is_manual {
            return Err(rolling
                .get("maxUnavailable")
                .invalid("and maxSurge are both 0, so no pod could be updated; raise one to 1 or more"));
        }
        Ok(Self {
            pace: match (is_manual, rolling.get("paused").flag()?) {
                (_, true) => Pace::Paused,
                (true, false) => Pace::Manual,
                (false, false) => Pace::Rolling,
            },
            policy,
            partition: rolling.get("partition").amount()?.filter(|_| !is_manual).unwrap_or(Amount::ZERO),
            nodes: rolling.get("selector").selector()?.filter(|selector| !selector.is_empty() && !is_manual),
            max_surge,
            max_unavailable,
        })
    }

    /// Whether it keeps a new template from some node, of these or of others.
    pub fn holds_back(&self) -> bool {
        self.pace == Pace::Paused || !self.partition.is_zero() || self.nodes.is_some()
    }

    pub fn limits(&self, replicas: u32, partition: u32) -> Limits {
        let [max_surge, max_unavailable] =
            [self.max_surge, self.max_unavailable].map(|amount| amount.of(replicas, Round::Up));
        Limits { replicas, partition, max_surge, max_unavailable: max_unavailable.max((max_surge == 0).into()) }
    }
}
