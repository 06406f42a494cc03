//! A Rollout's style and routes, with the objects that those name.

use serde_json::{Value, json};

use super::fields::{self, Field, fields};
use super::world::{World, pick, set};
use crate::routes::{
    backend, destination_rule, http_route, ingress, istio_reference, service, traffic_routing, virtual_service,
};

pub const STYLE: &str = "rollouts.kruise.io/rolling-style";
/// No such style annotation exists. The manifest is rendered with `blueGreen` in its place.
pub const BLUE_GREEN: &str = "blue-green";

impl World {
    /// Gives the Rollout its style and its routes, and returns its fields.
    pub(super) fn route(&mut self, rollout: &mut Value, name: &str, kind: &str) -> Vec<Field> {
        let styles: &[&str] = match kind {
            "Deployment" => &["partition", "canary", BLUE_GREEN],
            "CloneSet" => &["partition", "partition", BLUE_GREEN],
            _ => &["partition"],
        };
        let (style, mut all) = (pick(&mut self.rng, styles), fields::rollout());
        set(rollout, &format!("metadata annotations {STYLE}"), style.into());
        if self.rng.u32(..5) < 2 {
            return all;
        }
        self.add(service(name), fields([("spec ports", json!([[{"port": 80}], [{"port": 80}, {"port": 9090}]]))]), 0);
        let mut entry = json!({"service": name});
        let providers = pick(&mut self.rng, &["g", "g", "n", "n", "i", "s", "gn", "ni", "t"]);
        providers.chars().for_each(|provider| self.add_route(provider, name, &mut entry));
        match providers {
            "t" => {
                let strategies =
                    json!([{"weight": 30}, {"matches": [{"headers": [{"name": "beta", "value": "yes"}]}]}]);
                self.add(
                    traffic_routing(name, &entry, json!({"weight": 10})),
                    fields([("spec strategy", strategies)]),
                    0,
                );
                set(rollout, "metadata annotations rollouts.kruise.io/trafficrouting", name.into());
            }
            _ => {
                set(rollout, "spec strategy canary trafficRoutings", json!([entry]));
                set(
                    rollout,
                    "spec strategy canary disableGenerateCanaryService",
                    json!((providers == "s").then_some(true)),
                );
                all[0].values = routed_steps();
                all.extend(fields([(
                    "spec strategy canary trafficRoutings 0 gracePeriodSeconds",
                    json!([null, 0, 10]),
                )]));
            }
        }
        if style == "canary" {
            let patches = json!([null, {"labels": {"track": "canary"}}, {"annotations": {"note": "canary"}}]);
            all.extend(fields([("spec strategy canary patchPodTemplateMetadata", patches)]));
        }
        all
    }

    /// Gateway API, nginx, Istio, Istio by subsets, or nginx for a TrafficRouting.
    fn add_route(&mut self, provider: char, name: &str, entry: &mut Value) {
        match provider {
            'g' => {
                let under = |path: &str| json!([{"path": {"type": "PathPrefix", "value": path}}]);
                let (plain, mixed) = (
                    json!({"matches": under("/"), "backendRefs": [backend(name, 1)]}),
                    json!({"matches": under("/api"), "backendRefs": [backend(name, 7), backend("other", 3)]}),
                );
                let redirect = json!({"matches": under("/old"), "filters": [{"type": "RequestRedirect", "requestRedirect": {"statusCode": 301}}]});
                let rules = json!([[plain], [mixed, plain], [redirect, plain]]);
                self.add(http_route(name, json!([plain])), fields([("spec rules", rules)]), 1);
                entry["gateway"] = json!({"httpRouteName": name});
            }
            'n' | 't' => {
                self.add(
                    ingress(name, name),
                    fields([("spec rules 0 host", json!(["shop.example", "store.example"]))]),
                    1,
                );
                entry["ingress"] =
                    json!({"name": name, "classType": pick(&mut self.rng, &["nginx", "mse", "aliyun-alb"])});
            }
            _ => {
                let to = |host: &str, weight: u32| json!({"destination": {"host": host}, "weight": weight});
                let plain = json!({"route": [{"destination": {"host": name}}]});
                let mixed = json!({"match": [{"uri": {"prefix": "/api"}}], "route": [to(name, 75), to("other", 25)]});
                self.add(
                    virtual_service(name, json!([plain])),
                    fields([("spec http", json!([[plain], [mixed, plain]]))]),
                    1,
                );
                entry["customNetworkRefs"] =
                    json!([istio_reference("VirtualService", name), istio_reference("DestinationRule", name)]);
                self.add(destination_rule(name, json!([{"name": "all", "labels": {"app": name}}])), Vec::new(), 0);
            }
        }
    }
}

fn routed_steps() -> Vec<Value> {
    let header = json!([{"headers": [{"name": "beta", "value": "yes"}]}]);
    let modifier = json!({"set": [{"name": "track", "value": "canary"}]});
    vec![
        json!([{"replicas": 1, "weight": 10}, {"replicas": "50%", "weight": 50}, {"replicas": "100%", "weight": 100}]),
        json!([{"replicas": 1, "matches": header}, {"replicas": 2, "weight": 30, "requestHeaderModifier": modifier}]),
        json!([{"weight": 20}, {"replicas": "60%", "matches": header}, {"weight": 80}]),
        json!([{"replicas": 1}, {"replicas": "50%", "weight": 20, "pause": {"duration": 15}}, {"replicas": "100%"}]),
        json!([{"replicas": 2, "weight": 25, "pause": {"duration": 0}}, {"replicas": 3}]),
        json!([{"replicas": "100%", "weight": 0}, {"replicas": "100%", "weight": 50}]),
    ]
}
