//! Annotations. Many are JSON that no plan reads, so a value's escapes are resolved only once it is asked for.

use std::{cell::OnceCell, fmt};

use serde::{Deserialize, Deserializer};

use super::{Pairs, Text, scan::unquote};

#[derive(Clone, Default)]
pub struct Annotations<'a>(pub(super) Box<[(Text<'a>, Annotation<'a>)]>);

#[derive(Clone)]
pub(super) enum Annotation<'a> {
    Text(Text<'a>),
    /// As the request spells it, with `\"` for each quote; and without, once it has been read.
    Quoting(&'a str, OnceCell<Box<str>>),
}

impl<'a> Annotation<'a> {
    pub fn quoting(text: &'a str) -> Self {
        Self::Quoting(text, OnceCell::new())
    }

    fn value(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Quoting(text, unquoted) => unquoted.get_or_init(|| unquote(text).into()),
        }
    }
}

impl Annotations<'_> {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| *name == key).map(|(_, annotation)| annotation.value())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, annotation)| (key.as_str(), annotation.value()))
    }
}

impl fmt::Debug for Annotations<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Annotations<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let Pairs(pairs) = Pairs::deserialize(input)?;
        Ok(Self(pairs.into_iter().map(|(key, value)| (key.into(), Annotation::Text(value.into()))).collect()))
    }
}
