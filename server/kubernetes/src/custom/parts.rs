//! Parts of schemas that several kinds have.

use super::{
    Property,
    Schema::{self, Amount, Choice, Count, Fields, Flag, Kubernetes, List, Text, TextMap},
    property,
};
use crate::podspec::Shape;

pub const SELECTOR: Schema = Kubernetes(Shape::Selector);

pub const REFERENCE: Schema = Fields(&[&[
    property("apiVersion", Text, "Such as apps/v1. Only its group counts."),
    property("kind", Text, "Such as Deployment.").required(),
    property("name", Text, "Its name in this namespace.").required(),
]]);

pub const ORDERING: &[Property] = &[
    property("priorityStrategy", PRIORITY, "Which pods are updated first. Give one of its two lists."),
    property("scatterStrategy", List(&SCATTER), "Labels whose pods are spread evenly over the whole update."),
];

pub const PRIORITY: Schema = Fields(&[&[
    property("weightPriority", List(&WEIGHT), "The pod with the highest sum of matching weights goes first."),
    property("orderPriority", List(&KEY), "Pods go by the number at the end of a label, the highest first."),
]]);
const WEIGHT: Schema = Fields(&[&[
    property("weight", Count, "From 0 to 100."),
    property("matchSelector", SELECTOR, "The pods that get the weight."),
]]);
const KEY: Schema = Fields(&[&[property("orderedKey", Text, "The label's key. An earlier key counts for more.")]]);
const SCATTER: Schema = Fields(&[&[
    property("key", Text, "The label's key."),
    property("value", Text, "Its value, or * for each value by itself."),
]]);

pub const LIFECYCLE: Schema = Fields(&[&[
    property("preNormal", HOOK, "A new pod is available only once it has all of these."),
    property("inPlaceUpdate", HOOK, "An update in place waits until these are gone, and ends once they are back."),
    property("preDelete", HOOK, "A pod is deleted only once these are gone."),
]]);
const HOOK: Schema = Fields(&[&[
    property("labelsHandler", TextMap, "Labels that another controller sets and removes."),
    property("finalizersHandler", List(&Text), "Finalizers that another controller sets and removes."),
    property("markPodNotReady", Flag, "Whether a pod leaves service while it waits."),
]]);

pub const POLICY: Property = property(
    "podUpdatePolicy",
    Choice(&["ReCreate", "InPlaceIfPossible", "InPlaceOnly"]),
    "How a pod is updated. Default: ReCreate.",
);

const NO_DAEMON: &str = "It has no effect: pulling images early needs OpenKruise's node daemon.";
pub const IN_PLACE: Schema = Fields(&[&[
    property("gracePeriodSeconds", Count, "How long a pod is out of service before its containers restart."),
    property("imagePreDownloadParallelism", Amount, NO_DAEMON),
    property("imagePreDownloadTimeoutSeconds", Count, NO_DAEMON),
    property("imagePreDownloadMinUpdatedReadyPods", Count, NO_DAEMON),
]]);
