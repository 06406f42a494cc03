//! An object's annotations. Many hold JSON, whose quotes are escaped, so each is unescaped only when a plan reads it.

use std::cell::{Cell, OnceCell};

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::value::RawValue;

use super::{Text, limits};

/// Reads are noted of so many, and a pod with more gets no summary.
pub(super) const MOST_NOTED: usize = u64::BITS as usize;

#[derive(Debug)]
pub struct Annotations<'a> {
    entries: Entries<'a>,
    /// A bit for each value that was asked for, by its position.
    read: Cell<u64>,
}

#[derive(Debug)]
enum Entries<'a> {
    Whole(Box<[(Text<'a>, Quoted<'a>)]>),
    /// A value that is not held reads as empty, and the plan that read it is thrown away.
    Summarized {
        keys: &'a [Text<'a>],
        held: Box<[(u8, &'a str)]>,
    },
}

/// A string as the request spells it.
#[derive(Debug)]
struct Quoted<'a> {
    json: &'a str,
    copy: OnceCell<Box<str>>,
}

impl<'a> Annotations<'a> {
    pub(super) fn summarized(keys: &'a [Text<'a>], held: Box<[(u8, &'a str)]>) -> Self {
        Self { entries: Entries::Summarized { keys, held }, read: Cell::new(0) }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.position(key).map(|position| self.value(position))
    }

    /// As [`Annotations::get`], and keeps no copy. For JSON that is read of every pod of a fleet.
    pub fn read(&self, key: &str) -> Option<Text<'a>> {
        let position = self.position(key)?;
        self.note(position);
        Some(match &self.entries {
            Entries::Whole(entries) => entries[position].1.unescaped(),
            Entries::Summarized { held, .. } => held_at(held, position).unwrap_or_default().into(),
        })
    }

    /// Those of a value as the request spells it, or 0.
    pub fn bytes_of(&self, key: &str) -> usize {
        self.position(key).inspect(|&position| self.note(position)).map_or(0, |position| match &self.entries {
            Entries::Whole(entries) => entries[position].1.json.len(),
            Entries::Summarized { held, .. } => held_at(held, position).map_or(0, str::len),
        })
    }

    fn position(&self, key: &str) -> Option<usize> {
        match &self.entries {
            Entries::Whole(entries) => entries.iter().position(|(name, _)| *name == key),
            Entries::Summarized { keys, .. } => keys.iter().position(|name| *name == key),
        }
    }

    fn value(&self, position: usize) -> &str {
        self.note(position);
        match &self.entries {
            Entries::Whole(entries) => entries[position].1.as_str(),
            Entries::Summarized { held, .. } => held_at(held, position).unwrap_or_default(),
        }
    }

    fn note(&self, position: usize) {
        self.read.set(self.read.get() | 1 << position.min(MOST_NOTED - 1));
    }

    pub fn count(&self) -> usize {
        match &self.entries {
            Entries::Whole(entries) => entries.len(),
            Entries::Summarized { keys, .. } => keys.len(),
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        (0..self.count()).map(|position| match &self.entries {
            Entries::Whole(entries) => entries[position].0.as_str(),
            Entries::Summarized { keys, .. } => keys[position].as_str(),
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.keys().enumerate().map(|(position, key)| (key, self.value(position)))
    }

    fn read_positions(&self) -> impl Iterator<Item = u8> + use<> {
        let read = self.read.get();
        (0..u64::BITS - read.leading_zeros()).filter(move |bit| read >> bit & 1 == 1).map(|bit| bit as u8)
    }

    /// The values that were asked for, each with its position.
    pub(super) fn read_so_far(&self) -> impl Iterator<Item = (u8, &str)> {
        self.read_positions().map(|position| (position, self.value(position.into())))
    }

    /// Whether a value was asked for that a summary does not hold.
    pub(super) fn fell_short(&self) -> bool {
        let Entries::Summarized { held, .. } = &self.entries else { return false };
        self.read_positions().any(|position| held_at(held, position.into()).is_none())
    }

    /// Forgets what `read` asks for.
    pub(super) fn unnoted<T>(&self, read: impl FnOnce() -> T) -> T {
        let (before, found) = (self.read.get(), read());
        self.read.set(before);
        found
    }

    pub(super) fn footprint(&self) -> usize {
        match &self.entries {
            Entries::Whole(entries) => size_of_val(&**entries),
            Entries::Summarized { held, .. } => size_of_val(&**held),
        }
    }
}

fn held_at<'a>(held: &[(u8, &'a str)], position: usize) -> Option<&'a str> {
    held.iter().find(|(at, _)| usize::from(*at) == position).map(|&(_, value)| value)
}

impl Default for Annotations<'_> {
    fn default() -> Self {
        Self { entries: Entries::Whole(Box::default()), read: Cell::new(0) }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Annotations<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(Self { entries: Entries::Whole(limits::map(input)?), read: Cell::new(0) })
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
