//! Finding the subset of a pod that admission did not place, by the node that it runs on.

use std::{cell::LazyCell, cmp::Reverse};

use podplan_planner::{Reason, spread::Occupancy};
use serde_json::json;

use super::ownership::Ownership;
use crate::{
    Result,
    input::{Object, Pod},
    plan::Draft,
    podspec::strategic_merge,
    workload::{
        layout::{
            membership,
            spec::{Spread, Subset},
        },
        nodes,
    },
};

const SKIP_METADATA: &str = "workloadspread.kruise.io/ignore-patch-existing-pods-metadata";

/// The subset that fits the pod's node best, and the earliest of several. Room only breaks ties.
pub fn choose(
    spread: &Spread<'_>,
    pod: &Pod<'_>,
    node: &Object<'_>,
    limits: &[Option<u32>],
    occupancy: &Occupancy<'_>,
) -> Option<usize> {
    let allows_node = |subset: &Subset<'_>| subset.required.as_ref().is_none_or(|term| term.matches(node));
    let candidates = spread.subsets.iter().enumerate().filter(|(_, subset)| allows_node(subset));
    // A whole node is mostly status, and a cluster's would be kept for the rest of the call.
    let node_spec = LazyCell::new(|| node.spec_alone().unwrap_or_default());
    let best = candidates.max_by_key(|&(position, subset)| {
        let preferred = subset.preferred.iter().filter(|(_, term)| term.matches(node));
        let weight: u64 = preferred.map(|&(weight, _)| u64::from(weight)).sum();
        let has_room = limits[position].is_none_or(|limit| occupancy.pods_in(Some(position)) < limit);
        let taints = nodes::tolerated_taints(&node_spec, &subset.tolerations);
        (taints, weight, has_labels_of(subset, pod), has_room, Reverse(position))
    });
    best.map(|(position, _)| position)
}

fn has_labels_of(subset: &Subset<'_>, pod: &Pod<'_>) -> bool {
    let labels = subset.patch.value().and_then(|patch| patch["metadata"]["labels"].as_object());
    labels.is_some_and(|labels| {
        !labels.is_empty() && labels.iter().all(|(key, value)| pod.meta.labels.get(key) == value.as_str())
    })
}

/// Gives the pod its membership, and the metadata of the subset's patch. Its spec stays, so nothing restarts.
/// Returns the warning for a part of the patch that was left out.
pub fn adopt(spread: &Spread<'_>, ownership: &Ownership<'_>, subset: usize, pod: &mut Draft) -> Result<Option<Reason>> {
    let patch = &spread.subsets[subset].patch;
    let is_skipped = spread.object.meta.annotations.get(SKIP_METADATA).is_some_and(|v| v.eq_ignore_ascii_case("true"));
    let mut warning = None;
    if let Some(metadata) = patch.get("metadata").value().filter(|_| !is_skipped) {
        let mut patched =
            strategic_merge(&pod.body, &json!({"metadata": metadata})).map_err(|fault| patch.malformed(fault))?;
        warning = ownership.restore(&spread.subsets[subset], &pod.body, &mut patched);
        pod.body = patched;
    }
    pod.set_annotation(membership::ANNOTATION, &membership::write(spread, subset, None));
    Ok(warning)
}
