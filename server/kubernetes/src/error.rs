//! Bad input, and the names by which objects are told apart.

use std::fmt;

pub type Result<T> = std::result::Result<T, Invalid>;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
    /// The API group. Empty for the core group, and where it was not given.
    pub group: String,
}

/// Which object, which field, and what would be right.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{field} {problem}", object.as_ref().map(|name| format!("{name}: ")).unwrap_or_default())]
pub struct Invalid {
    /// `None`: the request, or an item too broken to name.
    pub object: Option<Box<Name>>,
    /// The position in the request of the item that holds the object.
    pub item: Option<usize>,
    pub field: String,
    /// The rest of a sentence that starts with the field.
    pub problem: String,
}

impl Name {
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self { kind: kind.to_owned(), namespace: namespace.to_owned(), name: name.to_owned(), group: String::new() }
    }

    #[must_use]
    pub fn in_group(self, group: &str) -> Self {
        Self { group: group.to_owned(), ..self }
    }

    pub fn invalid(&self, field: impl Into<String>, problem: impl Into<String>) -> Invalid {
        Invalid { object: Some(Box::new(self.clone())), ..Invalid::request(field, problem) }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, namespace, name, .. } = self;
        if namespace.is_empty() { write!(f, "{kind} {name}") } else { write!(f, "{kind} {namespace}/{name}") }
    }
}

impl Invalid {
    /// A fault that belongs to no object.
    pub fn request(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { object: None, item: None, field: field.into(), problem: problem.into() }
    }

    /// Says where in the request an object is that could not be named.
    #[must_use]
    pub fn within(mut self, place: &str) -> Self {
        if self.object.is_none() {
            self.field = if self.field.is_empty() { place.to_owned() } else { format!("{place}.{}", self.field) };
        }
        self
    }
}
