//! What routes reach the new version through: a second Service, or a subset of Istio's.
//!
//! The subset is in a DestinationRule of its own, which Istio merges with the user's. In theirs, applying the manifest
//! again would take it from under the route.

use serde_json::{Value, json};

use super::{
    copy::{self, RULE_FIELDS, covers, inherit, spec_of},
    routes::istio::SUBSET,
};
use crate::{
    Result,
    input::Object,
    plan::{After, Planning, Write, items, remove_at, set_at},
    resources::{DESTINATION_RULE, Kind, SERVICE},
};

const SERVICE_FIELDS: [&str; 5] = [
    "sessionAffinity",
    "sessionAffinityConfig",
    "internalTrafficPolicy",
    "trafficDistribution",
    "publishNotReadyAddresses",
];

pub struct Canary<'a> {
    pub kind: &'static Kind,
    /// The user's Service or DestinationRule.
    pub original: Option<&'a Object<'a>>,
    pub copy: Option<&'a Object<'a>>,
}

impl<'a> Canary<'a> {
    fn is_service(&self) -> bool {
        *self.kind == SERVICE
    }

    /// The labels that the copy selects. `null` without a copy.
    pub fn selector(&self) -> &'a Value {
        let spec = spec_of(self.copy);
        if self.is_service() { &spec["selector"] } else { &spec["subsets"][0]["labels"] }
    }

    pub fn is_stale(&self, selector: &Value) -> bool {
        let stored = self.copy.and_then(|copy| copy.value().ok());
        let Some((stored, wanted)) = stored.zip(self.spec(selector)) else { return false };
        self.selector() != selector || self.fields().iter().any(|field| !covers(&stored["spec"][field], &wanted[field]))
    }

    pub fn select(&self, selector: &Value, owner: &Object<'_>, write: Write, plan: &mut Planning<'_>) -> Result<After> {
        let Some((original, spec)) = self.original.zip(self.spec(selector)) else { return Ok(After::Withheld) };
        let stored = self.copy.map(Object::value).transpose()?.map_or(&Value::Null, |copy| &copy["spec"]);
        // Writing the ports again would give up the node ports that they have been given.
        let is_due = |field: &&str| *field != "ports" || !covers(&stored[field], &spec[field]);
        let fields: Vec<&str> = self.fields().iter().copied().filter(is_due).collect();
        copy::keep(self.kind, (self.copy, copy::of(original, owner, spec)?), &fields, write, plan)
    }

    /// Those that follow the original.
    fn fields(&self) -> &'static [&'static str] {
        if self.is_service() { &["selector", "ports"] } else { &["host", "subsets"] }
    }

    fn spec(&self, selector: &Value) -> Option<Value> {
        let own = &self.original?.value().ok()?["spec"];
        Some(if self.is_service() {
            inherit(service_spec(own, selector), own, &SERVICE_FIELDS)
        } else {
            inherit(json!({"subsets": [{"name": SUBSET, "labels": selector}]}), own, &RULE_FIELDS)
        })
    }
}

fn service_spec(own: &Value, selector: &Value) -> Value {
    let mut ports = items(&own["ports"]).to_vec();
    ports.iter_mut().for_each(|port| drop(remove_at(port, &["nodePort"])));
    // Some gateways need node ports. A load balancer would put the new version on an address of its own.
    let kind = if own["type"] == "NodePort" || own["type"] == "LoadBalancer" { "NodePort" } else { "ClusterIP" };
    let mut spec = json!({"type": kind, "selector": selector});
    if !ports.is_empty() {
        set_at(&mut spec, &["ports"], ports);
    }
    if own["clusterIP"] == "None" {
        set_at(&mut spec, &["clusterIP"], "None");
    }
    spec
}

pub fn has_own_subset(rule: &Object<'_>) -> bool {
    rule.is(&DESTINATION_RULE)
        && rule.value().is_ok_and(|rule| items(&rule["spec"]["subsets"]).iter().any(|subset| subset["name"] == SUBSET))
}
