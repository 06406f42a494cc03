//! The Adaptive strategy. Its only memory is each subset's condition `Schedulable`, and a label on reserved pods.

use podplan_planner::{Code, Time, as_count, names::digest, shares::Strategy};
use serde_json::Value;

use super::{
    United,
    children::Child,
    spec::{Spec, Subset},
};
use crate::{
    Result, cost,
    input::{Pod, parse_time},
    plan::{Draft, Planning, Write},
    workload::{conditions, layout::ledger::SCHEDULABLE, placement},
};

const NO_NODE: &str = "pods have found no node";
pub const RESERVED_LABEL: &str = "apps.kruise.io/united-deployment-reserved-pod";

/// How a subset's pods fare with the scheduler.
#[derive(Clone, Debug, Default)]
pub struct Outlook {
    /// Its replicas that have a node or may yet get one, and are not reserved.
    pub placed: u32,
    pub closed_since: Option<Time>,
    /// What its condition says while it is closed.
    pub message: String,
    /// For each of its pods, where pods are reserved.
    pub reserved: Vec<bool>,
}

impl Outlook {
    pub fn reserved_count(&self) -> u32 {
        self.reserved.iter().map(|&is_reserved| u32::from(is_reserved)).sum()
    }
}

/// When a pod that finds no node has waited long enough.
fn stuck_at(pod: &Pod<'_>, spec: &Spec<'_>) -> Option<Time> {
    let refusal = pod
        .condition("PodScheduled")
        .filter(|it| !it.is_true() && it.reason == "Unschedulable" && pod.spec.node_name.is_empty());
    refusal.and(pod.meta.creation_timestamp.0).map(|made| made.plus(spec.patience_seconds.saturating_add(1)))
}

/// Whether that time has come. If it has not, the plan asks to be called then.
fn has_come(time: Option<Time>, plan: &mut Planning<'_>) -> bool {
    time.filter(|&time| time > plan.now).into_iter().for_each(|time| plan.requeue_by(time));
    time.is_some_and(|time| time <= plan.now)
}

/// `entry` is the subset's in the stored status. `has_waiting_pods` is about all subsets.
pub fn judge(
    (subset, child, entry): (&Subset<'_>, Option<&Child<'_>>, &Value),
    has_waiting_pods: bool,
    spec: &Spec<'_>,
    plan: &mut Planning<'_>,
) -> Result<Outlook> {
    let Some(child) = child.filter(|_| spec.strategy != Strategy::Fixed) else { return Ok(Outlook::default()) };
    let closed = conditions::find(entry, SCHEDULABLE).filter(|condition| condition["status"] == "False");
    let since = closed.and_then(|condition| parse_time(condition["lastTransitionTime"].as_str()?));
    let stuck: Vec<bool> = child.pods.iter().map(|pod| has_come(stuck_at(pod, spec), plan)).collect();
    if spec.strategy == Strategy::Reserving {
        let mut is_reserved = |(pod, &is_stuck): (&&Pod<'_>, &bool)| match pod.meta.labels.get(RESERVED_LABEL) {
            Some("true") => !has_come(pod.ready_since().map(|since| since.plus(spec.closed_seconds)), plan),
            label => is_stuck || (label.is_none() && since.is_some()),
        };
        let mut outlook = Outlook {
            reserved: child.pods.iter().zip(&stuck).map(&mut is_reserved).collect(),
            message: NO_NODE.to_owned(),
            ..Outlook::default()
        };
        outlook.placed = child.size.saturating_sub(outlook.reserved_count());
        outlook.closed_since = (outlook.reserved_count() > 0).then(|| since.unwrap_or(plan.now));
        return Ok(outlook);
    }
    let now = plan.now;
    let placed = match as_count(stuck.iter().filter(|&&is_stuck| is_stuck).count()) {
        0 => child.size,
        // Shrinking takes the last ordinals, so it must stop at the last pod that has a node.
        _ if child.form.has_ordinals() => {
            child.places(|pod| stuck_at(pod, spec).is_none_or(|time| time > now))?.last().map_or(0, |last| last + 1)
        }
        stuck => as_count(child.pods.len()).max(child.size) - stuck,
    };
    let is_concerned = since.is_some() || placed < child.size;
    let message =
        if is_concerned { format!("{NO_NODE} among its nodes {:x}", nodes_of(subset, plan)?) } else { String::new() };
    // Trying the same nodes again would move a waiting pod from subset to subset without end.
    let is_futile = has_waiting_pods && closed.is_some_and(|condition| condition["message"] == message);
    let still_closed = since.filter(|since| !has_come(Some(since.plus(spec.closed_seconds)), plan) || is_futile);
    let closed_since = still_closed.or((placed < child.size).then_some(now));
    has_come(closed_since.map(|since| since.plus(spec.closed_seconds)), plan);
    Ok(Outlook { placed: placed.min(child.size), closed_since, message, reserved: Vec::new() })
}

/// A digest of the names and taints of the subset's nodes. Taints tell of cordons and of nodes that are not ready.
fn nodes_of(subset: &Subset<'_>, plan: &Planning<'_>) -> Result<u64> {
    let nodes = placement::nodes(plan);
    cost::charge_terms(1 + subset.term.cost(), nodes.iter().map(|node| &node.meta), plan.allowance)?;
    let own = nodes.into_iter().filter(|node| subset.term.is_empty() || subset.term.matches(node));
    own.map(|node| Ok(digest(&[&node.meta.name, &node.spec_alone()?["spec"]["taints"].to_string()])))
        .try_fold(0_u64, |sum, one: Result<u64>| Ok(sum.wrapping_add(one?)))
}

/// Labels every pod as reserved or not. The selector in the status goes by that, so that an autoscaler does too.
pub fn label_pods(united: &United<'_, '_>, plan: &mut Planning<'_>) -> Result<()> {
    for (child, subset) in united.children.of_subsets.iter().zip(&united.sizing.subsets) {
        for (pod, is_reserved) in child.iter().flat_map(|child| &child.pods).zip(&subset.outlook.reserved) {
            let (value, why) = if *is_reserved {
                ("true", "it has a stand-in until it has proved itself")
            } else {
                ("false", "it counts")
            };
            if pod.meta.labels.get(RESERVED_LABEL) != Some(value) && !plan.is_full() {
                let mut draft = Draft::of_pod(pod)?;
                draft.set_label(RESERVED_LABEL, value);
                plan.patch(&mut draft, Write::housekeeping(Code::Bookkeeping, why));
            }
        }
    }
    Ok(())
}
