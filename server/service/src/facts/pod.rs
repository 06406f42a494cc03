//! One pod of a Facts request, read where it lies in it.

use podplan_api::v1;
use podplan_planner::{Time, rollout::Standing};
use prost_types::Timestamp;

use crate::{
    answer,
    request::time,
    wire::{Fields, Value},
};

const LABELS: u8 = 3;
const LAST_FIELD: u32 = 16;

/// `v1::PodFacts`, borrowed. A pass that needs no `&str` is much quicker with bytes for `Text`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts<'a, Text = &'a str> {
    pub name: Text,
    pub revision: Text,
    /// The stretch of its encoding from the first label to the last.
    pub labels: &'a [u8],
    pub ready_since: Option<Time>,
    pub terminating: bool,
    pub updating: bool,
    pub updatable_in_place: bool,
    pub leave_alone: bool,
    pub marked_for_deletion: bool,
    pub subset: Text,
    pub node: Text,
    pub deletion_cost: i32,
    pub created_at: Option<Time>,
    pub unschedulable: bool,
    pub pending: bool,
    pub restarts: u32,
}

/// `from_utf8` is made for long strings.
#[inline(always)]
pub fn text(bytes: &[u8]) -> Option<&str> {
    bytes.utf8_chunks().next().map_or(Some(""), |chunk| chunk.invalid().is_empty().then(|| chunk.valid()))
}

/// A message that is given twice is merged, so one without seconds keeps the `earlier` ones.
#[inline(always)]
fn timestamp(encoded: &[u8], earlier: Option<Time>) -> Option<Time> {
    // Whole seconds, from 1978 until long after 3000.
    if let &[0x08, a @ 0x80..=0xff, b @ 0x80..=0xff, c @ 0x80..=0xff, d @ 0x80..=0xff, e @ 0..=0x7f] = encoded {
        return Some(Time([e, d, c, b, a].into_iter().fold(0, |seconds, byte| seconds << 7 | i64::from(byte & 0x7f))));
    }
    let (mut fields, mut seconds) = (Fields(encoded), earlier.unwrap_or_default().0);
    while !fields.is_empty() {
        match fields.read()? {
            (1, Value::Number(number)) => seconds = number as i64,
            (1 | 2, Value::Bytes(_) | Value::Other) => return None,
            _ => {}
        }
    }
    Some(time(Timestamp { seconds, nanos: 0 }))
}

/// Bytes that are known to be UTF-8.
#[inline(always)]
pub fn text_bytes(bytes: &[u8]) -> Option<&[u8]> {
    (bytes.is_ascii() || text(bytes).is_some()).then_some(bytes)
}

impl<'a, Text: Default> Facts<'a, Text> {
    /// Fields may come in any order, and in the usual one they take one round without a jump that is hard to predict.
    #[inline(always)]
    pub fn read(encoded: &'a [u8], text: impl Fn(&'a [u8]) -> Option<Text>) -> Option<Self> {
        let (mut pod, mut fields, mut first_label) = (Self::default(), Fields(encoded), None);
        macro_rules! take {
            ($kind:ident($number:literal), $field:ident = |$value:ident| $read:expr) => {
                if let Some($value) = fields.$kind($number)? {
                    pod.$field = $read;
                }
            };
        }
        let position = |fields: Fields<'_>| encoded.len() - fields.0.len();
        while !fields.is_empty() {
            let start = position(fields);
            take!(bytes_of(1), name = |bytes| text(bytes)?);
            take!(bytes_of(2), revision = |bytes| text(bytes)?);
            let labels_start = position(fields);
            while fields.bytes_of(LABELS)?.is_some() {
                pod.labels = encoded.get(*first_label.get_or_insert(labels_start)..position(fields))?;
            }
            take!(bytes_of(4), ready_since = |bytes| Some(timestamp(bytes, pod.ready_since)?));
            take!(number_of(5), terminating = |flag| flag != 0);
            take!(number_of(6), updating = |flag| flag != 0);
            take!(number_of(7), updatable_in_place = |flag| flag != 0);
            take!(number_of(8), leave_alone = |flag| flag != 0);
            take!(number_of(9), marked_for_deletion = |flag| flag != 0);
            take!(bytes_of(10), subset = |bytes| text(bytes)?);
            take!(bytes_of(11), node = |bytes| text(bytes)?);
            take!(number_of(12), deletion_cost = |cost| cost as i32);
            take!(bytes_of(13), created_at = |bytes| Some(timestamp(bytes, pod.created_at)?));
            take!(number_of(14), unschedulable = |flag| flag != 0);
            take!(number_of(15), pending = |flag| flag != 0);
            take!(number_of(16), restarts = |count| count as u32);
            // What none of these took is a later version's field, or a known one with a wrong type or a padded key.
            if position(fields) == start && fields.read()?.0 <= LAST_FIELD {
                return None;
            }
        }
        Some(pod)
    }
}

/// The labels in [`Facts::labels`]. `None` for one that is not UTF-8.
pub fn labels(stretch: &[u8]) -> impl Iterator<Item = Option<&str>> {
    let mut fields = Fields(stretch);
    std::iter::from_fn(move || fields.read()).filter_map(|field| match field {
        (number, Value::Bytes(label)) if number == u32::from(LABELS) => Some(text(label)),
        _ => None,
    })
}

/// All that [`Facts::read`] finds, for comparing with prost.
pub fn decode_in_place(encoded: &[u8]) -> Option<v1::PodFacts> {
    let pod = Facts::read(encoded, text)?;
    Some(v1::PodFacts {
        name: pod.name.to_owned(),
        revision: pod.revision.to_owned(),
        labels: labels(pod.labels).map(|label| label.map(str::to_owned)).collect::<Option<_>>()?,
        ready_since: pod.ready_since.map(answer::timestamp),
        terminating: pod.terminating,
        updating: pod.updating,
        updatable_in_place: pod.updatable_in_place,
        leave_alone: pod.leave_alone,
        marked_for_deletion: pod.marked_for_deletion,
        subset: pod.subset.to_owned(),
        node: pod.node.to_owned(),
        deletion_cost: pod.deletion_cost,
        created_at: pod.created_at.map(answer::timestamp),
        unschedulable: pod.unschedulable,
        pending: pod.pending,
        restarts: pod.restarts,
    })
}

impl<Text> Facts<'_, Text> {
    /// A pod that is being updated is down, whatever it reports.
    #[inline(always)]
    pub fn serving_since(&self) -> Option<Time> {
        self.ready_since.filter(|_| !self.updating)
    }

    #[inline(always)]
    pub fn standing(&self) -> Standing {
        match (self.terminating, self.marked_for_deletion) {
            (true, _) => Standing::Terminating,
            (false, true) => Standing::Marked,
            (false, false) => Standing::Active,
        }
    }
}
