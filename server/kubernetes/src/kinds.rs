//! The kinds of object that plans read and write.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    /// The version to ask for. A write uses the version in which its object was given.
    pub api_version: &'static str,
    pub kind: &'static str,
    pub resource: &'static str,
}

const fn kind(api_version: &'static str, kind: &'static str, resource: &'static str) -> Kind {
    Kind { api_version, kind, resource }
}

pub const POD: Kind = kind("v1", "Pod", "pods");
pub const NODE: Kind = kind("v1", "Node", "nodes");
pub const NAMESPACE: Kind = kind("v1", "Namespace", "namespaces");
pub const CONFIG_MAP: Kind = kind("v1", "ConfigMap", "configmaps");
pub const CLAIM: Kind = kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
pub const CONTROLLER_REVISION: Kind = kind("apps/v1", "ControllerRevision", "controllerrevisions");
pub const DEPLOYMENT: Kind = kind("apps/v1", "Deployment", "deployments");
pub const REPLICA_SET: Kind = kind("apps/v1", "ReplicaSet", "replicasets");
pub const STATEFUL_SET: Kind = kind("apps/v1", "StatefulSet", "statefulsets");
pub const JOB: Kind = kind("batch/v1", "Job", "jobs");
pub const DISRUPTION_BUDGET: Kind = kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
pub const CLONE_SET: Kind = kind("apps.kruise.io/v1alpha1", "CloneSet", "clonesets");
pub const SIDECAR_SET: Kind = kind("apps.kruise.io/v1alpha1", "SidecarSet", "sidecarsets");
pub const WORKLOAD_SPREAD: Kind = kind("apps.kruise.io/v1alpha1", "WorkloadSpread", "workloadspreads");
pub const ADVANCED_STATEFUL_SET: Kind = kind("apps.kruise.io/v1beta1", "StatefulSet", "statefulsets");
pub const UNAVAILABLE_BUDGET: Kind = kind("policy.kruise.io/v1alpha1", "PodUnavailableBudget", "podunavailablebudgets");
pub const ROLLOUT: Kind = kind("rollouts.kruise.io/v1beta1", "Rollout", "rollouts");

/// The API group of an `apiVersion`; empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

pub fn is_cluster_scoped(kind: &str) -> bool {
    [NODE.kind, NAMESPACE.kind, SIDECAR_SET.kind].contains(&kind)
}

impl Kind {
    /// Whether this is the kind named, in any version. Other projects have a Rollout and a StatefulSet too.
    pub fn is(&self, api_version: &str, kind: &str) -> bool {
        self.kind == kind && (api_version.is_empty() || group_of(api_version) == group_of(self.api_version))
    }
}
