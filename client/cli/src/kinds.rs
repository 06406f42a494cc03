//! What the command knows about Kubernetes kinds.

/// The kinds that can be a subject, with kubectl's short names.
const SUBJECTS: [(&str, &[&str]); 5] = [
    ("CloneSet", &["clone"]),
    ("Deployment", &["deploy"]),
    ("Rollout", &["ro"]),
    ("SidecarSet", &[]),
    ("WorkloadSpread", &["ws"]),
];

const CLUSTER_SCOPED: [&str; 13] = [
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
    "IngressClass",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PriorityClass",
    "RuntimeClass",
    "SidecarSet",
    "StorageClass",
    "ValidatingWebhookConfiguration",
];

/// The other kinds that a plan can depend on.
const RELATED: [&str; 9] = [
    "ControllerRevision",
    "Job",
    "Namespace",
    "Node",
    "PersistentVolumeClaim",
    "Pod",
    "PodDisruptionBudget",
    "ReplicaSet",
    "StatefulSet",
];

/// The kind that `kind` must have been meant as, if it differs from it only in letter case.
pub fn miscased(kind: &str) -> Option<&'static str> {
    let mut known = SUBJECTS.iter().map(|(known, _)| *known).chain(RELATED);
    known.find(|known| *known != kind && known.eq_ignore_ascii_case(kind))
}

pub fn is_namespaced(kind: &str) -> bool {
    !CLUSTER_SCOPED.contains(&kind)
}

/// The kind that `word` names as kubectl takes it: in any case, plural or short, with or without the API group.
pub fn subject_kind(word: &str) -> Result<&'static str, String> {
    let lower = word.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let singular = lower.strip_suffix('s').unwrap_or(&lower);
    SUBJECTS
        .iter()
        .find(|(kind, short)| kind.eq_ignore_ascii_case(singular) || short.contains(&lower.as_str()))
        .map(|(kind, _)| *kind)
        .ok_or_else(|| format!("the kind must be one of {}", SUBJECTS.map(|(kind, _)| kind).join(", ")))
}
