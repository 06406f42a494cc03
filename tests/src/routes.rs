//! A Service and its routes, as a user writes them and an API server stores them.

use serde_json::{Value, json};

use crate::NAMESPACE;

fn named(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}, "spec": spec})
}

pub fn service(name: &str) -> Value {
    named("v1", "Service", name, json!({"selector": {"app": name}, "ports": [{"port": 80}]}))
}

pub fn http_route(name: &str, rules: Value) -> Value {
    named("gateway.networking.k8s.io/v1", "HTTPRoute", name, json!({"parentRefs": [{"name": "edge"}], "rules": rules}))
}

pub fn backend(service: &str, weight: u32) -> Value {
    json!({"group": "", "kind": "Service", "name": service, "port": 80, "weight": weight})
}

pub fn ingress(name: &str, service: &str) -> Value {
    let path =
        json!({"path": "/", "pathType": "Prefix", "backend": {"service": {"name": service, "port": {"number": 80}}}});
    named(
        "networking.k8s.io/v1",
        "Ingress",
        name,
        json!({"rules": [{"host": "shop.example", "http": {"paths": [path]}}]}),
    )
}

pub fn virtual_service(name: &str, http: Value) -> Value {
    named("networking.istio.io/v1", "VirtualService", name, json!({"hosts": ["shop.example"], "http": http}))
}

pub fn destination_rule(name: &str, subsets: Value) -> Value {
    named("networking.istio.io/v1", "DestinationRule", name, json!({"host": name, "subsets": subsets}))
}

pub fn istio_reference(kind: &str, name: &str) -> Value {
    json!({"apiVersion": "networking.istio.io/v1alpha3", "kind": kind, "name": name})
}

pub fn traffic_routing(name: &str, entry: &Value, strategy: Value) -> Value {
    named("rollouts.kruise.io/v1alpha1", "TrafficRouting", name, json!({"objectRef": [entry], "strategy": strategy}))
}
