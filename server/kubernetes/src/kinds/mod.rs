//! One folder for each kind of subject, and the table of them. A kind never imports another: it asks the table.

mod clone_set;
mod daemon_set;
mod deployment;
mod entry;
pub mod launching_pod;
mod native_daemon_set;
mod native_stateful_set;
mod rollout;
mod sidecar_set;
mod stateful_set;
mod traffic_routing;
mod unavailable_budget;
mod united_deployment;
mod workload_spread;

use podplan_planner::{Code, Verdict, Wait};
use serde_json::Value;

pub use entry::{AdmissionRole, Driven, Entry, Reach, Relation, Right, Rpc};
pub(crate) use rollout::hold_edit;
#[doc(hidden)]
pub use sidecar_set::Expression as ResourceExpression;
pub(crate) use sidecar_set::{hashes_in as sidecar_hashes, inject};
pub(crate) use unavailable_budget::guard;
pub(crate) use workload_spread::admit as place;

use crate::{
    Invalid, Name, Result,
    input::{Object, Objects},
    plan::{Context, Cure, Listing, Plan, Planning},
    resources::{Kind, ROLLOUT},
    workload::{
        handle::{Foreign, Hold, Workload},
        owners::Reference,
        past::{self, Past},
        release::{WorkloadRef, active_rollout_of, rollout_of},
    },
};

pub static TABLE: [&Entry; 10] = [
    &clone_set::ENTRY,
    &sidecar_set::ENTRY,
    &deployment::ENTRY,
    &rollout::ENTRY,
    &workload_spread::ENTRY,
    &stateful_set::ENTRY,
    &daemon_set::ENTRY,
    &united_deployment::ENTRY,
    &unavailable_budget::ENTRY,
    &traffic_routing::ENTRY,
];

pub static DRIVEN: [&Driven; 2] = [&native_stateful_set::DRIVEN, &native_daemon_set::DRIVEN];

impl Entry {
    pub(crate) fn of(object: &Object<'_>) -> Option<&'static Self> {
        TABLE.into_iter().find(|entry| object.is(entry.kind))
    }

    /// The entry of a kind of subject. An empty group stands for any.
    pub fn find(group: &str, kind: &str) -> Option<&'static Self> {
        TABLE.into_iter().find(|entry| entry.kind.kind == kind && ["", entry.kind.group()].contains(&group))
    }

    /// What its plans may write. A kind that holds workloads may write what their releases do.
    pub fn rights(&self) -> impl Iterator<Item = &'static Right> {
        let held =
            TABLE.into_iter().map(|entry| entry.release_rights).chain(DRIVEN.map(|driven| driven.release_rights));
        self.rights.iter().chain(held.flatten().filter(|_| self.admission == Some(AdmissionRole::HoldsEdits)))
    }

    pub fn is_reviewed(&self) -> bool {
        self.definition.is_some()
    }

    /// With both API versions, and without a conversion webhook. `None` for a kind of Kubernetes' own.
    pub fn custom_resource_definition(&self) -> Option<Value> {
        self.definition.map(|definition| definition.custom_resource_definition(self.kind))
    }

    /// Whether a Rollout holds its edits at admission.
    pub fn is_held(&self) -> bool {
        self.workload.and_then(Workload::as_held).is_some()
    }
}

/// The object `named` or, without a name, the only candidate for this RPC. A Rollout stands for its native workload.
pub(crate) fn subject<'a>(rpc: Rpc, objects: &'a Objects<'a>, named: Option<&Name>) -> Result<&'a Object<'a>> {
    let is_named = |kind: &&Kind| named.is_some_and(|named| named.group == kind.group()) && rpc == Rpc::Update;
    let driven = DRIVEN.into_iter().map(|driven| driven.kind).filter(is_named);
    let kinds: Vec<&Kind> =
        TABLE.iter().filter(|entry| entry.rpc == rpc).map(|entry| entry.kind).chain(driven).collect();
    // A budget, shared routes, or a workload that another subject owns, usually comes along for the sake of that other.
    let is_candidate = |object: &Object<'_>| !is_native(object) || rollout_of(objects, object).is_none();
    let is_guard = |object: &Object<'_>| {
        object.is(&crate::resources::TRAFFIC_ROUTING)
            || Entry::of(object).is_some_and(|it| it.admission == Some(AdmissionRole::GuardsPods))
    };
    let is_owned = |object: &Object<'_>| {
        let owner =
            object.meta.controller().and_then(|owner| Reference::of(owner).find(objects, &object.meta.namespace));
        owner.and_then(Entry::of).is_some()
    };
    let has_others = named.is_none() && kinds.iter().flat_map(|kind| objects.all(kind)).any(|it| !is_guard(it));
    let found =
        objects.subject(&kinds, named, |it| is_candidate(it) && !is_owned(it) && !(has_others && is_guard(it)))?;
    let mut namesakes = objects.named(&found.kind, &found.meta.namespace, &found.meta.name);
    if named.is_some_and(|named| named.group.is_empty())
        && namesakes.any(|it| DRIVEN.iter().any(|driven| it.is(driven.kind)) && it.group() != found.group())
    {
        let problem = format!("names two kinds of {0}; write {0}.{1}", found.kind, found.group());
        return Err(Invalid::request("objects.subject", problem));
    }
    Ok(found)
}

