//! The part of a request that grows with the fleet: `objects.items` or `facts.pods`.

use std::borrow::Cow;

use podplan_api::{numbers, v1};
use podplan_kubernetes::{Allowance, Cost};
use prost::Message;

use crate::{
    InvalidRequest, Result,
    decoding::{decode, decoded_bytes},
    json,
    wire::{Fields, Value, malformed, write_message},
};

/// Decoded messages take many times their encoded size, so what has to be decoded is held to these sizes. A Kubernetes
/// object is at most 3 MiB.
const LARGEST_VALUE_MIB: usize = 4;
const LARGEST_REST_MIB: usize = 16;

pub const OBJECTS: u32 = numbers::plan_update_request::OBJECTS;
pub const FACTS: u32 = numbers::plan_update_request::FACTS;
const PODS: u32 = numbers::update_facts::PODS;
const ITEMS: u32 = numbers::objects::ITEMS;
const RAW: u32 = numbers::json::RAW;

// One reader serves every request.
const _: () = assert!(
    OBJECTS == numbers::plan_injection_request::OBJECTS
        && OBJECTS == numbers::plan_spread_request::OBJECTS
        && OBJECTS == numbers::review_request::OBJECTS
        && OBJECTS == numbers::convert_request::OBJECTS
        && OBJECTS == numbers::mask_request::OBJECTS
        && FACTS == numbers::plan_spread_request::FACTS
        && PODS == numbers::spread_facts::PODS
);

/// Whether a kind of request has a Facts form.
#[derive(Clone, Copy, Debug)]
pub enum HasFacts {
    Yes,
    No,
}

#[derive(Debug, Default)]
pub struct Payload<'a> {
    /// JSON text.
    pub items: Vec<Cow<'a, [u8]>>,
    /// Encoded `PodFacts`.
    pub pods: Vec<&'a [u8]>,
}

fn item_field(index: usize) -> String {
    format!("objects.items[{index}]")
}

impl<'a> Payload<'a> {
    pub fn of_objects(objects: &'a v1::Objects) -> Result<Self> {
        let text = |(index, item)| json::bytes(Some(item), || item_field(index));
        Ok(Self { items: objects.items.iter().enumerate().map(text).collect::<Result<_>>()?, ..Self::default() })
    }

    /// `encoded` gets the pods, which the result borrows.
    pub fn of_facts(pods: &[v1::PodFacts], encoded: &'a mut Vec<Vec<u8>>) -> Self {
        encoded.extend(pods.iter().map(Message::encode_to_vec));
        Self { pods: encoded.iter().map(Vec::as_slice).collect(), ..Self::default() }
    }

    /// Borrows the payload from an encoded request, and decodes the rest.
    pub fn split<Request: Message + Default>(
        request: &'a [u8],
        has_facts: HasFacts,
        allowance: &Allowance<'_>,
    ) -> Result<(Request, Self)> {
        let mut payload = Self::default();
        let (mut rest, mut fields) = (Vec::new(), Fields(request));
        while !fields.is_empty() {
            match (fields.read_whole().ok_or_else(|| malformed("the request"))?, has_facts) {
                ((OBJECTS, Value::Bytes(objects), _), _) => {
                    // Of two forms the later counts, as in any oneof.
                    payload.pods.clear();
                    let others = take_entries(objects, ITEMS, |item| payload.add_item(item, allowance))?;
                    write_message(OBJECTS, &others, &mut rest);
                }
                ((FACTS, Value::Bytes(facts), _), HasFacts::Yes) => {
                    payload.items.clear();
                    let others = take_entries(facts, PODS, |pod| {
                        payload.pods.push(pod);
                        Ok(allowance.admit_pods(payload.pods.len())?)
                    })?;
                    write_message(FACTS, &others, &mut rest);
                }
                ((.., whole), _) => keep(whole, &mut rest)?,
            }
            check_rest(rest.len())?;
        }
        allowance.charge(
            Cost::Memory,
            &[decoded_bytes(&rest)],
            "its failures, listings, subsets, nodes or pods to admit",
        )?;
        Ok((decode(&rest, "the request")?, payload))
    }

    fn add_item(&mut self, item: &'a [u8], allowance: &Allowance<'_>) -> Result<()> {
        // Pods and other objects each have the limit to themselves, and are told apart only later.
        allowance.admit_pods(self.items.len() / 2)?;
        let (mut fields, index) = (Fields(item), self.items.len());
        let text = match fields.read() {
            Some((RAW, Value::Bytes(raw))) if fields.is_empty() => raw.into(),
            _ if item.len() > LARGEST_VALUE_MIB << 20 => {
                let problem = format!("is above the limit of {LARGEST_VALUE_MIB} MiB for one value; send it raw");
                return Err(InvalidRequest::field(item_field(index), problem));
            }
            _ => {
                allowance.go_on()?;
                allowance.borrow(decoded_bytes(item), "values that are not sent raw")?;
                let text = json::bytes(Some(&decode(item, &item_field(index))?), || item_field(index))?.into_owned();
                allowance.charge(Cost::Memory, &[text.len()], "values that are not sent raw")?;
                text.into()
            }
        };
        self.items.push(text);
        Ok(())
    }
}

/// Hands each entry of one repeated field to `take`, and returns the message without them.
fn take_entries<'a>(message: &'a [u8], field: u32, mut take: impl FnMut(&'a [u8]) -> Result<()>) -> Result<Vec<u8>> {
    let (mut others, mut fields) = (Vec::new(), Fields(message));
    while !fields.is_empty() {
        match fields.read_whole().ok_or_else(|| malformed("the request"))? {
            (number, Value::Bytes(entry), _) if number == field => take(entry)?,
            (.., whole) => keep(whole, &mut others)?,
        }
    }
    Ok(others)
}

fn keep(field: &[u8], rest: &mut Vec<u8>) -> Result<()> {
    check_rest(rest.len() + field.len())?;
    rest.extend_from_slice(field);
    Ok(())
}

fn check_rest(bytes: usize) -> Result<()> {
    if bytes > LARGEST_REST_MIB << 20 {
        let problem = format!("is above the limit of {LARGEST_REST_MIB} MiB for all but objects.items and facts.pods");
        return Err(InvalidRequest::field("the request", problem));
    }
    Ok(())
}
