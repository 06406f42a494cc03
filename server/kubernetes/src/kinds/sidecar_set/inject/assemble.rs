//! The pod with the sidecars, volumes, secrets and annotations of all its sets.

use std::collections::{BTreeMap, BTreeSet};

use podplan_planner::{Code, Reason};
use serde_json::Value;

use super::{
    render::{Host, is_injected},
    volumes::Volumes,
};
use crate::{
    input::Pod,
    kinds::sidecar_set::{
        append,
        content::Content,
        find_named,
        marks::{self, IDLE_VERSION, Marker, Stamp},
        name_of,
        patches::{self, Policy},
        reservations,
        sidecar::Sidecar,
    },
    plan::{MOST_COPIED_BYTES, Planning, map_at, set_at, weight},
    podspec::{all_containers, cover_requests, fit_under_limits},
};

/// What one set gives the pod.
pub struct Part<'p> {
    pub set: &'p str,
    pub content: &'p Content,
    pub revision: &'p str,
    pub token: Option<&'p str>,
}

/// The error is the reason to refuse the pod.
pub type Outcome<T = ()> = Result<T, Reason>;

pub struct Assembled {
    pub pod: Value,
    /// What there is to say besides the revision, each with the name of its set.
    pub findings: Vec<(String, Reason)>,
    pub warnings: Vec<Reason>,
}

pub fn assemble(pod: &Pod<'_>, original: &Value, parts: &[Part<'_>], plan: &Planning<'_>) -> Outcome<Assembled> {
    if let Some(key) = marks::damaged(pod) {
        return Err(Reason::new(Code::SourceInvalid, format!("the pod's annotation {key} must be a JSON map")));
    }
    check_names(pod, original, parts)?;
    check_annotations(parts)?;
    let (host, mut injected) = (Host::new(pod, original), original.clone());
    let (mut marker, time) = (Marker::of(pod), plan.stamp());
    let (mut rendered, mut volumes, mut copied) = (Vec::new(), Volumes::of(original), 0);
    let mut warnings = Vec::new();
    for part in parts {
        volumes.turn_to(part);
        for sidecar in &part.content.sidecars {
            let renames = volumes.add(part, sidecar, &mut injected)?;
            let (containers, withheld) =
                host.render(sidecar, &renames).map_err(|problem| part.cannot_apply(sidecar, &problem))?;
            warnings.extend(withheld.map(|variable| part.withholds(sidecar, variable)));
            copied += containers.iter().map(weight).sum::<usize>();
            if copied > MOST_COPIED_BYTES || plan.allowance.go_on().is_err() {
                return Err(part.cannot_apply(sidecar, "name is one sidecar too many: the pod is too large to store"));
            }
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
    warnings.extend(fit_resources(parts, &mut injected)?);
    let sets: BTreeSet<&str> = marks::injected_sets(pod).chain(parts.iter().map(|part| part.set)).collect();
    marker.set(marks::INJECTED_LIST, Vec::from_iter(sets).join(","));
    let annotations = marker.finish().into_iter().map(|(key, value)| (key, value.into()));
    map_at(&mut injected, &["metadata", "annotations"]).extend(annotations);
    let findings = volumes.findings.into_iter().map(|((set, _), reason)| (set.to_owned(), reason)).collect();
    Ok(Assembled { pod: injected, findings, warnings })
}

/// Keeps the pod valid where it has pod-level resources. Its limits are its owner's to set, so the sidecars give way.
fn fit_resources(parts: &[Part<'_>], pod: &mut Value) -> Outcome<Option<Reason>> {
    if pod["spec"]["resources"].is_null() {
        return Ok(None);
    }
    let sidecars = parts.iter().flat_map(|part| &part.content.sidecars);
    let added: BTreeSet<&str> = sidecars.flat_map(Sidecar::container_names).map(String::as_str).collect();
    let lowered = fit_under_limits(pod, |container| added.contains(name_of(container))).join(" and ");
    cover_requests(pod).map_err(|resource| {
        let message = format!("the pod's own containers request more {resource} than its spec.resources.limits allow");
        Reason::new(Code::SourceInvalid, message)
    })?;
    let message = format!("sidecars get less {lowered} than they ask for, to fit the pod's spec.resources.limits");
    Ok((!lowered.is_empty()).then(|| Reason::new(Code::FieldIgnored, message)))
}

impl Part<'_> {
    fn withholds(&self, sidecar: &Sidecar, variable: &str) -> Reason {
        let place = format!("SidecarSet {}: spec.{}[{}]", self.set, sidecar.list(), sidecar.name);
        let why = "it comes from a Secret, and is copied only if transferEnv names it";
        Reason::new(Code::FieldIgnored, format!("{place}: $({variable}) has no effect in a copied variable: {why}"))
    }

    pub fn cannot_apply(&self, sidecar: &Sidecar, problem: &str) -> Reason {
        let message = format!("SidecarSet {}: spec.{}[{}].{problem}", self.set, sidecar.list(), sidecar.name);
        Reason::new(Code::SourceInvalid, message)
    }
}

pub fn append_to_spec(pod: &mut Value, list: &str, entry: &Value) {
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
