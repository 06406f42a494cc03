//! An object's annotations.

use serde::Deserialize;

use super::Pairs;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent, bound = "'de: 'a")]
pub struct Annotations<'a>(pub(super) Pairs<'a>);

impl Annotations<'_> {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(key, _)| key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_ref(), value.as_ref()))
    }
}
