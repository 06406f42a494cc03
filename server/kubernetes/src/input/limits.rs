//! Limits on one object. An object that passes one is bad input, and harms only the plans that read it.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Value, value::RawValue};
use smallvec::SmallVec;

use super::{Meta, Pod, Text};
use crate::{Invalid, Name, Result, plan::text_weight};

/// A plan holds several copies of its subject. About 16,000 environment variables fit.
const HEAVIEST_OBJECT_MIB: usize = 12;
/// Of a list or a map in metadata, or in the parts of a pod that every plan reads.
const MOST_ENTRIES: usize = 100_000;
pub const MOST_CONTAINERS: usize = 2000;
/// Names are copied into every message about their object. Kubernetes allows 253 bytes, and 317 for a label's key.
pub const LONGEST_NAME: usize = 512;
/// Kubernetes allows this much for all of an object's annotations together.
const LONGEST_ANNOTATION_KIB: usize = 256;

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Managed<'a> {
    metadata: ManagedFields<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct ManagedFields<'a> {
    managed_fields: Option<&'a RawValue>,
}

pub(super) fn is_too_heavy(json: &str) -> bool {
    // No byte weighs more than a brace, so most objects need no counting.
    const LIGHT_BYTES: usize = 16 << 10;
    json.len() > LIGHT_BYTES && text_weight(json) > HEAVIEST_OBJECT_MIB << 20
}

/// The weight of the object as a tree, which leaves out its `managedFields` where they would decide.
pub(super) fn weigh(json: &str, name: impl FnOnce() -> Name) -> Result<usize> {
    let mut weight = text_weight(json);
    if weight > HEAVIEST_OBJECT_MIB << 20 {
        let Managed { metadata } = serde_json::from_str(json).unwrap_or_default();
        weight -= metadata.managed_fields.map_or(0, |fields| text_weight(fields.get()));
    }
    if weight > HEAVIEST_OBJECT_MIB << 20 {
        let found = weight.div_ceil(1 << 20);
        let problem =
            format!("takes {found} MiB once parsed, above the limit of {HEAVIEST_OBJECT_MIB} MiB for an object");
        return Err(name().invalid("", problem));
    }
    Ok(weight)
}

/// For a part of an object that is parsed apart from the rest.
pub fn light_value<'de, D: Deserializer<'de>>(input: D) -> std::result::Result<Value, D::Error> {
    let json = <&RawValue>::deserialize(input)?.get();
    if is_too_heavy(json) {
        return Err(D::Error::custom("too large"));
    }
    serde_json::from_str(json).map_err(D::Error::custom)
}

pub(super) fn check_meta(kind: &str, meta: &Meta<'_>, json: &str) -> Result<()> {
    let is_long = |text: &str| text.len() > LONGEST_NAME;
    let too_long = |field: &str, limit: String| -> Invalid {
        let [kind, namespace, name] = [kind, &meta.namespace, &meta.name].map(shortened);
        Name::new(&kind, &namespace, &name).invalid(field, format!("is longer than the limit of {limit}"))
    };
    let names = [("kind", kind), ("metadata.name", &meta.name), ("metadata.namespace", &meta.namespace)];
    if let Some((field, _)) = names.into_iter().find(|(_, text)| is_long(text)) {
        return Err(too_long(field, format!("{LONGEST_NAME} bytes")));
    }
    if meta.labels.iter().any(|(key, value)| is_long(key) || is_long(value)) {
        return Err(too_long("metadata.labels", format!("{LONGEST_NAME} bytes in a key or a value")));
    }
    let longest = LONGEST_ANNOTATION_KIB << 10;
    if json.len() > longest && meta.annotations.iter().any(|(_, value)| value.len() > longest) {
        return Err(too_long("metadata.annotations", format!("{LONGEST_ANNOTATION_KIB} KiB in a value")));
    }
    Ok(())
}

/// For a text that messages repeat, and whose length nothing has checked.
pub fn shortened(name: &str) -> String {
    name.chars().take(LONGEST_NAME).collect()
}

/// Each of these lists is searched once for every entry of another.
pub(super) fn check_pod(pod: &Pod<'_>) -> Result<()> {
    let lists = [
        ("spec.containers", pod.spec.containers.len()),
        ("spec.readinessGates", pod.spec.readiness_gates.len()),
        ("status.conditions", pod.status.conditions.len()),
        ("status.containerStatuses", pod.status.container_statuses.len()),
    ];
    match lists.into_iter().find(|(_, entries)| *entries > MOST_CONTAINERS) {
        Some((field, _)) => {
            Err(pod.name().invalid(field, format!("has more than the limit of {MOST_CONTAINERS} entries")))
        }
        None => Ok(()),
    }
}

/// Worded for [`super::object::problem_of`].
fn too_many<E: Error>(most: usize) -> E {
    E::custom(format!("expected within the limit of {most} entries"))
}

/// A list that is given up at its limit, before it has taken many times the memory of its text. `null` reads as empty.
pub(super) fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> std::result::Result<Box<[T]>, D::Error> {
    list_of(input, MOST_ENTRIES)
}

pub(super) fn list_of<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
    most: usize,
) -> std::result::Result<Box<[T]>, D::Error> {
    input.deserialize_any(ListVisitor { most, entry: PhantomData })
}

/// As [`list`], for the entries of a map of strings.
pub(super) fn map<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> std::result::Result<Box<[(Text<'de>, T)]>, D::Error> {
    input.deserialize_any(MapVisitor(PhantomData))
}

/// The usual few entries are gathered on the stack, since the spare room of a `Vec` would be a fifth of a pod's memory.
fn gather<T, E: Error>(
    most: usize,
    mut next: impl FnMut() -> std::result::Result<Option<T>, E>,
) -> std::result::Result<Box<[T]>, E> {
    let mut entries = SmallVec::<[T; 8]>::new();
    while let Some(entry) = next()? {
        if entries.len() == most {
            return Err(too_many(most));
        }
        entries.push(entry);
    }
    Ok(if entries.spilled() { entries.into_boxed_slice() } else { entries.drain(..).collect() })
}

struct ListVisitor<T> {
    most: usize,
    entry: PhantomData<T>,
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for ListVisitor<T> {
    type Value = Box<[T]>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_unit<E>(self) -> std::result::Result<Self::Value, E> {
        Ok(Box::default())
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut entries: S) -> std::result::Result<Self::Value, S::Error> {
        gather(self.most, || entries.next_element())
    }
}

struct MapVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for MapVisitor<T> {
    type Value = Box<[(Text<'de>, T)]>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of strings")
    }

    fn visit_unit<E>(self) -> std::result::Result<Self::Value, E> {
        Ok(Box::default())
    }

    fn visit_map<M: MapAccess<'de>>(self, mut entries: M) -> std::result::Result<Self::Value, M::Error> {
        gather(MOST_ENTRIES, || entries.next_entry())
    }
}
