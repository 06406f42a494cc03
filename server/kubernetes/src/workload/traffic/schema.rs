//! The fields that a Rollout and a TrafficRouting share.

use crate::custom::{
    Property,
    Schema::{self, Count, Fields, List, Text},
    parts::REFERENCE,
    property,
};

pub const REQUESTS: &[Property] = &[
    property("matches", List(&MATCH), "The requests that go to the new version: those that meet any one entry."),
    property("requestHeaderModifier", MODIFIER, "Changes to the headers of the new version's requests."),
];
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
const CLASS: Property = property("classType", Text, "Its controller: nginx (the default), higress, mse or aliyun-alb.");
pub const ROUTING: Schema = Fields(&[&[
    property("service", Text, "The Service that the routes lead to."),
    property(
        "gracePeriodSeconds",
        Count,
        "How long a change of a Service or a route is given to take effect. Default: 3.",
    ),
    property("ingress", Fields(&[&[NAME, CLASS]]), "An Ingress."),
    property("gateway", Fields(&[&[property("httpRouteName", Text, "The name of its HTTPRoute.")]]), "A Gateway."),
    property("customNetworkRefs", List(&REFERENCE), "Istio's VirtualServices and DestinationRules."),
]]);
