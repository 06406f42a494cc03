//! Gateways, ingress controllers and a mesh: where requests go, by the routes and the Services as they are stored.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::api::Change;
use crate::object::{Index, holds, items, text};
use crate::{Cluster, Error, Key, Object, Seconds};

/// How long a gateway takes to show a change in an HTTPRoute's status.
const ACCEPTS_AFTER: Seconds = 1;

/// Some of the requests of one rule.
#[derive(Clone, Debug)]
pub(crate) struct Flow {
    pub service: String,
    /// A subset of Istio's, or empty.
    pub subset: String,
    /// From 0 to 1.
    pub share: f64,
}

/// The requests that one rule takes.
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub flows: Vec<Flow>,
    /// It goes by a header, a cookie or a query parameter.
    pub is_picky: bool,
}

/// The rules of a route. An Ingress comes with its canary.
pub(crate) fn rules_of(objects: &Index, route: &Object) -> Vec<Rule> {
    let spec = &route["spec"];
    match &*route.key.kind {
        "HTTPRoute" => {
            items(&spec["rules"]).iter().map(|rule| weighted(rule, ("backendRefs", "matches"), 1.0)).collect()
        }
        "VirtualService" => {
            let rules = ["http", "tcp", "tls"].into_iter().flat_map(|list| items(&spec[list]));
            rules.map(|rule| weighted(rule, ("route", "match"), 0.0)).collect()
        }
        _ => ingress_rules(objects, route),
    }
}

fn weighted(rule: &Value, (backends, matches): (&str, &str), default: f64) -> Rule {
    let backends = items(&rule[backends]);
    let weight = |it: &Value| it["weight"].as_f64().unwrap_or(if backends.len() == 1 { 1.0 } else { default });
    let total: f64 = backends.iter().map(weight).sum();
    let flow = |it: &Value| {
        let host = it.get("name").unwrap_or(&it["destination"]["host"]);
        let service = text(host).split('.').next().unwrap_or_default().to_owned();
        Flow { service, subset: text(&it["destination"]["subset"]).to_owned(), share: weight(it) / total }
    };
    let is_picky = items(&rule[matches]).iter().any(|it| it.get("headers").or(it.get("queryParams")).is_some());
    Rule { flows: backends.iter().filter(|it| weight(it) > 0.0).map(flow).collect(), is_picky }
}

fn ingress_rules(objects: &Index, ingress: &Object) -> Vec<Rule> {
    let setting = |it: &Object, name: &str| {
        let mut annotations = it["metadata"]["annotations"].as_object()?.iter();
        annotations.find(|(key, _)| key.rsplit('/').next() == Some(name)).map(|(_, value)| text(value).to_owned())
    };
    let canaries: Vec<_> =
        objects.list("Ingress", &ingress.key.namespace).filter(|it| setting(it, "canary").is_some()).collect();
    let flow = |service: &str, share: f64| {
        (share > 0.0).then(|| Flow { service: service.to_owned(), subset: String::new(), share })
    };
    let mut rules = Vec::new();
    for (place, service) in paths(ingress) {
        let twin =
            canaries.iter().find_map(|it| Some((it, paths(it).into_iter().find(|(other, _)| *other == place)?.1)));
        let Some((canary, other)) = twin else {
            rules.push(Rule { flows: Vec::from_iter(flow(service, 1.0)), is_picky: false });
            continue;
        };
        let share = setting(canary, "canary-weight").and_then(|it| it.parse().ok()).unwrap_or(0.0) / 100.0;
        rules.push(Rule {
            flows: flow(service, 1.0 - share).into_iter().chain(flow(other, share)).collect(),
            is_picky: false,
        });
        let is_picky =
            ["header", "cookie", "query"].iter().any(|by| setting(canary, &format!("canary-by-{by}")).is_some());
        rules.extend(is_picky.then(|| Rule { flows: Vec::from_iter(flow(other, 1.0)), is_picky }));
    }
    rules
}

/// Each host and path of an Ingress, with its Service.
fn paths(ingress: &Object) -> Vec<([&str; 2], &str)> {
    let rules = items(&ingress["spec"]["rules"]).iter();
    let paths = rules.flat_map(|rule| {
        items(&rule["http"]["paths"]).iter().map(|it| ([text(&rule["host"]), text(&it["path"])], &it["backend"]))
    });
    let all = paths.chain(ingress["spec"].get("defaultBackend").map(|backend| (["", ""], backend)));
    all.map(|(place, backend)| (place, text(&backend["service"]["name"]))).collect()
}

/// The pods that get a flow's requests.
pub(crate) fn endpoints<'o>(objects: &'o Index, namespace: &str, flow: &Flow) -> Vec<&'o Arc<Object>> {
    let Some(service) = objects.get(&Key::new("Service", namespace, &flow.service)) else { return Vec::new() };
    let rules = objects
        .list("DestinationRule", namespace)
        .filter(|it| text(&it["spec"]["host"]).split('.').next() == Some(&flow.service));
    let subset = rules.flat_map(|rule| items(&rule["spec"]["subsets"])).find(|subset| subset["name"] == *flow.subset);
    let is_selected = |pod: &Object| {
        let has = |selector: &Value| selector.is_null() || holds(&pod["metadata"]["labels"], selector);
        has(&service["spec"]["selector"]) && subset.map_or(flow.subset.is_empty(), |subset| has(&subset["labels"]))
    };
    objects
        .list("Pod", namespace)
        .filter(|pod| pod.is_live() && pod.ready_since().is_some() && is_selected(pod))
        .collect()
}

impl Cluster {
    pub(crate) fn observe_gateways(&mut self, change: &Change) {
        let is_edited = |new: &Arc<Object>| change.old.as_ref().is_none_or(|old| old["spec"] != new["spec"]);
        if change.key.is("HTTPRoute") && change.new.as_ref().is_some_and(is_edited) {
            self.gateways.add(&change.key, self.now + ACCEPTS_AFTER);
        }
    }

    /// Accepts one route. False: none is due.
    pub(crate) fn step_gateways(&mut self) -> Result<bool, Error> {
        let Some(key) = self.gateways.take_due(self.now) else { return Ok(false) };
        if let Some(route) = self.api.objects.get(&key).filter(|_| !self.frozen.contains(&key)).cloned() {
            let accepted =
                json!({"type": "Accepted", "status": "True", "observedGeneration": route["metadata"]["generation"]});
            let parent = |parent: &Value| json!({"parentRef": parent, "conditions": [accepted]});
            self.report_status(
                &route,
                &json!({"parents": Value::from_iter(items(&route["spec"]["parentRefs"]).iter().map(parent))}),
            )?;
        }
        Ok(true)
    }
}
