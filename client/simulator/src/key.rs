//! The identity of an object.

use std::fmt;
use std::sync::Arc;

use podplan_api::v1::ObjectRef;
use podplan_service::kinds::Entry;
use podplan_service::resources::{self, group_of, is_cluster_scoped};
use serde_json::Value;

/// Names an object. The namespace is empty for a cluster-scoped one, and the group for the core group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: Arc<str>,
    pub namespace: Arc<str>,
    pub name: Arc<str>,
    pub group: Arc<str>,
}

impl Key {
    /// In the first group that podplan knows for the kind.
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self::typed("", kind, namespace, name)
    }

    pub fn typed(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let usual = resources::find(api_version, kind).map(|known| known.group());
        let group = usual.unwrap_or(group_of(api_version));
        Self { kind: kind.into(), namespace: namespace.into(), name: name.into(), group: group.into() }
    }

    /// Where a manifest would be stored.
    pub fn of(manifest: &Value) -> Self {
        let [api_version, kind] = ["apiVersion", "kind"].map(|field| text(&manifest[field]));
        let namespace = match text(&manifest["metadata"]["namespace"]) {
            _ if is_cluster_scoped(kind) => "",
            "" => "default",
            given => given,
        };
        Self::typed(api_version, kind, namespace, text(&manifest["metadata"]["name"]))
    }

    /// What an owner reference or a target names.
    pub fn referred(reference: &Value, namespace: &str) -> Self {
        Self::typed(text(&reference["apiVersion"]), text(&reference["kind"]), namespace, text(&reference["name"]))
    }

    pub fn is(&self, kind: &str) -> bool {
        &*self.kind == kind
    }

    /// What the table of kinds says of it, if it is a subject.
    pub fn entry(&self) -> Option<&'static Entry> {
        Entry::find(&self.group, &self.kind)
    }

    /// The name by which a cluster finds the object.
    pub fn path(&self) -> String {
        let group = if self.group.is_empty() { String::new() } else { format!(".{}", self.group) };
        format!("{}{group}/{}/{}", self.kind, self.namespace, self.name)
    }

    pub(crate) fn reference(&self) -> ObjectRef {
        let [kind, namespace, name, group] =
            [&self.kind, &self.namespace, &self.name, &self.group].map(|it| it.to_string());
        ObjectRef { kind, namespace, name, group }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
