//! A CloneSet's fields.

use crate::{
    custom::{
        Property,
        Schema::{self, Amount, Choice, Count, Fields, Flag, Kubernetes, List, NumberOrText, Text},
        parts::{IN_PLACE, LIFECYCLE, ORDERING, POLICY, SELECTOR},
        property,
    },
    podspec::Shape,
};

pub const ALPHA: Schema = Fields(&[
    SPEC,
    &[
        property("scaleStrategy", Fields(&[SCALING, &[DISABLE_REUSE]]), "How pods are added and removed."),
        property(
            "updateStrategy",
            Fields(&[&[METHOD], ROLLING, ORDERING]),
            "The method, limits and order of an update.",
        ),
    ],
]);
pub const BETA: Schema = Fields(&[
    SPEC,
    &[
        property("scaleStrategy", Fields(&[SCALING, &[ENABLE_REUSE]]), "How pods are added and removed."),
        property("updateStrategy", BETA_UPDATE, "Whether and how pods are updated."),
    ],
]);

const SPEC: &[Property] = &[
    property("replicas", Count, "The number of pods wanted. Default: 1."),
    property("selector", SELECTOR, "The labels of its pods. It cannot be changed.").required(),
    property("template", Kubernetes(Shape::PodTemplate), "The pod to make. A change starts an update.").required(),
    property("volumeClaimTemplates", List(&Kubernetes(Shape::Claim)), "The claims that each pod gets."),
    property("revisionHistoryLimit", Count, "How many revisions that no pod runs are kept. Default: 10."),
    property("minReadySeconds", Count, "How long a pod must be ready before it counts as available."),
    property("progressDeadlineSeconds", Count, "An update that gets no further for this long is stuck."),
    property("lifecycle", LIFECYCLE, "Hooks that hold a pod before it serves, is updated or is deleted."),
];

const SCALING: &[Property] = &[
    property("podsToDelete", List(&Text), "Pods to delete, with their claims. A name is removed once its pod is gone."),
    property("maxUnavailable", Amount, "No pod is created while this many, or this percentage, are unavailable."),
    property("excludePreparingDelete", Flag, "Whether a pod that a preDelete hook holds is replaced at once."),
];
const DISABLE_REUSE: Property =
    property("disablePVCReuse", Flag, "Whether claims go with their pod. By default its replacement takes them.");
const ENABLE_REUSE: Property =
    property("enablePVCReuse", Flag, "Whether a pod's replacement takes its claims. By default they go with the pod.");

const METHOD: Property = property(
    "type",
    Choice(&["ReCreate", "InPlaceIfPossible", "InPlaceOnly", "OnDelete"]),
    "How a pod is updated. With OnDelete, only when someone deletes it. Default: ReCreate.",
);
const BETA_UPDATE: Schema = Fields(&[&[
    property(
        "type",
        Choice(&["RollingUpdate", "OnDelete"]),
        "With OnDelete, a pod is updated only when it is deleted.",
    ),
    property("rollingUpdate", Fields(&[&[POLICY], ROLLING, ORDERING]), "The method, limits and order of an update."),
    property("partition", NumberOrText, MARKER),
    property("paused", Flag, MARKER),
]]);
const MARKER: &str = "A marker that podplan keeps for Argo CD's health check. Set the field under rollingUpdate.";
const ROLLING: &[Property] = &[
    property("partition", Amount, "How many pods, or what percentage, stay on old revisions. Default: 0."),
    property("maxUnavailable", Amount, "How far the available pods may fall below the replicas. Default: 20%."),
    property("maxSurge", Amount, "How far the pods may exceed the replicas. Default: 0."),
    property("paused", Flag, "Whether no further pod is updated. Scaling goes on."),
    property("inPlaceUpdateStrategy", IN_PLACE, "Settings for updates in place."),
];
pub const STATUS: &[Property] = &[
    property("replicas", Count, "The pods that are neither finished nor terminating."),
    property("readyReplicas", Count, "Those that are ready."),
    property("availableReplicas", Count, "Those that have been ready for minReadySeconds, and that no hook holds."),
    property("updatedReplicas", Count, "Those on the update revision."),
    property("updatedReadyReplicas", Count, "Those on the update revision that are ready."),
    property("updatedAvailableReplicas", Count, "Those on the update revision that are available."),
    property("expectedUpdatedReplicas", Count, "How many the partition lets be updated."),
    property("currentRevision", Text, "The last revision that proved itself."),
    property("updateRevision", Text, "The revision of the template."),
    property("labelSelector", Text, "The selector as text, for autoscalers."),
];
