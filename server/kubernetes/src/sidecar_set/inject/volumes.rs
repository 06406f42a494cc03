//! The volumes that a sidecar mounts, and what happens where the pod has one of the same name.

use std::collections::BTreeMap;

use podplan_planner::{Code, Reason, names::with_digest};
use serde_json::Value;

use super::{
    assemble::{Outcome, Part, append_to_spec},
    render::{DEVICES, MOUNTS},
};
use crate::{
    plan::set_at,
    podspec::{Shape, canonical, default_volume},
    sidecar_set::{entries, find_named, name_of, sidecar::Sidecar},
};

/// The names that a sidecar's volumes have in the pod, where those differ from the names in its set.
pub type Renames<'p> = BTreeMap<&'p str, String>;

pub struct Volumes<'p> {
    /// The pod's volumes before injection.
    own: &'p Value,
    /// Those that sets have added so far, each with its set.
    added: BTreeMap<&'p str, (&'p str, &'p Value)>,
    /// What became of each volume whose name the pod uses too, by set and name.
    pub findings: BTreeMap<(&'p str, &'p str), Reason>,
}

impl<'p> Volumes<'p> {
    pub fn of(pod: &'p Value) -> Self {
        Self { own: &pod["spec"]["volumes"], added: BTreeMap::new(), findings: BTreeMap::new() }
    }

    /// Adds the volumes that the sidecar itself refers to.
    pub fn add(&mut self, part: &Part<'p>, sidecar: &'p Sidecar, pod: &mut Value) -> Outcome<Renames<'p>> {
        let mut renames = Renames::new();
        for (list, _) in [MOUNTS, DEVICES] {
            for name in entries(&sidecar.stored[list]).iter().map(name_of) {
                let declared = part.content.volumes.iter().find(|volume| name_of(volume) == name);
                match (declared, find_named(self.own, name)) {
                    (Some(declared), Some(own)) if must_stay_apart(declared, own) => {
                        renames.insert(name, self.add_renamed(part.set, declared, pod)?);
                    }
                    (Some(_), Some(_)) => self.note_shared(part.set, name),
                    (Some(declared), None) => self.add_declared(part.set, declared, pod)?,
                    (None, Some(_)) => {}
                    (None, None) if self.added.get(name).is_some_and(|(_, volume)| !may_hold_secrets(volume)) => {}
                    (None, None) => {
                        let problem =
                            format!("{list} names the volume {name:?}, which neither the set nor the pod has");
                        return Err(part.cannot_apply(sidecar, &problem));
                    }
                }
            }
        }
        Ok(renames)
    }

    fn note_shared(&mut self, set: &'p str, name: &'p str) {
        let message = format!("the pod has a volume {name:?} too, so the sidecars share that and not the set's own");
        self.findings.insert((set, name), Reason::new(Code::VolumeShared, message));
    }

    fn add_declared(&mut self, set: &'p str, volume: &'p Value, pod: &mut Value) -> Outcome {
        let name = name_of(volume);
        match self.added.get(name) {
            Some((_, theirs)) if volume == *theirs => {}
            Some((other, _)) => {
                let message = format!("SidecarSets {other} and {set} define the volume {name:?} differently");
                return Err(Reason::new(Code::NameClash, message));
            }
            None if find_named(&pod["spec"]["volumes"], name).is_some() => return Err(name_is_taken(set, name)),
            None => {
                append_to_spec(pod, "volumes", volume);
                self.added.insert(name, (set, volume));
            }
        }
        Ok(())
    }

    /// The new name follows from the volume's definition, so sets that define it alike still share it.
    fn add_renamed(&mut self, set: &'p str, volume: &'p Value, pod: &mut Value) -> Outcome<String> {
        let (name, mut renamed) = (name_of(volume), volume.clone());
        let new_name = with_digest(name, &volume.to_string());
        set_at(&mut renamed, &["name"], new_name.as_str());
        match find_named(&pod["spec"]["volumes"], &new_name) {
            Some(present) if is_same(&renamed, present) => {}
            Some(_) => return Err(name_is_taken(set, &new_name)),
            None => append_to_spec(pod, "volumes", &renamed),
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

/// Sharing by name is meant for logs and data. It must neither hand a sidecar the application's credentials, nor let
/// a pod replace the sidecar's.
fn must_stay_apart(declared: &Value, own: &Value) -> bool {
    (may_hold_secrets(declared) || may_hold_secrets(own)) && !is_same(declared, own)
}

/// An inline driver's content cannot be known, and delivering secrets is what most such drivers are for.
fn may_hold_secrets(volume: &Value) -> bool {
    let has_any = |holder: &Value, keys: [&str; 3]| keys.iter().any(|key| !holder[key].is_null());
    let is_secret = |source| has_any(source, ["secret", "serviceAccountToken", "podCertificate"]);
    has_any(volume, ["secret", "csi", "flexVolume"]) || entries(&volume["projected"]["sources"]).iter().any(is_secret)
}

/// A set's volumes have their defaults already, and a pod's may not.
fn is_same(declared: &Value, own: &Value) -> bool {
    let mut own = own.clone();
    default_volume(&mut own);
    canonical(Shape::Volume, &own).is_ok_and(|own| own == *declared)
}
