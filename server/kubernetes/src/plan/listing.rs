//! Sets of objects that a plan depends on, or that a request holds in full.

use std::fmt;

use podplan_planner::Selector;

use crate::{
    input::Object,
    resources::{self, Kind, group_of},
};

/// An empty field narrows nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listing {
    pub kind: String,
    pub api_version: String,
    pub resource: String,
    pub namespace: String,
    pub label_selector: String,
    pub name: String,
    pub owner_uid: String,
    /// In a need: what the request has trimmed away.
    pub fields: Vec<&'static str>,
}

impl Listing {
    /// Every object of the kind, in every namespace.
    pub fn all(kind: &Kind) -> Self {
        let (api_version, resource) = (kind.api_version.to_owned(), kind.resource.to_owned());
        Self { kind: kind.kind.to_owned(), api_version, resource, ..Self::default() }
    }

    pub fn of(kind: &Kind, namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), ..Self::all(kind) }
    }

    #[must_use]
    pub fn matching(self, selector: &Selector) -> Self {
        Self { label_selector: selector.to_string(), ..self }
    }

    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    #[must_use]
    pub fn owned_by(self, owner: &Object<'_>) -> Self {
        Self { owner_uid: owner.meta.uid.to_string(), ..self }
    }

    pub(super) fn text_bytes(&self) -> usize {
        let Self { kind, api_version, resource, namespace, label_selector, name, owner_uid, .. } = self;
        [kind, api_version, resource, namespace, label_selector, name, owner_uid].iter().map(|text| text.len()).sum()
    }

    pub fn covers(&self, wanted: &Self) -> bool {
        let is_as_wide = |field: fn(&Self) -> &String| field(self).is_empty() || field(self) == field(wanted);
        let group = group_of(&wanted.api_version);
        let is_in_group = match self.api_version.as_str() {
            "" => self.kind == "*" || resources::is_implied(group, &wanted.kind),
            given => group_of(given) == group,
        };
        (self.kind == "*" || self.kind == wanted.kind)
            && is_in_group
            && is_as_wide(|listing| &listing.namespace)
            && is_as_wide(|listing| &listing.label_selector)
            && is_as_wide(|listing| &listing.name)
            && is_as_wide(|listing| &listing.owner_uid)
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind)?;
        if !resources::is_implied(group_of(&self.api_version), &self.kind) {
            write!(f, " of {}", self.api_version)?;
        }
        for (word, value) in [("", &self.name), ("in ", &self.namespace), ("matching ", &self.label_selector)] {
            if !value.is_empty() {
                write!(f, " {word}{value}")?;
            }
        }
        match self.fields[..] {
            [] => Ok(()),
            ["*"] => f.write_str(", untrimmed"),
            [only] => write!(f, ", with {only}"),
            [first, ..] => write!(f, ", with {first} and other fields that were trimmed away"),
        }
    }
}
