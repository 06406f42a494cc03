//! What a workload's manifest allows.

use serde_json::Value;

use super::limits::{Limits, amount, part_of, rolling_update, strategy};
use super::slots::{Nodes, Slots};
use crate::{Seconds, Settings};

#[derive(Clone, Default)]
pub(super) struct Terms {
    /// `None`: any pod can stand in for any other.
    pub slots: Option<Slots>,
    pub limits: Limits,
    pub min_ready: Seconds,
    /// The position of its template among those that the workload has had.
    pub template: usize,
    /// The manifest's template, if that is aborted. `template` is then the stable one.
    pub aborted: Option<usize>,
    /// The pods that the partition keeps on old templates. `None` without a partition.
    pub partition: Option<usize>,
    pub is_paused: bool,
    pub is_manual: bool,
    pub recreates: bool,
    pub reuses_claims: bool,
    pub counts_terminating: bool,
    pub replaces_draining: bool,
    pub replaces_changed_claims: bool,
    pub honours_budgets: bool,
}

impl Terms {
    pub fn of(manifest: &Value, template: usize, settings: &Settings, nodes: &Nodes) -> Self {
        let (spec, rolling, scale) = (&manifest["spec"], rolling_update(manifest), &manifest["spec"]["scaleStrategy"]);
        let is_on = |option: &str| is_on(option, manifest, settings);
        let excludes = &manifest["metadata"]["labels"]["apps.kruise.io/cloneset-scaling-exclude-preparing-delete"];
        let is_beta = manifest["apiVersion"] == "apps.kruise.io/v1beta1";
        let terms = Self {
            min_ready: spec["minReadySeconds"].as_i64().or(rolling["minReadySeconds"].as_i64()).unwrap_or(0),
            template,
            is_paused: spec["paused"] == true || rolling["paused"] == true,
            is_manual: spec["updateStrategy"]["type"] == "OnDelete",
            recreates: strategy(manifest)["type"] == "Recreate",
            reuses_claims: if is_beta { scale["enablePVCReuse"] == true } else { scale["disablePVCReuse"] != true },
            counts_terminating: is_on("count-terminating"),
            replaces_draining: scale["excludePreparingDelete"] == true
                || excludes == "true"
                || is_on("exclude-preparing-delete"),
            replaces_changed_claims: is_on("recreate-on-claim-change"),
            honours_budgets: is_on("honour-disruption-budgets"),
            ..Self::default()
        };
        terms.sized(manifest, nodes)
    }

    /// With all that follows from the number of replicas, which for a DaemonSet the nodes decide.
    pub fn sized(self, manifest: &Value, nodes: &Nodes) -> Self {
        let (slots, stated) = (Slots::of(manifest, nodes), manifest["spec"]["replicas"].as_u64().unwrap_or(1));
        let replicas = slots.as_ref().map_or(stated.min(u32::MAX.into()) as usize, |slots| slots.wanted.len());
        let (mut limits, given) = (Limits::of(manifest, replicas), &rolling_update(manifest)["partition"]);
        let has_partition = amount(given, "0", 100, f64::ceil) > 0 && !(self.is_manual && slots.is_some());
        let partition = has_partition.then(|| part_of(given, replicas));
        if slots.as_ref().is_some_and(|slots| slots.may_be_empty) {
            limits.floor = limits.floor.saturating_sub(partition.unwrap_or(0));
        }
        Self { slots, limits, partition, ..self }
    }

    /// The stable template takes the place of the manifest's, and nothing holds it back.
    pub fn aborted_to(mut self, stable: usize) -> Self {
        if let Some(slots) = &mut self.slots {
            (slots.kept, slots.picks_nodes) = Default::default();
        }
        Self { template: stable, aborted: Some(self.template), partition: None, is_paused: false, ..self }
    }

    /// Whether anything keeps the template from some pod, at these replicas or at others.
    pub fn holds_back(&self) -> bool {
        self.partition.is_some() || self.is_paused || self.slots.as_ref().is_some_and(|slots| slots.picks_nodes)
    }
}

fn is_on(option: &str, manifest: &Value, settings: &Settings) -> bool {
    let own = manifest["metadata"]["annotations"][format!("podplan/{option}")].as_str();
    own.or(settings.options.get(option).map(String::as_str)).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}
