//! An object's annotations. Many hold JSON, whose quotes are escaped, so each is unescaped only when a plan reads it.

use std::cell::OnceCell;

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::value::RawValue;

use super::{Text, limits};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent, bound = "'de: 'a")]
pub struct Annotations<'a>(#[serde(deserialize_with = "limits::map")] pub(super) Box<[(Text<'a>, Quoted<'a>)]>);

/// A string as the request spells it.
#[derive(Clone, Debug)]
pub(super) struct Quoted<'a> {
    json: &'a str,
    copy: OnceCell<Box<str>>,
}

impl<'a> Annotations<'a> {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.find(key).map(Quoted::as_str)
    }

    /// As [`Annotations::get`], and keeps no copy. For JSON that is read of every pod of a fleet.
    pub fn read(&self, key: &str) -> Option<Text<'a>> {
        self.find(key).map(Quoted::unescaped)
    }

    /// Those of a value as it is spelt, or 0.
    pub fn bytes_of(&self, key: &str) -> usize {
        self.find(key).map_or(0, |value| value.json.len())
    }

    fn find(&self, key: &str) -> Option<&Quoted<'a>> {
        self.0.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }
}

impl<'a> Quoted<'a> {
    fn as_str(&self) -> &str {
        if let Some(copy) = self.copy.get() {
            return copy;
        }
        match self.unescaped() {
            Text::Borrowed(text) => text,
            Text::Unescaped(text) => self.copy.get_or_init(|| text.into_boxed_str()),
        }
    }

    /// Half a surrogate pair is JSON and no text. Such a value stays as it is spelt, which no plan can make sense of.
    fn unescaped(&self) -> Text<'a> {
        serde_json::from_str(self.json).unwrap_or(Text::Borrowed(self.json))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Quoted<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match <&RawValue>::deserialize(input)?.get() {
            json if json.starts_with('"') || json == "null" => Ok(Self { json, copy: OnceCell::new() }),
            _ => Err(D::Error::custom("expected a string in quotes")),
        }
    }
}
