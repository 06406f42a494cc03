//! Every kind of object that plans read or write, with the fields that they read of it.

/// A kind in one API group. Other projects have a Rollout and a StatefulSet too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    /// The version to ask for. A write uses the version in which its object was given.
    pub api_version: &'static str,
    pub kind: &'static str,
    pub resource: &'static str,
    pub is_namespaced: bool,
    /// Paths as `Trim.kept` of the API has them. Empty: the whole object.
    pub fields: &'static [&'static str],
    /// The name of the one object that is worth watching. Empty: any may be.
    pub only_name: &'static str,
    /// For a workload, the kind that controls its pods.
    pub pod_owner: Option<PodOwner>,
    /// The providers of routes that need it. Empty: it is no part of routing.
    pub providers: &'static [Provider],
}

/// A family of routes. A controller needs rights over its kinds only if it is turned on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Gateway,
    Ingress,
    Istio,
}

impl Provider {
    pub const ALL: [Self; 3] = [Self::Gateway, Self::Ingress, Self::Istio];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gateway => "gateway",
            Self::Ingress => "ingress",
            Self::Istio => "istio",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodOwner {
    Itself,
    Through(&'static Kind),
}

const fn kind(api_version: &'static str, kind: &'static str, resource: &'static str) -> Kind {
    Kind {
        api_version,
        kind,
        resource,
        is_namespaced: true,
        fields: &[],
        only_name: "",
        pod_owner: None,
        providers: &[],
    }
}

const fn routing(
    api_version: &'static str,
    name: &'static str,
    resource: &'static str,
    providers: &'static [Provider],
) -> Kind {
    Kind { providers, ..kind(api_version, name, resource) }
}

const fn workload(api_version: &'static str, name: &'static str, resource: &'static str) -> Kind {
    Kind { pod_owner: Some(PodOwner::Itself), ..kind(api_version, name, resource) }
}

pub const POD: Kind = Kind { fields: &POD_FIELDS, ..kind("v1", "Pod", "pods") };
/// Without a `resourceVersion`, a node's heartbeat changes nothing that a client holds.
pub const NODE: Kind = Kind {
    is_namespaced: false,
    fields: &["metadata.name", "metadata.labels", "spec.taints"],
    ..kind("v1", "Node", "nodes")
};
pub const NAMESPACE: Kind = Kind {
    is_namespaced: false,
    fields: &["metadata.name", "metadata.labels"],
    ..kind("v1", "Namespace", "namespaces")
};
pub const CONFIG_MAP: Kind = Kind { only_name: "kruise-configuration", ..kind("v1", "ConfigMap", "configmaps") };
pub const CLAIM: Kind = kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
pub const CONTROLLER_REVISION: Kind = kind("apps/v1", "ControllerRevision", "controllerrevisions");
pub const DEPLOYMENT: Kind =
    Kind { pod_owner: Some(PodOwner::Through(&REPLICA_SET)), ..kind("apps/v1", "Deployment", "deployments") };
pub const REPLICA_SET: Kind = workload("apps/v1", "ReplicaSet", "replicasets");
pub const STATEFUL_SET: Kind = workload("apps/v1", "StatefulSet", "statefulsets");
pub const DAEMON_SET: Kind = workload("apps/v1", "DaemonSet", "daemonsets");
pub const JOB: Kind = workload("batch/v1", "Job", "jobs");
pub const DISRUPTION_BUDGET: Kind = kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
pub const CLONE_SET: Kind = workload("apps.kruise.io/v1alpha1", "CloneSet", "clonesets");
pub const SIDECAR_SET: Kind =
    Kind { is_namespaced: false, ..kind("apps.kruise.io/v1alpha1", "SidecarSet", "sidecarsets") };
pub const WORKLOAD_SPREAD: Kind = kind("apps.kruise.io/v1alpha1", "WorkloadSpread", "workloadspreads");
pub const ADVANCED_STATEFUL_SET: Kind = workload("apps.kruise.io/v1beta1", "StatefulSet", "statefulsets");
pub const ADVANCED_DAEMON_SET: Kind = workload("apps.kruise.io/v1alpha1", "DaemonSet", "daemonsets");
/// It owns workloads of any of four kinds, and those own the pods.
pub const UNITED_DEPLOYMENT: Kind = kind("apps.kruise.io/v1alpha1", "UnitedDeployment", "uniteddeployments");
pub const UNAVAILABLE_BUDGET: Kind = kind("policy.kruise.io/v1alpha1", "PodUnavailableBudget", "podunavailablebudgets");
pub const ROLLOUT: Kind = kind("rollouts.kruise.io/v1beta1", "Rollout", "rollouts");
pub const TRAFFIC_ROUTING: Kind = kind("rollouts.kruise.io/v1alpha1", "TrafficRouting", "trafficroutings");
/// These two are read only when a release is taken over from Kruise Rollouts.
pub const BATCH_RELEASE: Kind = kind("rollouts.kruise.io/v1beta1", "BatchRelease", "batchreleases");
pub const AUTOSCALER: Kind = kind("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers");
pub const SERVICE: Kind = routing("v1", "Service", "services", &Provider::ALL);
pub const INGRESS: Kind = routing("networking.k8s.io/v1", "Ingress", "ingresses", &[Provider::Ingress]);
pub const HTTP_ROUTE: Kind = routing("gateway.networking.k8s.io/v1", "HTTPRoute", "httproutes", &[Provider::Gateway]);
pub const VIRTUAL_SERVICE: Kind =
    routing("networking.istio.io/v1", "VirtualService", "virtualservices", &[Provider::Istio]);
pub const DESTINATION_RULE: Kind =
    routing("networking.istio.io/v1", "DestinationRule", "destinationrules", &[Provider::Istio]);
/// Only a command writes one, so no controller needs to know the kind.
pub const EVENT: Kind = kind("v1", "Event", "events");

pub const ALL: [&Kind; 28] = [
    &POD,
    &NODE,
    &NAMESPACE,
    &CONFIG_MAP,
    &CLAIM,
    &CONTROLLER_REVISION,
    &DEPLOYMENT,
    &REPLICA_SET,
    &STATEFUL_SET,
    &DAEMON_SET,
    &JOB,
    &DISRUPTION_BUDGET,
    &CLONE_SET,
    &SIDECAR_SET,
    &WORKLOAD_SPREAD,
    &ADVANCED_STATEFUL_SET,
    &ADVANCED_DAEMON_SET,
    &UNITED_DEPLOYMENT,
    &UNAVAILABLE_BUDGET,
    &ROLLOUT,
    &TRAFFIC_ROUTING,
    &BATCH_RELEASE,
    &AUTOSCALER,
    &SERVICE,
    &INGRESS,
    &HTTP_ROUTE,
    &VIRTUAL_SERVICE,
    &DESTINATION_RULE,
];

/// Env values, and the message that a container leaves when it ends, may be secret. No plan reads them.
const POD_FIELDS: [&str; 48] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.resourceVersion",
    "metadata.creationTimestamp",
    "metadata.deletionTimestamp",
    "metadata.labels",
    "metadata.annotations",
    "metadata.ownerReferences",
    "metadata.finalizers",
    "spec.nodeName",
    "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.matchFields",
    "spec.readinessGates",
    "spec.resources",
    "spec.terminationGracePeriodSeconds",
    "spec.containers.name",
    "spec.containers.image",
    "spec.containers.resources",
    "spec.containers.env[name=KRUISE_CONTAINER_BARRIER]",
    "status.phase",
    "status.resize",
    "status.conditions.type",
    "status.conditions.status",
    "status.conditions[type=Ready|PodScheduled]",
    "status.conditions[type=PodResizePending|PodResizeInProgress]",
    "status.conditions[type=InPlaceUpdateReady|KruisePodReady|SidecarSetUpgradable]",
    "status.containerStatuses.name",
    "status.containerStatuses.image",
    "status.containerStatuses.imageID",
    "status.containerStatuses.containerID",
    "status.containerStatuses.ready",
    "status.containerStatuses.restartCount",
    "status.containerStatuses.resources",
    "status.containerStatuses.state.waiting.reason",
    "status.containerStatuses.state.running.startedAt",
    "status.containerStatuses.state.terminated.startedAt",
    "status.containerStatuses.state.terminated.finishedAt",
    "status.initContainerStatuses.name",
    "status.initContainerStatuses.image",
    "status.initContainerStatuses.imageID",
    "status.initContainerStatuses.containerID",
    "status.initContainerStatuses.ready",
    "status.initContainerStatuses.restartCount",
    "status.initContainerStatuses.resources",
    "status.initContainerStatuses.state.waiting.reason",
    "status.initContainerStatuses.state.running.startedAt",
    "status.initContainerStatuses.state.terminated.startedAt",
    "status.initContainerStatuses.state.terminated.finishedAt",
];

/// The API group of an `apiVersion`; empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

pub fn is_cluster_scoped(kind: &str) -> bool {
    ALL.iter().any(|known| !known.is_namespaced && known.kind == kind)
}

pub fn find(api_version: &str, kind: &str) -> Option<&'static Kind> {
    ALL.into_iter().find(|known| known.is(api_version, kind))
}

