//! What pods have alike. A request holds it once for all their summaries.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use super::{
    Condition, Container, List, OwnerReference, Text,
    annotations::MOST_NOTED,
    limits::{LONGEST_NAME, MOST_CONTAINERS},
    pod::ReadinessGate,
};
use crate::{Allowance, Cost, Result};

/// A hash of the shape and of this build. So a summary fits no other shape, and no planner that would read it otherwise.
pub(super) type Id = [u8; 16];

const USUAL_BYTES: usize = 2 << 10;
const LARGEST_BYTES: usize = 16 << 10;

#[derive(Debug, Deserialize, Serialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Shape<'a> {
    pub namespace: Text<'a>,
    pub label_keys: List<'a, Text<'a>>,
    pub annotation_keys: List<'a, Text<'a>>,
    pub owners: List<'a, OwnerReference<'a>>,
    pub finalizers: List<'a, Text<'a>>,
    pub containers: List<'a, Container<'a>>,
    pub gates: List<'a, ReadinessGate<'a>>,
    pub phase: Text<'a>,
    pub resize: Text<'a>,
    pub conditions: List<'a, Condition<'a>>,
    pub is_ready: bool,
    pub is_finished: bool,
    /// The key and the JSON of a [`super::Pod::digest`].
    pub digest: Option<(Text<'a>, Text<'a>)>,
    /// Of its text. Every pod that has it is charged for that.
    #[serde(skip)]
    pub bytes: usize,
}

impl<'a> Shape<'a> {
    fn parse(json: &'a [u8]) -> Option<Self> {
        let shape: Self = serde_json::from_slice(Some(json).filter(|json| json.len() <= LARGEST_BYTES)?).ok()?;
        Some(Self { bytes: json.len(), ..shape }).filter(Self::is_within_limits)
    }

    pub fn to_json(&self) -> Option<Vec<u8>> {
        let mut json = Vec::with_capacity(USUAL_BYTES);
        serde_json::to_writer(&mut json, self).ok()?;
        (json.len() <= LARGEST_BYTES && self.is_within_limits()).then_some(json)
    }

    fn is_within_limits(&self) -> bool {
        let mut names = self.label_keys.iter().chain([&self.namespace]);
        self.annotation_keys.len() <= MOST_NOTED
            && self.containers.len().max(self.gates.len()).max(self.conditions.len()) <= MOST_CONTAINERS
            && names.all(|name| name.len() <= LONGEST_NAME)
    }

    pub fn digest<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(&self.digest.as_ref().filter(|(own, _)| *own == key)?.1).ok()
    }

    fn footprint(&self) -> usize {
        let texts = self.label_keys.footprint() + self.annotation_keys.footprint() + self.finalizers.footprint();
        let lists = self.owners.footprint() + self.containers.footprint() + self.gates.footprint();
        2 * size_of::<Self>() + self.bytes + texts + lists + self.conditions.footprint()
    }
}

pub(super) fn id_of(json: &[u8]) -> Id {
    let hash = Sha256::new_with_prefix(env!("PODPLAN_SOURCE")).chain_update(json).finalize();
    std::array::from_fn(|position| hash[position])
}

/// The shapes of a request.
#[derive(Debug, Default)]
pub struct Shapes<'a>(BTreeMap<u128, Shape<'a>>);

impl<'a> Shapes<'a> {
    /// One that cannot be read is left out, and its pods are then asked for whole.
    pub fn parse(texts: impl IntoIterator<Item = &'a [u8]>, allowance: &Allowance<'_>) -> Result<Self> {
        let mut shapes = BTreeMap::new();
        for json in texts {
            allowance.go_on()?;
            if let Some(shape) = Shape::parse(json) {
                allowance.charge(Cost::Memory, &[shape.footprint()], "the shapes of its pods")?;
                shapes.insert(u128::from_le_bytes(id_of(json)), shape);
            }
        }
        Ok(Self(shapes))
    }

    pub(super) fn get(&self, id: Id) -> Option<&Shape<'a>> {
        self.0.get(&u128::from_le_bytes(id))
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.values().map(|shape| shape.bytes).sum()
    }
}
