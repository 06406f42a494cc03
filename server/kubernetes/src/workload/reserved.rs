//! The labels and annotations in which controllers keep a pod's identity and state. A user's patch must not write
//! them: the pod's controller would take it for another pod, an outdated one or one to delete, and replace it for ever.

use super::keys::{DELETE_LABEL, REVISION_LABEL, TEMPLATE_HASH_LABEL};

const LABELS: [&str; 8] = [
    REVISION_LABEL,
    TEMPLATE_HASH_LABEL,
    DELETE_LABEL,
    "apps.kruise.io/cloneset-instance-id",
    "apps.kubernetes.io/pod-index",
    "statefulset.kubernetes.io/pod-name",
    "controller-uid",
    "job-name",
];
const ANNOTATIONS: [&str; 10] = [
    "apps.kruise.io/matched-workloadspread",
    "apps.kruise.io/inplace-update-state",
    "apps.kruise.io/inplace-update-grace",
    "inplace-update-state",
    "inplace-update-grace",
    "kruise.io/sidecarset-injected-list",
    "kruise.io/sidecarset-hash",
    "kruise.io/sidecarset-hash-without-image",
    "kruise.io/sidecarset-inplace-update-state",
    "kruise.io/sidecarset-working-hotupgrade-container",
];
/// Not the whole prefix of the lifecycle keys: users name the labels of their hooks under it.
const LIFECYCLE: [&str; 2] = ["lifecycle.apps.kruise.io/state", "lifecycle.apps.kruise.io/timestamp"];
const PREFIXES: [&str; 4] =
    ["batch.kubernetes.io/", "podplan.state/", "version.sidecarset.kruise.io/", "versionalt.sidecarset.kruise.io/"];

pub fn is_label(key: &str) -> bool {
    LABELS.contains(&key) || is_either(key)
}

pub fn is_annotation(key: &str) -> bool {
    ANNOTATIONS.contains(&key) || is_either(key)
}

fn is_either(key: &str) -> bool {
    LIFECYCLE.contains(&key) || PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}
