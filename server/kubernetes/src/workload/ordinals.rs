//! A StatefulSet's ordinals. Its slots are the ordinals from its start upwards that are not reserved.

use serde_json::Value;

use crate::{Result, input::Object};

/// On an Advanced StatefulSet: the start ordinal of its spec, if its pods are numbered from 0 all the same.
pub const IGNORED_START: &str = "podplan.state/ignored-start";

#[derive(Clone, Debug, Default)]
pub struct Ordinals {
    pub start: u32,
    /// Disjoint and in order.
    reserved: Vec<Reserved>,
}

/// Ordinals that get no pod.
#[derive(Clone, Copy, Debug)]
struct Reserved {
    first: u64,
    end: u64,
    /// How many ordinals below `end` are reserved.
    total: u64,
}

/// The number that ends a pod's name, written as a StatefulSet writes it.
pub fn ordinal_of(pod: &str) -> Option<u32> {
    let (_, digits) = pod.rsplit_once('-')?;
    digits.parse().ok().filter(|_| digits == "0" || !digits.starts_with(['0', '+']))
}

impl Ordinals {
    pub fn of(stateful_set: Option<&Object<'_>>) -> Result<Self> {
        let Some(set) = stateful_set else { return Ok(Self::default()) };
        let mut ranges = Vec::new();
        for entry in set.beta_field("reserveOrdinals")?.items()? {
            let range = match entry.value().and_then(Value::as_str) {
                Some(text) => range(text),
                None => entry.count()?.map(|only| (only, only)),
            };
            ranges.push(range.ok_or_else(|| entry.mistaken("must be an ordinal, or a range such as \"2-4\""))?);
        }
        ranges.sort_unstable();
        let (mut reserved, mut counted_to, mut total) = (Vec::new(), 0, 0);
        for (first, last) in ranges {
            let (first, end) = (counted_to.max(u64::from(first)), u64::from(last) + 1);
            if first < end {
                (counted_to, total) = (end, total + end - first);
                reserved.push(Reserved { first, end, total });
            }
        }
        let start = set.beta_field("ordinals")?.get("start").count()?.unwrap_or(0);
        let is_ignored = set.meta.annotations.get(IGNORED_START).is_some_and(|text| text.parse() == Ok(start));
        Ok(Self { start: if is_ignored { 0 } else { start }, reserved })
    }

    #[must_use]
    pub fn starting_at(&self, start: u32) -> Self {
        Self { start, ..self.clone() }
    }

    /// How many ordinals below this one are not reserved, and whether it is itself.
    fn place(&self, ordinal: u32) -> (u64, bool) {
        let ordinal = u64::from(ordinal);
        let begun = &self.reserved[..self.reserved.partition_point(|range| range.first <= ordinal)];
        let Some(last) = begun.last() else { return (ordinal, false) };
        (ordinal.max(last.end) - last.total, ordinal < last.end)
    }

    /// How many pods come before the one of this name. `None`: the name ends in no ordinal.
    pub fn rank(&self, pod: &str) -> Option<u32> {
        self.place(ordinal_of(pod)?).0.saturating_sub(self.place(self.start).0).try_into().ok()
    }

    /// As [`Ordinals::rank`]. `None` also for an ordinal that no number of replicas would want.
    pub fn slot_of(&self, pod: &str) -> Option<u32> {
        let ordinal = ordinal_of(pod)?;
        let (below, is_reserved) = self.place(ordinal);
        (ordinal >= self.start && !is_reserved).then(|| (below - self.place(self.start).0).try_into().ok())?
    }

    pub fn ordinal_in(&self, slot: u32) -> u64 {
        let below = self.place(self.start).0 + u64::from(slot);
        let passed = &self.reserved[..self.reserved.partition_point(|range| range.end - range.total <= below)];
        below + passed.last().map_or(0, |range| range.total)
    }
}

fn range(text: &str) -> Option<(u32, u32)> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let bound = |text: &str| u32::try_from(text.trim().parse::<i32>().ok()?).ok();
    Some((bound(first)?, bound(last)?)).filter(|(first, last)| first <= last)
}
