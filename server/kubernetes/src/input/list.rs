//! A list of a pod, which a summarized one shares with others.

use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::limits;

#[derive(Clone, Debug)]
pub enum List<'a, T> {
    Own(Box<[T]>),
    Shared(&'a [T]),
}

impl<T> List<'_, T> {
    pub(super) fn shared(&self) -> List<'_, T> {
        List::Shared(self)
    }

    pub(super) fn footprint(&self) -> usize {
        if let Self::Own(entries) = self { size_of_val(&**entries) } else { 0 }
    }
}

impl<T> Default for List<'_, T> {
    fn default() -> Self {
        Self::Shared(&[])
    }
}

impl<T> Deref for List<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Own(entries) => entries,
            Self::Shared(entries) => entries,
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<'_, T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        limits::list(input).map(Self::Own)
    }
}

impl<T: Serialize> Serialize for List<'_, T> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_seq(self.iter())
    }
}
