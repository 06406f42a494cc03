//! Pod-level resources, `spec.resources`, after admission has added to the containers' own.
//!
//! The API server refuses a pod whose containers request more than the pod does. It derives a missing pod-level request
//! from the containers before it calls any webhook, so a webhook that adds requests must raise that one too.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Quantity;
use crate::plan::set_at;

const LISTS: [&str; 2] = ["initContainers", "containers"];
const SHARED: [&str; 2] = ["cpu", "memory"];
/// Their request must equal their limit, and containers cannot share them.
const HUGE_PAGES: &str = "hugepages-";

/// Raises the pod's requests to what its containers request together. Fails with the name of a resource whose
/// pod-level limit leaves no room for that.
pub fn cover_requests(pod: &mut Value) -> Result<(), String> {
    for (resource, needed) in total_requests(pod) {
        let short = |bound| amount(&pod["spec"], bound, &resource).filter(|given| given.nanos() < needed);
        let (limit, request) = (short("limits"), short("requests"));
        if limit.is_some() && !resource.starts_with(HUGE_PAGES) {
            return Err(resource);
        }
        for (bound, given) in [("limits", limit), ("requests", request)] {
            if let Some(given) = given {
                let raised = Quantity::from_nanos(needed, given.format());
                set_at(pod, &["spec", "resources", bound, &resource], raised.to_string());
            }
        }
    }
    Ok(())
}

/// A container whose limit is above the pod's, by name, with the resource. The API server refuses such a pod.
pub fn limit_above_pods(pod: &Value) -> Option<(&Value, &'static str)> {
    SHARED.into_iter().find_map(|resource| {
        let limit = amount(&pod["spec"], "limits", resource)?;
        let is_above = |container: &&Value| amount(container, "limits", resource).is_some_and(|own| own > limit);
        Some((&pod["spec"]["containers"].as_array()?.iter().find(is_above)?["name"], resource))
    })
}

/// Lowers the limits and requests of the `is_added` containers to what the pod's limits leave, since those bound the
/// containers in any case. Returns the resources of which something was lowered.
pub fn fit_under_limits(pod: &mut Value, is_added: impl Fn(&Value) -> bool) -> Vec<String> {
    let mut lowered = pod_level_resources(pod);
    lowered.retain(|resource| {
        let limit = amount(&pod["spec"], "limits", resource).filter(|_| !resource.starts_with(HUGE_PAGES));
        let Some(limit) = limit else { return false };
        let has_lower_limits = lower_limits(pod, resource, limit, &is_added);
        lower_requests(pod, resource, limit, &is_added) || has_lower_limits
    });
    lowered
}

fn lower_limits(pod: &mut Value, resource: &str, limit: Quantity, is_added: impl Fn(&Value) -> bool) -> bool {
    let mut is_lowered = false;
    // Kubernetes compares only the limits of regular containers with the pod's.
    for container in list_mut(pod, "containers").filter(|container| is_added(container)) {
        for bound in ["limits", "requests"] {
            if amount(container, bound, resource).is_some_and(|own| own > limit) {
                set_at(container, &["resources", bound, resource], limit.to_string());
                is_lowered = true;
            }
        }
    }
    is_lowered
}

fn lower_requests(pod: &mut Value, resource: &str, limit: Quantity, is_added: impl Fn(&Value) -> bool) -> bool {
    if total_request(containers(pod), resource) <= limit.nanos() {
        return false;
    }
    let own = total_request(containers(pod).filter(|(_, container)| !is_added(container)), resource);
    let mut room = limit.nanos().saturating_sub(own).max(0);
    for list in LISTS {
        for container in list_mut(pod, list).filter(|container| is_added(container)) {
            let wanted = request(container, resource);
            if wanted > room {
                let granted = Quantity::from_nanos(room, limit.format());
                set_at(container, &["resources", "requests", resource], granted.to_string());
            }
            if keeps_running(list, container) {
                room -= wanted.min(room);
            }
        }
    }
    true
}

fn resources_of(holder: &Value) -> BTreeSet<&str> {
    let maps = ["limits", "requests"].into_iter().filter_map(|bound| holder["resources"][bound].as_object());
    maps.flat_map(|map| map.keys().map(String::as_str)).collect()
}

fn pod_level_resources(pod: &Value) -> Vec<String> {
    // The API server refuses any other, so there is no need to add them up.
    let is_allowed = |name: &&str| SHARED.contains(name) || name.starts_with(HUGE_PAGES);
    resources_of(&pod["spec"]).into_iter().filter(is_allowed).map(str::to_owned).collect()
}

/// The [`total_request`] of each pod-level resource. A container is visited only for the resources that it names.
fn total_requests(pod: &Value) -> Vec<(String, i128)> {
    let mut users: BTreeMap<String, Vec<_>> =
        pod_level_resources(pod).into_iter().map(|resource| (resource, Vec::new())).collect();
    if users.is_empty() {
        return Vec::new();
    }
    for (list, container) in containers(pod) {
        for resource in resources_of(container) {
            users.get_mut(resource).into_iter().for_each(|users| users.push((list, container)));
        }
    }
    let total = |(resource, users): (String, Vec<_>)| {
        let total = total_request(users.into_iter(), &resource);
        (resource, total)
    };
    users.into_iter().map(total).collect()
}

/// The most that is requested at any one time. An init container runs beside the native sidecars before it.
fn total_request<'v>(containers: impl Iterator<Item = (&'static str, &'v Value)>, resource: &str) -> i128 {
    let (mut running, mut peak) = (0_i128, 0);
    for (list, container) in containers {
        let together = running.saturating_add(request(container, resource));
        peak = peak.max(together);
        if keeps_running(list, container) {
            running = together;
        }
    }
    peak
}

/// In billionths. A missing request defaults to the limit.
fn request(container: &Value, resource: &str) -> i128 {
    let given = amount(container, "requests", resource).or_else(|| amount(container, "limits", resource));
    given.map_or(0, |given| given.round_up_to_milli().nanos().max(0))
}

fn amount(holder: &Value, bound: &str, resource: &str) -> Option<Quantity> {
    Quantity::from_json(&holder["resources"][bound][resource]).ok()
}

fn keeps_running(list: &str, container: &Value) -> bool {
    list == "containers" || container["restartPolicy"] == "Always"
}

pub fn all_containers(pod: &Value) -> impl Iterator<Item = &Value> {
    containers(pod).map(|(_, container)| container)
}

/// In the order in which they start, each with the name of its list.
fn containers(pod: &Value) -> impl Iterator<Item = (&'static str, &Value)> {
    LISTS.into_iter().flat_map(|list| pod["spec"][list].as_array().into_iter().flatten().map(move |item| (list, item)))
}

fn list_mut<'v>(pod: &'v mut Value, list: &str) -> impl Iterator<Item = &'v mut Value> + use<'v> {
    pod.get_mut("spec").and_then(|spec| spec.get_mut(list)?.as_array_mut()).into_iter().flatten()
}
