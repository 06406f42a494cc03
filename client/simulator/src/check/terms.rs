//! What a workload's manifest allows.

use serde_json::Value;

use super::limits::{Limits, amount, part_of, rolling_update, strategy};
use crate::{Seconds, Settings};

pub(super) struct Terms {
    pub limits: Limits,
    pub min_ready: Seconds,
    /// The position of its template among those that the workload has had.
    pub template: usize,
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
    pub fn of(manifest: &Value, template: usize, settings: &Settings) -> Self {
        let (spec, rolling, limits) = (&manifest["spec"], rolling_update(manifest), Limits::of(manifest));
        let (scale, partition) = (&spec["scaleStrategy"], &rolling["partition"]);
        let is_on = |option: &str| is_on(option, manifest, settings);
        let excludes = &manifest["metadata"]["labels"]["apps.kruise.io/cloneset-scaling-exclude-preparing-delete"];
        let is_beta = manifest["apiVersion"] == "apps.kruise.io/v1beta1";
        Self {
            limits,
            min_ready: spec["minReadySeconds"].as_i64().unwrap_or(0),
            template,
            partition: (amount(partition, "0", 100, f64::ceil) > 0).then(|| part_of(partition, limits.replicas)),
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
        }
    }

    /// Whether a partition or a pause keeps the template from some pod, at these replicas or at others.
    pub fn holds_back(&self) -> bool {
        self.partition.is_some() || self.is_paused
    }
}

fn is_on(option: &str, manifest: &Value, settings: &Settings) -> bool {
    let own = manifest["metadata"]["annotations"][format!("podplan/{option}")].as_str();
    own.or(settings.options.get(option).map(String::as_str)).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}
