//! The command that answers each wait. A wait that ends by itself has none.

use podplan_api::v1::{self, ReasonCode as Code, Verdict};
use serde::Serialize;

use crate::live::{kubectl::Kubectl, snapshot::Snapshot, standing::Standing};

#[derive(Serialize)]
pub struct Remedy {
    pub code: &'static str,
    pub purpose: String,
    pub command: String,
    /// Whether the command writes to the cluster, or only shows more.
    pub changes: bool,
}

/// A purpose, and its command.
type Advice = (String, String);

pub fn for_plan(standing: &Standing, kubectl: &Kubectl) -> Vec<Remedy> {
    let mut remedies: Vec<Remedy> = Vec::new();
    for wait in &standing.plan.waits {
        let code = wait.code().as_str_name().trim_start_matches("REASON_CODE_");
        let change = wait.cure.as_ref().and_then(|cure| Some((cure.purpose.clone(), kubectl.cure(cure)?)));
        for (advice, changes) in [(look(wait, &standing.asked, kubectl), false), (change, true)] {
            if let Some((purpose, command)) = advice
                && remedies.iter().all(|earlier| earlier.command != command)
            {
                remedies.push(Remedy { code, purpose, command, changes });
            }
        }
    }
    remedies
}

/// Where to look, for obstacles whose cure only the user knows.
fn look(wait: &v1::Wait, snapshot: &Snapshot, kubectl: &Kubectl) -> Option<Advice> {
    // A name that ends in a star stands for pods that do not exist yet.
    let pod = wait.pods.iter().find(|pod| !pod.name.ends_with('*'));
    let namespace = pod.map_or(&snapshot.subject.namespace, |pod| &pod.namespace);
    let (purpose, command) = match (wait.code(), pod) {
        (
            Code::Paused | Code::Partition | Code::ManualUpdate | Code::LeftAlone | Code::GracePeriod | Code::Aborted,
            _,
        ) => return None,
        (Code::DisruptionBudget, _) => {
            let is_kruise = wait.message.contains("PodUnavailableBudget");
            let resource = if is_kruise { "podunavailablebudgets" } else { "poddisruptionbudgets" };
            ("See the budgets", kubectl.command(namespace, &["get", resource]))
        }
        (_, Some(pod)) => ("See the pod's events", kubectl.command(namespace, &["describe", "pod", &pod.name])),
        _ if wait.verdict() == Verdict::Stuck => {
            ("See the spec and its events", kubectl.describe(snapshot.subject_object()?))
        }
        _ => return None,
    };
    Some((purpose.to_owned(), command))
}