/// Whether Kubernetes has a controller for it, which knows nothing of what podplan records.
pub(crate) fn is_kubernetes_own(object: &crate::input::Object<'_>) -> bool {
    find(&object.api_version, &object.kind).is_some_and(|kind| !kind.is_openkruise())
}

/// Whether a kind's name alone stands for the kind of this group: podplan knows no other of that name.
pub fn is_implied(group: &str, kind: &str) -> bool {
    ALL.iter().all(|known| known.kind != kind || known.group() == group)
}

impl Kind {
    /// Whether this is the kind named, in any version.
    pub fn is(&self, api_version: &str, kind: &str) -> bool {
        self.kind == kind && (api_version.is_empty() || group_of(api_version) == self.group())
    }

    pub fn group(&self) -> &'static str {
        group_of(self.api_version)
    }

    /// The versions that are read, with the one to ask for first.
    pub fn versions(&self) -> Vec<&'static str> {
        let preferred = self.api_version.rsplit('/').next().unwrap_or_default();
        let others = ["v1alpha1", "v1beta1"]
            .into_iter()
            .filter(|other| self.is_openkruise() && *self != TRAFFIC_ROUTING && *other != preferred);
        [preferred].into_iter().chain(others).collect()
    }

    /// Whether plans change the spec of such objects that are the user's, and put it back.
    pub fn is_borrowed(&self) -> bool {
        [SERVICE, HTTP_ROUTE, VIRTUAL_SERVICE].contains(self)
    }

    pub fn is_openkruise(&self) -> bool {
        self.group().ends_with(".kruise.io")
    }
}
