//! Partition-style Rollouts.

mod clone_set;
mod expected;
mod faults;
mod hold;
mod steps;

use podplan_tests::*;

use crate::deployment::WEB;

const ROLLOUT: &str = "Rollout/web";

/// A Deployment at rest under a Rollout with these steps.
fn under_rollout(replicas: u32, spec: Value, steps: Value) -> TestResult<Cluster> {
    Ok(settled(vec![deployment(replicas, spec), rollout("Deployment", steps, json!({}))])?)
}

/// The same, at the first step of the release of "app:2".
fn releasing(replicas: u32, spec: Value, steps: Value) -> TestResult<Cluster> {
    let mut cluster = under_rollout(replicas, spec, steps)?;
    cluster.set_image(WEB, "app:2")?.settle()?;
    Ok(cluster)
}

fn pause(cluster: &mut Cluster, paused: bool) -> Result<&mut Cluster, Error> {
    cluster.edit(ROLLOUT, json!({"spec": {"strategy": {"paused": paused}}}))
}

fn in_beta(rollout: Value) -> Value {
    let spec = json!({"workloadRef": rollout["spec"]["objectRef"]["workloadRef"], "objectRef": null});
    merged(
        rollout,
        json!({"apiVersion": "rollouts.kruise.io/v1beta1", "metadata": {"annotations": null}, "spec": spec}),
    )
}
