//! The writes after which OpenKruise finds a subject as it would have left it.

use podplan_planner::Code;
use serde_json::Value;

use super::refuse;
use crate::{
    Result,
    input::{Meta, Object},
    kinds::Entry,
    plan::{Draft, Plan, Planning, Write, items},
    podspec::{Shape, canonical},
    resources::{self, CLAIM, CONTROLLER_REVISION, Kind, ROLLOUT},
    workload::{
        keys::short_hash,
        ordinals::IGNORED_START,
        release::status,
        revisions::recorded_template,
        traffic::ledger,
        trial::{gates, record},
    },
};

const STATE_PREFIX: &str = "podplan.state/";
/// Those that a controller keeps from podplan's verdicts.
const CONDITIONS: [&str; 5] =
    ["Planned", "Ready", "Reconciling", "Stalled", crate::workload::release::status::EDIT_ADMITTED];

/// `usual` is `None` for a subject that cannot be planned for.
pub fn plan(subject: &Object<'_>, usual: Option<&Plan>, plan: &mut Planning<'_>) -> Result<()> {
    let Some(kind) = resources::find(&subject.api_version, &subject.kind) else { return Ok(()) };
    let revision = usual.and_then(|usual| Some(usual.outline.as_ref()?.revision.as_str()));
    plan.outline = usual.and_then(|usual| usual.outline.clone());
    check(subject, revision, plan);
    if !plan.waits.is_empty() {
        return Ok(());
    }
    if usual.is_none() && kind.pod_owner.is_some() {
        let name = subject.name();
        plan.warn(
            Code::HandoverUnsafe,
            format!("{name} has a mistake, so OpenKruise may not find its revision; podplan validate names it"),
        );
    }
    let mut draft = Draft::of(kind, subject)?;
    store_defaults(kind, subject, revision, &mut draft, plan)?;
    plan.patch(
        &mut draft,
        Write::housekeeping(Code::Bookkeeping, "store the defaults by which OpenKruise finds its revision"),
    );
    if kind.is_openkruise() {
        remove_conditions(&mut draft, plan);
    }
    remove_state(&subject.meta, || Ok(draft), plan)?;
    let (objects, namespace) = (plan.objects, &subject.meta.namespace);
    // Only a workload's plans may write all that it owns.
    let is_its = |meta: &Meta<'_>| kind.pod_owner.is_some() && meta.is_controlled_by(subject);
    for pod in objects.pods_in(namespace).iter().filter(|pod| is_its(&pod.meta)) {
        remove_state(&pod.meta, || Draft::of_pod(pod), plan)?;
    }
    for kind in [&CLAIM, &CONTROLLER_REVISION] {
        for object in objects.in_namespace(kind, namespace).filter(|object| is_its(&object.meta)) {
            remove_state(&object.meta, || Draft::of(kind, object), plan)?;
        }
    }
    let summary = if usual.is_some() { "OpenKruise will find its own revision" } else { "its revision is not checked" };
    summary.clone_into(&mut plan.summary);
    Ok(())
}

fn check(subject: &Object<'_>, revision: Option<&str>, plan: &mut Planning<'_>) {
    let is_current = |tried: &str| revision.is_none_or(|revision| revision == tried);
    if let Some(trial) = record::read(subject).filter(|trial| trial.is_aborted() && is_current(&trial.revision)) {
        let revision = trial.revision;
        refuse(
            format!("revision {revision} is aborted, and OpenKruise would roll it out; run podplan undo first"),
            plan,
        );
    }
    let name = subject.name();
    if !ledger::read(subject).is_empty() {
        plan.warn(Code::HandoverUnsafe, format!("{name} has changed Services and routes, which you must put back"));
    }
    if subject.is(&ROLLOUT) && status::is_under_way(subject) {
        plan.warn(
            Code::HandoverUnsafe,
            format!("{name} is in mid-release, and Kruise Rollouts may begin its steps again"),
        );
    }
    let start = subject.beta_field("ordinals").ok().and_then(|it| it.get("start").count().ok()?).unwrap_or(0);
    if start > 0 && subject.meta.annotations.get(IGNORED_START) != Some(&start.to_string()) {
        let harm = "unless its gate StatefulSetStartOrdinal is on, OpenKruise replaces the pods from 0";
        plan.warn(Code::HandoverUnsafe, format!("{name} starts at ordinal {start}; {harm}"));
    }
    if gates::has_any(subject) {
        plan.warn(Code::HandoverUnsafe, format!("{name} has gates, which OpenKruise does not act on"));
    }
}

/// OpenKruise compares a stored template with its revisions byte for byte.
fn store_defaults(
    kind: &Kind,
    subject: &Object<'_>,
    revision: Option<&str>,
    draft: &mut Draft,
    plan: &Planning<'_>,
) -> Result<()> {
    let Some(definition) =
        Entry::of(subject).and_then(|entry| entry.definition).filter(|_| !subject.meta.is_terminating())
    else {
        return Ok(());
    };
    let mut filled = draft.body.clone();
    if (definition.fill_defaults)(subject, &mut filled, plan).is_ok() {
        draft.body = filled;
    }
    let is_wanted = |it: &&Object<'_>| it.meta.is_controlled_by(subject) && Some(short_hash(&it.meta.name)) == revision;
    let recorded = plan.objects.in_namespace(&CONTROLLER_REVISION, &subject.meta.namespace).find(is_wanted);
    let recorded = recorded.filter(|_| kind.pod_owner.is_some());
    if let Some(template) = recorded.and_then(|it| recorded_template(subject, &it.meta.name, plan)) {
        let stored = &subject.value()?["spec"]["template"];
        let is_same = canonical(Shape::PodTemplate, stored).is_ok_and(|stored| stored == template);
        draft.set(&["spec", "template"], if is_same { stored.clone() } else { template });
    }
    Ok(())
}

fn remove_conditions(draft: &mut Draft, plan: &mut Planning<'_>) {
    let stored = items(&draft.body["status"]["conditions"]);
    let kept: Vec<Value> =
        stored.iter().filter(|it| CONDITIONS.iter().all(|own| it["type"] != *own)).cloned().collect();
    if kept.len() < stored.len() {
        draft.set(&["status", "conditions"], kept);
        plan.patch(
            draft,
            Write::housekeeping(Code::Bookkeeping, "remove podplan's conditions").to_subresource("status"),
        );
    }
}

fn remove_state(meta: &Meta<'_>, draft: impl FnOnce() -> Result<Draft>, plan: &mut Planning<'_>) -> Result<()> {
    let mut keys = meta.annotations.keys().filter(|key| key.starts_with(STATE_PREFIX)).peekable();
    if keys.peek().is_some() && !plan.is_full() {
        let mut draft = draft()?;
        keys.for_each(|key| draft.remove_annotation(key));
        plan.patch(&mut draft, Write::housekeeping(Code::Bookkeeping, "remove podplan's state"));
    }
    Ok(())
}
