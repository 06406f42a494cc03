//! Verbs and health gates.

mod facts;
mod gates;
mod verbs;

use podplan_service::verbs::{Outcome, Verb as Command};
use podplan_tests::*;

const ROLLOUT: &str = "Rollout/web";

/// Each kind whose pods an abort takes back by itself, with the name to find it by.
fn abortable() -> Vec<(Value, &'static str)> {
    let in_place = json!({"updateStrategy": {"type": "InPlaceIfPossible"}});
    vec![
        (clone_set(6, json!({})), "CloneSet/web"),
        (clone_set(6, in_place), "CloneSet/web"),
        (advanced_stateful_set(6, json!({})), "StatefulSet/web"),
        (advanced_daemon_set(json!({})), "DaemonSet/web"),
        (united_deployment("cloneSetTemplate", 6, json!({"a": {}, "b": {}}), json!({})), "UnitedDeployment/web"),
    ]
}

/// Each kind that a Rollout can take back, with its Rollout.
fn stepped() -> Vec<[Value; 2]> {
    let workloads = [
        (clone_set(6, json!({})), "CloneSet"),
        (deployment(6, json!({})), "Deployment"),
        (advanced_stateful_set(6, json!({})), "AdvancedStatefulSet"),
        (advanced_daemon_set(json!({})), "AdvancedDaemonSet"),
        (stateful_set(6, json!({})), "StatefulSet"),
    ];
    workloads.map(|(workload, kind)| [workload, rollout(kind, json!([1, 3, "100%"]), json!({}))]).into()
}

fn with_image(manifest: &Value, image: &str) -> Value {
    serde_json::from_str(&manifest.to_string().replace("app:1", image)).unwrap_or_default()
}

fn gated(manifest: Value, gates: &[(&str, &str)]) -> Value {
    let annotations: Value = gates.iter().map(|(name, value)| (format!("podplan/{name}"), json!(value))).collect();
    merged(manifest, json!({"metadata": {"annotations": annotations}}))
}

fn run(cluster: &mut Cluster, subject: &str, command: Command) -> TestResult<Outcome> {
    let outcome = cluster.command(subject, command)?.outcome;
    cluster.settle()?;
    Ok(outcome)
}

fn approve(step: impl Into<Option<usize>>) -> Command {
    Command::Approve { step: step.into(), all: false }
}

/// The gate and the value of each event with this code.
fn announced(cluster: &Cluster, code: ReasonCode) -> Vec<(&str, Option<f64>)> {
    let events = cluster.announced().iter().filter(|event| event.reason.as_ref().is_some_and(|it| it.code() == code));
    events.map(|event| (event.gate.as_str(), event.value)).collect()
}
