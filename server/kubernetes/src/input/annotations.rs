//! Annotations. Many are JSON that no plan reads, so a value's escapes are resolved only once it is asked for.

use std::{borrow::Cow, cell::OnceCell, fmt};

use serde::{Deserialize, Deserializer};

use super::{Pairs, Text, scan::unquote};

#[derive(Clone, Debug, Default)]
pub struct Annotations<'a>(pub(super) Vec<(Text<'a>, Note<'a>)>);

#[derive(Clone)]
pub(super) enum Note<'a> {
    Text(Cow<'a, str>),
    /// As the request spells it, with `\"` for each quote.
    Quoting(&'a str, OnceCell<Box<str>>),
}

impl<'a> Note<'a> {
    pub fn quoting(literal: &'a str) -> Self {
        Self::Quoting(literal, OnceCell::new())
    }

    fn text(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Quoting(literal, text) => text.get_or_init(|| unquote(literal).into()),
        }
    }
}

impl fmt::Debug for Note<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(f)
    }
}

impl<'a> Annotations<'a> {
    fn note(&self, key: &str) -> Option<&Note<'a>> {
        self.0.iter().find(|(name, _)| *name == key).map(|(_, note)| note)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.note(key).map(Note::text)
    }

    /// As [`Annotations::get`], without keeping a copy of the value: for those that are read of every pod.
    pub fn peek(&self, key: &str) -> Option<Cow<'_, str>> {
        self.note(key).map(|note| match note {
            Note::Text(text) => Cow::Borrowed(&**text),
            Note::Quoting(literal, _) => unquote(literal).into(),
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, note)| (key.as_str(), note.text()))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Annotations<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let Pairs(pairs) = Pairs::deserialize(input)?;
        Ok(Self(pairs.into_iter().map(|(key, value)| (Text(key), Note::Text(value))).collect()))
    }
}
