//! Labels, annotations and conditions that more than one kind reads.

use crate::input::Pod;

pub const REVISION_LABEL: &str = "controller-revision-hash";
pub const TEMPLATE_HASH_LABEL: &str = "pod-template-hash";
pub const DELETE_LABEL: &str = "apps.kruise.io/specified-delete";
pub const LIFECYCLE_LABEL: &str = "lifecycle.apps.kruise.io/state";
/// On a workload that a Rollout holds.
pub const IN_RELEASE: &str = "rollouts.kruise.io/in-progressing";
pub const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

/// The hash that ends a revision's name. Long and short labels both name a revision by it.
pub fn short_hash(revision: &str) -> &str {
    revision.bytes().rposition(|byte| byte == b'-').map_or(revision, |dash| &revision[dash + 1..])
}

/// Whether the pod's own labels say that its workload is about to delete it.
pub fn is_leaving(pod: &Pod<'_>) -> bool {
    pod.meta.labels.get(DELETE_LABEL).is_some() || pod.meta.labels.get(LIFECYCLE_LABEL) == Some("PreparingDelete")
}

/// As Kubernetes reads it: anything but a plainly written 32-bit integer is 0.
pub fn deletion_cost(pod: &Pod<'_>) -> i32 {
    let text = pod.meta.annotations.get(DELETION_COST).filter(|text| !text.starts_with(['+', '0']));
    text.and_then(|text| text.parse().ok()).unwrap_or(0)
}
