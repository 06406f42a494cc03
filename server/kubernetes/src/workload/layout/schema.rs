//! A WorkloadSpread's fields.

use crate::{
    custom::{
        Property,
        Schema::{self, Amount, Choice, Count, Fields, Flag, Kubernetes, List, PodPatch, Text},
        parts::{REFERENCE, SELECTOR},
        property,
    },
    podspec::Shape,
};

/// The names of a subset's required and preferred terms.
pub const ALPHA_TERMS: [&str; 2] = ["requiredNodeSelectorTerm", "preferredNodeSelectorTerms"];
pub const BETA_TERMS: [&str; 2] = ["requiredNodeSelector", "preferredNodeSelector"];

pub const ALPHA: Schema = Fields(&[SPEC, &[subsets(&Fields(&[SUBSET, &terms(ALPHA_TERMS)]))]]);
pub const BETA: Schema = Fields(&[SPEC, &[subsets(&Fields(&[SUBSET, &terms(BETA_TERMS)]))]]);

const SPEC: &[Property] = &[
    property("targetRef", REFERENCE, "The workload whose pods are placed. It cannot be changed.").required(),
    property("targetFilter", FILTER, "Narrows the target to some of its pods."),
    property("scheduleStrategy", STRATEGY, "What happens to a pod that finds no node in its subset."),
];

const fn subsets(subset: &'static Schema) -> Property {
    property("subsets", List(subset), "Places for pods, which are filled in this order.").required()
}

const fn terms([required, preferred]: [&'static str; 2]) -> [Property; 2] {
    [
        property(required, Kubernetes(Shape::NodeSelectorTerm), "The nodes that its pods may run on. Default: any."),
        property(preferred, List(&Kubernetes(Shape::PreferredTerm)), "The nodes that its pods should run on."),
    ]
}

const SUBSET: &[Property] = &[
    property("name", Text, "Tells it from the other subsets.").required(),
    property("maxReplicas", Amount, "The most pods that it takes, or their percentage. Default: no cap."),
    property("tolerations", List(&Kubernetes(Shape::Toleration)), "Tolerations that its pods get."),
    property("patch", PodPatch, "A strategic merge patch for its pods."),
];
const FILTER: Schema = Fields(&[&[
    property("selector", SELECTOR, "The labels of the pods to place."),
    property("replicasPathList", List(&Text), "Dotted paths in the workload, whose numbers add up to their replicas."),
]]);
const STRATEGY: Schema = Fields(&[&[
    property("type", Choice(&["Fixed", "Adaptive"]), "With Adaptive, it moves to a later subset. Default: Fixed."),
    property("adaptive", ADAPTIVE, "When it moves."),
]]);
const ADAPTIVE: Schema = Fields(&[&[
    property("rescheduleCriticalSeconds", Count, "How long a pod may be unschedulable. Default: 30. 0: for ever."),
    property("disableSimulationSchedule", Flag, "Whether pods stay unless rescheduleCriticalSeconds is set."),
]]);
