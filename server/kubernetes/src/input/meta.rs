//! The metadata of any object.

use serde::{Deserialize, Serialize};

use super::{Annotations, List, Object, Pairs, Stamp, Text, text::or_default};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "a map")]
pub struct Meta<'a> {
    pub name: Text<'a>,
    /// "default" where a namespaced object names none.
    pub namespace: Text<'a>,
    pub uid: Text<'a>,
    pub resource_version: Text<'a>,
    #[serde(deserialize_with = "or_default")]
    pub generation: i64,
    pub creation_timestamp: Stamp,
    pub deletion_timestamp: Stamp,
    pub labels: Pairs<'a>,
    pub annotations: Annotations<'a>,
    pub owner_references: List<'a, OwnerReference<'a>>,
    pub finalizers: List<'a, Text<'a>>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "a map")]
pub struct OwnerReference<'a> {
    pub api_version: Text<'a>,
    pub kind: Text<'a>,
    pub name: Text<'a>,
    pub uid: Text<'a>,
    #[serde(deserialize_with = "or_default")]
    pub controller: bool,
}

impl OwnerReference<'_> {
    /// By uid; by kind and name for a manifest that has no uid yet.
    pub fn points_at(&self, owner: &Object<'_>) -> bool {
        if self.uid.is_empty() || owner.meta.uid.is_empty() {
            self.kind == owner.kind && self.name == owner.meta.name
        } else {
            self.uid == owner.meta.uid
        }
    }
}

impl<'a> Meta<'a> {
    pub fn is_terminating(&self) -> bool {
        self.deletion_timestamp.0.is_some()
    }

    pub fn controller(&self) -> Option<&OwnerReference<'a>> {
        self.owner_references.iter().find(|reference| reference.controller)
    }

    pub fn is_controlled_by(&self, owner: &Object<'_>) -> bool {
        self.controller().is_some_and(|reference| reference.points_at(owner))
    }

    pub fn is_owned_by(&self, owner: &Object<'_>) -> bool {
        self.owner_references.iter().any(|reference| reference.points_at(owner))
    }

    pub(super) fn default_namespace(&mut self) {
        if self.namespace.is_empty() {
            self.namespace = "default".into();
        }
    }
}
