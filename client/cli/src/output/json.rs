//! `-o json`: the plan for scripts, leaving out what is empty.

use podplan_api::v1;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::{code, enum_name, requeue_seconds, time, verb, verdict};
use crate::{call::Answer, error::Error, protojson, terminal};

/// JSON whose keys keep their order, and whose documents are passed through as they came.
#[derive(Serialize)]
#[serde(untagged)]
enum Node<'a> {
    Absent,
    Flag(bool),
    Number(i64),
    Real(f64),
    Text(String),
    Document(#[serde(serialize_with = "document")] &'a v1::Json),
    List(Vec<Node<'a>>),
    Object(#[serde(serialize_with = "entries")] Vec<Entry<'a>>),
}

type Entry<'a> = (&'a str, Node<'a>);

fn document<S: Serializer>(json: &v1::Json, serializer: S) -> Result<S::Ok, S::Error> {
    use serde::ser::Error;
    let text = protojson::text(json).map_err(S::Error::custom)?;
    serde_json::from_str::<&RawValue>(text).map_err(S::Error::custom)?.serialize(serializer)
}

fn entries<S: Serializer>(entries: &[Entry], serializer: S) -> Result<S::Ok, S::Error> {
    let is_empty = |node: &Node| match node {
        Node::Absent => true,
        Node::Text(text) => text.is_empty(),
        Node::List(items) => items.is_empty(),
        _ => false,
    };
    serializer.collect_map(entries.iter().filter(|(_, node)| !is_empty(node)).map(|(key, node)| (key, node)))
}

fn text(text: &str) -> Node<'static> {
    Node::Text(text.to_owned())
}

fn number(number: u32) -> Node<'static> {
    Node::Number(number.into())
}

fn unless_zero(count: u32) -> Node<'static> {
    if count == 0 { Node::Absent } else { number(count) }
}

fn instant(at: Option<prost_types::Timestamp>) -> Node<'static> {
    time(at).map_or(Node::Absent, Node::Text)
}

fn maybe<'a, T>(value: &'a Option<T>, node: impl Fn(&'a T) -> Node<'a>) -> Node<'a> {
    value.as_ref().map_or(Node::Absent, node)
}

fn list<'a, T>(values: &'a [T], node: impl Fn(&'a T) -> Node<'a>) -> Node<'a> {
    Node::List(values.iter().map(node).collect())
}

pub fn render(answer: &Answer) -> Result<String, Error> {
    let plan = &answer.plan;
    let mut top = vec![
        ("verdict", Node::Text(verdict(plan.verdict))),
        ("summary", text(&plan.summary)),
        ("subject", maybe(&plan.subject, object_ref)),
        ("budget", maybe(&plan.budget, budget)),
        ("release", maybe(&plan.release, release)),
        ("operations", list(&plan.operations, operation)),
        ("decisions", maybe(&answer.update, update_decisions)),
        ("decisions", maybe(&answer.spread, spread_decisions)),
        ("waits", list(&plan.waits, wait)),
        ("warnings", list(&plan.warnings, reason)),
        ("needs", list(&plan.needs, listing)),
        ("queries", list(&plan.queries, query)),
        ("failures", list(&plan.failures, failure)),
        ("requeueAfterSeconds", requeue_seconds(plan).map_or(Node::Absent, Node::Number)),
        ("patch", maybe(&answer.edit_patch, Node::Document)),
    ];
    match answer.pods.as_slice() {
        [only] => top.extend(admission(only)),
        several => top.push(("pods", list(several, |pod| Node::Object(admission(pod))))),
    }
    top.extend([("plannedAt", instant(plan.planned_at)), ("plannerVersion", text(&plan.planner_version))]);
    let json = serde_json::to_string_pretty(&Node::Object(top));
    json.map(|json| terminal::json(&json)).map_err(|error| Error::failed("cannot print the plan", error))
}

/// The plan without what is meant for a controller. The bodies of its operations hold env values.
pub fn account(plan: &v1::Plan) -> Result<serde_json::Map<String, serde_json::Value>, Error> {
    let plan = v1::Plan { operations: Vec::new(), queries: Vec::new(), requeue_after: None, ..plan.clone() };
    let text = render(&Answer { plan, ..Answer::default() })?;
    serde_json::from_str(&text).map_err(|error| Error::failed("cannot print the answer", error))
}

fn reason(it: &v1::Reason) -> Node<'_> {
    Node::Object(vec![("code", Node::Text(code(it.code))), ("message", text(&it.message))])
}

