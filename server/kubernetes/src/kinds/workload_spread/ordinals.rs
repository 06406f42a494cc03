//! The position of a StatefulSet's pod among its replicas.

use serde_json::Value;

use crate::{Result, input::Object};

#[derive(Default)]
pub struct Ordinals {
    start: u32,
    /// Inclusive ranges that get no pod, by their first ordinal.
    reserved: Vec<(u32, u32)>,
}

impl Ordinals {
    pub fn of(stateful_set: Option<&Object<'_>>) -> Result<Self> {
        let Some(stateful_set) = stateful_set else { return Ok(Self::default()) };
        let (spec, mut reserved) = (stateful_set.root()?.get("spec"), Vec::new());
        for entry in spec.get("reserveOrdinals").items()? {
            let range = match entry.value().and_then(Value::as_str) {
                Some(text) => range(text),
                None => entry.count()?.map(|only| (only, only)),
            };
            reserved.push(range.ok_or_else(|| entry.mistaken("must be an ordinal, or a range such as \"2-4\""))?);
        }
        reserved.sort_unstable();
        Ok(Self { start: spec.get("ordinals.start").count()?.unwrap_or(0), reserved })
    }

    /// How many pods come before the one of this name. `None`: the name ends in no ordinal.
    pub fn rank(&self, pod: &str) -> Option<u32> {
        let ordinal: u32 = pod.rsplit_once('-')?.1.parse().ok()?;
        let (mut rank, mut counted_to) = (ordinal.saturating_sub(self.start), self.start);
        for &(first, last) in &self.reserved {
            let end = last.saturating_add(1).min(ordinal);
            rank -= end.saturating_sub(first.max(counted_to));
            counted_to = counted_to.max(end);
        }
        Some(rank)
    }
}

fn range(text: &str) -> Option<(u32, u32)> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some((first.trim().parse().ok()?, last.trim().parse().ok()?)).filter(|(first, last)| first <= last)
}
