//! An Advanced DaemonSet's fields.

use crate::{
    custom::{
        Property,
        Schema::{self, Amount, Choice, Count, Fields, Flag, Kubernetes, Text},
        parts::{LIFECYCLE, SELECTOR},
        property,
    },
    podspec::Shape,
};

pub const ALPHA: Schema = Fields(&[SPEC]);
pub const BETA: Schema = Fields(&[SPEC, &[property("scaleStrategy", SCALING, "How nodes get their first pod.")]]);

const SPEC: &[Property] = &[
    property("selector", SELECTOR, "The labels of its pods. It cannot be changed.").required(),
    property(
        "template",
        Kubernetes(Shape::PodTemplate),
        "The pod for each node that it fits. A change starts an update.",
    )
    .required(),
    property("updateStrategy", UPDATE, "Whether and how pods are updated."),
    property("minReadySeconds", Count, "How long a pod must be ready before it counts as available."),
    property("burstReplicas", Amount, "The most pods that are made, updated or deleted in one go. Default: 250."),
    property("revisionHistoryLimit", Count, "How many revisions that no pod runs are kept. Default: 10."),
    property("lifecycle", LIFECYCLE, "Only preDelete acts: it holds a pod before it is deleted."),
];

const SCALING: Schema =
    Fields(&[&[property("partitionedScaling", Flag, "Whether the empty nodes that the partition keeps get no pod.")]]);

const UPDATE: Schema = Fields(&[&[
    property(
        "type",
        Choice(&["RollingUpdate", "OnDelete"]),
        "With OnDelete, a pod is updated only when it is deleted.",
    ),
    property("rollingUpdate", ROLLING, "The method and limits of an update."),
]]);

const ROLLING: Schema = Fields(&[&[
    property(
        "rollingUpdateType",
        Choice(&["Standard", "InPlaceIfPossible", "Surging"]),
        "How a pod is updated. Surging is Standard with a surge of 1. Default: Standard.",
    ),
    property("maxUnavailable", Amount, "How many nodes may lack an available pod. Default: 1, or 0 with a surge."),
    property("maxSurge", Amount, "How many nodes may have a new pod beside their old one. Default: 0."),
    property("partition", Amount, "How many nodes, or what percentage, stay on old revisions. Default: 0."),
    property("selector", SELECTOR, "The labels of the nodes that are updated. Default: all."),
    property("paused", Flag, "Whether no further node is updated."),
]]);

pub const STATUS: &[Property] = &[
    property("desiredNumberScheduled", Count, "The nodes that the template fits."),
    property("currentNumberScheduled", Count, "Those that have a pod."),
    property("updatedNumberScheduled", Count, "Those whose pod is on the newest revision."),
    property("numberReady", Count, "Those whose pod is ready."),
    property("numberAvailable", Count, "Those whose pod has been ready for minReadySeconds."),
    property("numberUnavailable", Count, "Those that lack such a pod."),
    property("numberMisscheduled", Count, "The other nodes that have a pod."),
    property("updateRevision", Text, "The hash of the newest revision. v1alpha1 calls it daemonSetHash."),
];
