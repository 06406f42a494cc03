//! The pods of a Facts request. Only what counts a pod and what finds it again is kept; the rest is read anew.

use std::{borrow::Cow, hash::BuildHasher, ops::Range};

use foldhash::{HashMap, fast::RandomState};
use hashbrown::{HashTable, hash_table::Entry};
use podplan_kubernetes::{Allowance, Cost, parallel};
use podplan_planner::{
    Label, Time,
    rollout::{Fleet, Health, Hold, Maturity, Method, Phase, Pod, Revision, Standing, State},
};

use super::{
    Encoded,
    pod::{Facts, labels, text, text_bytes},
    read,
};
use crate::{InvalidRequest, Result, wire::malformed};

/// About as many are read in the time that it takes to start a thread.
const START_UP_PODS: usize = 800;
const NO_SUBSET: u32 = u32::MAX;
/// For a pod that is not ready, and for a time that 32 bits do not hold.
const NO_SHORT_TIME: u32 = u32::MAX;

/// The pods in the request's order, each with a name of its own.
#[derive(Debug, Default)]
pub struct Pods<'a> {
    encoded: Encoded<'a>,
    soak: Soak,
    kept: Vec<Kept>,
    /// Positions, by the hash of their names.
    by_name: HashTable<u32>,
    hasher: RandomState,
    /// For each part in which the pods were read.
    labels: Vec<Labels<'a>>,
}

/// What makes a ready pod available.
#[derive(Clone, Copy, Debug, Default)]
pub struct Soak {
    pub min_ready_seconds: u32,
    pub now: Time,
}

/// Where a pod stands in its workload, which its own facts do not say.
pub type Place = (Revision, Option<usize>);

/// What is asked of every pod, in 16 bytes.
#[derive(Clone, Copy, Debug)]
struct Kept {
    subset: u32,
    ready_since: u32,
    revision: Revision,
    health: Health,
    standing: Standing,
    method: Method,
    hold: Hold,
    phase: Phase,
    is_scheduled: bool,
    is_unschedulable: bool,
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

impl Kept {
    #[inline(always)]
    fn of(facts: &Facts<'_, &[u8]>, (revision, subset): Place, soak: Soak) -> Self {
        let ready_since = facts.serving_since();
        Self {
            // A request has far fewer than 2^32 subsets.
            subset: subset.map_or(NO_SUBSET, |subset| subset as u32),
            ready_since: ready_since.and_then(|since| since.0.try_into().ok()).unwrap_or(NO_SHORT_TIME),
            revision,
            health: Health::after_soak(ready_since, soak.min_ready_seconds, soak.now).0,
            standing: facts.standing(),
            method: if facts.updatable_in_place { Method::InPlace } else { Method::Recreate },
            hold: if facts.leave_alone { Hold::LeftAlone } else { Hold::None },
            phase: if facts.pending { Phase::Pending } else { Phase::Running },
            is_scheduled: !facts.node.is_empty(),
            is_unschedulable: facts.unschedulable,
        }
    }
}

impl<'a> Labels<'a> {
    fn add(&mut self, encoded: &'a [u8], pod: &[u8], allowance: &Allowance<'_>) -> Result<Range<u32>> {
        let start = self.distinct.len();
        let field = || format!("facts.pods[name={:?}].labels", String::from_utf8_lossy(pod));
        for label in labels(encoded) {
            if self.distinct.len() == self.distinct.capacity() {
                let more = self.distinct.len() / 2 + 16;
                allowance.charge(Cost::Memory, &[more, size_of::<Label<'_>>()], "the labels of its pods")?;
                self.distinct.reserve_exact(more);
            }
            self.distinct.push(read::label(label.ok_or_else(|| malformed(field()))?, field)?);
        }
        // gRPC frames at most 4 GiB.
        Ok(start as u32..self.distinct.len() as u32)
    }
}

/// The table takes a position from the low bits, and a tag from the high ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << u32::BITS | u64::from(hash)
}

impl<'a> Pods<'a> {
    /// The outcome does not depend on the number of threads.
    pub fn read(
        encoded: Encoded<'a>,
        allowance: &Allowance<'_>,
        soak: Soak,
        place: impl Fn(&Facts<'a, &'a [u8]>) -> Place + Sync,
    ) -> Result<Self> {
        let count = encoded.len();
        let mut kept = vec![Kept::of(&Facts::default(), (Revision::Other, None), soak); count];
        let mut hashes = vec![0; count];
        let mut rest = (&mut kept[..], &mut hashes[..]);
        let job = |part: Range<usize>| {
            Some((part.start, rest.0.split_off_mut(..part.len())?, rest.1.split_off_mut(..part.len())?))
        };
        let jobs = parallel::parts(count, allowance.threads(), START_UP_PODS).into_iter().filter_map(job).collect();
        let unread = Self { encoded, soak, ..Self::default() };
        let labels = parallel::each(jobs, |part| unread.read_part(part, &place, allowance));
        let pods = Self { labels: labels.into_iter().collect::<Result<_>>()?, kept, ..unread };
        Ok(Self { by_name: pods.index_names(&hashes)?, ..pods })
    }

