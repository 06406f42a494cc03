//! The annotations in which a pod records its sidecars, in OpenKruise's formats.

use std::{borrow::Cow, collections::BTreeMap};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::{RawValue, to_raw_value};

use super::content::Content;
use crate::{
    input::{self, Annotations, Pod},
    workload::restart::Replaced,
};

pub const INJECTED_LIST: &str = "kruise.io/sidecarset-injected-list";
pub const HASH: &str = "kruise.io/sidecarset-hash";
pub const HASH_WITHOUT_IMAGE: &str = "kruise.io/sidecarset-hash-without-image";
pub const UPDATE_STATE: &str = crate::workload::in_place::SIDECARS_STATE;
pub const WORKING_HALVES: &str = "kruise.io/sidecarset-working-hotupgrade-container";
/// The version of a hot-upgrade half that runs the empty image.
pub const IDLE_VERSION: &str = "0";

/// A set's entry in either hash annotation.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HashEntry {
    pub update_timestamp: Option<String>,
    pub hash: String,
    pub sidecar_set_name: String,
    pub sidecar_list: Option<Vec<String>>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub controller_revision: String,
}

/// A set's entry in [`UPDATE_STATE`].
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UpdateState {
    pub revision: String,
    pub update_timestamp: Option<String>,
    pub last_container_statuses: Option<BTreeMap<String, Replaced>>,
}

pub fn version_key(half: &str) -> String {
    format!("version.sidecarset.kruise.io/{half}")
}

/// Holds the version of the other half.
pub fn peer_version_key(half: &str) -> String {
    format!("versionalt.sidecarset.kruise.io/{half}")
}

pub fn injected_sets<'p>(pod: &'p Pod<'_>) -> impl Iterator<Item = &'p str> {
    pod.meta.annotations.get(INJECTED_LIST).unwrap_or_default().split(',').filter(|name| !name.is_empty())
}

pub fn lists_set(pod: &Pod<'_>, set: &str) -> bool {
    injected_sets(pod).any(|name| name == set)
}

/// The entries of an annotation that is a JSON map. `None` if it is something else.
fn entries_of(annotation: Option<&str>) -> Option<BTreeMap<String, &RawValue>> {
    annotation.filter(|text| !text.is_empty()).map_or(Some(BTreeMap::new()), |text| serde_json::from_str(text).ok())
}

/// The first of the hash annotations that could not be written without losing what other sets keep there.
pub fn damaged(pod: &Pod<'_>) -> Option<&'static str> {
    [HASH, HASH_WITHOUT_IMAGE].into_iter().find(|key| !is_map(pod, key))
}

fn is_map(pod: &Pod<'_>, key: &str) -> bool {
    pod.meta.annotations.read(key).is_none_or(|text| text.is_empty() || input::entries_of(&text, []).is_some())
}

pub fn entry<T: DeserializeOwned>(pod: &Pod<'_>, key: &str, name: &str) -> Option<T> {
    serde_json::from_str(input::entries_of(&pod.meta.annotations.read(key)?, [name])?[0]?).ok()
}

/// Also reads the old form, in which an entry is only the hash.
pub fn hash_entry(pod: &Pod<'_>, key: &str, set: &str) -> Option<HashEntry> {
    entry(pod, key, set).or_else(|| entry(pod, key, set).map(|hash| HashEntry { hash, ..HashEntry::default() }))
}

/// The annotations that a pod is being given.
#[derive(Debug)]
pub struct Marker<'p> {
    stored: &'p Annotations<'p>,
    texts: BTreeMap<String, String>,
    /// Those that are JSON maps. Many sets may add to one, so each is parsed and written once.
    maps: Vec<(&'static str, BTreeMap<String, Cow<'p, RawValue>>)>,
}

impl<'p> Marker<'p> {
    pub fn of(pod: &'p Pod<'p>) -> Self {
        Self { stored: &pod.meta.annotations, texts: BTreeMap::new(), maps: Vec::new() }
    }

    /// It does not see [`Marker::set_entry`].
    pub fn get(&self, key: &str) -> Option<&str> {
        self.texts.get(key).map(String::as_str).or_else(|| self.stored.get(key))
    }

    pub fn set(&mut self, key: &str, value: impl Into<String>) {
        self.texts.insert(key.to_owned(), value.into());
    }

    /// Sets one entry of an annotation that is a JSON map, and leaves the others as they are written.
    pub fn set_entry(&mut self, key: &'static str, name: &str, entry: &impl Serialize) {
        let Ok(entry) = to_raw_value(entry) else { return };
        let position = self.maps.iter().position(|(own, _)| *own == key).unwrap_or_else(|| {
            let stored = entries_of(self.stored.get(key)).into_iter().flatten();
            self.maps.push((key, stored.map(|(name, entry)| (name, Cow::Borrowed(entry))).collect()));
            self.maps.len() - 1
        });
        self.maps[position].1.insert(name.to_owned(), Cow::Owned(entry));
    }

    pub fn finish(mut self) -> BTreeMap<String, String> {
        let written = |(key, entries): (&str, _)| Some((key.to_owned(), serde_json::to_string(&entries).ok()?));
        self.texts.extend(self.maps.into_iter().filter_map(written));
        self.texts
    }
}

/// What a pod's hash annotations say of the revision that it is given.
#[derive(Clone, Copy, Debug)]
pub struct Stamp<'s> {
    pub set: &'s str,
    pub content: &'s Content,
    /// Empty if it is not recorded yet.
    pub revision: &'s str,
    pub time: &'s str,
}

impl Stamp<'_> {
    pub fn write_hash(&self, pod: &mut Marker<'_>) {
        pod.set_entry(HASH, self.set, &self.entry(&self.content.hashes.full, self.revision));
    }

    pub fn write_hash_without_image(&self, pod: &mut Marker<'_>) {
        pod.set_entry(HASH_WITHOUT_IMAGE, self.set, &self.entry(&self.content.hashes.without_image, ""));
    }

    fn entry(&self, hash: &str, revision: &str) -> HashEntry {
        HashEntry {
            update_timestamp: Some(self.time.to_owned()),
            hash: hash.to_owned(),
            sidecar_set_name: self.set.to_owned(),
            sidecar_list: Some(self.content.running_names()),
            controller_revision: revision.to_owned(),
        }
    }
}
