//! Which pods the user wants updated first.

use crate::{Label, Selector, label};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Priority {
    #[default]
    None,
    /// The larger sum of the matching selectors' weights goes first.
    Weights(Vec<(u32, Selector)>),
    /// By the first of these keys that a pod has, then by the number that ends its value, larger first. Pods with
    /// none of the keys go last.
    Keys(Vec<String>),
}

/// The smaller goes first.
pub(super) type Tier = (usize, i64);

impl Priority {
    pub(super) fn tier(&self, labels: &[Label<'_>]) -> Tier {
        match self {
            Self::None => (0, 0),
            Self::Weights(terms) => {
                let matching = terms.iter().filter(|(_, selector)| selector.matches(labels));
                (0, -matching.map(|&(weight, _)| i64::from(weight)).sum::<i64>())
            }
            Self::Keys(keys) => (keys.iter().enumerate())
                .find_map(|(position, key)| Some((position, -trailing_number(label(labels, key)?))))
                .unwrap_or((keys.len(), 0)),
        }
    }
}

fn trailing_number(value: &str) -> i64 {
    let digits = &value[value.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
    if digits.is_empty() { 0 } else { digits.parse().unwrap_or(i64::MAX) }
}
