//! One plan from a list of objects, with no cluster, and ways to read it.

use podplan_api::v1::{self, Operation, Plan, ReasonCode, Verb};
use podplan_service::InvalidRequest;
use podplan_simulator::{Seconds, decode, encode, timestamp};
use serde_json::Value;

/// When single plans are made: an hour after `podplan_simulator::START`.
pub const NOW: Seconds = 3600;

/// These objects, declared complete, with no subject.
pub fn complete(objects: &[Value]) -> v1::Objects {
    v1::Objects {
        items: objects.iter().map(encode).collect(),
        subject: None,
        listed: vec![v1::Listing { kind: "*".into(), ..Default::default() }],
        answer_encoding: v1::Encoding::Raw.into(),
        ..Default::default()
    }
}

/// The plan for the first of these objects, which are all that exist.
pub fn plan(objects: &[Value]) -> Result<Plan, InvalidRequest> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let subject = objects.first().map(|first| v1::ObjectRef {
        kind: text(&first["kind"]),
        namespace: text(&first["metadata"]["namespace"]),
        name: text(&first["metadata"]["name"]),
        group: String::new(),
    });
    let is_spread = subject.as_ref().is_some_and(|subject| subject.kind == "WorkloadSpread");
    let (now, objects) = (Some(timestamp(NOW)), v1::Objects { subject, ..complete(objects) });
    let plan = if is_spread {
        let form = Some(v1::plan_spread_request::Form::Objects(objects));
        podplan_service::plan_spread(&v1::PlanSpreadRequest { now, form, ..Default::default() })?.plan
    } else {
        let form = Some(v1::plan_update_request::Form::Objects(objects));
        podplan_service::plan_update(&v1::PlanUpdateRequest { now, form, ..Default::default() })?.plan
    };
    Ok(plan.unwrap_or_default())
}

/// A plan's operations with this verb on this kind.
pub fn operations<'a>(plan: &'a Plan, verb: Verb, kind: &str) -> Vec<&'a Operation> {
    plan.operations.iter().filter(|operation| operation.verb() == verb && operation.kind == kind).collect()
}

/// An operation's body.
pub fn body(operation: &Operation) -> Result<Value, String> {
    decode(operation.body.as_ref())
}

/// The codes of a plan's waits, the main one first.
pub fn waits(plan: &Plan) -> Vec<ReasonCode> {
    plan.waits.iter().map(v1::Wait::code).collect()
}

/// The codes of a plan's warnings.
pub fn warnings(plan: &Plan) -> Vec<ReasonCode> {
    plan.warnings.iter().map(v1::Reason::code).collect()
}
