//! What a subset writes into a new pod.

use std::collections::{BTreeMap, BTreeSet};

use podplan_planner::Reason;
use serde_json::Value;

use super::ownership::Ownership;
use crate::{
    Result,
    input::Object,
    plan::{items, remove_at},
    podspec::{Shape, canonical, cover_requests, limit_above_pods, order_variables, strategic_merge},
    workload::{
        layout::spec::{Spread, Subset},
        nodes::{add_missing, require_term},
    },
};

const TOLERATIONS: [&str; 2] = ["spec", "tolerations"];
const PREFERRED: [&str; 4] = ["spec", "affinity", "nodeAffinity", "preferredDuringSchedulingIgnoredDuringExecution"];
/// The pod with the subset's tolerations, terms and patch.
pub fn apply(subset: &Subset<'_>, pod: &Value) -> Result<Value> {
    let steered = steer(subset, pod);
    let Some(patch) = subset.patch.value() else { return Ok(steered) };
    let mut patched = strategic_merge(&steered, patch).map_err(|fault| subset.patch.malformed(fault))?;
    canonical(Shape::Pod, &patched).map_err(|fault| subset.patch.malformed(fault))?;
    check_images(subset, &steered, &patched)?;
    order_patched_variables(&steered, &mut patched);
    fit_resources(subset, pod, &mut patched)?;

    // A merge would replace the list, and the pod would lose the tolerations that it needs to stay on its node.
    if patch["spec"]["tolerations"].is_array() {
        let added = remove_at(&mut patched, &TOLERATIONS).unwrap_or_default();
        add_missing(&mut patched, &TOLERATIONS, items(&steered["spec"]["tolerations"]).iter().chain(items(&added)));
    }
    // The API server derived these from the old class, and refuses a pod in which they disagree with the new one.
    if patched["spec"]["priorityClassName"] != pod["spec"]["priorityClassName"] {
        for derived in ["priority", "preemptionPolicy"].into_iter().filter(|key| patch["spec"][key].is_null()) {
            remove_at(&mut patched, &["spec", derived]);
        }
    }
    Ok(patched)
}

/// Whether the pod has the subset's tolerations and terms, or what the subset's patch makes of them.
pub fn is_steered(subset: &Subset<'_>, pod: &Value) -> bool {
    let has_same_rules =
        |other: &Value| ["affinity", "tolerations"].iter().all(|key| other["spec"][key] == pod["spec"][key]);
    has_same_rules(&steer(subset, pod)) || apply(subset, pod).is_ok_and(|patched| has_same_rules(&patched))
}

/// The pod with the subset's tolerations and terms. Those that it has already are not repeated.
fn steer(subset: &Subset<'_>, pod: &Value) -> Value {
    let mut pod = pod.clone();
    add_missing(&mut pod, &TOLERATIONS, subset.tolerations.iter().copied());
    add_missing(&mut pod, &PREFERRED, subset.preferences.iter().copied());
    if let Some(required) = &subset.required {
        require_term(&mut pod, required);
    }
    pod
}

/// Fails if a subset's patch does not fit the workload's template, so that this shows before a pod is refused.
/// Returns the warnings for parts of patches that pods do not get.
pub fn check_patches(spread: &Spread<'_>, workload: &Object<'_>) -> Result<Vec<Reason>> {
    let template = &workload.value()?["spec"]["template"];
    if spread.target.is_custom() || !template.is_object() {
        return Ok(Vec::new());
    }
    spread.subsets.iter().try_for_each(|subset| super::charges::charge_mutation(spread, subset, template))?;
    let (ownership, mut warnings) = (Ownership::of(spread, Some(workload)), Vec::new());
    for subset in &spread.subsets {
        warnings.extend(ownership.restore(subset, template, &mut apply(subset, template)?));
    }
    Ok(warnings)
}

/// The API server would refuse a pod that passes its own limits, and not name the patch.
fn fit_resources(subset: &Subset<'_>, before: &Value, after: &mut Value) -> Result<()> {
    cover_requests(after).map_err(|resource| {
        subset.patch.invalid(format!("makes the containers request more {resource} than the pod's own limit allows"))
    })?;
    let Some((name, resource)) = limit_above_pods(after).filter(|_| limit_above_pods(before).is_none()) else {
        return Ok(());
    };
    Err(subset.patch.invalid(format!("leaves the container {name} with a {resource} limit above the pod's own")))
}

/// A merge puts the patch's variables first, ahead of those that they may refer to.
fn order_patched_variables(before: &Value, after: &mut Value) {
    for list in ["containers", "initContainers"] {
        let written: BTreeMap<_, _> =
            items(&before["spec"][list]).iter().map(|old| (old["name"].as_str(), old)).collect();
        let containers = after.get_mut("spec").and_then(|spec| spec.get_mut(list)?.as_array_mut());
        for container in containers.into_iter().flatten() {
            let written = written.get(&container["name"].as_str()).copied();
            order_variables(container, written.unwrap_or(&Value::Null));
        }
    }
}

/// A misspelt container name adds a container, which then has no image.
fn check_images(subset: &Subset<'_>, before: &Value, after: &Value) -> Result<()> {
    for list in ["containers", "initContainers"] {
        let known: BTreeSet<_> = items(&before["spec"][list]).iter().map(|old| old["name"].as_str()).collect();
        let is_new = |container: &&Value| !known.contains(&container["name"].as_str());
        if let Some(added) = items(&after["spec"][list]).iter().filter(is_new).find(|new| new["image"].is_null()) {
            let problem =
                format!("names the container {}, which the pod lacks; to add it, give an image", added["name"]);
            return Err(subset.patch.get("spec").get(list).invalid(problem));
        }
    }
    Ok(())
}
