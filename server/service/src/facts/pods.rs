//! The pods of a Facts request, read where they lie in it.

use std::{collections::HashMap, ops::Range};

use podplan_planner::{Label, Time};
use prost_types::Timestamp;

use super::read;
use crate::{
    InvalidRequest, Result,
    request::time,
    wire::{Fields, Value, malformed},
};

const NAME: u32 = 1;
const LABELS: u32 = 3;

/// `v1::PodFacts`, borrowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts<'a> {
    pub name: &'a str,
    pub revision: &'a str,
    pub ready_since: Option<Time>,
    pub terminating: bool,
    pub updating: bool,
    pub updatable_in_place: bool,
    pub leave_alone: bool,
    pub marked_for_deletion: bool,
    pub subset: &'a str,
    pub node: &'a str,
    pub deletion_cost: i32,
    pub created_at: Option<Time>,
    pub unschedulable: bool,
    pub pending: bool,
    pub restarts: u32,
}

/// The pods by name, each with a name of its own. Only what finds a pod again is kept for each.
#[derive(Debug, Default)]
pub struct Pods<'a> {
    entries: Vec<Entry<'a>>,
    /// Each distinct set of labels once, end to end.
    labels: Vec<Label<'a>>,
}

#[derive(Debug)]
struct Entry<'a> {
    name: &'a str,
    encoded: &'a [u8],
    labels: Range<u32>,
}

fn text(bytes: &[u8]) -> Option<&str> {
    std::str::from_utf8(bytes).ok()
}

fn timestamp(encoded: &[u8]) -> Option<Time> {
    let (mut fields, mut seconds) = (Fields(encoded), 0);
    while !fields.is_empty() {
        if let (1, Value::Number(number)) = fields.read()? {
            seconds = number as i64;
        }
    }
    Some(time(Timestamp { seconds, nanos: 0 }))
}

impl<'a> Facts<'a> {
    fn read(entry: &Entry<'a>) -> Option<Self> {
        let (mut pod, mut fields) = (Self { name: entry.name, ..Self::default() }, Fields(entry.encoded));
        while !fields.is_empty() {
            match fields.read()? {
                (NAME | LABELS, Value::Bytes(_)) => {}
                (2, Value::Bytes(bytes)) => pod.revision = text(bytes)?,
                (4, Value::Bytes(bytes)) => pod.ready_since = Some(timestamp(bytes)?),
                (5, Value::Number(flag)) => pod.terminating = flag != 0,
                (6, Value::Number(flag)) => pod.updating = flag != 0,
                (7, Value::Number(flag)) => pod.updatable_in_place = flag != 0,
                (8, Value::Number(flag)) => pod.leave_alone = flag != 0,
                (9, Value::Number(flag)) => pod.marked_for_deletion = flag != 0,
                (10, Value::Bytes(bytes)) => pod.subset = text(bytes)?,
                (11, Value::Bytes(bytes)) => pod.node = text(bytes)?,
                (12, Value::Number(cost)) => pod.deletion_cost = cost as i32,
                (13, Value::Bytes(bytes)) => pod.created_at = Some(timestamp(bytes)?),
                (14, Value::Number(flag)) => pod.unschedulable = flag != 0,
                (15, Value::Number(flag)) => pod.pending = flag != 0,
                (16, Value::Number(count)) => pod.restarts = count as u32,
                (1..=16, _) => return None,
                _ => {}
            }
        }
        Some(pod)
    }
}

/// A pod's name, and the stretch of its encoding from its first label to its last.
fn name_and_labels(encoded: &[u8]) -> Option<(&str, &[u8])> {
    let (mut name, mut labels, mut fields) = (&[][..], None::<Range<usize>>, Fields(encoded));
    while !fields.is_empty() {
        let start = encoded.len() - fields.0.len();
        match fields.read()? {
            (NAME, Value::Bytes(bytes)) => name = bytes,
            (LABELS, Value::Bytes(_)) => labels.get_or_insert(start..start).end = encoded.len() - fields.0.len(),
            _ => {}
        }
    }
    Some((text(name)?, encoded.get(labels.unwrap_or_default())?))
}