    /// Reads the pods from position `first` on, into `kept` and the `hashes` of their names.
    fn read_part(
        &self,
        (first, kept, hashes): (usize, &mut [Kept], &mut [u32]),
        place: &impl Fn(&Facts<'a, &'a [u8]>) -> Place,
        allowance: &Allowance<'_>,
    ) -> Result<Labels<'a>> {
        let (mut labels, count) = (Labels { first, ..Labels::default() }, kept.len());
        let mut known: HashMap<&[u8], Range<u32>> = HashMap::default();
        for (index, (kept, hash)) in (first..).zip(kept.iter_mut().zip(hashes)) {
            let facts = Facts::read(self.encoded.get(index), text_bytes);
            let facts = facts.ok_or_else(|| malformed(format!("facts.pods[{index}]")))?;
            read::required(facts.name, || format!("facts.pods[{index}].name"))?;
            read::required(facts.revision, || format!("facts.pods[{index}].revision"))?;
            if !facts.labels.is_empty() {
                let share = match known.get(facts.labels) {
                    Some(share) => share.clone(),
                    None => {
                        known.entry(facts.labels).or_insert(labels.add(facts.labels, facts.name, allowance)?).clone()
                    }
                };
                labels.shares.resize(count, 0..0);
                labels.shares[index - first] = share;
            }
            (*kept, *hash) = (Kept::of(&facts, place(&facts), self.soak), self.hash(facts.name));
        }
        Ok(labels)
    }

    fn hash(&self, name: &[u8]) -> u32 {
        self.hasher.hash_one(name) as u32
    }

    fn index_names(&self, hashes: &[u32]) -> Result<HashTable<u32>> {
        let (mut by_name, hash_at) = (HashTable::with_capacity(hashes.len()), |at: &u32| hashes[*at as usize]);
        for (index, &name_hash) in (0..).zip(hashes) {
            let name_at = |at: u32| self.get(at as usize).name;
            let is_namesake = |at: &u32| hash_at(at) == name_hash && name_at(*at) == name_at(index);
            match by_name.entry(widen(name_hash), is_namesake, |at| widen(hash_at(at))) {
                Entry::Vacant(place) => place.insert(index),
                Entry::Occupied(_) => {
                    let problem = format!("must name each pod once; {:?} is repeated", name_at(index));
                    return Err(InvalidRequest::field("facts.pods", problem));
                }
            };
        }
        Ok(by_name)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.by_name
            .find(widen(self.hash(name.as_bytes())), |&at| self.get(at as usize).name == name)
            .map(|&at| at as usize)
    }

    pub fn get(&self, position: usize) -> Facts<'a> {
        Facts::read(self.encoded.get(position), text).unwrap_or_default()
    }

    pub fn is_unschedulable(&self, position: usize) -> bool {
        self.kept[position].is_unschedulable
    }

    /// Keeps the pod from being touched in this plan, unless it is left alone anyway.
    pub fn hold_for_now(&mut self, position: usize) {
        let hold = &mut self.kept[position].hold;
        if *hold == Hold::None {
            *hold = Hold::ForNow;
        }
    }

    pub fn note_deletion(&mut self, position: usize) {
        self.kept[position].standing = Standing::Terminating;
    }
}

impl Fleet for Pods<'_> {
    #[inline]
    fn size(&self) -> usize {
        self.kept.len()
    }

    #[inline]
    fn state(&self, position: usize) -> State {
        let Kept { subset, revision, health, standing, method, hold, .. } = self.kept[position];
        let subset = (subset != NO_SUBSET).then_some(subset as usize);
        State { count: 1, revision, health, standing, method, hold, lingers: false, excused: false, subset }
    }

    #[inline]
    fn maturity(&self, position: usize) -> Maturity {
        let Kept { is_scheduled, phase, ready_since, health, .. } = self.kept[position];
        let ready_since = match ready_since {
            _ if health == Health::Down => None,
            NO_SHORT_TIME => self.get(position).serving_since(),
            seconds => Some(Time(seconds.into())),
        };
        Maturity { is_scheduled, phase, ready_since }
    }

    #[inline]
    fn labels(&self, position: usize) -> &[Label<'_>] {
        let part = self.labels.iter().rfind(|part| part.first <= position);
        let share = part.and_then(|part| Some((part, part.shares.get(position - part.first)?)));
        share.map_or(&[], |(part, share)| &part.distinct[share.start as usize..share.end as usize])
    }

    #[inline]
    fn pod(&self, position: usize) -> Cow<'_, Pod<'_>> {
        let (facts, State { revision, standing, method, hold, subset, .. }) =
            (self.get(position), self.state(position));
        Cow::Owned(Pod {
            standing,
            method,
            hold,
            subset,
            labels: self.labels(position),
            node: facts.node,
            phase: self.kept[position].phase,
            restarts: facts.restarts,
            created_at: facts.created_at.unwrap_or_default(),
            deletion_cost: facts.deletion_cost,
            ..Pod::soaking(facts.name, revision, facts.serving_since(), self.soak.min_ready_seconds, self.soak.now)
        })
    }
}

#[cfg(test)]
mod tests;
