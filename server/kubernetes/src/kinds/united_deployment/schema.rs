//! A UnitedDeployment's fields, and those of the native workloads that it makes.

use crate::{
    custom::{
        Property,
        Schema::{self, Amount, Choice, Count, Fields, Flag, Kubernetes, List, Open, PodPatch, Text, TextMap},
        parts::SELECTOR,
        property,
    },
    podspec::Shape,
};

pub const SPEC: Schema = Fields(&[&[
    property("replicas", Count, "The number of pods wanted in all. Default: the sum of the subsets' replicas, or 1."),
    property("selector", SELECTOR, "The labels of its workloads and their pods. It cannot be changed.").required(),
    property("template", TEMPLATE, "The workload that each subset gets. Any change of it updates every pod.")
        .required(),
    property("topology", TOPOLOGY, "The subsets, and how the replicas are shared out.").required(),
    property("updateStrategy", UPDATE, "How many pods of each subset stay old."),
    property("revisionHistoryLimit", Count, "How many earlier revisions are kept. Default: 10."),
]]);

const TEMPLATE: Schema = Fields(&[&[
    property("cloneSetTemplate", WORKLOAD, "A CloneSet, in either API version."),
    property("deploymentTemplate", WORKLOAD, "A Deployment."),
    property("statefulSetTemplate", WORKLOAD, "A StatefulSet of Kubernetes' own."),
    property("advancedStatefulSetTemplate", WORKLOAD, "An Advanced StatefulSet, as v1beta1 has it."),
]]);

/// Four whole specs would make a definition too large for `kubectl apply`, so the review checks them.
const WORKLOAD: Schema = Fields(&[&[
    property("metadata", METADATA, "What each workload is labelled and annotated with."),
    property("spec", Open, "The spec of that kind, without replicas. The selector is the UnitedDeployment's.")
        .required(),
]]);

const METADATA: Schema = Fields(&[&[
    property("labels", TextMap, "Labels. They must match spec.selector."),
    property("annotations", TextMap, "Annotations."),
    property("name", Text, "It has no effect: each workload is named after its subset."),
    property("namespace", Text, "It has no effect."),
    property("creationTimestamp", Text, "It has no effect."),
]]);

const TOPOLOGY: Schema = Fields(&[&[
    property("subsets", List(&SUBSET), "Each gets one workload. An earlier one is served first.").required(),
    property("scheduleStrategy", STRATEGY, "What happens to a pod that finds no node in its subset."),
]]);

const SUBSET: Schema = Fields(&[&[
    property("name", Text, "Tells it from the other subsets.").required(),
    property(
        "nodeSelectorTerm",
        Kubernetes(Shape::NodeSelectorTerm),
        "The nodes that its pods may run on. It cannot be changed.",
    ),
    property(
        "tolerations",
        List(&Kubernetes(Shape::Toleration)),
        "Tolerations that its pods get. They cannot be changed.",
    ),
    property("replicas", Amount, "Its number of pods, or their percentage. Default: an even share of the rest."),
    property("minReplicas", Amount, "The fewest pods that it gets. It cannot be mixed with replicas."),
    property("maxReplicas", Amount, "The most pods that it gets. One subset must have none."),
    property("patch", PodPatch, "A strategic merge patch for its pod template."),
]]);

const STRATEGY: Schema = Fields(&[&[
    property("type", Choice(&["Fixed", "Adaptive"]), "With Adaptive, another subset takes it. Default: Fixed."),
    property("adaptive", ADAPTIVE, "When and how it does."),
]]);

const ADAPTIVE: Schema = Fields(&[&[
    property("rescheduleCriticalSeconds", Count, "How long a pod may be unschedulable. Default: 30."),
    property("unschedulableDuration", Count, "The seconds for which its subset then takes no more. Default: 300."),
    property("unschedulableLastSeconds", Count, "The earlier name of unschedulableDuration."),
    property("reserveUnschedulablePods", Flag, "Whether the pod stays, with a stand-in elsewhere until it runs."),
]]);

const UPDATE: Schema = Fields(&[&[
    property("type", Choice(&["Manual"]), "Manual is the only one."),
    property("manualUpdate", Fields(&[&[PARTITIONS]]), "The partitions."),
]]);

const PARTITIONS: Property =
    property("partitions", Open, "By the name of a subset, how many of its pods stay on old revisions.");

pub const STATUS: &[Property] = &[
    property("replicas", Count, "The pods of its workloads, less those that are reserved."),
    property("readyReplicas", Count, "Those that are ready."),
    property("updatedReplicas", Count, "Those on the newest revision."),
    property("updatedReadyReplicas", Count, "Those on the newest revision that are ready."),
    property("currentRevision", Text, "The last revision that all pods were ready on."),
    property("labelSelector", Text, "The selector as text, for autoscalers."),
];

const fn field(name: &'static str, schema: Schema) -> Property {
    property(name, schema, "")
}

const NATIVE: &[Property] = &[
    field("replicas", Count),
    field("selector", SELECTOR),
    field("template", Kubernetes(Shape::PodTemplate)),
    field("minReadySeconds", Count),
    field("revisionHistoryLimit", Count),
];

pub const DEPLOYMENT_SPEC: Schema = Fields(&[
    NATIVE,
    &[
        field("paused", Flag),
        field("progressDeadlineSeconds", Count),
        field(
            "strategy",
            Fields(&[&[
                field("type", Choice(&["RollingUpdate", "Recreate"])),
                field("rollingUpdate", Fields(&[&[field("maxUnavailable", Amount), field("maxSurge", Amount)]])),
            ]]),
        ),
    ],
]);

const FATE: Schema = Choice(&["Retain", "Delete"]);

pub const STATEFUL_SET_SPEC: Schema = Fields(&[
    NATIVE,
    &[
        field("serviceName", Text),
        field("podManagementPolicy", Choice(&["OrderedReady", "Parallel"])),
        field("volumeClaimTemplates", List(&Kubernetes(Shape::Claim))),
        field("ordinals", Fields(&[&[field("start", Count)]])),
        field(
            "persistentVolumeClaimRetentionPolicy",
            Fields(&[&[field("whenDeleted", FATE), field("whenScaled", FATE)]]),
        ),
        field(
            "updateStrategy",
            Fields(&[&[
                field("type", Choice(&["RollingUpdate", "OnDelete"])),
                field("rollingUpdate", Fields(&[&[field("maxUnavailable", Amount), field("partition", Count)]])),
            ]]),
        ),
    ],
]);
