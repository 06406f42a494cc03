//! Floors and ceilings, worked out from the manifests. Nothing here asks the planner, which is what they judge.

use serde_json::Value;

use crate::object::text;

/// Where a Rollout keeps the strategy of the Deployment that it holds.
const HELD_STRATEGY: &str = "rollouts.kruise.io/deployment-strategy";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    pub replicas: usize,
    pub floor: usize,
    pub ceiling: usize,
}

impl Limits {
    pub fn of(workload: &Value, replicas: usize) -> Self {
        let rolling = rolling_update(workload);
        let (surge, unavailable) = match text(&workload["kind"]) {
            "CloneSet" => clone_set(rolling, replicas),
            "StatefulSet" => (0, amount(&rolling["maxUnavailable"], "1", replicas, f64::floor)),
            "DaemonSet" => daemon_set(rolling, replicas),
            _ => deployment(&strategy(workload), replicas),
        };
        // With neither budget, nothing could ever move, so one pod may be down.
        let unavailable = if surge == 0 { unavailable.max(1) } else { unavailable };
        Self { replicas, floor: replicas.saturating_sub(unavailable), ceiling: replicas.saturating_add(surge) }
    }
}

/// Where a workload other than a Deployment has its limits, in either version.
pub fn rolling_update(workload: &Value) -> &Value {
    let strategy = &workload["spec"]["updateStrategy"];
    strategy.get("rollingUpdate").filter(|rolling| rolling.is_object()).unwrap_or(strategy)
}

/// A Deployment's own strategy, also where a snapshot has it held by a Rollout.
pub fn strategy(deployment: &Value) -> Value {
    let held = serde_json::from_str::<Value>(text(&deployment["metadata"]["annotations"][HELD_STRATEGY])).ok();
    held.filter(|held| held["rollingUpdate"].is_object()).unwrap_or_else(|| deployment["spec"]["strategy"].clone())
}

fn clone_set(rolling: &Value, replicas: usize) -> (usize, usize) {
    let surge = amount(&rolling["maxSurge"], "0%", replicas, f64::ceil);
    let round = if surge == 0 { f64::ceil } else { f64::floor };
    (surge, amount(&rolling["maxUnavailable"], "20%", replicas, round))
}

fn daemon_set(rolling: &Value, nodes: usize) -> (usize, usize) {
    let surge = amount(
        &rolling["maxSurge"],
        if rolling["rollingUpdateType"] == "Surging" { "1" } else { "0" },
        nodes,
        f64::ceil,
    );
    (surge, amount(&rolling["maxUnavailable"], "0", nodes, f64::ceil))
}

fn deployment(strategy: &Value, replicas: usize) -> (usize, usize) {
    if strategy["type"] == "Recreate" {
        return (0, replicas);
    }
    let rolling = &strategy["rollingUpdate"];
    let surge = amount(&rolling["maxSurge"], "25%", replicas, f64::ceil);
    (surge, amount(&rolling["maxUnavailable"], "25%", replicas, f64::floor))
}

/// How many of its `pods` a SidecarSet with this `maxUnavailable` may take down.
pub fn sidecar_budget(max_unavailable: &Value, pods: usize) -> usize {
    if max_unavailable.is_null() { 1 } else { amount(max_unavailable, "", pods, f64::ceil) }
}

/// A partition or a step, in pods. A share below 100% never stands for all of several.
pub fn part_of(value: &Value, pods: usize) -> usize {
    let part = amount(value, "0", pods, f64::ceil).min(pods);
    let is_partial = text(value).ends_with('%') && amount(value, "", 100, f64::floor) < 100;
    if is_partial && pods > 1 { part.min(pods - 1) } else { part }
}

pub fn amount(value: &Value, default: &str, of: usize, round: fn(f64) -> f64) -> usize {
    if let Some(count) = value.as_u64() {
        return count.min(u32::MAX.into()) as usize;
    }
    let written = value.as_str().unwrap_or(default);
    let share = written.strip_suffix('%').and_then(|percent| percent.parse::<f64>().ok());
    let count = share.map(|percent| round(percent * of as f64 / 100.0) as u32).or_else(|| written.parse().ok());
    count.unwrap_or(0) as usize
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_kind_has_its_defaults_and_rounding() {
        for (kind, spec, expected) in [
            ("Deployment", json!({"replicas": 10}), (8, 13)),
            ("Deployment", json!({"replicas": 10, "strategy": {"type": "Recreate"}}), (0, 10)),
            ("CloneSet", json!({"replicas": 11}), (8, 11)),
            (
                "StatefulSet",
                json!({"replicas": 5, "updateStrategy": {"rollingUpdate": {"maxUnavailable": "50%"}}}),
                (3, 5),
            ),
            ("DaemonSet", json!({"replicas": 5, "updateStrategy": {"rollingUpdate": {"maxSurge": "10%"}}}), (5, 6)),
            ("CloneSet", json!({"replicas": 11, "updateStrategy": {"maxSurge": "10%"}}), (9, 13)),
            ("CloneSet", json!({"replicas": 8, "updateStrategy": {"rollingUpdate": {"maxUnavailable": 3}}}), (5, 8)),
        ] {
            let limits = Limits::of(&json!({"kind": kind, "spec": spec}), spec["replicas"].as_u64().unwrap() as usize);
            assert_eq!((limits.floor, limits.ceiling), expected, "{kind} {spec}");
        }
    }
}
