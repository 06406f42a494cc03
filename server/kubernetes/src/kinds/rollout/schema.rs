//! A Rollout's fields. Only the place of the workload differs between the API versions.

use crate::custom::{
    Property,
    Schema::{self, Amount, Count, Fields, Flag, List, Text, TextMap},
    parts::REFERENCE,
    property,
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
    property("blueGreen", Fields(&[STEPS]), "Runs both versions in full. Not supported: such a release waits."),
]]);
const STEPS: &[Property] = &[
    property("steps", List(&STEP), "At most 50, each at least as large as the one before."),
    property("failureThreshold", Amount, "How many updated pods may be unavailable at the end of a step. Default: 0."),
    property("trafficRoutings", List(&ROUTING), "Routes to shift. Not supported: such a release waits."),
    property("trafficRoutingRef", Text, "The name of a shared TrafficRouting. Not supported: such a release waits."),
    property("disableGenerateCanaryService", Flag, "Whether routes do without a second Service."),
];
const CANARY: &[Property] = &[
    property("enableExtraWorkloadForCanary", Flag, "Whether a second Deployment runs the canaries. Not supported."),
    property("patchPodTemplateMetadata", METADATA, "Labels and annotations for those canaries. It has no effect."),
];
const METADATA: Schema = Fields(&[&[
    property("labels", TextMap, "Labels to add."),
    property("annotations", TextMap, "Annotations to add."),
]]);
const STEP: Schema = Fields(&[&[
    property("replicas", Amount, "How many pods, or what percentage, are updated by the end of the step."),
    property("pause", PAUSE, "What follows the step. Without a duration, it waits for approval."),
    property("weight", Count, "In v1alpha1: the percentage of the traffic, and of the pods where replicas is absent."),
    property("traffic", Text, "In v1beta1: the share of the traffic, such as 20%."),
    property("matches", List(&MATCH), "The requests that go to the new version: those that meet any one entry."),
    property("requestHeaderModifier", MODIFIER, "Changes to the headers of those requests."),
]]);
const PAUSE: Schema = Fields(&[&[property("duration", Count, "The seconds until the next step begins by itself.")]]);
const TYPE: Property = property("type", Text, "How the value is compared, such as Exact or RegularExpression.");
const VALUE: Property = property("value", Text, "The value.");
const NAME: Property = property("name", Text, "The name.");
const MATCH: Schema = Fields(&[&[
    property("path", Fields(&[&[TYPE, VALUE]]), "The path that a request must have."),
    property("headers", List(&Fields(&[&[TYPE, NAME, VALUE]])), "Headers that it must have."),
    property("queryParams", List(&Fields(&[&[TYPE, NAME, VALUE]])), "Query parameters that it must have."),
]]);
const MODIFIER: Schema = Fields(&[&[
    property("set", List(&Fields(&[&[NAME, VALUE]])), "Headers to set."),
    property("add", List(&Fields(&[&[NAME, VALUE]])), "Headers to add to."),
    property("remove", List(&Text), "The names of headers to remove."),
]]);
const ROUTING: Schema = Fields(&[&[
    property("service", Text, "The Service of the stable version."),
    property("gracePeriodSeconds", Count, "How long a change of a route is given to take effect."),
    property(
        "ingress",
        Fields(&[&[NAME, property("classType", Text, "Its controller, such as nginx.")]]),
        "An Ingress.",
    ),
    property("gateway", Fields(&[&[property("httpRouteName", Text, "The name of its HTTPRoute.")]]), "A Gateway."),
    property("customNetworkRefs", List(&REFERENCE), "Routes of other kinds."),
]]);

pub const STATUS: &[Property] = &[
    property("phase", Text, "Initial, Healthy, Progressing or Disabled."),
    property("message", Text, "Where the release stands."),
];
