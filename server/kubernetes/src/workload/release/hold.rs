//! The marks of a held workload, in OpenKruise's format.

use serde_json::{Value, json};

use super::limit::LIMIT;
use crate::{
    input::Object,
    plan::{remove_at, set_at},
    workload::keys::IN_RELEASE,
};

pub const STABLE_LABEL: &str = "rollouts.kruise.io/stable-revision";
/// Where a Rollout keeps a Deployment's own limits while `spec.strategy` serves its hold.
pub const SAVED_STRATEGY: &str = "rollouts.kruise.io/deployment-strategy";
/// Where a Rollout keeps the type of a native DaemonSet's strategy while that is `OnDelete`.
pub const SAVED_TYPE: &str = "rollouts.kruise.io/daemonset-original-update-strategy";
pub const CONTROL_LABEL: &str = "rollouts.kruise.io/controlled-by-advanced-deployment-controller";
/// Kruise Rollouts' mark of the BatchRelease that holds a workload.
pub const CONTROL_INFO: &str = "batchrelease.rollouts.kruise.io/control-info";
/// The generation that was handed back, by which admission tells that write from a manifest without the marks.
const HANDED_BACK: &str = "podplan.state/handed-back";
const ANNOTATIONS: [&str; 8] = [
    IN_RELEASE,
    LIMIT,
    SAVED_STRATEGY,
    SAVED_TYPE,
    "rollouts.kruise.io/daemonset-revision",
    "rollouts.kruise.io/daemonset-advanced-control",
    CONTROL_INFO,
    "rollouts.kruise.io/deployment-extra-status",
];

pub fn is_marked(workload: &Object<'_>) -> bool {
    workload.meta.annotations.get(IN_RELEASE).is_some()
}

pub fn annotate(workload: &mut Value, key: &str, text: impl Into<Value>) {
    set_at(workload, &["metadata", "annotations", key], text);
}

pub fn mark(workload: &mut Value, rollout: &Object<'_>) {
    annotate(workload, IN_RELEASE, json!({"rolloutName": &*rollout.meta.name}).to_string());
    remove_at(workload, &["metadata", "annotations", HANDED_BACK]);
}

/// Puts back the marks that an edit has dropped.
pub fn restore_marks(edited: &mut Value, stored: &Value) {
    for (map, keys) in [("annotations", &ANNOTATIONS[..]), ("labels", &[STABLE_LABEL, CONTROL_LABEL])] {
        for key in keys {
            let mark = &stored["metadata"][map][key];
            if !mark.is_null() && edited["metadata"][map][key].is_null() {
                set_at(edited, &["metadata", map, key], mark.clone());
            }
        }
    }
}

pub fn unmark(workload: &mut Value, stored: &Object<'_>) {
    for key in ANNOTATIONS {
        remove_at(workload, &["metadata", "annotations", key]);
    }
    for key in [STABLE_LABEL, CONTROL_LABEL] {
        remove_at(workload, &["metadata", "labels", key]);
    }
    annotate(workload, HANDED_BACK, stored.meta.generation.to_string());
}

pub fn is_hand_back(edited: &Object<'_>, stored: &Object<'_>) -> bool {
    !is_marked(edited) && edited.meta.annotations.get(HANDED_BACK) == Some(&stored.meta.generation.to_string())
}