impl<'a> Pods<'a> {
    pub fn read(given: Vec<&'a [u8]>) -> Result<Self> {
        let mut pods = Self { entries: Vec::with_capacity(given.len()), labels: Vec::new() };
        let mut known: HashMap<&[u8], Range<u32>> = HashMap::new();
        for (index, encoded) in given.into_iter().enumerate() {
            let (name, labels) = name_and_labels(encoded).ok_or_else(|| malformed(format!("facts.pods[{index}]")))?;
            read::required(name, || format!("facts.pods[{index}].name"))?;
            let labels = match known.get(labels) {
                _ if labels.is_empty() => 0..0,
                Some(range) => range.clone(),
                None => known.entry(labels).or_insert(pods.add_labels(labels, name)?).clone(),
            };
            pods.entries.push(Entry { name, encoded, labels });
        }
        if !pods.entries.is_sorted_by(|a, b| a.name < b.name) {
            pods.entries.sort_unstable_by_key(|entry| entry.name);
            if let Some([repeated, _]) = pods.entries.windows(2).find(|pair| pair[0].name == pair[1].name) {
                let problem = format!("must name each pod once; {:?} is repeated", repeated.name);
                return Err(InvalidRequest::field("facts.pods", problem));
            }
        }
        Ok(pods)
    }

    fn add_labels(&mut self, encoded: &'a [u8], pod: &str) -> Result<Range<u32>> {
        let (start, mut fields) = (self.labels.len(), Fields(encoded));
        let field = || format!("facts.pods[name={pod:?}].labels");
        while let Some(found) = fields.read() {
            if let (LABELS, Value::Bytes(label)) = found {
                self.labels.push(read::label(text(label).ok_or_else(|| malformed(field()))?, field)?);
            }
        }
        // gRPC frames at most 4 GiB.
        Ok(start as u32..self.labels.len() as u32)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn name(&self, index: usize) -> &'a str {
        self.entries[index].name
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.entries.binary_search_by(|entry| entry.name.cmp(name)).ok()
    }

    /// Every pod with its labels, or what is wrong with it.
    pub fn checked(&self) -> impl Iterator<Item = Result<(Facts<'a>, &[Label<'a>])>> {
        self.entries.iter().map(|entry| {
            let field = || format!("facts.pods[name={:?}]", entry.name);
            let facts = Facts::read(entry).ok_or_else(|| malformed(field()))?;
            read::required(facts.revision, || format!("{}.revision", field()))?;
            Ok((facts, &self.labels[entry.labels.start as usize..entry.labels.end as usize]))
        })
    }

    /// One pod again, after [`Pods::checked`] has passed it.
    pub fn get(&self, index: usize) -> Facts<'a> {
        Facts::read(&self.entries[index]).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use podplan_api::v1;
    use proptest::{prelude::*, test_runner::RngSeed};
    use prost::Message;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_field_of_the_contract_is_read(
            texts in prop::array::uniform4("[a-zé]{1,200}"),
            labels in prop::collection::vec(("[a-z]{1,3}", "[a-z=]{0,3}"), 0..3),
            flags in any::<[bool; 7]>(),
            times in prop::array::uniform2(prop::option::of(0..4_000_000_000_i64)),
            (deletion_cost, restarts) in any::<(i32, u32)>(),
        ) {
            let ([name, revision, subset, node], [ready_since, created_at]) = (&texts, times);
            let [terminating, updating, updatable_in_place, leave_alone, marked_for_deletion, unschedulable, pending] = flags;
            let stamp = |seconds: Option<i64>| seconds.map(|seconds| Timestamp { seconds, nanos: 5 });
            // Without `..`, so that a new field fails to compile until it is read.
            let encoded = v1::PodFacts {
                name: name.clone(), revision: revision.clone(), subset: subset.clone(), node: node.clone(),
                labels: labels.iter().map(|(key, value)| format!("{key}={value}")).collect(),
                ready_since: stamp(ready_since), created_at: stamp(created_at), deletion_cost, restarts,
                terminating, updating, updatable_in_place, leave_alone, marked_for_deletion, unschedulable, pending,
            }.encode_to_vec();
            let wanted = Facts {
                name, revision, subset, node, ready_since: ready_since.map(Time), created_at: created_at.map(Time),
                deletion_cost, restarts,
                terminating, updating, updatable_in_place, leave_alone, marked_for_deletion, unschedulable, pending,
            };
            let labels: Vec<Label<'_>> = labels.iter().map(|(key, value)| (key.into(), value.into())).collect();
            let pods = Pods::read(vec![&encoded]).unwrap();
            prop_assert_eq!(pods.checked().next().unwrap().unwrap(), (wanted, &labels[..]));
        }
    }
}
