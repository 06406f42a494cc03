//! A UnitedDeployment's status.

use podplan_planner::{as_count, shares::Strategy};
use serde_json::{Value, json};

use super::{
    United,
    adaptive::{Outlook, RESERVED_LABEL},
    children::{self, Child},
    conversion,
    form::Form,
    render::REVISION_LABEL,
    sizing::stored_entries,
};
use crate::{
    Result,
    input::{Object, format_time},
    plan::{Draft, Planning, set_at},
    resources::UNITED_DEPLOYMENT,
    workload::{
        conditions::{self, Condition},
        layout::ledger::SCHEDULABLE,
    },
};

fn sum<'c>(children: impl Iterator<Item = &'c Child<'c>>, key: &str) -> u32 {
    children.fold(0, |sum, child| sum.saturating_add(child.reported(key)))
}

pub fn write(united: &United<'_, '_>, plan: &mut Planning<'_>) -> Result<()> {
    let (spec, update, children) = (united.spec, united.revisions.declared.as_str(), united.children.all());
    let updated = children
        .clone()
        .flat_map(|child| &child.pods)
        .filter(|pod| pod.meta.labels.get(REVISION_LABEL) == Some(update));
    let (updated_ready, updated) =
        (as_count(updated.clone().filter(|pod| pod.ready_since().is_some()).count()), as_count(updated.count()));
    let reserved: u32 = united.sizing.subsets.iter().map(|size| size.outlook.reserved_count()).sum();
    let (pods, ready) = (sum(children.clone(), "replicas").saturating_sub(reserved), sum(children, "readyReplicas"));
    let mut status = united.object.value()?["status"].clone();
    for (key, count, required) in [
        ("replicas", pods, true),
        ("readyReplicas", ready, false),
        ("updatedReplicas", updated, true),
        ("updatedReadyReplicas", updated_ready, false),
        ("reservedPods", reserved, false),
    ] {
        conditions::set_count(&mut status, key, count, required);
    }
    let revisions = &united.revisions;
    let is_proved = updated_ready >= pods.max(spec.replicas.min(1)) && !revisions.is_on_trial;
    let is_over = is_proved || revisions.current.is_empty() || revisions.update != update;
    let current = if is_over { &revisions.update } else { revisions.current };
    let counted = if spec.strategy == Strategy::Reserving { format!(",{RESERVED_LABEL}=false") } else { String::new() };
    set_at(&mut status, &["currentRevision"], current);
    set_at(&mut status, &["updatedRevision"], update);
    set_at(&mut status, &["labelSelector"], format!("{}{counted}", spec.selector));
    set_at(&mut status, &["subsetStatuses"], entries(united, plan)?);
    let (truth, reason, doing) = if current == update {
        ("True", "UnitedDeploymentRevisionUpdated", "updated")
    } else {
        ("False", "UnitedDeploymentRevisionUpdating", "updating")
    };
    let message = &format!("{doing} to revision {update}");
    conditions::set(
        &mut status,
        Condition { kind: "UnitedDeploymentUpdated", status: truth, reason, message },
        &plan.stamp(),
    );
    conditions::observe(&mut status, united.object.meta.generation, plan);
    if !united.object.is_beta()? {
        conversion::status_to_alpha(&mut status);
    }
    plan.summary = format!("{updated} of {} pods updated, {ready} ready", spec.replicas);
    plan.write_status(&mut Draft::of(&UNITED_DEPLOYMENT, united.object)?, status, plan.summary.clone());
    Ok(())
}

fn entries(united: &United<'_, '_>, plan: &Planning<'_>) -> Result<Vec<Value>> {
    let (stored, mut entries) = (stored_entries(united.object)?, Vec::new());
    for ((subset, child), size) in
        united.spec.subsets.iter().zip(&united.children.of_subsets).zip(&united.sizing.subsets)
    {
        let mut entry = stored.get(subset.name).map_or_else(|| json!({"name": subset.name}), |&entry| entry.clone());
        for (key, count) in [
            ("replicas", size.due),
            ("readyReplicas", sum(child.iter(), "readyReplicas")),
            ("partition", subset.partition.min(size.now)),
            ("reservedPods", size.outlook.reserved_count()),
        ] {
            conditions::set_count(&mut entry, key, count, false);
        }
        show_outlook(&size.outlook, &mut entry, plan);
        entries.push(entry);
    }
    Ok(entries)
}

fn show_outlook(outlook: &Outlook, entry: &mut Value, plan: &Planning<'_>) {
    if let Some(since) = outlook.closed_since.map(format_time) {
        // Its time starts the clock, and moves when a subset is closed again at once.
        let closed = json!({"type": SCHEDULABLE, "status": "False", "reason": "reschedule", "message": outlook.message, "lastTransitionTime": since});
        let is_shown = conditions::find(entry, SCHEDULABLE)
            .is_some_and(|it| it["status"] == "False" && it["lastTransitionTime"] == since);
        if !is_shown {
            set_at(entry, &["conditions"], vec![closed]);
        }
    } else if conditions::find(entry, SCHEDULABLE).is_some_and(|condition| condition["status"] == "False") {
        conditions::set(
            entry,
            Condition { kind: SCHEDULABLE, status: "True", reason: "recover", message: "it takes pods again" },
            &plan.stamp(),
        );
    }
}

/// A stored UnitedDeployment that has a mistake writes to no workload. Those go on by themselves, and are still counted.
pub fn salvage<'a>(united: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<bool> {
    united.root()?.get("status.currentRevision").required_text()?;
    children::require(united, &podplan_planner::Selector::default(), None, plan)?;
    if plan.lacks_objects() {
        return Ok(true);
    }
    let owned = Form::ALL
        .into_iter()
        .flat_map(|form| children::workloads(united, form, |_| false, plan).into_iter().map(move |it| (form, it)));
    let children: Vec<_> = owned.map(|(form, object)| Child { object, form, size: 0, pods: Vec::new() }).collect();
    let mut status = united.value()?["status"].clone();
    for (key, required) in [("replicas", true), ("readyReplicas", false)] {
        conditions::set_count(&mut status, key, sum(children.iter(), key), required);
    }
    plan.write_status(&mut Draft::of(&UNITED_DEPLOYMENT, united)?, status, "count the pods of its workloads");
    Ok(true)
}
