//! The four kinds of workload that a subset can have.

use podplan_planner::{Amount, Round, rollout::Limits};
use serde_json::{Value, json};

use super::schema;
use crate::{
    Result,
    custom::{Definition, Schema},
    input::Field,
    kinds::Entry,
    plan::{remove_at, set_at, value_at},
    resources::{ADVANCED_STATEFUL_SET, CLONE_SET, DEPLOYMENT, Kind, STATEFUL_SET},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    CloneSet,
    Deployment,
    StatefulSet,
    AdvancedStatefulSet,
}

impl Form {
    pub const ALL: [Self; 4] = [Self::CloneSet, Self::Deployment, Self::StatefulSet, Self::AdvancedStatefulSet];

    /// Its field under `spec.template`.
    pub fn key(self) -> &'static str {
        match self {
            Self::CloneSet => "cloneSetTemplate",
            Self::Deployment => "deploymentTemplate",
            Self::StatefulSet => "statefulSetTemplate",
            Self::AdvancedStatefulSet => "advancedStatefulSetTemplate",
        }
    }

    /// In `v1beta1` or `v1alpha1`, if it is OpenKruise's.
    pub fn kind(self, is_beta: bool) -> Kind {
        let api_version = if is_beta { "apps.kruise.io/v1beta1" } else { "apps.kruise.io/v1alpha1" };
        match self {
            Self::CloneSet => Kind { api_version, ..CLONE_SET },
            Self::Deployment => DEPLOYMENT,
            Self::StatefulSet => STATEFUL_SET,
            Self::AdvancedStatefulSet => Kind { api_version, ..ADVANCED_STATEFUL_SET },
        }
    }

    pub fn definition(self) -> Option<&'static Definition> {
        let kind = self.kind(true);
        Entry::find(kind.group(), kind.kind)?.definition
    }

    pub fn schema(self) -> &'static Schema {
        let native = if self == Self::Deployment { &schema::DEPLOYMENT_SPEC } else { &schema::STATEFUL_SET_SPEC };
        self.definition().map_or(native, |definition| &definition.beta)
    }

    pub fn has_ordinals(self) -> bool {
        matches!(self, Self::StatefulSet | Self::AdvancedStatefulSet)
    }

    /// Where a workload has this setting of its rolling update.
    pub fn rolling(self, is_beta: bool, key: &str) -> Vec<&str> {
        match self {
            Self::Deployment => vec!["spec", "strategy", "rollingUpdate", key],
            Self::CloneSet if !is_beta => vec!["spec", "updateStrategy", key],
            _ => vec!["spec", "updateStrategy", "rollingUpdate", key],
        }
    }

    pub fn has_partition(self, workload: &Value) -> bool {
        self == Self::CloneSet || (self.has_ordinals() && workload["spec"]["updateStrategy"]["type"] != "OnDelete")
    }

    pub fn min_ready_seconds(self, workload: &Value) -> u32 {
        let path = if self == Self::AdvancedStatefulSet {
            self.rolling(true, "minReadySeconds")
        } else {
            vec!["spec", "minReadySeconds"]
        };
        value_at(workload, &path).as_u64().and_then(|seconds| seconds.try_into().ok()).unwrap_or(0)
    }

    /// How many of so many pods a workload in `v1beta1` lets be unavailable.
    pub fn max_unavailable(self, workload: &Field<'_>, replicas: u32) -> Result<u32> {
        let amount = |key| workload.get(&self.rolling(true, key).join(".")).amount();
        let (unavailable, surge) = (amount("maxUnavailable")?, amount("maxSurge")?);
        Ok(match self {
            Self::CloneSet => {
                Limits::resolve(
                    replicas,
                    Amount::ZERO,
                    surge.unwrap_or_default(),
                    unavailable.unwrap_or(Amount::percent(20)),
                )
                .max_unavailable
            }
            Self::Deployment => unavailable.unwrap_or(Amount::percent(25)).of(replicas, Round::Down),
            _ => unavailable.map_or(1, |amount| amount.of(replicas, Round::Down).max(1)),
        })
    }

    /// Brings a template to `v1beta1`. OpenKruise has had a CloneSet's in either shape, and converts neither.
    pub fn modernise(self, template: &mut Value) {
        let (Self::CloneSet, Some(definition)) = (self, self.definition()) else { return };
        let strategy = &template["spec"]["updateStrategy"];
        let is_beta = strategy["type"] == "RollingUpdate" || !strategy["rollingUpdate"].is_null();
        if !is_beta && !strategy.is_null() && *strategy != json!({}) && *strategy != json!({"type": "OnDelete"}) {
            (definition.to_beta)(template);
        } else if template["spec"]["scaleStrategy"]["enablePVCReuse"].is_null() {
            // The two shapes have opposite defaults, and the one that keeps claims is taken.
            let is_disabled = remove_at(template, &["spec", "scaleStrategy", "disablePVCReuse"]) == Some(true.into());
            set_at(template, &["spec", "scaleStrategy", "enablePVCReuse"], !is_disabled);
        }
    }
}
