//! An object as a JSON tree, less its `managedFields`: no plan reads or writes them, and they are often half of it.

use std::fmt;

use serde::{
    Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor},
};
use serde_json::{Map, Value};

use super::object::problem_of;
use crate::{Name, Result};

pub(super) fn parse_value(json: &str, name: impl FnOnce() -> Name) -> Result<Value> {
    let mut input = serde_json::Deserializer::from_str(json);
    let value = Without(&["metadata", "managedFields"]).deserialize(&mut input);
    value.and_then(|value| input.end().map(|()| value)).map_err(|error| name().invalid("", problem_of(&error)))
}

/// A map or `null`, without the field at this path.
struct Without(&'static [&'static str]);

impl<'de> DeserializeSeed<'de> for Without {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> std::result::Result<Value, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Without {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a Kubernetes object")
    }

    fn visit_unit<E>(self) -> std::result::Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_map<M: MapAccess<'de>>(self, mut entries: M) -> std::result::Result<Value, M::Error> {
        let mut map = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            match self.0.split_first().filter(|(first, _)| **first == key) {
                None => drop(map.insert(key, entries.next_value()?)),
                Some((_, [])) => entries.next_value().map(|IgnoredAny| ())?,
                Some((_, below)) => drop(map.insert(key, entries.next_value_seed(Self(below))?)),
            }
        }
        Ok(map.into())
    }
}
