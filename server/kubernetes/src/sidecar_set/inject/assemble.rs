//! The pod with the sidecars, volumes, secrets and annotations of all its sets.

use std::collections::{BTreeMap, BTreeSet};

use podplan_planner::{Code, Reason};
use serde_json::Value;

use super::render::{DEVICES, Host, MOUNTS, all_containers, is_injected};
use crate::{
    input::Pod,
    plan::{MOST_COPIED_BYTES, Planning, map_at, set_at, weight},
    sidecar_set::{
        append,
        content::Content,
        entries, find_named,
        marks::{self, IDLE_VERSION, Marker, Stamp},
        name_of,
        patches::{self, Policy},
        reservations,
        sidecar::Sidecar,
    },
};

/// What one set gives the pod.
pub struct Part<'p> {
    pub set: &'p str,
    pub content: &'p Content,
    pub revision: &'p str,
    pub token: Option<&'p str>,
}

/// The error is the reason to refuse the pod.
type Outcome<T = ()> = Result<T, Reason>;

pub fn assemble(pod: &Pod<'_>, original: &Value, parts: &[Part<'_>], plan: &Planning<'_>) -> Outcome<Value> {
    if let Some(key) = marks::damaged(pod) {
        return Err(Reason::new(Code::SourceInvalid, format!("the pod's annotation {key} must be a JSON map")));
    }
    check_names(pod, original, parts)?;
    check_annotations(parts)?;
    let (host, mut injected) = (Host::new(pod, original), original.clone());
    let (mut marker, time) = (Marker::of(pod), plan.stamp());
    let (mut rendered, mut volumes, mut copied) = (Vec::new(), BTreeMap::new(), 0);
    for part in parts {
        for sidecar in &part.content.sidecars {
            let containers = host.render(sidecar).map_err(|problem| part.cannot_apply(sidecar, &problem))?;
            copied += containers.iter().map(weight).sum::<usize>();
            if copied > MOST_COPIED_BYTES || plan.allowance.go_on().is_err() {
                return Err(part.cannot_apply(sidecar, "name is one sidecar too many: the pod is too large to store"));
            }
            add_volumes(part, sidecar, &mut volumes, &mut injected)?;
            rendered.push((sidecar, containers));
        }
        for secret in &part.content.pull_secrets {
            if find_named(&injected["spec"]["imagePullSecrets"], name_of(secret)).is_none() {
                append_to_spec(&mut injected, "imagePullSecrets", secret);
            }
        }
        annotate(part, &time, &mut marker)?;
    }
    if plan.options.sort_sidecars_by_name {
        rendered.sort_by_key(|(sidecar, _)| sidecar.name.as_str());
    }
    place(rendered, &mut injected);
    let sets: BTreeSet<&str> = marks::injected_sets(pod).chain(parts.iter().map(|part| part.set)).collect();
    marker.set(marks::INJECTED_LIST, Vec::from_iter(sets).join(","));
    let annotations = marker.finish().into_iter().map(|(key, value)| (key, value.into()));
    map_at(&mut injected, &["metadata", "annotations"]).extend(annotations);
    Ok(injected)
}

impl Part<'_> {
    fn cannot_apply(&self, sidecar: &Sidecar, problem: &str) -> Reason {
        let message = format!("SidecarSet {}: spec.{}[{}].{problem}", self.set, sidecar.list(), sidecar.name);
        Reason::new(Code::SourceInvalid, message)
    }
}

fn append_to_spec(pod: &mut Value, list: &str, entry: &Value) {
    append(map_at(pod, &[]).entry("spec").or_insert(Value::Null), list, entry.clone());
}

/// A sidecar may replace only a leftover of an earlier injection that no other set claims.
fn check_names(pod: &Pod<'_>, original: &Value, parts: &[Part<'_>]) -> Outcome {
    let mut owners: BTreeMap<String, &str> = BTreeMap::new();
    for set in marks::injected_sets(pod).filter(|set| parts.iter().all(|part| part.set != *set)) {
        let names = marks::hash_entry(pod, marks::HASH, set).and_then(|entry| entry.sidecar_list).unwrap_or_default();
        let present = names.into_iter().filter(|name| all_containers(original).any(|found| name_of(found) == name));
        owners.extend(present.map(|name| (name, set)));
    }
    for Part { set, content, .. } in parts {
        for sidecar in &content.sidecars {
            for name in sidecar.container_names() {
                let is_replaceable = find_named(&original["spec"][sidecar.list()], name).is_some_and(is_injected);
                let other = match owners.insert(name.clone(), set) {
                    Some(other) => format!("the sidecar {name:?} of SidecarSet {other}"),
                    None if !is_replaceable && all_containers(original).any(|own| name_of(own) == name) => {
                        format!("the pod's own container {name:?}")
                    }
                    None => continue,
                };
                let message = format!("the sidecar {name:?} of SidecarSet {set} would overwrite {other}; rename one");
                return Err(Reason::new(Code::NameClash, message));
            }
        }
    }
    Ok(())
}

