//! The vocabulary in which `go_types` describes the Go types behind a pod.

use super::go_types;

/// The Go type that a JSON value stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    PodTemplate,
    Pod,
    Container,
    /// An entry of a SidecarSet: a container followed by OpenKruise's own fields.
    SidecarContainer,
    Volume,
    Claim,
    Selector,
    NodeSelectorTerm,
    PreferredTerm,
    Toleration,
}

impl Shape {
    pub(super) fn kind(self) -> &'static Kind {
        match self {
            Self::PodTemplate => &go_types::POD_TEMPLATE_SPEC,
            Self::Pod => &go_types::POD,
            Self::Container => &go_types::CONTAINER,
            Self::SidecarContainer => &go_types::SIDECAR_CONTAINER,
            Self::Volume => &go_types::VOLUME,
            Self::Claim => &go_types::PERSISTENT_VOLUME_CLAIM,
            Self::Selector => &go_types::LABEL_SELECTOR,
            Self::NodeSelectorTerm => &go_types::NODE_SELECTOR_TERM,
            Self::PreferredTerm => &go_types::PREFERRED_SCHEDULING_TERM,
            Self::Toleration => &go_types::TOLERATION,
        }
    }
}

/// A JSON name and its type.
pub(super) type Field = (&'static str, Kind);

pub(super) enum Kind {
    Text,
    Flag,
    Int32,
    Int64,
    Quantity,
    IntOrString,
    Time,
    /// Carried along unread.
    Opaque,
    /// Fields in declaration order.
    Struct(&'static [Field]),
    /// The fields of another struct, then more.
    Extended(&'static Kind, &'static [Field]),
    /// A list that a strategic merge patch replaces.
    List(&'static Kind),
    /// A list that a strategic merge patch merges by the named key.
    Keyed(&'static str, &'static Kind),
    /// A list of strings that a strategic merge patch adds to.
    TextSet,
    Map(&'static Kind),
    /// A pointer, which tells a zero from an absent value.
    Ptr(&'static Kind),
    /// A field without `omitempty`.
    Always(&'static Kind),
}

impl Kind {
    /// The type itself, whatever the rules for leaving it out.
    pub(super) fn bare(&self) -> &Self {
        match self {
            Self::Ptr(inner) | Self::Always(inner) => inner.bare(),
            other => other,
        }
    }

    /// In declaration order; none unless this is a struct.
    pub(super) fn fields(&self) -> impl Iterator<Item = &'static Field> + use<> {
        let (first, rest): (&[Field], &[Field]) = match *self.bare() {
            Self::Struct(fields) => (fields, &[]),
            Self::Extended(&Self::Struct(base), more) => (base, more),
            _ => (&[], &[]),
        };
        first.iter().chain(rest)
    }

    /// The type under a key of this struct or map.
    pub(super) fn member(&self, key: &str) -> &'static Self {
        match self.bare() {
            Self::Map(value) => value,
            _ => self.fields().find(|(name, _)| *name == key).map_or(&Self::Opaque, |(_, kind)| kind),
        }
    }

    /// The type of this list's items.
    pub(super) fn item(&self) -> &'static Self {
        match self.bare() {
            Self::List(item) | Self::Keyed(_, item) => item,
            Self::TextSet => &Self::Text,
            _ => &Self::Opaque,
        }
    }
}
