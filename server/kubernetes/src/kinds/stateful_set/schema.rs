//! An Advanced StatefulSet's fields.

use crate::{
    custom::{
        Property,
        Schema::{self, Amount, Choice, Count, Fields, Flag, Kubernetes, List, NumberOrText, Text},
        parts::{IN_PLACE, LIFECYCLE, POLICY, PRIORITY, SELECTOR},
        property,
    },
    podspec::Shape,
};

pub const ALPHA: Schema = Fields(&[SPEC]);
pub const BETA: Schema = Fields(&[SPEC, ONLY_IN_BETA]);

const SPEC: &[Property] = &[
    property("replicas", Count, "The number of pods wanted. Default: 1."),
    property("selector", SELECTOR, "The labels of its pods. It cannot be changed.").required(),
    property("template", Kubernetes(Shape::PodTemplate), "The pod to make. A change starts an update.").required(),
    property("volumeClaimTemplates", List(&Kubernetes(Shape::Claim)), "The claims that each ordinal gets."),
    property("serviceName", Text, "The subdomain of its pods, usually a headless Service. It cannot be changed."),
    property(
        "podManagementPolicy",
        Choice(&["OrderedReady", "Parallel"]),
        "Whether a pod waits for those before it. It cannot be changed. Default: OrderedReady.",
    ),
    property("updateStrategy", UPDATE, "Whether and how pods are updated."),
    property("revisionHistoryLimit", Count, "How many revisions that no pod runs are kept. Default: 10."),
];

pub const ONLY_IN_BETA: &[Property] = &[
    property(
        "reserveOrdinals",
        List(&NumberOrText),
        "Ordinals, or ranges such as \"3-5\", that get no pod. Their claims stay.",
    ),
    property(
        "ordinals",
        Fields(&[&[property("start", Count, "The first ordinal. Default: 0.")]]),
        "How pods are numbered.",
    ),
    property("lifecycle", LIFECYCLE, "Hooks that hold a pod before it serves, is updated or is deleted."),
    property("scaleStrategy", SCALING, "How pods are added."),
    property("persistentVolumeClaimRetentionPolicy", RETENTION, "When claims are deleted. By default, never."),
    property("volumeClaimUpdateStrategy", GROWTH, "Whether existing claims follow their template."),
];

const SCALING: Schema = Fields(&[&[property(
    "maxUnavailable",
    Amount,
    "No pod is created while this many, or this percentage, are unavailable.",
)]]);

const FATE: Schema = Choice(&["Retain", "Delete"]);

const RETENTION: Schema = Fields(&[&[
    property("whenDeleted", FATE, "With Delete, the claims go with the StatefulSet."),
    property("whenScaled", FATE, "With Delete, a pod's claims go when the replicas are lowered past it."),
]]);

const GROWTH: Schema = Fields(&[&[property(
    "type",
    Choice(&["OnDelete", "OnPodRollingUpdate"]),
    "With OnPodRollingUpdate, claims grow to their template's size, at the pace of an update.",
)]]);

const UPDATE: Schema = Fields(&[&[
    property(
        "type",
        Choice(&["RollingUpdate", "OnDelete"]),
        "With OnDelete, a pod is updated only when it is deleted.",
    ),
    property("rollingUpdate", ROLLING, "The method, limits and order of an update."),
]]);

const ROLLING: Schema = Fields(&[&[
    property("partition", Count, "How many pods stay on old revisions: those with the lowest ordinals. Default: 0."),
    property(
        "maxUnavailable",
        Amount,
        "How far the available pods may fall below the replicas. Above 1 it needs Parallel.",
    ),
    POLICY,
    property("paused", Flag, "Whether no further pod is updated. Scaling goes on."),
    property("minReadySeconds", Count, "How long a pod must be ready before it counts as available."),
    property(
        "unorderedUpdate",
        UNORDERED,
        "If present, pods are updated by priority and not by ordinal. It needs Parallel.",
    ),
    property("inPlaceUpdateStrategy", IN_PLACE, "Settings for updates in place."),
]]);

const UNORDERED: Schema =
    Fields(&[&[property("priorityStrategy", PRIORITY, "Which pods are updated first. Give one of its two lists.")]]);

pub const STATUS: &[Property] = &[
    property("replicas", Count, "The pods that exist, terminating ones included."),
    property("readyReplicas", Count, "The pods that are ready."),
    property("availableReplicas", Count, "Those that have been ready for minReadySeconds, and that no hook holds."),
    property("currentReplicas", Count, "The pods on the current revision."),
    property("updatedReplicas", Count, "The pods on the update revision."),
    property("currentRevision", Text, "The last revision that proved itself."),
    property("updateRevision", Text, "The revision of the template."),
    property("labelSelector", Text, "The selector as text, for autoscalers."),
];
