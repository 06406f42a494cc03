//! Annotations. Many are JSON that no plan reads, so a value's escapes are resolved only once it is asked for.

use std::{cell::OnceCell, fmt, ops::Range};

use serde::{Deserialize, Deserializer};

use super::{Pairs, Shared, Text, scan::unquote};

#[derive(Clone, Default)]
pub struct Annotations<'a> {
    /// Shared by the pods whose maps differ only in dates.
    notes: Shared<(Text<'a>, Note<'a>)>,
    /// This object's own map, as the request spells it.
    json: &'a str,
    /// By the position of the note.
    unquoted: OnceCell<Box<[OnceCell<String>]>>,
}

#[derive(Clone, Debug)]
pub(super) enum Note<'a> {
    Text(Text<'a>),
    /// This stretch of the map's text.
    Plain(Range<usize>),
    /// The same, with `\"` for each quote.
    Quoting(Range<usize>),
}

/// Equal spellings are equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spelling<'a> {
    pub text: &'a str,
    pub has_escaped_quotes: bool,
}

impl<'a> Annotations<'a> {
    pub(super) fn new(notes: Shared<(Text<'a>, Note<'a>)>, json: &'a str) -> Self {
        Self { notes, json, unquoted: OnceCell::new() }
    }

    #[inline]
    fn position(&self, key: &str) -> Option<usize> {
        self.notes.iter().position(|(name, _)| *name == key)
    }

    fn spelling_at(&self, position: usize) -> Spelling<'_> {
        let (text, has_escaped_quotes) = match &self.notes[position].1 {
            Note::Text(text) => (Some(text.as_str()), false),
            Note::Plain(stretch) => (self.json.get(stretch.clone()), false),
            Note::Quoting(stretch) => (self.json.get(stretch.clone()), true),
        };
        Spelling { text: text.unwrap_or_default(), has_escaped_quotes }
    }

    fn value_at(&self, position: usize) -> &str {
        let Spelling { text, has_escaped_quotes } = self.spelling_at(position);
        if !has_escaped_quotes {
            return text;
        }
        let unquoted = self.unquoted.get_or_init(|| self.notes.iter().map(|_| OnceCell::new()).collect());
        unquoted[position].get_or_init(|| unquote(text))
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&str> {
        self.position(key).map(|position| self.value_at(position))
    }

    /// The value as the request has it, which costs nothing to get.
    pub fn spelling(&self, key: &str) -> Option<Spelling<'_>> {
        self.position(key).map(|position| self.spelling_at(position))
    }

    /// Whether the two are known to differ only in values that are dates, and in the dates of JSON fields whose names
    /// end in "imestamp".
    pub fn is_known_alike(&self, other: &Self) -> bool {
        std::ptr::eq(&raw const *self.notes, &raw const *other.notes)
    }

    pub fn count(&self) -> usize {
        self.notes.len()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.notes.iter().map(|(key, _)| key.as_str())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.keys().enumerate().map(|(position, key)| (key, self.value_at(position)))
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
        let notes: Vec<_> = pairs.into_iter().map(|(key, value)| (key.into(), Note::Text(value.into()))).collect();
        Ok(Self::new(notes.into(), ""))
    }
}
