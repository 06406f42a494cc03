//! Deployments without a Rollout.

mod objects;
mod rolling;

use podplan_tests::{Value, json};

pub const WEB: &str = "Deployment/web";

/// The part of a Deployment's spec that sets its limits.
pub fn limits(max_surge: impl Into<Value>, max_unavailable: impl Into<Value>) -> Value {
    let limits = json!({"maxSurge": max_surge.into(), "maxUnavailable": max_unavailable.into()});
    json!({"strategy": {"type": "RollingUpdate", "rollingUpdate": limits}})
}
