//! Holds the reader of protobuf in place to prost, for tests and for the fuzzer.

use podplan_api::v1::{self, plan_update_request::Form};
use podplan_kubernetes::Allowance;
use prost::Message;

use crate::{
    facts::decode_in_place,
    json,
    payload::{HasFacts, Payload},
    wire::{Fields, Value},
};

/// How the two read this encoded `PlanUpdateRequest` differently, if they do.
///
/// The reader may refuse what only prost takes, such as a field's key padded with zeros, but not as prost writes it.
pub fn reader_difference(encoded: &[u8]) -> Option<String> {
    let by_prost = v1::PlanUpdateRequest::decode(encoded).ok();
    let rewritten = by_prost.as_ref().map(Message::encode_to_vec);
    let wanted = by_prost.and_then(as_planned);
    let differs = |found: Option<v1::PlanUpdateRequest>| {
        (found != wanted).then(|| format!("{encoded:02x?}\nin place: {found:?}\nprost: {wanted:?}"))
    };
    let as_sent = read_in_place(encoded).filter(|_| wanted.is_some() || !has_both_forms(encoded));
    as_sent.and_then(|found| differs(Some(found))).or_else(|| differs(read_in_place(&rewritten?)))
}

/// The pods of a form that a later one replaces are never read, so a fault in them goes unnoticed.
fn has_both_forms(encoded: &[u8]) -> bool {
    let has = |form: u32| {
        let mut fields = Fields(encoded);
        std::iter::from_fn(|| fields.read()).any(|field| matches!(field, (number, Value::Bytes(_)) if number == form))
    };
    has(crate::payload::OBJECTS) && has(crate::payload::FACTS)
}

fn raw(text: &[u8]) -> v1::Json {
    v1::Json { form: Some(v1::json::Form::Raw(text.to_vec().into())) }
}

fn read_in_place(encoded: &[u8]) -> Option<v1::PlanUpdateRequest> {
    let allowance = Allowance::for_request(encoded.len());
    let (mut request, payload) = Payload::split::<v1::PlanUpdateRequest>(encoded, HasFacts::Yes, &allowance).ok()?;
    match &mut request.form {
        Some(Form::Objects(objects)) => objects.items = payload.items.iter().map(|text| raw(text)).collect(),
        Some(Form::Facts(facts)) => {
            facts.pods = payload.pods.iter().map(|pod| decode_in_place(pod)).collect::<Option<_>>()?;
        }
        None => {}
    }
    // A number that is not a number would differ from itself.
    Some(v1::PlanUpdateRequest { edit: request.edit.map(|_| Default::default()), ..request })
}

/// With items as text, and pods' times in whole seconds. `None` if an item is empty.
fn as_planned(mut request: v1::PlanUpdateRequest) -> Option<v1::PlanUpdateRequest> {
    match &mut request.form {
        Some(Form::Objects(objects)) => {
            for item in &mut objects.items {
                *item = raw(&json::bytes(Some(item), String::new).ok()?);
            }
        }
        Some(Form::Facts(facts)) => {
            for time in facts.pods.iter_mut().flat_map(|pod| [&mut pod.ready_since, &mut pod.created_at]).flatten() {
                *time = crate::answer::timestamp(crate::request::time(*time));
            }
        }
        None => {}
    }
    Some(v1::PlanUpdateRequest { edit: request.edit.map(|_| Default::default()), ..request })
}
