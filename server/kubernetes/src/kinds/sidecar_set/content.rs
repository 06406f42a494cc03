//! What a revision of a SidecarSet holds, and OpenKruise's two hashes of it.

use std::collections::BTreeSet;

use podplan_planner::Reason;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{patches::Patch, sidecar::Sidecar};
use crate::{
    Name, Result,
    input::{Field, MOST_CONTAINERS},
    plan::remove_at,
    podspec::{Shape, canonical, default_volume, go_json_declared},
    resources::SIDECAR_SET,
    workload::{pod_rules, switches},
};

#[derive(Debug)]
pub struct Content {
    /// The init containers, then the others.
    pub sidecars: Vec<Sidecar>,
    pub volumes: Vec<Value>,
    pub pull_secrets: Vec<Value>,
    pub patches: Vec<Patch>,
    pub hashes: Hashes,
    pub warnings: Vec<Reason>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hashes {
    pub full: String,
    pub without_image: String,
}

impl Content {
    /// Reads the `spec` of a set, or that in a revision's `data`.
    pub fn read(spec: &Field<'_>) -> Result<Self> {
        let (mut sidecars, mut names) = (Vec::new(), BTreeSet::new());
        for (list, is_init) in [("initContainers", true), ("containers", false)] {
            for entry in spec.get(list).items()? {
                // A hot upgrade makes two containers of one.
                if sidecars.len() == MOST_CONTAINERS / 2 {
                    return Err(entry.invalid(format!("is above the limit of {} sidecars", MOST_CONTAINERS / 2)));
                }
                let sidecar = Sidecar::read(&entry, is_init)?;
                pod_rules::check_container(&entry)?;
                if !sidecar.container_names().iter().all(|name| names.insert(name.clone())) {
                    return Err(entry.get("name").mistaken("must differ from the names of the other containers"));
                }
                sidecars.push(sidecar);
            }
        }
        if sidecars.is_empty() {
            return Err(spec.get("containers").invalid("must list a container, unless initContainers does"));
        }
        pod_rules::check_volumes(&spec.get("volumes"))?;
        let secret = |entry: &Field<'_>| Ok(json!({"name": entry.get("name").required_text()?}));
        Ok(Self {
            volumes: spec.get("volumes").items()?.iter().map(volume).collect::<Result<_>>()?,
            pull_secrets: spec.get("imagePullSecrets").items()?.iter().map(secret).collect::<Result<_>>()?,
            patches: Patch::read_all(&spec.get("patchPodMetadata"))?,
            hashes: Hashes { full: hash(&sidecars, true), without_image: hash(&sidecars, false) },
            warnings: switches::ignored_variables(spec),
            sidecars,
        })
    }

    /// The entries of `containers`, which are all that an upgrade can change.
    pub fn containers(&self) -> impl Iterator<Item = &Sidecar> {
        self.sidecars.iter().filter(|sidecar| !sidecar.is_init)
    }

    pub fn has_native_sidecar(&self) -> bool {
        self.sidecars.iter().any(Sidecar::is_native)
    }

