//! How a cluster at rest stands.

use podplan_api::v1::{Plan, ReasonCode, Verdict, Wait};
use podplan_service::kinds::{AdmissionRole, Rpc};
use podplan_simulator::{Cluster, Error, Object};

use super::recorder::images;
use super::report::{Layout, Outcome};

pub fn waits_for(plan: &Plan, code: ReasonCode) -> bool {
    plan.waits.iter().any(|wait| wait.code() == code)
}

/// The worst outcome of any subject, with its reason. The planner's warnings are added to `warnings`.
pub fn judge(cluster: &Cluster, warnings: &mut Vec<String>) -> Result<(Outcome, String), Error> {
    let mut worst = (Outcome::Done, "every workload meets its spec".to_owned());
    let mut subjects = cluster.subjects();
    // A Rollout explains its workload's waits best, so it speaks first.
    subjects.sort_by_key(|key| {
        key.entry().map(|entry| {
            (entry.admission != Some(AdmissionRole::HoldsEdits), entry.admission.is_some(), entry.rpc == Rpc::Spread)
        })
    });
    for key in subjects {
        let subject = cluster.get(&key.path())?;
        let plan = cluster.plan(&subject.key.path())?;
        if waits_for(&plan, ReasonCode::ManagedByRollout) {
            continue;
        }
        warnings.extend(plan.warnings.iter().map(|warning| format!("{}: {}", subject.key, warning.message)));
        // Nothing more is due, so work that is said to be under way will never end.
        let outcome = match plan.verdict() {
            Verdict::Done => Outcome::Done,
            Verdict::Held if !waits_for(&plan, ReasonCode::WorkloadMissing) => Outcome::Held,
            Verdict::Stuck if is_back(&plan) => Outcome::Aborted,
            _ => Outcome::Stalled,
        };
        let why = format!("{}: {}", subject.key, plan.waits.first().map_or_else(|| plan.summary.clone(), describe));
        if outcome > worst.0 {
            worst = (outcome, why);
        } else if outcome == Outcome::Stalled {
            // A broken sidecar stalls its pods' workload too, and either may come first.
            worst.1 = format!("{}. {why}", worst.1);
        }
    }
    let is_looked_after = |pod: &Object| pod.controller().is_none_or(|owner| !cluster.is_frozen(&owner));
    let unready = cluster.pods().into_iter().find(|pod| pod.serving_since().is_none() && is_looked_after(pod));
    Ok(match unready {
        Some(pod) if matches!(worst.0, Outcome::Done | Outcome::Aborted) => {
            let why = if pod.node().is_some() { "never turns ready" } else { "fits on no node" };
            (Outcome::Stalled, format!("{} {why}", pod.key))
        }
        _ => worst,
    })
}

fn is_back(plan: &Plan) -> bool {
    waits_for(plan, ReasonCode::Aborted) && plan.release.as_ref().is_some_and(|release| release.updated == 0)
}

pub fn describe(wait: &Wait) -> String {
    let Some(pod) = wait.pods.first() else { return wait.message.clone() };
    let others = if wait.pod_count > 1 { format!(" (and {} more)", wait.pod_count - 1) } else { String::new() };
    format!("{}; {}: {}{others}", wait.message, pod.name, pod.cause)
}

pub fn layout(cluster: &Cluster) -> Layout {
    let zones = cluster.zones().into_iter().map(|(zone, pods)| (zone.to_owned(), pods)).collect();
    let mut layout = Layout { zones, ..Layout::default() };
    for pod in cluster.pods() {
        for image in images(&pod) {
            *layout.images.entry(image.to_owned()).or_default() += 1;
        }
    }
    layout
}
