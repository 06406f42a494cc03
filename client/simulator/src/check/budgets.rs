//! The disruption budgets that a workload honours.

use serde_json::Value;

use super::limits::amount;
use super::terms::Terms;
use super::workload::Workload;
use crate::Seconds;
use crate::object::holds;

/// Whether a budget covers exactly the pods of this workload. Others are left to the planner's own tests.
pub(super) fn covers(budget: &Value, workload: &Value) -> bool {
    let target = &budget["spec"]["targetRef"];
    let is_target = target["kind"] == workload["kind"] && target["name"] == workload["metadata"]["name"];
    let selector = &budget["spec"]["selector"];
    is_target || (holds(selector, &workload["spec"]["selector"]) && holds(&workload["spec"]["selector"], selector))
}

/// The ready pods that the budgets keep, now that one pod has been taken down. PodDisruptionBudgets count on request.
pub(super) fn floor(workload: &Workload, terms: &Terms, counts_native: bool, now: Seconds) -> usize {
    let expected = workload.pods.len().min(terms.limits.replicas);
    let kept = |budget: &Value| match &budget["spec"]["maxUnavailable"] {
        // Such a budget lets some disruptions pass.
        _ if ["protectOperations", "protectTotalReplicas", "ignoredPodSelector"]
            .iter()
            .any(|key| !budget["spec"][key].is_null()) =>
        {
            0
        }
        Value::Null => amount(&budget["spec"]["minAvailable"], "0", expected, f64::ceil).min(expected),
        down => expected.saturating_sub(amount(down, "0", terms.limits.replicas.max(expected), f64::ceil)),
    };
    let budgets = workload.budgets.iter().filter(|(key, _)| counts_native || key.is("PodUnavailableBudget"));
    budgets.filter_map(|(_, budget)| budget.visible(now).map(kept).min()).max().unwrap_or(0)
}
