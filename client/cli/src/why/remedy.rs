//! The command that answers each wait. A wait that ends by itself has none.

use podplan_api::v1::{self, ReasonCode as Code, Verdict};
use serde::Serialize;
use serde_json::Value;

use super::{kubectl::Kubectl, revert, snapshot::Snapshot, text_at};

#[derive(Serialize)]
pub struct Remedy {
    pub code: &'static str,
    pub purpose: &'static str,
    pub command: String,
    /// Whether the command writes to the cluster, or only shows more.
    pub changes: bool,
}

/// The annotations by which a Rollout holds its workload. They show even where the Rollout itself cannot be read.
const HOLDS: [&str; 2] = ["rollouts.kruise.io/in-progressing", "rollouts.kruise.io/deployment-strategy"];

/// A purpose, and its command.
type Advice = (&'static str, String);

pub fn for_plan(snapshot: &Snapshot, kubectl: &Kubectl) -> Vec<Remedy> {
    let mut remedies: Vec<Remedy> = Vec::new();
    for wait in &snapshot.plan.waits {
        let code = wait.code().as_str_name().trim_start_matches("REASON_CODE_");
        let change = (snapshot.rollout().and_then(|rollout| change_rollout(wait, rollout, kubectl)))
            .or_else(|| change_workload(wait, snapshot, kubectl));
        for (advice, changes) in [(look(wait, snapshot, kubectl), false), (change, true)] {
            if let Some((purpose, command)) = advice
                && remedies.iter().all(|earlier| earlier.command != command)
            {
                remedies.push(Remedy { code, purpose, command, changes });
            }
        }
    }
    remedies
}

fn change_rollout(wait: &v1::Wait, rollout: &Value, kubectl: &Kubectl) -> Option<Advice> {
    let approve = || kubectl.set(rollout, "status.canaryStatus.currentStepState", "StepReady");
    Some(match wait.code() {
        Code::StepApproval => ("Approve the step", approve()),
        Code::StepPause => ("End the step's pause now", approve()),
        Code::RolloutDisabled => ("Enable the Rollout", kubectl.set(rollout, "spec.disabled", false)),
        Code::Paused if rollout["spec"]["strategy"]["paused"] == true => {
            ("Resume the Rollout", kubectl.set(rollout, "spec.strategy.paused", false))
        }
        _ => return None,
    })
}

fn change_workload(wait: &v1::Wait, snapshot: &Snapshot, kubectl: &Kubectl) -> Option<Advice> {
    let workload = snapshot.workload()?;
    // A held Deployment is paused and set to Recreate, so resuming it by hand would delete every pod at once.
    let is_held = HOLDS.iter().any(|key| workload["metadata"]["annotations"].get(key).is_some());
    if is_held && matches!(wait.code(), Code::Paused | Code::Partition) {
        return None;
    }
    let (kind, is_alpha) = (text_at(workload, "/kind"), text_at(workload, "/apiVersion").ends_with("/v1alpha1"));
    let strategy = |path: &str, value: Value| kubectl.set(workload, &format!("spec.updateStrategy.{path}"), value);
    let rolling = |field: &str, value: Value| match kind {
        "CloneSet" if !is_alpha => strategy(&format!("rollingUpdate.{field}"), value),
        _ => strategy(field, value),
    };
    let is_stuck = wait.verdict() == Verdict::Stuck;
    Some(match (wait.code(), kind) {
        (Code::Paused, "Deployment") => ("Resume the update", kubectl.set(workload, "spec.paused", false)),
        (Code::Paused, _) => ("Resume the update", rolling("paused", false.into())),
        // A Rollout moves the partition itself, and lowering it would skip the steps.
        (Code::Partition, "CloneSet" | "SidecarSet") if snapshot.rollout().is_none() => {
            ("Update the remaining pods", rolling("partition", 0.into()))
        }
        (Code::ManualUpdate, _) => {
            let automatic = if kind == "CloneSet" && is_alpha { "ReCreate" } else { "RollingUpdate" };
            ("Start replacing every outdated pod, within the limits", strategy("type", automatic.into()))
        }
        (Code::LeftAlone, "SidecarSet") => ("Upgrade the pods outside the selector", strategy("selector", Value::Null)),
        (Code::NotUpdatable, "CloneSet") => {
            let field = if is_alpha { "type" } else { "podUpdatePolicy" };
            ("Allow pods to be recreated", rolling(field, "InPlaceIfPossible".into()))
        }
        (Code::NotUpdatable, "SidecarSet") => {
            let pod = wait.pods.iter().find(|pod| is_safe_to_delete(snapshot, pod))?;
            let command = kubectl.command(&pod.namespace, &["delete", "pod", &pod.name]);
            ("Have one pod recreated, and ask again when it is back", command)
        }
        (Code::SubsetUnschedulable, "WorkloadSpread") if workload["spec"]["scheduleStrategy"]["type"] != "Adaptive" => {
            ("Let pods go to another subset", kubectl.set(workload, "spec.scheduleStrategy.type", "Adaptive"))
        }
        (Code::LayoutDrifted, "WorkloadSpread") => {
            let command = kubectl.on(workload, &["annotate"], &["--overwrite", "podplan/rebalance=true"]);
            ("Have podplan's controller, if it runs here, restore the layout", command)
        }
        (Code::BudgetSpent | Code::SurgeFull | Code::PodsUnavailable | Code::CreationThrottled, _)
        | (Code::StableGrows | Code::DeadlineExceeded | Code::DomainInProgress | Code::HotUpgradeHandover, _)
            if is_stuck && snapshot.plan.budget.as_ref().is_some_and(|it| it.updated > it.updated_available) =>
        {
            revert::advice(snapshot, workload, kubectl)?
        }
        _ => return None,
    })
}

/// Deleting bypasses every budget, so the pod must come back, and have siblings that are all ready meanwhile.
fn is_safe_to_delete(snapshot: &Snapshot, pod: &v1::Blocker) -> bool {
    fn entry<'v>(pod: &'v Value, list: &str, key: &str, value: Value) -> Option<&'v Value> {
        pod.pointer(list)?.as_array()?.iter().find(|entry| entry[key] == value)
    }
    let controller = |pod| entry(pod, "/metadata/ownerReferences", "controller", true.into());
    let is_ready =
        |pod| entry(pod, "/status/conditions", "type", "Ready".into()).is_some_and(|it| it["status"] == "True");
    let found = snapshot.objects.get(&["Pod".to_owned(), pod.namespace.clone(), pod.name.clone()]);
    let Some(owner) = found.and_then(controller) else { return false };
    let family: Vec<&Value> =
        snapshot.objects.values().filter(|it| it["kind"] == "Pod" && controller(it) == Some(owner)).collect();
    ["ReplicaSet", "CloneSet", "StatefulSet", "DaemonSet"].contains(&text_at(owner, "/kind"))
        && family.len() > 1
        && family.into_iter().all(is_ready)
}

/// Where to look, for obstacles whose cure only the user knows.
fn look(wait: &v1::Wait, snapshot: &Snapshot, kubectl: &Kubectl) -> Option<Advice> {
    let pod = wait.pods.first();
    let namespace = pod.map_or(&snapshot.subject.namespace, |pod| &pod.namespace);
    Some(match (wait.code(), pod) {
        (Code::Paused | Code::Partition | Code::ManualUpdate | Code::LeftAlone | Code::GracePeriod, _) => return None,
        (Code::DisruptionBudget, _) => {
            ("See the budgets", kubectl.command(namespace, &["get", "poddisruptionbudgets"]))
        }
        (_, Some(pod)) => ("See the pod's events", kubectl.command(namespace, &["describe", "pod", &pod.name])),
        _ if wait.verdict() == Verdict::Stuck => {
            ("See the spec and its events", kubectl.on(snapshot.subject_object()?, &["describe"], &[]))
        }
        _ => return None,
    })
}