fn object_ref(it: &v1::ObjectRef) -> Node<'_> {
    Node::Object(vec![
        ("group", text(&it.group)),
        ("kind", text(&it.kind)),
        ("namespace", text(&it.namespace)),
        ("name", text(&it.name)),
    ])
}

fn budget(it: &v1::Budget) -> Node<'_> {
    Node::Object(vec![
        ("replicas", number(it.replicas)),
        ("partition", number(it.partition)),
        ("floor", number(it.floor)),
        ("ceiling", number(it.ceiling)),
        ("live", number(it.live)),
        ("ready", number(it.ready)),
        ("available", number(it.available)),
        ("updated", number(it.updated)),
        ("updatedReady", number(it.updated_ready)),
        ("updatedAvailable", number(it.updated_available)),
        ("terminating", number(it.terminating)),
    ])
}

fn release(it: &v1::Release) -> Node<'_> {
    let state = enum_name(it.step_state, v1::StepState::as_str_name, "STEP_STATE_").to_lowercase();
    Node::Object(vec![
        ("workload", maybe(&it.workload, object_ref)),
        ("rollout", maybe(&it.rollout, object_ref)),
        ("revision", text(&it.revision)),
        ("stableRevision", text(&it.stable_revision)),
        ("abortReason", text(&it.abort_reason)),
        ("replicas", number(it.replicas)),
        ("updated", number(it.updated)),
        ("updatedAvailable", number(it.updated_available)),
        ("steps", list(&it.steps, step)),
        ("step", unless_zero(it.step)),
        ("stepState", if it.step == 0 { Node::Absent } else { Node::Text(state) }),
        ("checks", list(&it.checks, check)),
        ("traffic", it.traffic.map_or(Node::Absent, number)),
    ])
}

fn step(it: &v1::Step) -> Node<'_> {
    Node::Object(vec![
        ("replicas", text(&it.replicas)),
        ("pauseSeconds", it.pause_seconds.map_or(Node::Absent, number)),
        ("traffic", text(&it.traffic)),
    ])
}

fn check(it: &v1::CheckState) -> Node<'_> {
    Node::Object(vec![
        ("name", text(&it.name)),
        ("passed", number(it.passed)),
        ("count", number(it.count)),
        ("failed", number(it.failed)),
        ("failureLimit", number(it.failure_limit)),
        ("last", text(&it.last)),
    ])
}

fn query(it: &v1::Query) -> Node<'_> {
    Node::Object(vec![
        ("id", text(&it.id)),
        ("check", text(&it.check)),
        ("promql", text(&it.promql)),
        ("min", it.min.map_or(Node::Absent, Node::Real)),
        ("max", it.max.map_or(Node::Absent, Node::Real)),
    ])
}

fn event(it: &v1::Event) -> Node<'_> {
    let value = it.value.map_or(Node::Absent, Node::Real);
    Node::Object(vec![("reason", maybe(&it.reason, reason)), ("gate", text(&it.gate)), ("value", value)])
}

fn operation(it: &v1::Operation) -> Node<'_> {
    let patch_type = (it.patch_type != 0).then(|| enum_name(it.patch_type, v1::PatchType::as_str_name, "PATCH_TYPE_"));
    Node::Object(vec![
        ("verb", Node::Text(verb(it.verb))),
        ("apiVersion", text(&it.api_version)),
        ("kind", text(&it.kind)),
        ("resource", text(&it.resource)),
        ("namespace", text(&it.namespace)),
        ("name", text(&it.name)),
        ("subresource", text(&it.subresource)),
        ("patchType", Node::Text(patch_type.unwrap_or_default().to_lowercase())),
        ("body", maybe(&it.body, Node::Document)),
        ("reason", maybe(&it.reason, reason)),
        ("dependsOn", list(&it.depends_on, |position| number(*position))),
        ("events", list(&it.events, event)),
        ("housekeeping", if it.housekeeping { Node::Flag(true) } else { Node::Absent }),
        ("deferrable", if it.deferrable { Node::Flag(true) } else { Node::Absent }),
        ("failedAttempts", unless_zero(it.failed_attempts)),
    ])
}

fn wait(it: &v1::Wait) -> Node<'_> {
    Node::Object(vec![
        ("code", Node::Text(code(it.code))),
        ("message", text(&it.message)),
        ("verdict", Node::Text(verdict(it.verdict))),
        ("pods", list(&it.pods, blocker)),
        ("podCount", unless_zero(it.pod_count)),
        ("until", instant(it.until)),
    ])
}

