//! The pods of a Facts request, read where they lie in it.

use std::{hash::BuildHasher, ops::Range};

use foldhash::{HashMap, fast::RandomState};
use hashbrown::{HashTable, hash_table::Entry};
use podplan_kubernetes::parallel;
use podplan_planner::{
    Label, Time,
    rollout::{Health, Pod, Revision},
};
use prost_types::Timestamp;

use super::read;
use crate::{
    InvalidRequest, Result,
    request::time,
    wire::{Fields, Value, malformed},
};

const LABELS: u32 = 3;
/// About as many are read in the time that it takes to start a thread.
const START_UP_PODS: usize = 800;

/// `v1::PodFacts`, borrowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts<'a> {
    pub name: &'a str,
    pub revision: &'a str,
    /// The stretch of its encoding from the first label to the last.
    labels: &'a [u8],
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

/// The pods in the request's order, each with a name of its own. Only what finds a pod again is kept for each.
#[derive(Debug)]
pub struct Pods<'a> {
    encoded: Vec<&'a [u8]>,
    /// Positions, by the hash of their names.
    by_name: HashTable<u32>,
    hasher: RandomState,
    /// For each part in which the pods were read.
    labels: Vec<Labels<'a>>,
}

#[derive(Debug, Default)]
struct Labels<'a> {
    /// The position of the part's first pod.
    first: usize,
    /// Each distinct set of labels once, end to end.
    distinct: Vec<Label<'a>>,
    /// Each pod's share of them. Empty if there are none.
    shares: Vec<Range<u32>>,
}

/// `from_utf8` is made for long strings.
#[inline(always)]
fn text(bytes: &[u8]) -> Option<&str> {
    bytes.utf8_chunks().next().map_or(Some(""), |chunk| chunk.invalid().is_empty().then(|| chunk.valid()))
}

#[inline(always)]
fn timestamp(encoded: &[u8]) -> Option<Time> {
    // Whole seconds, from 1978 until long after 3000.
    if let &[0x08, a @ 0x80..=0xff, b @ 0x80..=0xff, c @ 0x80..=0xff, d @ 0x80..=0xff, e @ 0..=0x7f] = encoded {
        return Some(Time([e, d, c, b, a].into_iter().fold(0, |seconds, byte| seconds << 7 | i64::from(byte & 0x7f))));
    }
    let (mut fields, mut seconds) = (Fields(encoded), 0);
    while !fields.is_empty() {
        if let (1, Value::Number(number)) = fields.read()? {
            seconds = number as i64;
        }
    }
    Some(time(Timestamp { seconds, nanos: 0 }))
}

