//! A list that many pods hold in common.

use std::{ops::Deref, sync::Arc};

use serde::{Deserialize, Deserializer};

use super::limits;

/// An empty one allocates nothing, and `null` reads as empty.
#[derive(Clone, Debug)]
pub struct Shared<T>(Option<Arc<[T]>>);

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> From<Vec<T>> for Shared<T> {
    fn from(entries: Vec<T>) -> Self {
        Self((!entries.is_empty()).then(|| entries.into()))
    }
}

impl<T> Deref for Shared<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.0.as_deref().unwrap_or_default()
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Shared<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        limits::list(input).map(Self::from)
    }
}