/// Two sets that overwrite each other's annotation would go on doing so at every upgrade.
fn check_annotations(parts: &[Part<'_>]) -> Outcome {
    let mut writers = BTreeMap::new();
    for part in parts {
        for patch in part.content.patches.iter().filter(|patch| patch.policy != Policy::Retain) {
            for (key, value) in &patch.annotations {
                if let Some((other, policy, other_value)) = writers.insert(key, (part.set, patch.policy, value))
                    && [policy, patch.policy].contains(&Policy::Overwrite)
                    && value != other_value
                {
                    let message =
                        format!("SidecarSets {other} and {} set the annotation {key:?} differently", part.set);
                    return Err(Reason::new(Code::NameClash, message));
                }
            }
        }
    }
    Ok(())
}

/// Adds the volumes that the sidecar itself refers to. `added` has those that sets have added so far.
fn add_volumes<'p>(
    part: &Part<'p>,
    sidecar: &'p Sidecar,
    added: &mut BTreeMap<&'p str, (&'p str, &'p Value)>,
    pod: &mut Value,
) -> Outcome {
    for (list, _) in [MOUNTS, DEVICES] {
        for name in entries(&sidecar.stored[list]).iter().map(name_of) {
            let declared = part.content.volumes.iter().find(|volume| name_of(volume) == name);
            match (declared, added.get(name)) {
                (Some(volume), Some((other, theirs))) if volume != *theirs => {
                    let message =
                        format!("SidecarSets {other} and {} define the volume {name:?} differently", part.set);
                    return Err(Reason::new(Code::NameClash, message));
                }
                _ if find_named(&pod["spec"]["volumes"], name).is_some() => {}
                (Some(volume), _) => {
                    append_to_spec(pod, "volumes", volume);
                    added.insert(name, (part.set, volume));
                }
                (None, _) => {
                    let problem = format!("{list} names the volume {name:?}, which neither the set nor the pod has");
                    return Err(part.cannot_apply(sidecar, &problem));
                }
            }
        }
    }
    Ok(())
}

fn annotate(part: &Part<'_>, time: &str, pod: &mut Marker<'_>) -> Outcome {
    let Part { set, content, revision, token } = *part;
    let changes = patches::changes(&content.patches, |key| pod.get(key))
        .map_err(|problem| Reason::new(Code::SourceInvalid, format!("SidecarSet {set}: {problem}")))?;
    for (key, value) in changes {
        pod.set(key, value);
    }
    let stamp = Stamp { set, content, revision, time };
    stamp.write_hash(pod);
    stamp.write_hash_without_image(pod);
    for sidecar in &content.sidecars {
        let Some([working, idle]) = sidecar.hot.as_ref().map(|pair| &pair.halves) else { continue };
        pod.set_entry(marks::WORKING_HALVES, &sidecar.name, working);
        for (half, own, peer) in [(working, "1", IDLE_VERSION), (idle, IDLE_VERSION, "1")] {
            pod.set(&marks::version_key(half), own);
            pod.set(&marks::peer_version_key(half), peer);
        }
    }
    if let Some(token) = token {
        reservations::mark(pod, token);
    }
    Ok(())
}

fn place(rendered: Vec<(&Sidecar, Vec<Value>)>, pod: &mut Value) {
    let (init, regular): (Vec<_>, Vec<_>) = rendered.into_iter().partition(|(sidecar, _)| sidecar.is_init);
    for (list, sidecars) in [("initContainers", init), ("containers", regular)] {
        if sidecars.is_empty() {
            continue;
        }
        let own = pod.get_mut("spec").and_then(|spec| spec.get_mut(list)?.as_array_mut());
        let (mut first, mut rest) = (Vec::new(), own.map(std::mem::take).unwrap_or_default());
        for (sidecar, containers) in sidecars {
            for container in containers {
                match rest.iter_mut().find(|leftover| name_of(leftover) == name_of(&container)) {
                    Some(leftover) => *leftover = container,
                    None if sidecar.goes_first => first.push(container),
                    None => rest.push(container),
                }
            }
        }
        first.append(&mut rest);
        set_at(pod, &["spec", list], first);
    }
}
