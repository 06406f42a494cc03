//! The review of a pod's eviction, deletion, update or resize.
//!
//! The status is the lock: a disruption is reserved in it first, on condition that nobody else has written. The pods
//! are counted anew, since the status may lag, and the lower figure holds, since their view may lag too.

use podplan_planner::{Code, Reason, count_of};
use serde_json::Value;

use super::count::{Count, Lineage};
use crate::{
    Result, cost,
    input::{Pod, format_time},
    plan::{Draft, Listing, Planning, Write, items, remove_at, set_at},
    resources::UNAVAILABLE_BUDGET,
    review::PodChange,
    workload::{
        budgets::{
            self,
            records::{DISRUPTED, Ledger, Records, UPDATED, is_declared_unavailable, restart},
            spec::{Budget, Disruption, Scope},
        },
        restart::Restart,
    },
};

/// Beyond this, the status would grow too large to store.
const MOST_RECORDS: usize = 2000;

/// The refusal, if a budget cannot afford the change. Otherwise the plan has its reservations.
pub fn guard<'a>(change: &PodChange<'a>, plan: &mut Planning<'a>) -> Result<Option<Reason>> {
    let (pod, namespace) = (change.stored, &change.stored.meta.namespace);
    let Some(disruption) = disruption_in(change)?.filter(|_| restart(pod, plan.now) == Restart::Done) else {
        return Ok(None);
    };
    plan.require_leniently(Listing::of(&UNAVAILABLE_BUDGET, namespace));
    let (objects, mut reservations) = (plan.objects, Vec::new());
    for object in objects.in_namespace(&UNAVAILABLE_BUDGET, namespace).filter(|object| !object.meta.is_terminating()) {
        let Ok(budget) = Budget::read(object) else { continue };
        cost::charge_terms(budget.terms(), [&pod.meta], plan.allowance)?;
        let is_selected =
            if let Scope::Selector(selector) = &budget.scope { selector.matches(&pod.meta.labels) } else { true };
        if !is_selected
            || !budget.guards(disruption)
            || budget.exempts(pod)
            || !Lineage::of(pod, plan).is_under(&budget, pod)
        {
            continue;
        }
        let Some(count) = Count::gather(&budget, plan)? else { continue };
        let ledger = if disruption == Disruption::Update { UPDATED } else { DISRUPTED };
        match reserve(&budget, count, (pod, ledger), plan)? {
            Ok(draft) => reservations.push(draft),
            Err(refusal) => return Ok(Some(refusal)),
        }
    }
    for mut draft in
        reservations.into_iter().filter(|_| !change.is_dry_run && !plan.lacks_objects()).collect::<Vec<_>>()
    {
        let write = Write::housekeeping(Code::Reservation, format!("reserve the disruption of {}", pod.meta.name));
        plan.patch(&mut draft, write.to_subresource("status"));
    }
    Ok(None)
}

/// The budget with the reservation, or the refusal.
fn reserve(
    budget: &Budget<'_>,
    mut count: Count<'_>,
    (pod, ledger): (&Pod<'_>, Ledger),
    plan: &Planning<'_>,
) -> Result<std::result::Result<Draft, Reason>> {
    let (records, mut draft) = (Records::read(budget.object, plan.now), Draft::of(&UNAVAILABLE_BUDGET, budget.object)?);
    let mut status = draft.body["status"].clone();
    let counted = budget.limit.allowed(count.tally);
    let allowed =
        budgets::reported(budget.object, "unavailableAllowed").map_or(counted, |reported| reported.min(counted));
    match records.of(pod) {
        // It is paid for. It is renewed only if it might lapse before the disruption shows.
        Some(record) if plan.now.plus(record.ledger.seconds / 2) < record.lapses_at() => return Ok(Ok(draft)),
        Some(record) => drop(remove_at(&mut status, &[record.ledger.key, &pod.meta.name])),
        None if allowed == 0 || records.0.len() >= MOST_RECORDS => return Ok(Err(refusal(budget, &count))),
        None => {
            count.tally.available = count.tally.available.saturating_sub(1);
            count.show(budget, allowed - 1, &mut status);
        }
    }
    set_at(&mut status, &[ledger.key, &pod.meta.name], format_time(plan.now));
    draft.set(&["status"], status);
    Ok(Ok(draft))
}

fn refusal(budget: &Budget<'_>, count: &Count<'_>) -> Reason {
    let (tally, name) = (count.tally, budget.object.name());
    let (desired, total) = (budget.limit.desired(tally.total), count_of(tally.total, "pod"));
    let available =
        budgets::reported(budget.object, "currentAvailable").map_or(tally.available, |it| it.min(tally.available));
    let mistake = budget.mistake.as_ref().map(|mistake| format!("; {mistake}")).unwrap_or_default();
    Reason::new(
        Code::DisruptionBudget,
        format!(
            "{name} allows no disruption now: it keeps {desired} of {total} available, and has {available}{mistake}"
        ),
    )
}

fn disruption_in(&PodChange { stored, submitted, subresource, .. }: &PodChange<'_>) -> Result<Option<Disruption>> {
    let Some(submitted) = submitted else {
        return Ok(Some(if subresource == "eviction" { Disruption::Evict } else { Disruption::Delete }));
    };
    if subresource == "status" {
        // An update in place begins by closing a gate. What a kubelet reports is never refused.
        let is_closed = |gate: &str| submitted.condition(gate).is_some_and(|condition| !condition.is_true());
        return Ok(stored
            .spec
            .readiness_gates
            .iter()
            .any(|gate| is_closed(&gate.condition_type))
            .then_some(Disruption::Update));
    }
    if !["", "resize"].contains(&subresource) {
        return Ok(None);
    }
    let [mut before, mut after] =
        [stored.value()?, submitted.value()?].map(|mut pod| remove_at(&mut pod, &["spec"]).unwrap_or_default());
    let is_changed = before != after;
    let restarts = items(&before["containers"])
        .iter()
        .zip(items(&after["containers"]))
        .any(|(old, new)| restarts_for_resize(old, new));
    for spec in [&mut before, &mut after] {
        for container in spec.get_mut("containers").and_then(Value::as_array_mut).into_iter().flatten() {
            remove_at(container, &["resources"]);
            remove_at(container, &["resizePolicy"]);
        }
    }
    let is_update = restarts || before != after || is_declared_unavailable(submitted);
    Ok(if is_update { Some(Disruption::Update) } else { is_changed.then_some(Disruption::Resize) })
}

fn restarts_for_resize(old: &Value, new: &Value) -> bool {
    let is_resized = |name: &str| {
        ["limits", "requests"].iter().any(|side| old["resources"][side][name] != new["resources"][side][name])
    };
    let mut policies = items(&new["resizePolicy"]).iter();
    policies.any(|policy| {
        policy["restartPolicy"] == "RestartContainer" && policy["resourceName"].as_str().is_some_and(is_resized)
    })
}
