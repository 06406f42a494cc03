//! The volumes that a sidecar mounts, and what happens where the pod has one of the same name.

use std::{cell::OnceCell, collections::BTreeMap};

use podplan_planner::{Code, Reason, names::with_digest};
use serde_json::Value;

use super::{
    assemble::{Outcome, Part, append_to_spec},
    render::{DEVICES, MOUNTS},
};
use crate::{
    kinds::sidecar_set::{entries, name_of, sidecar::Sidecar},
    plan::set_at,
    podspec::{Shape, canonical, default_volume},
};

/// The names that a sidecar's volumes have in the pod, where those differ from the names in its set.
pub type Renames<'p> = BTreeMap<&'p str, String>;

pub struct Volumes<'p> {
    /// The pod's volumes before injection.
    own: BTreeMap<&'p str, Own<'p>>,
    /// Those that sets have added under their own names.
    added: BTreeMap<&'p str, Added<'p>>,
    /// Those that sets have added under another name, by that name.
    renamed: BTreeMap<String, &'p Value>,
    /// The volumes of the set whose turn it is.
    declared: BTreeMap<&'p str, &'p Value>,
    /// The names that its sidecars have referred to so far, each with its new name if it has one.
    decided: BTreeMap<&'p str, Option<String>>,
    /// What became of each volume whose name the pod uses too, by set and name.
    pub findings: BTreeMap<(&'p str, &'p str), Reason>,
}

struct Own<'p> {
    volume: &'p Value,
    may_hold_secrets: bool,
    /// With its defaults, which a set's volumes have already. `None`: it is malformed.
    canonical: OnceCell<Option<Value>>,
}

struct Added<'p> {
    set: &'p str,
    volume: &'p Value,
    may_hold_secrets: bool,
}

/// Of several with one name, the first.
fn by_name(volumes: &[Value]) -> impl Iterator<Item = (&str, &Value)> {
    volumes.iter().rev().map(|volume| (name_of(volume), volume))
}

impl<'p> Volumes<'p> {
    pub fn of(pod: &'p Value) -> Self {
        Self {
            own: by_name(entries(&pod["spec"]["volumes"])).map(|(name, volume)| (name, Own::new(volume))).collect(),
            added: BTreeMap::new(),
            renamed: BTreeMap::new(),
            declared: BTreeMap::new(),
            decided: BTreeMap::new(),
            findings: BTreeMap::new(),
        }
    }

    /// Comes before the part's sidecars are added.
    pub fn turn_to(&mut self, part: &Part<'p>) {
        self.declared = by_name(&part.content.volumes).collect();
        self.decided.clear();
    }

