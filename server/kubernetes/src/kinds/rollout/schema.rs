//! A Rollout's fields. Only the place of the workload differs between the API versions.

use crate::{
    custom::{
        Property,
        Schema::{self, Amount, Count, Fields, Flag, List, Text, TextMap},
        parts::REFERENCE,
        property,
    },
    workload::traffic::schema::{REQUESTS, ROUTING},
};

pub const ALPHA: Schema =
    Fields(&[&[property("objectRef", Fields(&[&[WORKLOAD]]), "Names the workload.").required()], SPEC]);
pub const BETA: Schema = Fields(&[&[WORKLOAD], SPEC]);

const WORKLOAD: Property =
    property("workloadRef", REFERENCE, "The workload to release. It cannot be changed during a release.").required();
const SPEC: &[Property] = &[
    property("strategy", STRATEGY, "The steps, and whether the release is paused.").required(),
    property("disabled", Flag, "Whether the workload is handed back, and updates as if it had no Rollout."),
    property("rolloutID", Text, "It has no effect: the id is the workload's label rollouts.kruise.io/rollout-id."),
];
const STRATEGY: Schema = Fields(&[&[
    property("paused", Flag, "Whether the release stops where it is."),
    property("canary", Fields(&[STEPS, CANARY]), "Updates more pods with each step."),
    property("blueGreen", Fields(&[STEPS]), "Runs the new pods beside the old ones, until after the last step."),
]]);
const STEPS: &[Property] = &[
    property("steps", List(&STEP), "At most 50, each at least as large as the one before."),
    property("failureThreshold", Amount, "How many updated pods may be unavailable at the end of a step. Default: 0."),
    property("trafficRoutings", List(&ROUTING), "One entry: a Service, and the routes that lead to it."),
    property("trafficRoutingRef", Text, "The name of a shared TrafficRouting, in the place of trafficRoutings."),
    property("disableGenerateCanaryService", Flag, "Whether routes do without a second Service."),
];
const CANARY: &[Property] = &[
    property("enableExtraWorkloadForCanary", Flag, "Whether a second Deployment runs the new pods of the steps."),
    property("patchPodTemplateMetadata", METADATA, "Labels and annotations for the pods of that Deployment."),
];
const METADATA: Schema = Fields(&[&[
    property("labels", TextMap, "Labels to add."),
    property("annotations", TextMap, "Annotations to add."),
]]);
const STEP: Schema = Fields(&[
    &[
        property("replicas", Amount, "How many pods, or what percentage, are updated by the end of the step."),
        property("pause", PAUSE, "What follows the step. Without a duration, it waits for approval."),
        property(
            "weight",
            Count,
            "In v1alpha1: the percentage of the traffic, and of the pods where replicas is absent.",
        ),
        property("traffic", Text, "In v1beta1: the share of the traffic, such as 20%."),
    ],
    REQUESTS,
]);
const PAUSE: Schema = Fields(&[&[property("duration", Count, "The seconds until the next step begins by itself.")]]);

pub const STATUS: &[Property] = &[
    property("phase", Text, "Initial, Healthy, Progressing or Disabled."),
    property("message", Text, "Where the release stands."),
];