    /// The sorted names of the sidecars that keep running.
    pub fn running_names(&self) -> Vec<String> {
        let running = self.sidecars.iter().filter(|sidecar| !sidecar.is_init || sidecar.is_native());
        running.map(|sidecar| sidecar.name.clone()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The five lists by their keys, with all defaults; `null` where empty.
    pub fn lists(&self) -> [(&'static str, Value); 5] {
        let stored = |is_init: bool| {
            self.sidecars.iter().filter(|entry| entry.is_init == is_init).map(|entry| entry.stored.clone()).collect()
        };
        let lists: [(&str, Vec<Value>); 5] = [
            ("containers", stored(false)),
            ("initContainers", stored(true)),
            ("volumes", self.volumes.clone()),
            ("imagePullSecrets", self.pull_secrets.clone()),
            ("patchPodMetadata", self.patches.iter().map(Patch::stored).collect()),
        ];
        lists.map(|(key, list)| (key, if list.is_empty() { Value::Null } else { list.into() }))
    }

    /// The keys of the lists that differ from `old`'s, of those that no running pod can be given.
    pub fn changes_for_new_pods(&self, old: &Self) -> impl Iterator<Item = &'static str> {
        let [new_init, old_init] =
            [self, old].map(|content| content.sidecars.iter().filter(|entry| entry.is_init).map(|entry| &entry.stored));
        let changes = [
            ("initContainers", new_init.ne(old_init)),
            ("volumes", self.volumes != old.volumes),
            ("imagePullSecrets", self.pull_secrets != old.pull_secrets),
        ];
        changes.into_iter().filter_map(|(key, differs)| differs.then_some(key))
    }

    /// The first field that keeps a pod with `old` from getting this content by a change of images.
    pub fn obstacle(&self, old: &Self) -> Option<String> {
        let is_hashed = |sidecar: &&Sidecar| !sidecar.is_init || self.has_native_sidecar() || old.has_native_sidecar();
        let [new, old] = [self, old].map(|content| content.sidecars.iter().filter(is_hashed).collect::<Vec<_>>());
        let place = |sidecar: &Sidecar| format!("spec.{}[{}]", sidecar.list(), sidecar.name);
        let twin = |of: &Sidecar, among: &[&Sidecar]| {
            among.iter().position(|other| other.name == of.name && other.is_init == of.is_init)
        };
        if let Some(gone) = old.iter().find(|sidecar| twin(sidecar, &new).is_none()) {
            return Some(format!("{} was removed", place(gone)));
        }
        new.iter().enumerate().find_map(|(position, sidecar)| match twin(sidecar, &old) {
            None => Some(format!("{} was added", place(sidecar))),
            Some(earlier) if earlier != position => Some(format!("{} was moved", place(sidecar))),
            Some(earlier) => fixed_change(old[earlier], sidecar).map(|key| format!("{}.{key} changed", place(sidecar))),
        })
    }
}

/// Both hashes of a SidecarSet, or of a revision of one.
pub fn hashes_in(object: &Value) -> Option<[String; 2]> {
    let spec = if object["kind"] == SIDECAR_SET.kind { object.get("spec") } else { object.pointer("/data/spec") };
    let Hashes { full, without_image } = Content::read(&Field::root(&Name::default(), spec?)).ok()?.hashes;
    Some([full, without_image])
}

/// A field that differs, and that no running container can change.
fn fixed_change<'s>(old: &'s Sidecar, new: &'s Sidecar) -> Option<&'s str> {
    let keys = [old, new].into_iter().filter_map(|sidecar| sidecar.stored.as_object()).flat_map(|map| map.keys());
    keys.map(String::as_str).filter(|key| old.stored[key] != new.stored[key]).find(|key| match *key {
        "image" => new.is_init,
        "imagePullPolicy" => !(old.pulls_by_default() && new.pulls_by_default()),
        _ => true,
    })
}

fn volume(entry: &Field<'_>) -> Result<Value> {
    entry.get("name").required_text()?;
    let mut volume = entry.value().cloned().unwrap_or_default();
    default_volume(&mut volume);
    canonical(Shape::Volume, &volume).map_err(|malformed| entry.malformed(malformed))
}

fn hash(sidecars: &[Sidecar], with_images: bool) -> String {
    const DIGITS: &[u8; 16] = b"456789bcdfvwxz24";
    let encode = |sidecar: &Sidecar| {
        if with_images {
            return go_json_declared(Shape::SidecarContainer, &sidecar.stored);
        }
        let mut stored = sidecar.stored.clone();
        remove_at(&mut stored, &["image"]);
        go_json_declared(Shape::SidecarContainer, &stored)
    };
    let list = |is_init: bool| {
        let entries: Vec<String> = sidecars.iter().filter(|sidecar| sidecar.is_init == is_init).map(encode).collect();
        if entries.is_empty() { "null".to_owned() } else { format!("[{}]", entries.join(",")) }
    };
    let json = if sidecars.iter().any(Sidecar::is_native) {
        format!(r#"{{"containers":{},"initContainers":{}}}"#, list(false), list(true))
    } else {
        format!(r#"{{"containers":{}}}"#, list(false))
    };
    let nibbles = Sha256::digest(json).into_iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    nibbles.map(|nibble| char::from(DIGITS[usize::from(nibble)])).collect()
}