    /// Adds the volumes that the sidecar itself refers to.
    pub fn add(&mut self, part: &Part<'p>, sidecar: &'p Sidecar, pod: &mut Value) -> Outcome<Renames<'p>> {
        let mut renames = Renames::new();
        for (list, _) in [MOUNTS, DEVICES] {
            for name in entries(&sidecar.stored[list]).iter().map(name_of) {
                if !self.decided.contains_key(name) {
                    self.check_provided(name).map_err(|why| {
                        part.cannot_apply(sidecar, &format!("{list} names the volume {name:?}, {why}"))
                    })?;
                    let new_name = self.provide(part.set, name, pod)?;
                    self.decided.insert(name, new_name);
                }
                renames.extend(self.decided.get(name).cloned().flatten().map(|new_name| (name, new_name)));
            }
        }
        Ok(renames)
    }

    fn check_provided(&self, name: &str) -> Result<(), String> {
        match self.added.get(name) {
            _ if self.declared.contains_key(name) || self.own.contains_key(name) => Ok(()),
            Some(Added { may_hold_secrets: false, .. }) => Ok(()),
            Some(Added { set, .. }) => Err(format!(
                "which belongs to SidecarSet {set} and may hold secrets; to share it, declare it identically in both sets"
            )),
            None => Err("which neither the set nor the pod has".to_owned()),
        }
    }

    /// Returns the volume's new name, if it needs one.
    fn provide(&mut self, set: &'p str, name: &'p str, pod: &mut Value) -> Outcome<Option<String>> {
        let Some(&declared) = self.declared.get(name) else { return Ok(None) };
        match self.own.get(name) {
            Some(own) if own.must_stay_apart_from(declared) => return self.add_renamed(set, declared, pod).map(Some),
            Some(_) => self.note_shared(set, name),
            None => self.add_declared(set, declared, pod)?,
        }
        Ok(None)
    }

    fn note_shared(&mut self, set: &'p str, name: &'p str) {
        let message = format!("the pod has a volume {name:?} too, so the sidecars share that and not the set's own");
        self.findings.insert((set, name), Reason::new(Code::VolumeShared, message));
    }

    fn add_declared(&mut self, set: &'p str, volume: &'p Value, pod: &mut Value) -> Outcome {
        let name = name_of(volume);
        match self.added.get(name) {
            Some(theirs) if volume == theirs.volume => {}
            Some(Added { set: other, .. }) => {
                let message = format!("SidecarSets {other} and {set} define the volume {name:?} differently");
                return Err(Reason::new(Code::NameClash, message));
            }
            None if self.renamed.contains_key(name) => return Err(name_is_taken(set, name)),
            None => {
                append_to_spec(pod, "volumes", volume);
                self.added.insert(name, Added { set, volume, may_hold_secrets: may_hold_secrets(volume) });
            }
        }
        Ok(())
    }

    /// The new name follows from the volume's definition, so sets that define it alike still share it.
    fn add_renamed(&mut self, set: &'p str, volume: &'p Value, pod: &mut Value) -> Outcome<String> {
        let (name, mut renamed) = (name_of(volume), volume.clone());
        let new_name = with_digest(name, &volume.to_string());
        set_at(&mut renamed, &["name"], new_name.as_str());
        let is_same = (self.own.get(new_name.as_str()).map(|own| own.is_same(&renamed)))
            .or_else(|| self.added.get(new_name.as_str()).map(|added| *added.volume == renamed))
            .or_else(|| self.renamed.get(&new_name).map(|&earlier| earlier == volume));
        match is_same {
            Some(true) => {}
            Some(false) => return Err(name_is_taken(set, &new_name)),
            None => {
                append_to_spec(pod, "volumes", &renamed);
                self.renamed.insert(new_name.clone(), volume);
            }
        }
        let message = format!(
            "the pod has another volume {name:?}, and one of the two may hold secrets, so the set's is added as \
             {new_name:?}"
        );
        self.findings.insert((set, name), Reason::new(Code::VolumeRenamed, message));
        Ok(new_name)
    }
}

/// Points a container's references to volumes at their names in the pod.
pub fn rename(container: &mut Value, renames: &Renames<'_>) {
    for (list, pointer) in [(MOUNTS.0, "/name"), (DEVICES.0, "/name"), ("env", "/valueFrom/fileKeyRef/volumeName")] {
        let entries = container.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        for name in entries.filter_map(|entry| entry.pointer_mut(pointer)) {
            if let Some(new_name) = name.as_str().and_then(|name| renames.get(name)) {
                *name = new_name.as_str().into();
            }
        }
    }
}

fn name_is_taken(set: &str, name: &str) -> Reason {
    Reason::new(Code::NameClash, format!("the pod already has another volume {name:?}, which SidecarSet {set} needs"))
}

impl<'p> Own<'p> {
    fn new(volume: &'p Value) -> Self {
        Self { volume, may_hold_secrets: may_hold_secrets(volume), canonical: OnceCell::new() }
    }

    /// Sharing by name is meant for logs and data. It must neither hand a sidecar the application's credentials, nor
    /// let a pod replace the sidecar's.
    fn must_stay_apart_from(&self, declared: &Value) -> bool {
        (self.may_hold_secrets || may_hold_secrets(declared)) && !self.is_same(declared)
    }

    fn is_same(&self, declared: &Value) -> bool {
        let with_defaults = || {
            let mut own = self.volume.clone();
            default_volume(&mut own);
            canonical(Shape::Volume, &own).ok()
        };
        self.canonical.get_or_init(with_defaults).as_ref() == Some(declared)
    }
}

/// An inline driver's content cannot be known, and delivering secrets is what most such drivers are for.
fn may_hold_secrets(volume: &Value) -> bool {
    let has_any = |holder: &Value, keys: [&str; 3]| keys.iter().any(|key| !holder[key].is_null());
    let is_secret = |source| has_any(source, ["secret", "serviceAccountToken", "podCertificate"]);
    has_any(volume, ["secret", "csi", "flexVolume"]) || entries(&volume["projected"]["sources"]).iter().any(is_secret)
}