fn blocker(it: &v1::Blocker) -> Node<'_> {
    Node::Object(vec![
        ("namespace", text(&it.namespace)),
        ("name", text(&it.name)),
        ("cause", text(&it.cause)),
        ("since", instant(it.since)),
    ])
}

fn listing(it: &v1::Listing) -> Node<'_> {
    Node::Object(vec![
        ("apiVersion", text(&it.api_version)),
        ("kind", text(&it.kind)),
        ("resource", text(&it.resource)),
        ("namespace", text(&it.namespace)),
        ("labelSelector", text(&it.label_selector)),
        ("name", text(&it.name)),
        ("ownerUid", text(&it.owner_uid)),
    ])
}

fn failure(it: &v1::Failure) -> Node<'_> {
    Node::Object(vec![
        ("verb", Node::Text(verb(it.verb))),
        ("target", maybe(&it.target, object_ref)),
        ("subresource", text(&it.subresource)),
        ("statusReason", text(&it.status_reason)),
        ("message", text(&it.message)),
        ("attempts", unless_zero(it.attempts)),
        ("failedAt", instant(it.failed_at)),
    ])
}

fn admission(it: &v1::AdmissionResult) -> Vec<Entry<'_>> {
    vec![
        ("patch", maybe(&it.patch, Node::Document)),
        ("refusal", maybe(&it.refusal, reason)),
        ("findings", list(&it.findings, finding)),
    ]
}

fn finding(it: &v1::Finding) -> Node<'_> {
    Node::Object(vec![
        ("source", maybe(&it.source, object_ref)),
        ("applied", Node::Flag(it.applied)),
        ("reason", maybe(&it.reason, reason)),
        ("revision", text(&it.revision)),
        ("subset", text(&it.subset)),
    ])
}

fn update_decisions(it: &v1::UpdateDecisions) -> Node<'_> {
    Node::Object(vec![
        ("deletions", list(&it.deletions, pod_decision)),
        ("updates", list(&it.updates, pod_decision)),
        ("creations", list(&it.creations, creation)),
        ("stableRevision", text(&it.stable_revision)),
        ("census", maybe(&it.census, census)),
        ("releaseState", text(&it.release_state)),
        ("events", list(&it.events, event)),
    ])
}

fn census(it: &v1::Census) -> Node<'_> {
    let classes = it.classes.iter().map(|(class, count)| (class.as_str(), number(*count)));
    Node::Object(vec![("revision", text(&it.revision)), ("classes", Node::Object(classes.collect()))])
}

fn pod_decision(it: &v1::PodDecision) -> Node<'_> {
    Node::Object(vec![
        ("name", text(&it.name)),
        ("revision", text(&it.revision)),
        ("reason", maybe(&it.reason, reason)),
        ("failedAttempts", unless_zero(it.failed_attempts)),
    ])
}

fn creation(it: &v1::Creation) -> Node<'_> {
    Node::Object(vec![
        ("name", text(&it.name)),
        ("revision", text(&it.revision)),
        ("subset", text(&it.subset)),
        ("reason", maybe(&it.reason, reason)),
        ("afterDeleting", text(&it.after_deleting)),
        ("failedAttempts", unless_zero(it.failed_attempts)),
    ])
}

fn spread_decisions(it: &v1::SpreadDecisions) -> Node<'_> {
    Node::Object(vec![
        ("placements", list(&it.placements, placement)),
        ("deletionCosts", list(&it.deletion_costs, deletion_cost)),
        ("deletions", list(&it.deletions, pod_decision)),
        ("subsets", list(&it.subsets, subset_count)),
    ])
}

fn placement(it: &v1::Placement) -> Node<'_> {
    Node::Object(vec![("name", text(&it.name)), ("subset", text(&it.subset)), ("reason", maybe(&it.reason, reason))])
}

fn deletion_cost(it: &v1::DeletionCost) -> Node<'_> {
    Node::Object(vec![("name", text(&it.name)), ("cost", Node::Number(it.cost().into()))])
}

fn subset_count(it: &v1::SubsetCount) -> Node<'_> {
    Node::Object(vec![
        ("name", text(&it.name)),
        ("allocation", number(it.allocation)),
        ("pods", number(it.pods)),
        ("unschedulableSince", instant(it.unschedulable_since)),
    ])
}
