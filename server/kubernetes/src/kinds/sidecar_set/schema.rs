//! A SidecarSet's fields, which are the same in both API versions.

use crate::{
    custom::{
        Property,
        Schema::{self, Amount, Choice, Count, Fields, Flag, Integer, Kubernetes, List, Text, TextMap},
        parts::{ORDERING, SELECTOR},
        property,
    },
    podspec::Shape,
};

pub const SPEC: Schema = Fields(&[&[
    property("selector", SELECTOR, "The labels of the pods that get the sidecars.").required(),
    property("namespace", Text, "The only namespace to select pods in. In v1beta1, write a namespaceSelector."),
    property("namespaceSelector", SELECTOR, "The labels of the namespaces to select pods in. Default: all."),
    property("containers", SIDECARS, "The sidecars. A new image reaches running pods, any other change only new ones."),
    property("initContainers", SIDECARS, "Init containers to add. A change reaches only new pods."),
    property("volumes", List(&Kubernetes(Shape::Volume)), "Volumes that are added where a sidecar mounts them."),
    property("imagePullSecrets", List(&SECRET), "Secrets to add to those that the pod pulls its images with."),
    property("patchPodMetadata", List(&PATCH), "Annotations to put on the pods."),
    property("revisionHistoryLimit", Integer, "How many revisions are kept. Default: 10."),
    property("injectionStrategy", INJECTION, "Whether new pods get the sidecars, and in which revision."),
    property("customVersion", Text, "A name for this revision, to pin it by. In v1alpha1, write it as a label."),
    property("updateStrategy", Fields(&[UPDATE, ORDERING]), "The limits and order of an upgrade of running pods."),
]]);

const SIDECARS: Schema = List(&Kubernetes(Shape::SidecarContainer));
const SECRET: Schema = Fields(&[&[property("name", Text, "The Secret's name in the pod's namespace.")]]);
const PATCH: Schema = Fields(&[&[
    property("annotations", TextMap, "Their keys and values."),
    property(
        "patchPolicy",
        Choice(&["Retain", "Overwrite", "MergePatchJson"]),
        "What happens where the pod has the key already. Default: Retain.",
    ),
]]);
const INJECTION: Schema = Fields(&[&[
    property("paused", Flag, "Whether new pods go without the sidecars."),
    property("revision", PIN, "An earlier revision for new pods, while a later one is being tried."),
]]);
const PIN: Schema = Fields(&[&[
    property("revisionName", Text, "The name of its ControllerRevision."),
    property("customVersion", Text, "Its custom version, in place of that name."),
    property(
        "policy",
        Choice(&["Always", "Partial"]),
        "With Partial, new pods get the latest revision as far as the partition allows. Default: Always.",
    ),
]]);
const UPDATE: &[Property] = &[
    property("type", Choice(&["RollingUpdate", "NotUpdate"]), "With NotUpdate, only new pods get a change."),
    property("paused", Flag, "Whether no further pod is upgraded."),
    property("selector", SELECTOR, "The only pods to upgrade. Default: all."),
    property("partition", Amount, "How many pods, or what percentage, stay on old revisions. Default: 0."),
    property("maxUnavailable", Amount, "How many pods, or what percentage, may be down for it at once. Default: 1."),
];

pub const STATUS: &[Property] = &[
    property("matchedPods", Count, "The selected pods that have the sidecars."),
    property("updatedPods", Count, "Those with the latest revision."),
    property("readyPods", Count, "Those that are ready."),
    property("updatedReadyPods", Count, "Those with the latest revision that are ready."),
    property("latestRevision", Text, "The revision of the spec."),
];