fn is_native(object: &Object<'_>) -> bool {
    Entry::of(object).is_none_or(|entry| entry.is_native)
}

pub(crate) fn plan<'a>(subject: &'a Object<'a>, context: Context<'a>) -> Result<Plan> {
    plan_as_written(subject, context).or_else(|invalid| salvage(subject, &invalid, context).ok_or(invalid))
}

/// A mistake that got stored stops the subject's update, and nothing else.
fn salvage<'a>(subject: &'a Object<'a>, invalid: &Invalid, context: Context<'a>) -> Option<Plan> {
    let is_its_own = invalid.object.as_deref() == Some(&subject.name()) && !invalid.field.starts_with("status");
    let salvage = Entry::of(subject)?.salvage.filter(|_| is_its_own && subject.is_stored())?;
    let mut plan = Planning::for_faulty_subject(context, subject);
    plan.wait(Code::SpecInvalid, Verdict::Stuck, invalid.to_string());
    salvage(subject, &mut plan).ok()?.then(|| plan.finish())
}

/// Asking about a native workload or about its Rollout gives the same answer.
fn plan_as_written<'a>(subject: &'a Object<'a>, context: Context<'a>) -> Result<Plan> {
    let (mut plan, mut planned) = (Planning::for_subject(context, subject)?, subject);
    if !plan.require_untrimmed(subject) {
        return Ok(plan.finish());
    }
    if is_native(subject) {
        plan.require(Listing::of(&ROLLOUT, &subject.meta.namespace))?;
        planned = rollout_of(plan.objects, subject).unwrap_or(subject);
    }
    let Some(entry) = Entry::of(planned) else {
        let problem = "is Kubernetes' own, and podplan plans for such a workload only through its Rollout; it has none";
        return if plan.lacks_objects() { Ok(plan.finish()) } else { Err(planned.invalid("kind", problem)) };
    };
    (entry.plan)(planned, &mut plan)?;
    if let Some(outline) = plan.outline.as_mut().filter(|outline| outline.rollout.is_none()) {
        outline.rollout = active_rollout_of(plan.objects, planned).map(Object::name);
    }
    let plan = plan.finish_with_cures(|wait, plan| cure(wait, planned, plan));
    for operation in &plan.operations {
        debug_assert!(entry.rights().any(|right| right.is_for(operation)), "the table has no right for {operation:?}");
    }
    Ok(plan)
}

/// The subject's Rollout and that one's workload, of which the subject is one.
pub(crate) fn pair<'a>(
    subject: &'a Object<'a>,
    objects: &'a Objects<'a>,
) -> (Option<&'a Object<'a>>, Option<&'a Object<'a>>) {
    if !subject.is(&ROLLOUT) {
        return (rollout_of(objects, subject), Some(subject));
    }
    let workload = WorkloadRef::read(subject).ok().and_then(|target| {
        let kind = held().map(|(kind, _)| kind).find(|kind| target.is(kind))?;
        objects.get(kind, &subject.meta.namespace, target.name)
    });
    (Some(subject), workload)
}

/// A workload and its Rollout wait for each other, so the cure may be a change to either. The Rollout's comes first.
fn cure<'a>(wait: &Wait, subject: &'a Object<'a>, plan: &Planning<'a>) -> Option<Cure> {
    let (rollout, workload) = pair(subject, plan.objects);
    let own =
        || [rollout, workload].into_iter().flatten().find_map(|object| (Entry::of(object)?.cure)(wait, object, plan));
    crate::verbs::cure(wait, (rollout, workload), plan).or_else(own)
}

/// A workload's revisions, oldest first.
pub(crate) fn past<'a>(workload: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<Vec<Past>> {
    Entry::of(workload).and_then(|entry| entry.past).unwrap_or(past::of_pod_templates)(workload, plan)
}

fn workload(reference: Reference<'_>) -> &'static dyn Workload {
    TABLE.iter().find(|entry| reference.is(entry.kind)).and_then(|entry| entry.workload).unwrap_or(&Foreign)
}

/// The workloads that a Rollout can drive.
fn held() -> impl Iterator<Item = (&'static Kind, &'static dyn Hold)> {
    TABLE
        .iter()
        .rev()
        .filter_map(|entry| Some((entry.kind, entry.workload?.as_held()?)))
        .chain(DRIVEN.map(|driven| (driven.kind, driven.hold)))
}

fn held_in_words() -> String {
    let kinds: std::collections::BTreeSet<&str> = held().map(|(kind, _)| kind.kind).collect();
    Vec::from_iter(kinds).join(" or ")
}