impl<'a> Facts<'a> {
    #[inline(always)]
    fn read(encoded: &'a [u8], usual_revisions: [&'a str; 2]) -> Option<Self> {
        let (mut pod, mut fields, mut first_label) = (Self::default(), Fields(encoded), None);
        while !fields.is_empty() {
            let start = encoded.len() - fields.0.len();
            match fields.read()? {
                (1, Value::Bytes(bytes)) => pod.name = text(bytes)?,
                (LABELS, Value::Bytes(_)) => {
                    pod.labels = encoded.get(*first_label.get_or_insert(start)..encoded.len() - fields.0.len())?;
                }
                (2, Value::Bytes(bytes)) => {
                    pod.revision =
                        usual_revisions.into_iter().find(|usual| usual.as_bytes() == bytes).or_else(|| text(bytes))?;
                }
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

impl<'a> Labels<'a> {
    fn add(&mut self, encoded: &'a [u8], pod: &str) -> Result<Range<u32>> {
        let (start, mut fields) = (self.distinct.len(), Fields(encoded));
        let field = || format!("facts.pods[name={pod:?}].labels");
        while let Some(found) = fields.read() {
            if let (LABELS, Value::Bytes(label)) = found {
                self.distinct.push(read::label(text(label).ok_or_else(|| malformed(field()))?, field)?);
            }
        }
        // gRPC frames at most 4 GiB.
        Ok(start as u32..self.distinct.len() as u32)
    }
}

/// Reads the pods from position `first` on, into `lowered`.
fn read_part<'a>(
    first: usize,
    encoded: &[&'a [u8]],
    lowered: &mut [Pod<'a>],
    lower: &impl Fn(&Facts<'a>) -> Pod<'a>,
) -> Result<Labels<'a>> {
    let (mut labels, mut revisions, count) = (Labels { first, ..Labels::default() }, [""; 2], lowered.len());
    let mut known: HashMap<&[u8], Range<u32>> = HashMap::default();
    for (index, (encoded, pod)) in (first..).zip(encoded[first..].iter().zip(lowered)) {
        let facts = Facts::read(encoded, revisions).ok_or_else(|| malformed(format!("facts.pods[{index}]")))?;
        read::required(facts.name, || format!("facts.pods[{index}].name"))?;
        read::required(facts.revision, || format!("facts.pods[{index}].revision"))?;
        if revisions.iter().all(|usual| !std::ptr::eq(*usual, facts.revision)) {
            revisions = [facts.revision, revisions[0]];
        }
        if !facts.labels.is_empty() {
            let share = match known.get(facts.labels) {
                Some(share) => share.clone(),
                None => known.entry(facts.labels).or_insert(labels.add(facts.labels, facts.name)?).clone(),
            };
            labels.shares.resize(count, 0..0);
            labels.shares[index - first] = share;
        }
        *pod = lower(&facts);
    }
    Ok(labels)
}

impl<'a> Pods<'a> {
    /// Reads each pod once, and keeps what `lower` makes of it. The outcome does not depend on the number of threads.
    pub fn read(
        encoded: Vec<&'a [u8]>,
        threads: usize,
        lower: impl Fn(&Facts<'a>) -> Pod<'a> + Sync,
    ) -> Result<(Self, Vec<Pod<'a>>)> {
        let mut lowered: Vec<_> = encoded.iter().map(|_| Pod::new("", Revision::Other, Health::Down)).collect();
        let (parts, mut rest) = (parallel::parts(encoded.len(), threads, START_UP_PODS), &mut lowered[..]);
        let jobs = parts.into_iter().filter_map(|part| Some((part.start, rest.split_off_mut(..part.len())?))).collect();
        let labels = parallel::each(jobs, |(first, part)| read_part(first, &encoded, part, &lower));
        let (labels, hasher) = (labels.into_iter().collect::<Result<_>>()?, RandomState::default());
        let by_name = index_names(&lowered, &hasher)?;
        Ok((Self { encoded, by_name, hasher, labels }, lowered))
    }

    /// Gives the pods that [`Pods::read`] returned their labels.
    pub fn label<'p>(&'p self, lowered: &mut [Pod<'p>]) {
        for Labels { first, distinct, shares } in &self.labels {
            for (pod, share) in lowered.iter_mut().skip(*first).zip(shares) {
                pod.labels = &distinct[share.start as usize..share.end as usize];
            }
        }
    }

    pub fn named(&self, name: &str) -> Option<Facts<'a>> {
        let found = self.by_name.find(self.hasher.hash_one(name), |&at| self.get(at as usize).name == name);
        found.map(|&at| self.get(at as usize))
    }

    pub fn get(&self, index: usize) -> Facts<'a> {
        Facts::read(self.encoded[index], [""; 2]).unwrap_or_default()
    }
}

fn index_names(pods: &[Pod<'_>], hasher: &RandomState) -> Result<HashTable<u32>> {
    let (mut by_name, name_at) = (HashTable::with_capacity(pods.len()), |index: &u32| pods[*index as usize].name);
    for (index, Pod { name, .. }) in (0..).zip(pods) {
        match by_name.entry(hasher.hash_one(name), |at| name_at(at) == *name, |at| hasher.hash_one(name_at(at))) {
            Entry::Vacant(place) => place.insert(index),
            Entry::Occupied(_) => {
                let problem = format!("must name each pod once; {name:?} is repeated");
                return Err(InvalidRequest::field("facts.pods", problem));
            }
        };
    }
    Ok(by_name)
}

#[cfg(test)]
mod tests {
    use podplan_api::v1;
    use proptest::{prelude::*, test_runner::RngSeed};
    use prost::Message;

    use super::*;

    #[test]
    fn threads_change_neither_the_pods_nor_the_error() {
        let pod = |index: usize| {
            let labels = if index.is_multiple_of(3) { Vec::new() } else { vec![format!("zone={}", index % 7)] };
            v1::PodFacts { name: format!("p{index}"), revision: "r".into(), labels, ..Default::default() }
                .encode_to_vec()
        };
        let outcome = |encoded: &[Vec<u8>], threads| {
            let lower = |facts: &_| read::pod(facts, Revision::Update, 0, Time(0));
            let (pods, mut lowered) = Pods::read(encoded.iter().map(Vec::as_slice).collect(), threads, lower)?;
            pods.label(&mut lowered);
            Result::Ok(format!("{lowered:?}"))
        };
        let mut encoded: Vec<_> = (0..10 * START_UP_PODS).map(pod).collect();
        assert_eq!(outcome(&encoded, 3).unwrap(), outcome(&encoded, 1).unwrap());
        encoded[7000] = pod(1);
        assert!(outcome(&encoded, 3).unwrap_err().to_string().contains(r#""p1" is repeated"#));
        (encoded[4000], encoded[7500]) = (vec![1], vec![1]);
        assert!(outcome(&encoded, 3).unwrap_err().to_string().contains("facts.pods[4000]"));
    }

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
            let stamp = |seconds: Option<i64>| seconds.map(|seconds| Timestamp { seconds, nanos: i32::from(pending) });
            // Without `..`, so that a new field fails to compile until it is read.
            let encoded = v1::PodFacts {
                name: name.clone(), revision: revision.clone(), subset: subset.clone(), node: node.clone(),
                labels: labels.iter().map(|(key, value)| format!("{key}={value}")).collect(),
                ready_since: stamp(ready_since), created_at: stamp(created_at), deletion_cost, restarts,
                terminating, updating, updatable_in_place, leave_alone, marked_for_deletion, unschedulable, pending,
            }.encode_to_vec();
            let wanted = Facts {
                name, revision, subset, node, ready_since: ready_since.map(Time), created_at: created_at.map(Time),
                deletion_cost, restarts, labels: &[],
                terminating, updating, updatable_in_place, leave_alone, marked_for_deletion, unschedulable, pending,
            };
            let labels: Vec<Label<'_>> = labels.iter().map(|(key, value)| (key.into(), value.into())).collect();
            let lower = |facts: &_| read::pod(facts, Revision::Update, 0, Time(0));
            let (pods, mut lowered) = Pods::read(vec![&encoded], 1, lower).unwrap();
            pods.label(&mut lowered);
            prop_assert_eq!(Facts { labels: &[], ..pods.named(name).unwrap() }, wanted);
            prop_assert_eq!(lowered[0].labels, &labels[..]);
        }
    }
}
