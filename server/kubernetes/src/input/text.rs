//! Strings and maps that borrow from the request, and read `null` as empty, as Go writes it.

use std::{borrow::Cow, cmp::Ordering, fmt, ops::Deref};

use podplan_planner::{Label, label};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Visitor};

use super::limits;

/// Two words, where a `Cow` has three. A pod has some thirty, and reading a fleet is bound by memory.
#[derive(Clone)]
#[allow(clippy::box_collection, reason = "a thin pointer is what keeps it to two words")]
pub enum Text<'a> {
    Borrowed(&'a str),
    Unescaped(Box<String>),
}

/// Labels.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pairs<'a>(pub(super) Box<[Label<'a>]>);

pub(super) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl<'a> Text<'a> {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Unescaped(text) => text,
        }
    }

    pub(super) fn shared(&self) -> Text<'_> {
        Text::Borrowed(self)
    }

    pub(super) fn without_suffix(&self, suffix: &str) -> Self {
        self.strip_suffix(suffix).unwrap_or(self).to_owned().into()
    }

    fn into_cow(self) -> Cow<'a, str> {
        match self {
            Self::Borrowed(text) => text.into(),
            Self::Unescaped(text) => (*text).into(),
        }
    }
}

impl Default for Text<'_> {
    fn default() -> Self {
        Self::Borrowed("")
    }
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self::Borrowed(text)
    }
}

impl From<String> for Text<'_> {
    fn from(text: String) -> Self {
        Self::Unescaped(text.into())
    }
}

impl PartialEq<&str> for Text<'_> {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl PartialEq for Text<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Text<'_> {}

impl PartialOrd for Text<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other)
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(TextVisitor)
    }
}

impl Serialize for Text<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(self)
    }
}

struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = Text<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string in quotes")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(text.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(text.to_owned().into())
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Text::default())
    }
}

impl<'a> Deref for Pairs<'a> {
    type Target = [Label<'a>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Pairs<'_> {
    pub fn get(&self, key: &str) -> Option<&str> {
        label(&self.0, key)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Pairs<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let pairs = limits::map::<_, Text<'de>>(input)?.into_iter();
        Ok(Self(pairs.map(|(key, value)| (key.into_cow(), value.into_cow())).collect()))
    }
}
